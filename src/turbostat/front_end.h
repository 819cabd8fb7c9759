/*
 * The front end that takes turbostat's command line. Functions that return int have said what went
 * wrong, and give turbostat's exit status.
 */
#pragma once

#include "app/session.h"

/* A row ends after the last block whose unit it is the first of. */
enum turbostat_block {
	BLOCK_OF_CPU,
	BLOCK_OF_CORE,
	BLOCK_OF_PACKAGE,
	BLOCK_OF_SUMMARY,
	N_ROW_BLOCKS
};

extern const struct format turbostat_format;

#define TURBOSTAT_VERSION_LINE "turbostat version 2026.04.21 - pwrstat " PWRSTAT_VERSION "\n"

enum { TURBOSTAT_BAD_INTERVAL = 2, TURBOSTAT_BAD_COLUMN = 234, TURBOSTAT_BAD_NUMBER = 255 };

struct turbostat {
	struct options options;
	struct session *session;

	/* The words of --show, --hide and --enable, each after '+' or '-'. They act in this order.
	 */
	struct names steps;
	bool has_shown, has_debugged, summary_only, dump, ignored;
	enum turbostat_block shortest_row; /* only rows that reach this block are printed */
	uint64_t header_period; /* with the summary alone, in tables; 0 for just one header */

	struct selection columns;       /* block by block */
	size_t block_end[N_ROW_BLOCKS]; /* how many columns there are up to each block's end */
	struct selection named;         /* by name rather than by category, and not hidden again */
	struct text preamble;           /* what a file starts with */
};

extern const struct option_row turbostat_option_rows[];

void turbostat_add_help(struct text *out);

/* Fills in the columns: those selected that the machine has, in turbostat's order. */
int turbostat_choose(struct turbostat *turbostat);
