/* While the data goes to files: one live line on a terminal, and the totals at the end. */
#include "base/units.h"
#include "format/grid.h"
#include "text/progress.h"
#include "format/summary.h"

#define REFRESH_NS (200 * NS_PER_MS)

struct status {
	const struct view *view;
	struct sheet sheet;
	struct text line;
	int64_t shown_ns;
};

static void open_status(void *state, const struct view *view)
{
	struct status *status = state;
	struct selection telling = { 0 };

	status->view = view;
	status->shown_ns = -REFRESH_NS;
	for (size_t i = 0; i < view->selection.count; i++) {
		struct column *column = view->selection.items[i];

		if (column->combine != COMBINE_LABEL &&
		    (view->run->wishes->show.count || column->template->keep == KEEP_ALWAYS))
			selection_add(&telling, column);
	}
	sheet_init(&status->sheet, &view->run->machine->topology, &telling, SCOPE_SYSTEM);
	selection_free(&telling);
}

static void add_figures(struct status *status, int width)
{
	const struct sheet *sheet = &status->sheet;
	struct text *line = &status->line;

	for (size_t i = 0; i < sheet->columns.count; i++) {
		const struct column *column = sheet->columns.items[i];
		struct cell cell = sheet_row(sheet, SUMMARY_ROW)[i];
		size_t length = line->length;

		text_add_format(line, "  %s %s", column->name, cell_has_value(cell) ? "" : "-");
		if (cell_has_value(cell))
			cell_add_to(line, column, cell, column_style(column)->table_decimals, 0);
		if (grid_text_width(text_string(line)) >= width)
			line->length = length;
	}
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct status *status = state;
	int width = status->view->terminal.columns;

	if (!width || status->view->quiet || interval->end_ns - status->shown_ns < REFRESH_NS)
		return;
	status->shown_ns = interval->end_ns;
	sheet_fill(&status->sheet, interval);
	text_clear(&status->line);
	text_add_format(&status->line, "%.1f s  #%zu%s", to_seconds(interval->end_ns),
			so_far->n_intervals, interval->phase[0] ? "  " : "");
	grid_add_cut(&status->line, interval->phase, 20);
	add_figures(status, width);
	progress_erase(out, width);
	grid_add_cut(out, text_string(&status->line), width - 1);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	const struct status *status = state;

	if (status->line.length)
		progress_erase(out, status->view->terminal.columns);
	summary_add_to(out, status->view, totals);
}

static void close_status(void *state)
{
	struct status *status = state;

	sheet_free(&status->sheet);
	text_free(&status->line);
}

const struct format status_format = {
	.name = "status",
	.audience = FOR_TABLE,
	.default_by = SCOPE_PACKAGE,
	.state_size = sizeof(struct status),
	.select = summary_select,
	.open = open_status,
	.sample = sample,
	.end = end,
	.close = close_status,
};
