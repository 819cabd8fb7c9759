/*
 * While the data goes to files: one live line on a terminal, and the totals at the end. A command
 * has the terminal to itself, so there is no live line then.
 */
#include "base/units.h"
#include "format/summary.h"
#include "text/progress.h"

#define REFRESH_NS (200 * NS_PER_MS)

struct status {
	const struct output_config *config;
	struct rows rows;
	struct highlights highlights;
	struct text line;
	int64_t shown_ns;
};

static void open_status(void *state, const struct output_config *config)
{
	struct status *status = state;
	struct selection telling = { 0 };

	status->config = config;
	status->shown_ns = -REFRESH_NS;
	highlights_init(&status->highlights, config);
	for (size_t i = 0; i < config->selection.count; i++) {
		struct column *column = config->selection.items[i];

		if (column->combine != COMBINE_LABEL && !column_is_of_devices(column) &&
		    (config->run->column_request->show.count || column->def->keep == KEEP_ALWAYS))
			selection_add(&telling, column);
	}
	rows_init(&status->rows, &config->run->machine->topology, &telling, SCOPE_SYSTEM);
	selection_free(&telling);
}

static void add_figures(struct status *status, int width)
{
	const struct rows *rows = &status->rows;
	struct text *line = &status->line;

	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = rows->columns.items[i];
		struct cell cell = rows_at(rows, SUMMARY_ROW)[i];
		size_t length = line->length;

		text_add_format(line, "  %s %s", column->name, cell_has_value(cell) ? "" : "-");
		if (cell_has_value(cell))
			text_add_cell(line, column, cell, column_style(column)->table_decimals, 0);
		if (text_width(text_string(line)) >= width)
			line->length = length;
	}
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct status *status = state;
	int width = status->config->terminal.columns;
	bool is_throttled = highlights_add(&status->highlights, interval, so_far);

	if (!width || status->config->run->command ||
	    interval->end_ns - status->shown_ns < REFRESH_NS)
		return;
	status->shown_ns = interval->end_ns;
	rows_fill(&status->rows, interval);
	text_clear(&status->line);
	text_add_format(&status->line, "%.1f s  #%zu%s", to_seconds(interval->end_ns),
			so_far->n_intervals, interval->phase[0] ? "  " : "");
	text_add_cut(&status->line, interval->phase, 20);
	text_add(&status->line, is_throttled ? "  THROTTLED" : "");
	add_figures(status, width);
	progress_erase(out, width);
	text_add_cut(out, text_string(&status->line), width - 1);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	struct status *status = state;

	if (status->line.length)
		progress_erase(out, status->config->terminal.columns);
	summary_add(out, status->config, &status->highlights, totals);
}

static void close_status(void *state)
{
	struct status *status = state;

	rows_free(&status->rows);
	highlights_free(&status->highlights);
	text_free(&status->line);
}

const struct format status_format = {
	.name = "status",
	.preset = FOR_TABLE,
	.default_by = BY_CPU,
	.state_size = sizeof(struct status),
	.select = summary_select,
	.open = open_status,
	.sample = sample,
	.end = end,
	.close = close_status,
};
