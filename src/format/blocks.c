#include "format/blocks.h"

#include <sys/param.h>

enum { HEADER_AND_BLANK = 2, CAPTION = 1 }; /* lines */
enum { LEAST_CPUS_SHOWN = 1, CPUS_IN_TOTALS = 4 };

static int block_of(const struct column *column)
{
	if (column_is_of_devices(column))
		return DEVICE_BLOCK;
	return column->scope >= SCOPE_DIE && column->combine != COMBINE_LABEL ? PACKAGE_BLOCK
									      : CPU_BLOCK;
}

static void init_block(struct blocks *blocks, int which, const struct selection *columns,
		       enum grouping by)
{
	const struct run_info *run = blocks->config->run;
	struct block *block = &blocks->items[which];
	struct selection own FREED_BY(selection_free) = { 0 };

	for (EACH_COLUMN(column, columns)) {
		bool is_id = column_has(column, COLUMN_ROW_ID);
		bool is_needless_id =
			column->scope == SCOPE_PACKAGE && blocks->n_packages == 1 &&
			!column_request_names(run->column_request, run->columns, column);

		block->is_used |= !is_id && block_of(column) == which;
		if (is_id ? !is_needless_id : block_of(column) == which)
			selection_add(&own, column);
	}
	selection_group(&own, run->columns, by);
	block->is_used &= own.count > 0;
	rows_init_by(&block->rows, &run->machine->topology, &own, by);
	block->grid.run = run;
}

/* With nothing to measure, the rows of ids still print. */
void blocks_init(struct blocks *blocks, const struct output_config *config,
		 const struct selection *columns, enum grouping by)
{
	const struct run_info *run = config->run;
	struct block *packages = &blocks->items[PACKAGE_BLOCK], *cpus = &blocks->items[CPU_BLOCK];
	struct block *devices = &blocks->items[DEVICE_BLOCK];
	bool is_by_device = by == BY_DEVICE;

	if (is_by_device)
		by = BY_SYSTEM;
	*blocks = (struct blocks){ config,
				   .n_packages = run->machine->topology.count[SCOPE_PACKAGE] };
	init_block(blocks, PACKAGE_BLOCK, columns,
		   by == BY_DIE || by == BY_SYSTEM ? by : BY_PACKAGE);
	init_block(blocks, DEVICE_BLOCK, columns, BY_DEVICE);
	devices->is_used &= run->machine->topology.count[SCOPE_DEVICE] > 0;
	cpus->is_used = !packages->is_used && !devices->is_used;
	init_block(blocks, CPU_BLOCK, columns, by);
	cpus->sorted = order_column(run, &cpus->rows.columns);
	if (!cpus->sorted)
		packages->sorted = order_column(run, &packages->rows.columns);
	if (is_by_device || (!cpus->sorted && !packages->sorted))
		devices->sorted = order_column(run, &devices->rows.columns);
	if (!config->by_was_chosen && !(cpus->sorted && run->column_request->top))
		blocks->telling =
			cpus->sorted ? cpus->sorted : order_usual_column(&cpus->rows.columns);
	rows_init(&blocks->packages, &run->machine->topology, &cpus->rows.columns, SCOPE_PACKAGE);
}

void blocks_free(struct blocks *blocks)
{
	for (EACH(block, blocks->items, N_BLOCKS)) {
		rows_free(&block->rows);
		grid_free(&block->grid);
		order_free(&block->order);
	}
	rows_free(&blocks->packages);
}

static int count_package_rows(const struct rows *packages)
{
	return packages && packages->n_rows > FIRST_ROW + 1 ? packages->n_rows - FIRST_ROW : 0;
}

/*
 * A lone row needs no summary, and devices have none: a meter contains the GPUs. The packages'
 * means, unless NULL, stand above the CPUs that a mean would hide.
 */
static void fill_grid(struct block *block, const struct rows *packages, const struct column *sorted,
		      uint64_t top)
{
	table_clear(&block->grid.table);
	block->grid.table.n_panels = 1;
	if (block->rows.n_rows != FIRST_ROW + 1 && block->rows.by != BY_DEVICE)
		grid_add_summary(&block->grid, &block->rows, SUMMARY_ROW);
	for (int i = 0; i < count_package_rows(packages); i++)
		grid_add_summary(&block->grid, packages, FIRST_ROW + i);
	order_fill(&block->order, &block->rows, sorted, top);
	for (EACH(item, block->order.items, block->order.count))
		grid_add_row(&block->grid, &block->rows, item->row, sorted);
}

