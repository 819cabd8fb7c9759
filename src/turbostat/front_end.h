/*
 * The front end that takes turbostat's command line. Functions that return int have said what went
 * wrong, and give turbostat's exit status.
 */
#pragma once

#include "app/session.h"
#include "format/format.h"

/* A row ends after the last block whose unit it is the first of. */
enum turbostat_block {
	BLOCK_OF_CPU,
	BLOCK_OF_CORE,
	BLOCK_OF_PACKAGE,
	BLOCK_OF_SUMMARY,
	N_ROW_BLOCKS
};

struct turbostat_settings {
	struct selection columns;       /* block by block */
	size_t block_end[N_ROW_BLOCKS]; /* how many columns there are up to each block's end */

	/* Only rows that reach this block are printed. */
	enum turbostat_block shortest_row;
	uint64_t header_period; /* with the summary alone, in tables; 0 for just one header */
	struct text preamble;   /* what a file starts with */
};

extern const struct format turbostat_format;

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
