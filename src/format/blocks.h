/* The table's blocks: the packages' figures, the devices', and those of the CPUs and cores. */
#pragma once

#include "format/grid.h"
#include "format/order.h"

enum { PACKAGE_BLOCK, DEVICE_BLOCK, CPU_BLOCK, N_BLOCKS };

struct block {
	bool is_used;
	struct rows rows;
	struct grid grid;
	struct order order;
	const struct column *sorted; /* NULL unless the user chose an order for these rows */
};

struct blocks {
	const struct output_config *config;
	struct block items[N_BLOCKS];
	const struct column *telling; /* it picks the CPUs to show; NULL if all must be */
	struct rows packages;         /* the CPU block's columns, for when the CPUs do not fit */
	int n_packages;               /* when the columns were chosen */
};

void blocks_init(struct blocks *blocks, const struct output_config *config,
		 const struct selection *columns, enum grouping by);
void blocks_free(struct blocks *blocks);

/* One sample, in at most that many lines if it can be done; 0 stands for any number. */
void blocks_add_sample(struct text *out, struct blocks *blocks, const struct interval *interval,
		       int n_lines);

void blocks_add_totals(struct text *out, struct blocks *blocks, const struct interval *interval);
