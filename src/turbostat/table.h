/* turbostat's tab-separated tables. The front end chooses the columns; this lays them out. */
#pragma once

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
