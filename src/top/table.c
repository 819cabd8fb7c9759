/* A row for each CPU or device, sorted and scrolled. Only the rows in the window are formatted. */
#include "text/table.h"
#include "top/state.h"

/* A column's gap holds the mark of sorting, or the sign of a change. */
enum { GAP = 2, MOST_TEXT_WIDTH = 27, LEAST_BAR_WIDTH = 10, HEADER_ROW = -1 };

struct table_view {
	struct state *state;
	enum row_set set;
	const struct selection *columns;
	struct position *position;
	const struct column *sorted;
	struct table layout; /* it has no rows */
	int width;           /* of all columns, with the figures that are scrolled out */
	double full_bar;     /* in the sorted column's unit; 0 for no bars */
};

static struct phrase cell_words(const struct table_view *view, int row, const struct column *column)
{
	struct figures *figures = &view->state->figures;
	struct cell cell = moment_cell(&figures->now, view->set, row, column);
	int decimals = column_style(column)->table_decimals;
	struct text text FREED_BY(text_free) = { 0 };

	if (!cell_has_value(cell))
		return phrase(cell.state == CELL_BLANK || row == SUMMARY_ROW ? " " : "-");
	if (figures_have_reference(figures) && !column_is_text(column) &&
	    column->def->unit != UNIT_ID)
		return change_words(figures_get(figures, view->set, row, column), decimals);
	text_add_cell(&text, column, cell, decimals, 0);
	return phrase("%s", text_string(&text));
}

/* A device's address and name give way first, and then the figures far from the sorted one. */
static int drop_rank_of(const struct table_view *view, int index, bool is_id)
{
	int count = (int)view->columns->count, sorted = view->position->chosen;

	if (index == sorted || (is_id && view->columns->items[index]->def->keep == KEEP_ALWAYS))
		return 0;
	return is_id ? count - index : index > sorted ? 2 * count - index : 2 * count + index;
}

static int room_for(const struct table_column *column)
{
	return MIN(column->width, column->max_width) + GAP;
}

static void lay_out(struct table_view *view, int width)
{
	int n_rows = moment_rows(&view->state->figures.now, view->set)->n_rows;

	for (size_t i = 0; i < view->columns->count; i++) {
		const struct column *column = view->columns->items[i];
		struct table_column shown = { column->name,
					      .width = column_style(column)->table_width,
					      .max_width = MOST_TEXT_WIDTH,
					      .is_id = column_has(column, COLUMN_ROW_ID) };

		for (int row = 0; row < (column_is_text(column) ? n_rows : FIRST_ROW); row++)
			shown.width = MAX(shown.width,
					  text_width(cell_words(view, row, column).text) - 1);
		shown.drop_rank = drop_rank_of(view, (int)i, shown.is_id);
		table_add_column(&view->layout, shown);
	}
	table_fit(&view->layout, MAX(width - GAP, 1));
	for (EACH(shown, view->layout.columns, view->layout.n_columns))
		view->width += shown->is_id && shown->is_dropped ? 0 : room_for(shown);
}

