/*
 * A run for people: its samples as blocks of CPUs, as lines for the whole machine, or as one live
 * line while the data goes to files; and then the totals.
 */
#include "column/formulas.h"
#include "format/blocks.h"
#include "format/summary.h"
#include "format/usage.h"
#include "sample/steps.h"

#include <sys/param.h>
#include <time.h>

#define REFRESH_NS (200 * NS_PER_MS)

enum { MAX_PHASE_WIDTH = 16 };

struct table_state {
	const struct output_config *config;
	struct selection columns; /* those of the samples */
	struct summary summary;
	struct text scratch, heading;
	struct interval shown; /* see steps_for_people() */
	bool has_written;

	struct blocks blocks;
	int n_lines_around; /* that share the first screen with a sample */
	bool has_explained_sleep;

	/* For lines. */
	struct rows rows;
	struct grid grid;
	bool shows_throttling;
	struct text header;
	int n_since_header;
	int64_t shown_ns; /* when the live line last was */
};

static bool shows_samples(const struct output_config *config)
{
	return !config->totals_only && (!config->run->command || config->run->period_ns);
}

static int count_lines(const struct text *text)
{
	return (int)COUNT_IF(text->bytes, text->length, *it == '\n');
}

static void add_banner(struct text *out, const struct output_config *config)
{
	struct text banner FREED_BY(text_free) = { 0 };

	text_add_machine_summary(&banner, config->run->machine);
	text_add_wrapped(out, text_string(&banner), config->terminal.columns, 2);
}

/* The prompt; and unless quiet the banner, the notices so far, and room for two that may follow. */
static int count_lines_around(const struct output_config *config)
{
	enum { BLANK_AND_LATER_NOTICES = 3 };
	const struct notices *notices = config->run->notices;
	struct text text FREED_BY(text_free) = { 0 };

	if (config->quiet)
		return 1;
	add_banner(&text, config);
	for (int i = 0; i < notices->count; i++) {
		text_add(&text, "pwrstat: ");
		text_add_wrapped(&text, notices->items[i], config->terminal.columns, 2);
	}
	return 1 + count_lines(&text) + BLANK_AND_LATER_NOTICES;
}

static void open_table(void *state, const struct output_config *config)
{
	struct table_state *table = state;
	bool is_live = config->format == &status_format,
	     is_chosen = config->run->column_request->show.count;

	table->config = config;
	table->shown_ns = -REFRESH_NS;
	table->n_lines_around = count_lines_around(config);
	tzset();
	for (EACH_COLUMN(column, &config->selection))
		if (is_live ? column->combine != COMBINE_LABEL &&
				      (is_chosen || column->def->keep == KEEP_ALWAYS)
			    : !summary_owns(config, column))
			selection_add(&table->columns, column);
	if (is_live || config->by == BY_SYSTEM) {
		selection_keep_figures(&table->columns, BY_SYSTEM);
		rows_init(&table->rows, &config->run->machine->topology, &table->columns,
			  SCOPE_SYSTEM);
		table->grid = (struct grid){ config->run, .fit = GRID_ONE_BLOCK };
	} else {
		blocks_init(&table->blocks, config, &table->columns, config->by);
	}
	summary_init(&table->summary, config);
}

static void begin(void *state, struct text *out)
{
	struct table_state *table = state;

	text_clear(&table->header);
	table->has_written = !table->config->quiet && shows_samples(table->config) &&
			     !run_shows_usage(table->config->run);
	if (table->has_written)
		add_banner(out, table->config);
}

/* The local time of day. */
static void add_clock(struct text *out, int64_t epoch_ns, bool with_milliseconds)
{
	time_t seconds = epoch_ns / NS_PER_S;
	struct tm local = { 0 };

	localtime_r(&seconds, &local);
	out->length += strftime(text_room(out, 16), 16, "%H:%M:%S", &local);
	if (with_milliseconds)
		text_add_format(out, ".%03d", (int)llabs(epoch_ns % NS_PER_S / NS_PER_MS));
}

/* The time, the length, the phase, and what throttled it. Returns the number of lines. */
static int add_heading(struct text *out, struct table_state *table, const struct interval *interval,
		       const struct throttling *throttling)
{
	enum { TIME_WIDTH = 24 };
	const struct terminal *terminal = &table->config->terminal;
	struct text *heading = &table->scratch, *lines = &table->heading;
	bool is_alert = throttling && terminal->colour;

	text_clear(heading);
	add_clock(heading, interval->end_epoch_ns, false);
	text_add(heading, "  ");
	text_add_fixed(heading, to_seconds(interval->length_ns), 3, 0);
	text_add(heading, " s");
	text_add_last_step(heading, "  power of the ", interval);
	text_add(heading, interval->phase[0] ? "  " : "");
	text_add_cut(heading, interval->phase,
		     terminal->columns > TIME_WIDTH + 8 ? terminal->columns - TIME_WIDTH
							: 2 * MAX_PHASE_BYTES);
	if (throttling) {
		text_add(heading, "  THROTTLED: ");
		throttling_describe(heading, throttling);
	}
	text_clear(lines);
	text_add_broken(lines, text_string(heading), WRAP_WORDS, terminal->columns, 0);
	text_add(out, is_alert ? STYLE_ALERT : "");
	text_add(out, text_string(lines));
	text_add(out, is_alert ? STYLE_PLAIN "\n" : "\n");
	return 1 + count_lines(lines);
}

