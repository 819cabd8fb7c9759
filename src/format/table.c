/* The table, for people. */
#include "base/units.h"
#include "format/blocks.h"
#include "format/summary.h"

#include <time.h>

struct table {
	const struct view *view;
	struct blocks blocks;
	bool has_written;
};

/* The banner and the line of the time, the notices that a run starts with, and the prompt. */
static int lines_around(const struct view *view)
{
	const struct notices *notices = view->run->notices;
	int lines = view->quiet ? 1 : 3;

	for (int i = 0; i < notices->count && !view->quiet; i++)
		lines += 1 + ((int)strlen(notices->items[i]) + 24) / view->terminal.columns;
	return lines;
}

static bool shows_samples(const struct view *view)
{
	return !view->run->command || view->run->period_ns;
}

static void open_table(void *state, const struct view *view)
{
	const struct terminal *terminal = &view->terminal;
	struct table *table = state;
	struct selection columns = { 0 };

	table->view = view;
	tzset();
	for (size_t i = 0; i < view->selection.count; i++)
		if (!summary_owns(view, view->selection.items[i]))
			selection_add(&columns, view->selection.items[i]);
	blocks_init(&table->blocks, view->run, &columns, view->by);
	if (terminal->rows && !view->by_was_chosen && table->blocks.is_used[CPU_BLOCK] &&
	    shows_samples(view) &&
	    blocks_count_lines(&table->blocks, terminal->columns) + lines_around(view) >
		    terminal->rows) {
		notices_add(view->run->notices,
			    "%d CPUs do not fit on this screen; --by cpu lists them all",
			    table->blocks.sheets[CPU_BLOCK].n_rows - FIRST_ROW);
		blocks_free(&table->blocks);
		blocks_init(&table->blocks, view->run, &columns, SCOPE_PACKAGE);
	}
	selection_free(&columns);
}

static void begin(void *state, struct text *out)
{
	struct table *table = state;
	struct text banner = { 0 };

	table->has_written = !table->view->quiet && shows_samples(table->view);
	if (!table->has_written)
		return;
	machine_add_summary_to(table->view->run->machine, &banner);
	text_add_wrapped(out, text_string(&banner), table->view->terminal.columns, 2);
	text_free(&banner);
}

static void add_two_digits(struct text *out, int number, char after)
{
	text_add_bytes(out, (char[]){ (char)('0' + number / 10), (char)('0' + number % 10), after },
		       3);
}

static void add_time_line(struct text *out, const struct interval *interval, int width)
{
	enum { TIME_WIDTH = 24 };
	time_t seconds = interval->end_epoch_ns / NS_PER_S;
	struct tm local = { 0 };

	localtime_r(&seconds, &local);
	add_two_digits(out, local.tm_hour, ':');
	add_two_digits(out, local.tm_min, ':');
	add_two_digits(out, local.tm_sec, ' ');
	text_add_char(out, ' ');
	text_add_fixed(out, to_seconds(interval->length_ns), 3, 0);
	text_add(out, interval->phase[0] ? " s  " : " s");
	grid_add_cut(out, interval->phase,
		     width > TIME_WIDTH + 8 ? width - TIME_WIDTH : 2 * MAX_PHASE_BYTES);
	text_add_char(out, '\n');
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct table *table = state;

	(void)so_far;
	if (!shows_samples(table->view) && !interval->on_demand)
		return;
	if (table->has_written)
		text_add_char(out, '\n');
	table->has_written = true;
	add_time_line(out, interval, table->view->terminal.columns);
	blocks_add_to(out, &table->blocks, interval, false, &table->view->terminal);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	const struct table *table = state;

	if (totals->n_intervals <= 1 && !table->view->run->command)
		return;
	if (table->has_written)
		text_add_char(out, '\n');
	summary_add_to(out, table->view, totals);
}

static void close_table(void *state)
{
	blocks_free(&((struct table *)state)->blocks);
}

const struct format table_format = {
	.name = "table",
	.extension = "txt",
	.help = "aligned columns, for people",
	.audience = FOR_TABLE,
	.default_by = SCOPE_CPU,
	.state_size = sizeof(struct table),
	.select = summary_select,
	.open = open_table,
	.begin = begin,
	.sample = sample,
	.end = end,
	.close = close_table,
};
