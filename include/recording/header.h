/* A recording's first line, in both directions. */
#pragma once

#include "format/format.h"
#include "recording/counters.h"

/* What a header says. */
struct recording {
	struct machine machine;
	struct pwr_counters counters;
	struct label *labels;
	size_t n_labels;
	struct names show, enable; /* as the live run was given them */
	bool has_phases;
	int64_t period_ns;
	int64_t start_ns;       /* how long the run had lasted when this file began */
	char **argv, **command; /* as in struct run_info */
	json_t *info, *who;
};

/* Returns a new reference. */
json_t *pwr_describe_run(const struct output_config *config, int64_t start_ns);

/* Returns 0, or -1 with what is wrong. The recording starts zeroed; free it either way. */
int pwr_restore_run(struct recording *recording, const json_t *header, struct reason *why);
void recording_free(struct recording *recording);

/* Adds a label, or gives one of that key its new value. */
void recording_set_label(struct recording *recording, const char *key, const char *value);
