#include "format/blocks.h"

#include <sys/param.h>

static int block_of(const struct column *column)
{
	return column->scope >= SCOPE_DIE && column->combine != COMBINE_LABEL ? PACKAGE_BLOCK
									      : CPU_BLOCK;
}

static bool has_figures(const struct selection *columns, int block)
{
	for (size_t i = 0; i < columns->count; i++)
		if (!column_has(columns->items[i], COLUMN_ROW_ID) &&
		    block_of(columns->items[i]) == block)
			return true;
	return false;
}

/* With nothing to measure, the rows of ids still print. */
void blocks_init(struct blocks *blocks, const struct run_info *run, const struct selection *columns,
		 enum scope by)
{
	blocks->is_used[PACKAGE_BLOCK] = has_figures(columns, PACKAGE_BLOCK);
	blocks->is_used[CPU_BLOCK] =
		has_figures(columns, CPU_BLOCK) || !blocks->is_used[PACKAGE_BLOCK];
	for (int block = 0; block < N_BLOCKS; block++) {
		enum scope scope = block == PACKAGE_BLOCK ? MAX(by, SCOPE_PACKAGE) : by;
		struct selection own = { 0 };

		for (size_t i = 0; i < columns->count; i++)
			if (column_has(columns->items[i], COLUMN_ROW_ID) ||
			    block_of(columns->items[i]) == block)
				selection_add(&own, columns->items[i]);
		selection_keep_ids(&own, scope);
		blocks->is_used[block] &= own.count > 0;
		rows_init(&blocks->rows[block], &run->machine->topology, &own, scope);
		blocks->grids[block] = (struct grid){ 0 };
		grid_add_columns(&blocks->grids[block], &own, run);
		selection_free(&own);
	}
}

void blocks_free(struct blocks *blocks)
{
	for (int block = 0; block < N_BLOCKS; block++) {
		rows_free(&blocks->rows[block]);
		grid_free(&blocks->grids[block]);
	}
}

int blocks_count_lines(struct blocks *blocks, int width)
{
	enum { HEADER_AND_BLANK = 2 };
	int lines = 0;

	for (int block = 0; block < N_BLOCKS; block++)
		if (blocks->is_used[block])
			lines += grid_count_blocks(&blocks->grids[block], width) *
				 (blocks->rows[block].n_rows + HEADER_AND_BLANK);
	return lines;
}

void blocks_add(struct text *out, struct blocks *blocks, const struct interval *interval,
		bool as_totals, const struct terminal *terminal)
{
	for (int block = 0; block < N_BLOCKS; block++) {
		if (!blocks->is_used[block])
			continue;
		if (block && blocks->is_used[block - 1])
			text_add_char(out, '\n');
		(as_totals ? rows_fill_totals : rows_fill)(&blocks->rows[block], interval);
		grid_set_rows(&blocks->grids[block], &blocks->rows[block]);
		grid_write(out, &blocks->grids[block], terminal);
	}
}