/* Whether an idle CPU has no figure for any of the states that are read without waking it. */
static bool has_uncounted_sleep(const struct rows *rows)
{
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		enum cell_state best = CELL_BLANK;

		for (size_t i = 0; i < rows->columns.count; i++)
			if (rows->columns.items[i]->availability == AVAILABLE &&
			    rows->columns.items[i]->method->formula == formula_unwoken_state)
				best = MAX(best, rows_at(rows, row)[i].state);
		if (best == CELL_MISSING && cell_has_value(rows_cell(rows, row, "busy_pct")))
			return true;
	}
	return false;
}

static void add_blocks(struct text *out, struct table_state *table, const struct interval *interval,
		       const struct throttling *throttling)
{
	const struct output_config *config = table->config;
	int n_lines = config->terminal.rows - table->n_lines_around;

	if (table->blocks.n_packages != config->run->machine->topology.count[SCOPE_PACKAGE]) {
		blocks_free(&table->blocks);
		blocks_init(&table->blocks, config, &table->columns, config->by);
	}
	if (table->has_written)
		text_add_char(out, '\n');
	n_lines -= add_heading(out, table, interval, throttling);
	blocks_add_sample(out, &table->blocks, interval,
			  config->terminal.rows ? MAX(n_lines, 1) : 0);
	grids_add_missed(out,
			 (struct grid *[]){ &table->blocks.items[PACKAGE_BLOCK].grid,
					    &table->blocks.items[DEVICE_BLOCK].grid,
					    &table->blocks.items[CPU_BLOCK].grid, NULL },
			 config);
	if (!config->quiet && !table->has_explained_sleep &&
	    has_uncounted_sleep(&table->blocks.items[CPU_BLOCK].rows)) {
		text_add_note(out, &config->terminal,
			      "A CPU with dashes is still asleep: Linux counts a sleep only when "
			      "it ends");
		table->has_explained_sleep = true;
	}
}

/* The columns keep their places when throttling first appears, after them. */
static void fill_line(struct table_state *table, const struct interval *interval,
		      const struct throttling *throttling)
{
	const struct run_info *run = table->config->run;
	struct table *line = &table->grid.table;
	struct text *cell = &table->scratch;

	table_clear(line);
	rows_fill(&table->rows, interval);
	text_clear(cell);
	add_clock(cell, interval->end_epoch_ns, run->period_ns && run->period_ns < NS_PER_S);
	table_add(TABLE_UNDER(line, "Time", .align = TABLE_LEFT, .is_id = true), text_string(cell));
	if (run->has_phases)
		table_add(TABLE_UNDER(line, "Phase", .align = TABLE_LEFT,
				      .max_width = MAX_PHASE_WIDTH),
			  phase_shown(interval->phase));
	if (run->has_phases || !run->period_ns ||
	    FIND(table->columns.items, table->columns.count, column_style(*it)->is_amount))
		table_add_number(TABLE_UNDER(line, "Seconds"), to_seconds(interval->length_ns), 3);
	text_clear(cell);
	text_add_last_step(cell, "", interval);
	if (interval->catalogue->n_steps_slots)
		table_add(TABLE_UNDER(line, "Power of"),
			  cell->length ? text_string(cell) : "this row");
	grid_add_row(&table->grid, &table->rows, SUMMARY_ROW, false);
	text_clear(cell);
	if (throttling) {
		throttling_abbreviate(cell, throttling);
		line->styles[0] = STYLE_ALERT;
		table->shows_throttling = true;
	}
	if (table->shows_throttling)
		table_add(TABLE_UNDER(line, "Throttled"), text_string(cell));
}

/* The header is left out while it is the same and still on the screen. */
static void add_line(struct text *out, struct table_state *table, const struct interval *interval,
		     const struct throttling *throttling)
{
	const struct terminal *terminal = &table->config->terminal;
	struct text *both = &table->scratch;

	fill_line(table, interval, throttling);
	text_clear(both);
	int n_blocks = grid_write(both, &table->grid, terminal);
	size_t length = strcspn(text_string(both), "\n") + 1;

	grids_add_missed(out, (struct grid *[]){ &table->grid, NULL }, table->config);
	if (n_blocks > 1) {
		text_add(out, table->header.length ? "\n" : "");
	} else if (length == table->header.length &&
		   memcmp(both->bytes, table->header.bytes, length) == 0 &&
		   (!terminal->rows || ++table->n_since_header < terminal->rows - 2)) {
		text_add(out, both->bytes + length);
		return;
	}
	text_clear(&table->header);
	text_add_bytes(&table->header, both->bytes, length);
	table->n_since_header = 0;
	text_add(out, both->bytes);
}

