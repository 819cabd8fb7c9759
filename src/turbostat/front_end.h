/*
 * The front end that takes turbostat's command line.
 * Functions that return int have said what went wrong, and give turbostat's exit status.
 */
#pragma once

#include "app/session.h"
#include "turbostat/table.h"

#define TURBOSTAT_VERSION_LINE "turbostat version 2026.04.21 - pwrstat " PWRSTAT_VERSION "\n"

enum { TURBOSTAT_BAD_INTERVAL = 2, TURBOSTAT_BAD_COLUMN = 234, TURBOSTAT_BAD_NUMBER = 255 };

/* --show, --hide and --enable act from left to right, one word at a time. */
struct turbostat_step {
	enum step_action { STEP_CLEAR, STEP_ADD, STEP_REMOVE } action;
	char *word;
};

struct turbostat {
	struct options options;
	struct turbostat_settings settings;
	struct turbostat_step *steps;
	size_t n_steps;
	bool has_shown, has_debugged, summary_only, dump;
	struct selection named; /* by name rather than by category, and not hidden again */
};

extern const struct option_row turbostat_option_rows[];

void turbostat_free(void *options);
void turbostat_add_help(struct text *out);

/* Fills in the settings' columns: those selected that the machine has, in turbostat's order. */
int turbostat_choose(struct turbostat *turbostat, struct session *session);

/* The lines of turbostat's start-up dump that programs read. */
void turbostat_add_preamble(struct text *out, struct session *session);

/* For --Dump: the wanted counters as they stand. The session must have been started. */
void turbostat_add_counts(struct text *out, struct session *session);
