/* Turns a recording's bytes into intervals, as they arrive. It trusts none of them. No I/O. */
#pragma once

#include "format/format.h"
#include "text/tokens.h"

/* What a replay has in place of a machine's sources. */
struct pwr_counters {
	struct catalogue catalogue;
	struct columns columns;
	struct counter **recorded; /* in the order of an interval's values; NULL to pass over one */
	size_t n_recorded;
};

/* What a header says. */
struct recording {
	struct run_info run; /* as far as a recording knows it; its origin comes with an interval */
	struct machine machine;
	struct pwr_counters counters;
	struct label *labels;
	struct names argv, command, notes;
	struct names show, enable; /* as the live run was given them */
	int64_t start_ns;          /* how long the run had lasted when this file began */
	struct usage_plan usage;
};

/* Adds a label, or gives one of that key its new value. */
void recording_set_label(struct recording *recording, const char *key, const char *value);

/* The phase of a lost interval that lies between two phases, and so may belong to either. */
#define LOST_PHASE "(lost)"

enum pwr_event {
	PWR_NEED_INPUT, /* feed it more */
	PWR_HEADER,     /* `recording` is ready: lay its catalogue out before going on */
	PWR_INTERVAL,   /* `interval` is the next; one that was lost has no values */
	PWR_WARNING,    /* `why` tells of damage; reading goes on */
	PWR_REFUSAL,    /* `why` tells why reading cannot go on */
	PWR_END,
};

/* It starts zeroed, and must not move. */
struct pwr_reader {
	struct recording recording;
	const struct interval *interval;
	struct reason why;

	/* From the last line, if the recording has it. */
	int64_t own_cpu_ns, start_epoch_ns, command_cpu_ns, instructions;
	bool has_end, is_incomplete, has_status;
	char caveat[128]; /* why it is incomplete */
	int status;

	struct text input;
	size_t taken, searched; /* offsets in it */
	bool input_has_ended;
	uint64_t line_number;
	json_t *header;
	bool header_is_suspect;
	struct interval read, lost;
	struct tokens tokens, usage_tokens; /* of the latest line, and the latest of who */
	struct usage usage;
	bool lost_is_due, read_is_due; /* to be given out, in this order */
	char phase[MAX_PHASE_BYTES + 1];
	bool has_begun, has_met_damage;
	int64_t end_ns, covered_ns;
};

/* A length of 0 ends the input. */
void pwr_reader_feed(struct pwr_reader *reader, const char *bytes, size_t length);

/* Do not go on after PWR_REFUSAL or PWR_END. */
enum pwr_event pwr_reader_next(struct pwr_reader *reader);

void pwr_reader_free(struct pwr_reader *reader);
