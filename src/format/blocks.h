/* The table's two blocks: one of the packages' figures, and one of the CPUs' and cores'. */
#pragma once

#include "format/grid.h"

enum { PACKAGE_BLOCK, CPU_BLOCK, N_BLOCKS };

struct blocks {
	struct rows rows[N_BLOCKS];
	struct grid grids[N_BLOCKS];
	bool is_used[N_BLOCKS];
};

void blocks_init(struct blocks *blocks, const struct run_info *run, const struct selection *columns,
		 enum scope by);
void blocks_free(struct blocks *blocks);

int blocks_count_lines(struct blocks *blocks, int width);

void blocks_add(struct text *out, struct blocks *blocks, const struct interval *interval,
		bool as_totals, const struct terminal *terminal);