static void draw_row(const struct table_view *view, struct area line, int row)
{
	struct figures *figures = &view->state->figures;
	bool ascends = view->position->is_inverted != (view->sorted->combine == COMBINE_LABEL);
	const char *mark = ascends ? screen_glyphs()->ascending : screen_glyphs()->descending;
	int end = line.x, bar_width = line.width - view->width;

	for (int i = 0; i < (int)view->columns->count && line.height; i++) {
		const struct table_column *shown = &view->layout.columns[i];
		const struct column *column = view->columns->items[i];
		bool is_sorted = column == view->sorted;

		if (row == HEADER_ROW && shown->is_dropped && !shown->is_id &&
		    i > view->position->chosen)
			screen_put_right(line.y, line.x + line.width, TITLE, ">");
		if (shown->is_dropped || (end += room_for(shown)) > line.x + line.width)
			continue;
		struct phrase words =
			row == HEADER_ROW ? phrase("%s%s", is_sorted ? mark : "", column->name)
			: row == SUMMARY_ROW && i == 0 ? phrase("all")
						       : cell_words(view, row, column);
		enum style style = row == HEADER_ROW ? (is_sorted ? SELECTED : TITLE)
				   : row == SUMMARY_ROW || is_sorted ? BOLD
								     : PLAIN;
		int width = MIN(text_width(words.text), room_for(shown) - 1);

		screen_put(line.y, end - 1 - width, width, style, words.text);
	}
	if (view->full_bar <= 0 || bar_width < LEAST_BAR_WIDTH || !line.height)
		return;
	if (row == HEADER_ROW)
		screen_put(line.y, end, bar_width, FAINT, view->sorted->name);
	else if (row != SUMMARY_ROW)
		draw_bar(line.y, end, bar_width,
			 figures_get(figures, view->set, row, view->sorted).value / view->full_bar,
			 level_style(0.2));
}

/* In a wide window a long table goes on beside itself. Returns the area that is left. */
static struct area draw_pages(const struct table_view *view, struct area area)
{
	const struct ranked_row *ranked = view->state->order.items;
	int count = view->state->order.count, *first = &view->position->first_row;
	int n_headings = 1 + (view->set == CPU_ROWS), room = MAX(area.height - n_headings, 1);
	int n_pages = MAX(MIN((area.width + 2) / (view->width + 2), (count + room - 1) / room), 1);
	struct area footer = area_take_bottom(&area, count > n_pages * room);
	int n_rows = MAX(MIN(room - footer.height, (count + n_pages - 1) / n_pages), 1);
	struct area pages = area_take_top(&area, n_headings + n_rows);

	view->state->page_rows = n_pages * n_rows;
	*first = MAX(MIN(*first, count - n_pages * n_rows), 0);
	for (int page = 0; page < n_pages; page++) {
		struct area rest = area_column(pages, page, n_pages);

		draw_row(view, area_take_top(&rest, 1), HEADER_ROW);
		draw_row(view, area_take_top(&rest, view->set == CPU_ROWS), SUMMARY_ROW);
		for (int i = *first + page * n_rows; i < count && rest.height; i++)
			draw_row(view, area_take_top(&rest, 1),
				 ranked[view->position->is_inverted ? count - 1 - i : i].row);
	}
	if (footer.height)
		screen_print(footer.y, footer.x, footer.width, FAINT, "Rows %d to %d of %d",
			     *first + 1, *first + n_pages * n_rows, count);
	return area;
}

void draw_table(struct state *state, struct area area)
{
	struct figures *figures = &state->figures;
	bool of_cpus = state->view == CPU_TABLE;
	struct table_view view = { state, of_cpus ? CPU_ROWS : DEVICE_ROWS,
				   of_cpus ? &figures->table : &figures->columns[DEVICE_ROWS],
				   &state->positions[state->view] };
	int *sorted = &view.position->chosen, count = (int)view.columns->count;

	*sorted = (*sorted % count + count) % count;
	view.sorted = view.columns->items[*sorted];
	lay_out(&view, area.width);
	order_fill(&state->order, moment_rows(&figures->now, view.set), view.sorted, 0);
	if (state->order.count && view.sorted->combine != COMBINE_LABEL &&
	    !column_is_text(view.sorted))
		view.full_bar =
			fmax(figures_get(figures, view.set, state->order.items[0].row, view.sorted)
				     .value,
			     view.sorted->def->unit == UNIT_PERCENT ? 100 : 0);
	area = draw_pages(&view, area);
	table_free(&view.layout);
	area_take_top(&area, 1);
	area_take_bottom(&area, area.height > 2 * LEAST_GRAPH_HEIGHT);
	if (!of_cpus)
		draw_device_graphs(figures, area);
	else if (area.height >= LEAST_GRAPH_HEIGHT)
		draw_trends(figures, area, TREND_CLOCK, TREND_BUSY);
}
