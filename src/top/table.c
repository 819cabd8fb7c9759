/* A row for each CPU or device, sorted and scrolled. Only the rows in the window are formatted. */
#include "top/widgets.h"

#include <sys/param.h>

enum { GAP = 1, MOST_COLUMNS = 128, MOST_TEXT_WIDTH = 28 };

struct table_view {
	struct state *state;
	enum row_set set;
	const struct selection *columns;
	struct table_position *position;
	int count, n_ids, first_figure; /* columns from n_ids up to first_figure are scrolled out */
	int widths[MOST_COLUMNS];
};

static struct phrase cell_words(const struct table_view *view, int row, const struct column *column)
{
	struct figures *figures = &view->state->figures;
	struct cell cell = figures_cell(figures, view->set, row, column);
	int decimals = column_style(column)->table_decimals;
	struct text text = { 0 };

	if (!cell_has_value(cell))
		return phrase(cell.state == CELL_BLANK || row == SUMMARY_ROW ? " " : "-");
	if (figures_have_reference(figures) && !column_is_text(column) &&
	    column->def->unit != UNIT_ID)
		return change_words(figures_get(figures, view->set, row, column), decimals);
	text_add_cell(&text, column, cell, decimals, 0);
	struct phrase words = phrase("%s", text_string(&text));

	text_free(&text);
	return words;
}

/* There is room for the mark of sorting, and for the sign of a change. */
static int width_of(const struct table_view *view, const struct column *column)
{
	int width = MAX(text_width(column->name), column_style(column)->table_width) + 1;
	int n_rows = figures_rows(&view->state->figures, view->set)->n_rows;

	for (int row = 0; row < (column_is_text(column) ? n_rows : FIRST_ROW); row++)
		width = MAX(width, text_width(cell_words(view, row, column).text));
	return MIN(width, MOST_TEXT_WIDTH) + GAP;
}

static bool is_shown(const struct table_view *view, int index)
{
	return index < view->n_ids || index >= view->first_figure;
}

static void lay_out(struct table_view *view, int width)
{
	int *sorted = &view->position->sorted, needed = 0;

	view->count = (int)MIN(view->columns->count, MOST_COLUMNS);
	*sorted = (*sorted % view->count + view->count) % view->count;
	for (int i = 0; i < view->count; i++) {
		view->widths[i] = width_of(view, view->columns->items[i]);
		view->n_ids +=
			column_has(view->columns->items[i], COLUMN_ROW_ID) && i == view->n_ids;
		needed += i <= *sorted ? view->widths[i] : 0;
	}
	for (view->first_figure = view->n_ids; needed > width && view->first_figure < *sorted;)
		needed -= view->widths[view->first_figure++];
}

/* The header is row -1. */
static void draw_row(const struct table_view *view, struct area line, int row)
{
	const struct screen *screen = &view->state->screen;
	const char *mark = view->position->is_inverted ? screen->glyphs->ascending
						       : screen->glyphs->descending;
	int end = line.x;

	for (int i = 0; i < view->count && line.height; i++) {
		const struct column *column = view->columns->items[i];
		bool is_sorted = i == view->position->sorted;

		if (!is_shown(view, i))
			continue;
		if ((end += view->widths[i]) > line.x + line.width) {
			if (row < 0)
				screen_put_right(screen, line.y, line.x + line.width, TITLE, ">");
			return;
		}
		struct phrase words = row < 0 ? phrase("%s%s", is_sorted ? mark : "", column->name)
				      : row == SUMMARY_ROW && i == 0
					      ? phrase("all")
					      : cell_words(view, row, column);
		enum style style = row < 0 ? (is_sorted ? SELECTED : TITLE)
				   : row == SUMMARY_ROW || is_sorted ? BOLD
								     : PLAIN;
		int width = MIN(text_width(words.text), view->widths[i] - GAP);

		screen_put(screen, line.y, end - GAP - width, width, style, words.text);
	}
}

void draw_table(struct state *state, struct area area)
{
	struct figures *figures = &state->figures;
	bool of_cpus = state->view == CPU_TABLE;
	struct table_view view = { state, of_cpus ? CPU_ROWS : DEVICE_ROWS,
				   of_cpus ? &figures->table : &figures->columns[DEVICE_ROWS],
				   &state->tables[state->view] };
	const struct order *order = &state->order;
	int *first = &view.position->first_row;

	lay_out(&view, area.width);
	order_fill(&state->order, figures_rows(figures, view.set),
		   view.columns->items[view.position->sorted], 0);
	draw_row(&view, area_take_top(&area, 1), -1);
	draw_row(&view, area_take_top(&area, of_cpus), SUMMARY_ROW);
	struct area footer = area_take_bottom(&area, order->count > area.height);

	state->page_rows = MAX(area.height, 1);
	*first = MAX(MIN(*first, order->count - area.height), 0);
	if (footer.height)
		screen_print(&state->screen, footer.y, footer.x, footer.width, FAINT,
			     "Rows %d to %d of %d", *first + 1, *first + area.height, order->count);
	for (int i = *first; i < order->count && area.height; i++)
		draw_row(&view, area_take_top(&area, 1),
			 order->items[view.position->is_inverted ? order->count - 1 - i : i].row);
}