static int count_lines(struct block *block, int width)
{
	int n_lines = HEADER_AND_BLANK + (int)block->grid.table.n_rows;

	return block->is_used ? n_lines * grid_count_blocks(&block->grid, width) : 0;
}

/* Sets the CPUs side by side, and cuts their list if that is not enough. Returns whether it did. */
static bool fit_cpus(struct blocks *blocks, const struct interval *interval, int n_lines)
{
	struct block *block = &blocks->items[CPU_BLOCK];
	struct table *table = &block->grid.table;
	int width = blocks->config->terminal.columns;
	int n_blocks = grid_count_blocks(&block->grid, width);
	int n_panels = table_most_panels(table, width);
	int needed = howmany((int)table->n_rows, MAX(n_lines / n_blocks - HEADER_AND_BLANK, 1));
	int n_places = n_panels * ((n_lines - CAPTION) / n_blocks - HEADER_AND_BLANK);
	int n_means = count_package_rows(&blocks->packages);
	int n_cpus = MAX(n_places - 1 - n_means, LEAST_CPUS_SHOWN);
	bool cuts = needed > n_panels && blocks->telling && n_cpus + n_means < block->order.count;

	if (cuts) {
		rows_fill(&blocks->packages, interval);
		fill_grid(block, &blocks->packages, blocks->telling, n_cpus);
	}
	table->n_panels = MIN(needed, n_panels);
	return cuts;
}

static void write_blocks(struct text *out, struct blocks *blocks, bool is_cut)
{
	const struct terminal *terminal = &blocks->config->terminal;
	const char *gap = "";

	for (EACH(block, blocks->items, N_BLOCKS)) {
		if (!block->is_used)
			continue;
		text_add(out, gap);
		gap = "\n";
		if (is_cut && block == &blocks->items[CPU_BLOCK])
			text_add_note(out, terminal,
				      phrase("The top %d of %d CPUs by %s; --by cpu lists them all",
					     block->order.count, block->rows.n_rows - FIRST_ROW,
					     blocks->telling->name)
					      .text);
		grid_write(out, &block->grid, terminal);
	}
}

static void fill_blocks(struct blocks *blocks, const struct interval *interval,
			void (*fill)(struct rows *rows, const struct interval *interval))
{
	for (EACH(block, blocks->items, N_BLOCKS)) {
		if (!block->is_used)
			continue;
		fill(&block->rows, interval);
		fill_grid(block, NULL, block->sorted, blocks->config->run->column_request->top);
	}
}

/* The packages' figures take further lines, rather than go, if that costs no CPU its row. */
void blocks_add_sample(struct text *out, struct blocks *blocks, const struct interval *interval,
		       int n_lines)
{
	struct block *packages = &blocks->items[PACKAGE_BLOCK], *cpus = &blocks->items[CPU_BLOCK];
	int width = blocks->config->terminal.columns;
	int room = n_lines + 1; /* no blank line comes before the first block */
	bool is_cut = false;

	fill_blocks(blocks, interval, rows_fill);
	if (n_lines) {
		room -= count_lines(&blocks->items[DEVICE_BLOCK], width);
		packages->grid.fit = GRID_KEEPS_ALL;
		if (count_lines(packages, width) + count_lines(cpus, width) > room)
			packages->grid.fit = GRID_KEEPS_MAIN;
		is_cut = cpus->is_used &&
			 fit_cpus(blocks, interval, room - count_lines(packages, width));
	}
	write_blocks(out, blocks, is_cut);
}

void blocks_add_totals(struct text *out, struct blocks *blocks, const struct interval *interval)
{
	struct block *cpus = &blocks->items[CPU_BLOCK];

	fill_blocks(blocks, interval, rows_fill_totals);
	bool is_cut = cpus->is_used && blocks->telling && cpus->order.count > CPUS_IN_TOTALS;

	if (is_cut) {
		rows_fill_totals(&blocks->packages, interval);
		fill_grid(cpus, &blocks->packages, blocks->telling, CPUS_IN_TOTALS);
	}
	blocks->items[PACKAGE_BLOCK].grid.fit = GRID_KEEPS_ALL;
	write_blocks(out, blocks, is_cut);
}