static void add_shares(struct text *out, const struct output_config *config,
		       const struct interval *interval, bool is_total)
{
	struct doc doc = doc_begin(out, &text_medium, config->terminal, "");

	text_add(out, run_shows_usage(config->run) ? "" : "\n");
	usage_add_table(&doc, config, interval, is_total);
	doc_end(&doc);
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct table_state *table = state;
	const struct output_config *config = table->config;
	const struct throttling *throttling = summary_take(&table->summary, interval, so_far);

	if (config->totals_only || (!shows_samples(config) && !interval->on_demand))
		return;
	if (run_shows_usage(config->run))
		text_add(out, table->has_written ? "\n" : "");
	else if (config->by == BY_SYSTEM)
		add_line(out, table, steps_for_people(&table->shown, interval), throttling);
	else
		add_blocks(out, table, steps_for_people(&table->shown, interval), throttling);
	/* A run of single lines has its shares with its totals. */
	if (run_shows_usage(config->run) || (run_has_usage(config->run) && config->by != BY_SYSTEM))
		add_shares(out, config, interval, false);
	table->has_written = true;
}

static void add_totals(struct text *out, struct table_state *table, const struct totals *totals)
{
	const struct run_info *run = table->config->run;

	if (!run_shows_usage(run))
		summary_add(out, &table->summary, totals);
	if (run_has_usage(run))
		add_shares(out, table->config, &totals->all, true);
	if (run_shows_usage(run) && totals->caveat)
		text_add_format(out, "These are not the run's own totals: %s.\n", totals->caveat);
}

/* One sample needs no totals, but a single line still lacks its shares. */
static void end(void *state, const struct totals *totals, struct text *out)
{
	struct table_state *table = state;
	const struct output_config *config = table->config;

	if (totals->n_intervals > 1 || config->run->command || config->totals_only) {
		text_add(out, table->has_written ? "\n" : "");
		add_totals(out, table, totals);
	} else if (run_has_usage(config->run) && !run_shows_usage(config->run) &&
		   config->by == BY_SYSTEM) {
		add_shares(out, config, &totals->all, false);
	}
}

static void close_table(void *state)
{
	struct table_state *table = state;

	blocks_free(&table->blocks);
	rows_free(&table->rows);
	grid_free(&table->grid);
	text_free(&table->header);
	interval_free(&table->shown);
	summary_free(&table->summary);
	selection_free(&table->columns);
	text_free(&table->scratch);
	text_free(&table->heading);
}

/* A command has the terminal to itself, so there is no live line then. */
static void sample_status(void *state, const struct interval *interval, const struct totals *so_far,
			  struct text *out)
{
	struct table_state *table = state;
	struct text *line = &table->scratch;
	int width = table->config->terminal.columns;
	bool is_throttled = summary_take(&table->summary, interval, so_far);

	if (!width || table->config->run->command ||
	    interval->end_ns - table->shown_ns < REFRESH_NS)
		return;
	table->shown_ns = interval->end_ns;
	rows_fill(&table->rows, interval);
	text_clear(line);
	text_add_format(line, "%.1f s  #%zu%s", to_seconds(interval->end_ns), so_far->n_intervals,
			interval->phase[0] ? "  " : "");
	text_add_cut(line, interval->phase, 20);
	text_add(line, is_throttled ? "  THROTTLED" : "");
	for (size_t i = 0; i < table->rows.columns.count; i++) {
		const struct column *column = table->rows.columns.items[i];
		struct cell cell = rows_at(&table->rows, SUMMARY_ROW)[i];
		size_t length = line->length;

		text_add_format(line, "  %s %s", column->name, cell_has_value(cell) ? "" : "-");
		if (cell_has_value(cell))
			text_add_cell(line, column, cell, column_style(column)->table_decimals, 0);
		if (text_width(text_string(line)) >= width)
			line->length = length;
	}
	progress_erase(out, width);
	text_add_cut(out, text_string(line), width - 1);
}

static void end_status(void *state, const struct totals *totals, struct text *out)
{
	struct table_state *table = state;

	if (table->scratch.length)
		progress_erase(out, table->config->terminal.columns);
	add_totals(out, table, totals);
}

#define OPERATIONS                                                                           \
	.kind = FORMAT_TEXT, .default_by = BY_CPU, .state_size = sizeof(struct table_state), \
	.select = summary_select, .open = open_table, .close = close_table

const struct format table_format = {
	.name = "table",
	.extension = "txt",
	.help = "aligned columns, for people",
	.begin = begin,
	.sample = sample,
	.end = end,
	OPERATIONS,
};

const struct format status_format = { "status", .sample = sample_status, .end = end_status,
				      OPERATIONS };
