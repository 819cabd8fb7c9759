/* The table, for people. */
#include "base/units.h"
#include "format/blocks.h"
#include "format/summary.h"

#include <time.h>

struct table_state {
	const struct output_config *config;
	struct blocks blocks;
	bool has_written;
};

/* The banner and the line of the time, the notices that a run starts with, and the prompt. */
static int lines_around(const struct output_config *config)
{
	const struct notices *notices = config->run->notices;
	int lines = config->quiet ? 1 : 3;

	for (int i = 0; i < notices->count && !config->quiet; i++)
		lines += 1 + ((int)strlen(notices->items[i]) + 24) / config->terminal.columns;
	return lines;
}

static bool shows_samples(const struct output_config *config)
{
	return !config->run->command || config->run->period_ns;
}

static void open_table(void *state, const struct output_config *config)
{
	const struct terminal *terminal = &config->terminal;
	struct table_state *table = state;
	struct selection columns = { 0 };

	table->config = config;
	tzset();
	for (size_t i = 0; i < config->selection.count; i++)
		if (!summary_owns(config, config->selection.items[i]))
			selection_add(&columns, config->selection.items[i]);
	blocks_init(&table->blocks, config->run, &columns, config->by);
	if (terminal->rows && !config->by_was_chosen && table->blocks.is_used[CPU_BLOCK] &&
	    shows_samples(config) &&
	    blocks_count_lines(&table->blocks, terminal->columns) + lines_around(config) >
		    terminal->rows) {
		notices_add(config->run->notices,
			    "%d CPUs do not fit on this screen; --by cpu lists them all",
			    table->blocks.rows[CPU_BLOCK].n_rows - FIRST_ROW);
		blocks_free(&table->blocks);
		blocks_init(&table->blocks, config->run, &columns, SCOPE_PACKAGE);
	}
	selection_free(&columns);
}

static void begin(void *state, struct text *out)
{
	struct table_state *table = state;
	struct text banner = { 0 };

	table->has_written = !table->config->quiet && shows_samples(table->config);
	if (!table->has_written)
		return;
	text_add_machine_summary(&banner, table->config->run->machine);
	text_add_wrapped(out, text_string(&banner), table->config->terminal.columns, 2);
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
	text_add_cut(out, interval->phase,
		     width > TIME_WIDTH + 8 ? width - TIME_WIDTH : 2 * MAX_PHASE_BYTES);
	text_add_char(out, '\n');
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct table_state *table = state;

	(void)so_far;
	if (!shows_samples(table->config) && !interval->on_demand)
		return;
	if (table->has_written)
		text_add_char(out, '\n');
	table->has_written = true;
	add_time_line(out, interval, table->config->terminal.columns);
	blocks_add(out, &table->blocks, interval, false, &table->config->terminal);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	const struct table_state *table = state;

	if (totals->n_intervals <= 1 && !table->config->run->command)
		return;
	if (table->has_written)
		text_add_char(out, '\n');
	summary_add(out, table->config, totals);
}

static void close_table(void *state)
{
	blocks_free(&((struct table_state *)state)->blocks);
}

const struct format table_format = {
	.name = "table",
	.extension = "txt",
	.help = "aligned columns, for people",
	.preset = FOR_TABLE,
	.default_by = SCOPE_CPU,
	.state_size = sizeof(struct table_state),
	.select = summary_select,
	.open = open_table,
	.begin = begin,
	.sample = sample,
	.end = end,
	.close = close_table,
};
