/* Lays out the first view: graphs above, and below them the panels that have something to say. */
#include "top/panels.h"

#include <sys/param.h>

enum { LEAST_PANEL_WIDTH = 38, LEAST_PANEL_HEIGHT = 3 };

enum { CPU_TIME, PACKAGE_TIME, POWER, USERS, N_PANELS };

static panel_maker *const makers[N_PANELS] = { panel_of_cpu_time, panel_of_package_time,
					       panel_of_power, panel_of_users };

struct layout {
	struct panel panels[N_PANELS];
	int heights[N_PANELS], columns[N_PANELS], n_columns;
};

static int column_height(const struct layout *layout, int column)
{
	int height = 0;

	for (int i = 0; i < N_PANELS; i++)
		height += layout->columns[i] == column ? layout->heights[i] : 0;
	return height;
}

/* The panels of time share a column if there are few, or if that takes no more lines. */
static void assign_columns(struct layout *layout, int width)
{
	int most = MAX((width + 2) / (LEAST_PANEL_WIDTH + 2), 1), column = -1, count = 0;
	const int *heights = layout->heights;

	for (int i = 0; i < N_PANELS; i++)
		count += heights[i] > 0;
	for (int i = 0; i < N_PANELS; i++) {
		bool joins = i == PACKAGE_TIME && heights[CPU_TIME] &&
			     (count > most ||
			      heights[CPU_TIME] + heights[PACKAGE_TIME] < heights[POWER]);

		if (heights[i] && !joins && column + 1 < most)
			column++;
		layout->columns[i] = column;
	}
	layout->n_columns = column + 1;
	/* In a narrow window the users join the shorter column. */
	if (column == 1 && layout->columns[POWER] == 1 &&
	    column_height(layout, 0) < layout->heights[POWER])
		layout->columns[USERS] = 0;
}

/* The list of users gives way first, and then the longest panel; one too short to read goes. */
static void fit_column(struct layout *layout, int column, int height)
{
	while (column_height(layout, column) > height) {
		int longest = -1;

		for (int i = 0; i < N_PANELS; i++)
			if (layout->columns[i] == column &&
			    (longest < 0 || layout->heights[i] >= layout->heights[longest] ||
			     (i == USERS && layout->heights[i] > LEAST_PANEL_HEIGHT + 1)))
				longest = i;
		if (--layout->heights[longest] < LEAST_PANEL_HEIGHT)
			layout->heights[longest] = 0;
	}
}

static void draw_panels(struct state *state, struct layout *layout, struct area area)
{
	struct panel *users = &layout->panels[USERS];

	for (int column = 0; column < layout->n_columns; column++) {
		struct area rest = area_column(area, column, layout->n_columns);

		fit_column(layout, column, area.height);
		users->count = MIN(users->count, MAX(layout->heights[USERS] - 1, 0));
		for (int i = 0; i < N_PANELS; i++) {
			if (layout->columns[i] != column || !layout->heights[i])
				continue;
			bool has_spare_line = column_height(layout, column) < area.height;

			draw_panel(&state->screen, area_take_top(&rest, layout->heights[i]),
				   &layout->panels[i]);
			area_take_top(&rest, has_spare_line && i == CPU_TIME);
		}
	}
	state->users_are_on_screen = layout->heights[USERS];
}

/* In a tall window, the graphs of power have a row to themselves. */
static void draw_graphs(struct state *state, struct area area)
{
	if (area.height < 3 * LEAST_GRAPH_HEIGHT ||
	    !count_trends(&state->figures, TREND_POWER, TREND_GPUS) ||
	    !count_trends(&state->figures, TREND_CLOCK, TREND_BUSY)) {
		draw_trends(state, area, TREND_POWER, TREND_BUSY);
		return;
	}
	draw_trends(state, area_take_top(&area, area.height * 5 / 9), TREND_POWER, TREND_GPUS);
	area_take_top(&area, 1);
	draw_trends(state, area, TREND_CLOCK, TREND_BUSY);
}

void draw_overview(struct state *state, struct area area)
{
	struct layout *layout = ALLOC(struct layout, 1);
	bool has_graphs = count_trends(&state->figures, TREND_POWER, TREND_BUSY);
	int height = 0;

	for (int i = 0; i < N_PANELS; i++) {
		makers[i](&layout->panels[i], state);
		layout->heights[i] = layout->panels[i].count ? 1 + layout->panels[i].count : 0;
	}
	/* That list changes with each sample, and its room must not. */
	if (state->has_users)
		layout->heights[USERS] =
			MIN(has_graphs ? 1 + area.height / 4 : area.height, MAX_USERS);
	assign_columns(layout, area.width);
	for (int column = 0; column < layout->n_columns; column++)
		height = MAX(height, column_height(layout, column) + 1);
	height = MIN(height, MAX(area.height - LEAST_GRAPH_HEIGHT - 1, area.height / 2));
	struct area graphs = area_take_top(&area, has_graphs ? area.height - height : 0);

	area_take_bottom(&graphs, 1);
	draw_graphs(state, graphs);
	draw_panels(state, layout, area);
	free(layout);
}
