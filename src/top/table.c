/* A row for each CPU or device, sorted and scrolled. Only the rows in the window are formatted. */
#include "top/widgets.h"

#include <sys/param.h>

enum { GAP = 1, MOST_COLUMNS = 128, MOST_TEXT_WIDTH = 28, LEAST_BAR_WIDTH = 10 };

struct table_view {
	struct state *state;
	enum row_set set;
	const struct selection *columns;
	struct table_position *position;
	int count, n_ids, first_figure; /* columns from n_ids up to first_figure are scrolled out */
	int widths[MOST_COLUMNS];       /* 0 for a column that has given way */
	int width;                      /* of them all */
	double full_bar;                /* in the sorted column's unit; 0 for no bars */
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
	return view->widths[index] && (index < view->n_ids || index >= view->first_figure);
}

/* A device's address, and then its name, give way to its figures. */
static void drop_long_ids(struct table_view *view, int width)
{
	for (int i = view->n_ids - 1; i >= 0 && view->width > width; i--) {
		if (view->columns->items[i]->def->keep == KEEP_ALWAYS ||
		    i == view->position->sorted)
			continue;
		view->width -= view->widths[i];
		view->widths[i] = 0;
	}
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
		view->width += view->widths[i];
	}
	drop_long_ids(view, width);
	for (int i = 0; i <= *sorted; i++)
		needed += view->widths[i];
	for (view->first_figure = view->n_ids; needed > width && view->first_figure < *sorted;)
		needed -= view->widths[view->first_figure++];
}

static const struct column *sorted_column(const struct table_view *view)
{
	return view->columns->items[view->position->sorted];
}

static double sorted_value(const struct table_view *view, int row)
{
	return figures_get(&view->state->figures, view->set, row, sorted_column(view)).value;
}

/* The rows are in order, with the highest first. */
static double find_full_bar(const struct table_view *view, const struct order *order)
{
	const struct column *column = sorted_column(view);

	if (!order->count || column->combine == COMBINE_LABEL || column_is_text(column))
		return 0;
	return fmax(sorted_value(view, order->items[0].row),
		    column->def->unit == UNIT_PERCENT ? 100 : 0);
}

static void draw_sorted_bar(const struct table_view *view, struct area line, int row)
{
	const struct screen *screen = &view->state->screen;
	int x = line.x + view->width, width = line.width - view->width;

	if (view->full_bar <= 0 || width < LEAST_BAR_WIDTH || !line.height)
		return;
	if (row < 0)
		screen_put(screen, line.y, x, width, FAINT, sorted_column(view)->name);
	else if (row != SUMMARY_ROW)
		draw_bar(screen, line.y, x, width, sorted_value(view, row) / view->full_bar,
			 level_style(0.2));
}

/* The header is row -1. */
static void draw_row(const struct table_view *view, struct area line, int row)
{
	const struct screen *screen = &view->state->screen;
	bool ascends =
		view->position->is_inverted != (sorted_column(view)->combine == COMBINE_LABEL);
	const char *mark = ascends ? screen->glyphs->ascending : screen->glyphs->descending;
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
	draw_sorted_bar(view, line, row);
}

static void draw_page(const struct table_view *view, struct area area, int first)
{
	const struct order *order = &view->state->order;

	draw_row(view, area_take_top(&area, 1), -1);
	draw_row(view, area_take_top(&area, view->set == CPU_ROWS), SUMMARY_ROW);
	for (int i = first; i < order->count && area.height; i++)
		draw_row(view, area_take_top(&area, 1),
			 order->items[view->position->is_inverted ? order->count - 1 - i : i].row);
}

/* In a wide window a long table goes on beside itself. Returns the area that is left. */
static struct area draw_pages(const struct table_view *view, struct area area)
{
	int count = view->state->order.count, *first = &view->position->first_row;
	int n_headings = 1 + (view->set == CPU_ROWS), room = MAX(area.height - n_headings, 1);
	int n_pages = MAX(MIN((area.width + 2) / (view->width + 2), (count + room - 1) / room), 1);
	struct area footer = area_take_bottom(&area, count > n_pages * room);
	int n_rows = MAX(MIN(room - footer.height, (count + n_pages - 1) / n_pages), 1);
	struct area pages = area_take_top(&area, n_headings + n_rows);

	view->state->page_rows = n_pages * n_rows;
	*first = MAX(MIN(*first, count - n_pages * n_rows), 0);
	for (int page = 0; page < n_pages; page++)
		draw_page(view, area_column(pages, page, n_pages), *first + page * n_rows);
	if (footer.height)
		screen_print(&view->state->screen, footer.y, footer.x, footer.width, FAINT,
			     "Rows %d to %d of %d", *first + 1, *first + n_pages * n_rows, count);
	return area;
}

void draw_table(struct state *state, struct area area)
{
	struct figures *figures = &state->figures;
	bool of_cpus = state->view == CPU_TABLE;
	struct table_view view = { state, of_cpus ? CPU_ROWS : DEVICE_ROWS,
				   of_cpus ? &figures->table : &figures->columns[DEVICE_ROWS],
				   &state->tables[state->view] };

	lay_out(&view, area.width);
	order_fill(&state->order, figures_rows(figures, view.set), sorted_column(&view), 0);
	view.full_bar = find_full_bar(&view, &state->order);
	area = draw_pages(&view, area);
	area_take_top(&area, 1);
	area_take_bottom(&area, area.height > 2 * LEAST_GRAPH_HEIGHT);
	if (!of_cpus)
		draw_device_graphs(state, area);
	else if (area.height >= LEAST_GRAPH_HEIGHT)
		draw_trends(state, area, TREND_CLOCK, TREND_BUSY);
}
