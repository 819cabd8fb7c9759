/*
 * The first view: graphs above, and below them panels, such as that of the parts that draw power. A
 * panel's line is a label, a bar and a value.
 */

#include "text/markup.h"
#include "top/state.h"

#include <ctype.h>
#include <sys/param.h>

enum { LEAST_BAR_WIDTH = 5, MOST_LABEL_WIDTH = 24 };
enum { LEAST_PANEL_WIDTH = 38, LEAST_PANEL_HEIGHT = 3, MAX_PANEL_LINES = 48 };
enum { CPU_TIME, PACKAGE_TIME, POWER, USERS, N_PANELS };

struct panel_line {
	struct phrase label, value, change, remark;
	double share; /* the bar's, from 0 to 1; NAN for none */
	enum style style;
};

struct panel {
	struct phrase title, remark;
	struct panel_line lines[MAX_PANEL_LINES];
	int count; /* it may pass what `lines` holds; with 0 the panel is left out */
};

/* A state with less of the time than this is left out, as most of a processor's are never used. */
#define SEEN_PCT 0.05

static struct panel_line *add_line(struct panel *panel, const struct state *state,
				   const char *label, struct number figure, const char *unit)
{
	struct panel_line *line = &panel->lines[MIN(panel->count, MAX_PANEL_LINES - 1)];

	panel->count++;
	*line = (struct panel_line){ phrase("%s", label), number_words(figure.value, 1, unit),
				     .share = NAN };
	if (figures_have_reference(&state->figures))
		line->change = change_words(figure, 1);
	return line;
}

static void add_share(struct panel *panel, const struct state *state, const char *label,
		      struct number pct, double warmth)
{
	struct panel_line *line = add_line(panel, state, label, pct, "%");

	line->share = pct.value / 100;
	line->style = level_style(warmth);
}

static struct number summary(struct state *state, const struct column *column)
{
	return figures_get(&state->figures, PACKAGE_ROWS, SUMMARY_ROW, column);
}

static void add_states(struct panel *panel, struct state *state, const struct selection *states)
{
	for (size_t i = 0; i < states->count; i++) {
		const struct column *column = states->items[i];
		struct number pct = summary(state, column);

		if (!(pct.value < SEEN_PCT) || pct.before >= SEEN_PCT)
			add_share(panel, state,
				  *column->variant ? column->variant : column->def->label, pct,
				  0.6 * (double)(states->count - 1 - i) / (double)states->count);
	}
}

static void panel_of_cpu_time(struct panel *panel, struct state *state)
{
	struct figures *figures = &state->figures;
	const struct selection *states = &figures->cpu_states;
	const struct column *busy = figures->trends[TREND_BUSY];
	const struct column *steal = figures_column(figures, PACKAGE_ROWS, "steal_pct");

	panel->title = phrase("CPU time");
	if (states->count && *states->items[0]->variant)
		panel->remark = phrase("states as requested");
	if (busy)
		add_share(panel, state, "Busy", summary(state, busy), 1);
	if (steal)
		add_share(panel, state, "Stolen", summary(state, steal), 0.8);
	add_states(panel, state, states);
}

/* The rest is not just called awake, since the hardware may have a state that is not counted. */
static void panel_of_package_time(struct panel *panel, struct state *state)
{
	const struct selection *states = &state->figures.package_states;
	struct number rest = { 100, 100 };

	panel->title = phrase("Package time");
	for (size_t i = 0; i < states->count; i++) {
		struct number pct = summary(state, states->items[i]);

		rest = (struct number){ rest.value - pct.value, rest.before - pct.before };
	}
	if (states->count)
		add_share(panel, state, "Awake etc.", rest, 1);
	add_states(panel, state, states);
}

/* The line of a package or a device: its bar is the share of its limit. */
static void add_unit(struct panel *panel, struct state *state, const char *label, enum row_set set,
		     int row)
{
	struct figures *figures = &state->figures;
	bool is_device = set == DEVICE_ROWS;
	const struct column *watts = figures_column(figures, set, is_device ? "device_w" : "pkg_w");
	const struct column *limit =
		figures_column(figures, set, is_device ? "device_limit_pct" : "pkg_limit_pct");
	const struct column *heat = is_device ? figures_column(figures, set, "device_temp_c")
					      : figures->trends[TREND_HEAT];

	if (!watts)
		return;
	struct panel_line *line =
		add_line(panel, state, label, figures_get(figures, set, row, watts), " W");
	double celsius = figures_get(figures, set, row, heat).value;

	line->share = figures_get(figures, set, row, limit).value / 100;
	line->style = level_style(line->share);
	if (!isnan(celsius))
		line->remark = number_words(celsius, 0, state->screen.glyphs->degrees);
}

static void add_devices(struct panel *panel, struct state *state)
{
	struct figures *figures = &state->figures;
	const struct rows *rows = figures_rows(figures, DEVICE_ROWS);
	const struct column *throttle = figures_column(figures, DEVICE_ROWS, "device_throttle");

	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		struct cell reasons = figures_cell(figures, DEVICE_ROWS, row, throttle);
		const struct device *device = &rows->topology->devices[rows->group_of_row[row]];
		int count = panel->count;

		if (figures->battery && strcmp(device->source, "power_supply") == 0)
			continue;
		add_unit(panel, state, device->kind == DEVICE_GPU ? device->id : device->name,
			 DEVICE_ROWS, row);
		if (panel->count > count && cell_has_value(reasons) && reasons.value)
			panel->lines[MIN(count, MAX_PANEL_LINES - 1)].remark =
				phrase("%s", throttle->def->word((unsigned)reasons.value));
	}
}

/* Its draw, which is the total, is in its graph. */
static void add_battery(struct panel *panel, struct state *state)
{
	struct battery_state battery = figures_battery(&state->figures);
	struct text left = { 0 };

	if (!isnan(battery.charge_pct))
		panel->lines[panel->count++] = (struct panel_line){
			phrase(state->figures.trends[TREND_BATTERY] ? "Charge" : "Battery"),
			number_words(battery.charge_pct, 0, "%"), .share = battery.charge_pct / 100,
			.style = level_style(1 - battery.charge_pct / 100)
		};
	if (isnan(battery.left_s))
		return;
	text_add_duration(&left, 60 * round(battery.left_s / 60));
	panel->lines[panel->count++] =
		(struct panel_line){ phrase("Time left"), phrase("%s", text_string(&left)),
				     .share = NAN };
	text_free(&left);
}

static struct phrase energy_words(const struct figures *figures)
{
	double joules = figures->joules.value;
	struct phrase amount = joules < 1e4   ? phrase("%.0f J", joules)
			       : joules < 1e7 ? phrase("%.1f kJ", joules / 1e3)
					      : phrase("%.2f kWh", joules / 3.6e6);

	if (!cell_has_value(figures->joules))
		return phrase("%s", "");
	return phrase("%s%s in %s", figures->joules.state == CELL_PARTIAL ? "over " : "",
		      amount.text, phrase_clock(to_seconds(figures->run_ns)).text);
}

static void panel_of_power(struct panel *panel, struct state *state)
{
	struct figures *figures = &state->figures;
	const struct rows *rows = figures_rows(figures, PACKAGE_ROWS);
	const struct column *total = figures_column(figures, PACKAGE_ROWS, "total_w");

	panel->title = phrase("Power");
	panel->remark = energy_words(figures);
	if (figures->battery)
		add_battery(panel, state);
	if (total && isnan(summary(state, figures->battery).value))
		add_line(panel, state, "Total", summary(state, total), " W");
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		int id = rows->topology->units[SCOPE_PACKAGE][rows->group_of_row[row]].id;

		add_unit(panel, state,
			 rows->n_rows > FIRST_ROW + 1 ? phrase("Package %d", id).text : "Package",
			 PACKAGE_ROWS, row);
	}
	/* The devices, meters among them, have lines of their own. */
	for (size_t i = 0; i < figures->run->columns->count; i++) {
		const struct column *column = figures->run->columns->items[i];
		const struct column_def *def = column->def;

		if (def->unit == UNIT_WATT && def->label && selection_has(&rows->columns, column) &&
		    !def->methods[0].devices && column != figures->battery &&
		    column != figures_column(figures, PACKAGE_ROWS, "pkg_w"))
			add_line(panel, state,
				 phrase("%s%c%s", def->role == ROLE_PACKAGE_PART ? "  " : "",
					toupper(*def->label), def->label + 1)
					 .text,
				 summary(state, column), " W");
	}
	add_devices(panel, state);
}

static void panel_of_users(struct panel *panel, struct state *state)
{
	static const struct {
		const char *title, *unit;
		double least_whole;
	} kinds[] = { [USER_WATTS] = { "Users of power", " W", 0 },
		      [USER_CPU] = { "Users of the CPUs", "%", 100 },
		      [USER_WAKEUPS] = { "Causes of wake-ups", "/s", 0 } };
	enum user_figure figure = state->user_figure;
	double all = 0;

	panel->title = phrase("%s", kinds[figure].title);
	if (figure == USER_WATTS)
		panel->remark = phrase("estimates");
	for (size_t i = 0; i < state->n_users; i++)
		all += state->users[i].value;
	for (size_t i = 0; i < state->n_users; i++) {
		const struct user_row *user = &state->users[i];

		panel->lines[panel->count++] = (struct panel_line){
			phrase("%s", user->name), number_words(user->value, 1, kinds[figure].unit),
			.share = user->value / fmax(all, kinds[figure].least_whole),
			.style = level_style(0.2)
		};
	}
}

struct widths {
	int label, value, change, remark;
};

static int gap_and(const struct phrase *words)
{
	return *words->text ? 1 + text_width(words->text) : 0;
}

static struct widths measure(const struct panel *panel, int count, int width)
{
	struct widths widths = { .label = 11, .value = 7 };

	for (const struct panel_line *line = panel->lines; line < panel->lines + count; line++)
		widths = (struct widths){ MAX(widths.label, gap_and(&line->label)),
					  MAX(widths.value, gap_and(&line->value)),
					  MAX(widths.change, gap_and(&line->change)),
					  MAX(widths.remark, gap_and(&line->remark)) };
	widths.label =
		MIN(MIN(widths.label, MOST_LABEL_WIDTH), width - widths.value - widths.change);
	if (widths.label + widths.value + widths.change + widths.remark > width)
		widths.remark = 0;
	return widths;
}

/* What does not fit is counted on the last line. */
static void draw_panel(const struct screen *screen, struct area area, const struct panel *panel)
{
	draw_title(screen, &area, panel->title.text, panel->remark.text);
	int room = MIN(area.height, MAX_PANEL_LINES);
	int count = panel->count <= room ? panel->count : MAX(room - 1, 0);
	struct widths widths = measure(panel, count, area.width);
	int value_end = area.x + area.width - widths.remark - widths.change;
	int bar_width = value_end - widths.value - area.x - widths.label;

	for (int i = 0; i < count; i++) {
		const struct panel_line *line = &panel->lines[i];
		int y = area.y + i;

		screen_put(screen, y, area.x, widths.label - 1, PLAIN, line->label.text);
		if (bar_width >= LEAST_BAR_WIDTH)
			draw_bar(screen, y, area.x + widths.label, bar_width, line->share,
				 line->style);
		screen_put_right(screen, y, value_end, BOLD, line->value.text);
		screen_put_right(screen, y, value_end + widths.change, TITLE, line->change.text);
		if (widths.remark)
			screen_put_right(screen, y, area.x + area.width, PLAIN, line->remark.text);
	}
	if (count < panel->count && room > 0)
		screen_print(screen, area.y + count, area.x, area.width, FAINT, "and %d more",
			     panel->count - count);
}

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
	    !count_trends(&state->figures, TREND_BATTERY, TREND_GPUS) ||
	    !count_trends(&state->figures, TREND_CLOCK, TREND_BUSY)) {
		draw_trends(state, area, TREND_BATTERY, TREND_BUSY);
		return;
	}
	draw_trends(state, area_take_top(&area, area.height * 5 / 9), TREND_BATTERY, TREND_GPUS);
	area_take_top(&area, 1);
	draw_trends(state, area, TREND_CLOCK, TREND_BUSY);
}

void draw_overview(struct state *state, struct area area)
{
	struct layout *layout = ALLOC(struct layout, 1);
	bool has_graphs = count_trends(&state->figures, TREND_BATTERY, TREND_BUSY);
	int height = 0;

	panel_of_cpu_time(&layout->panels[CPU_TIME], state);
	panel_of_package_time(&layout->panels[PACKAGE_TIME], state);
	panel_of_power(&layout->panels[POWER], state);
	panel_of_users(&layout->panels[USERS], state);
	for (int i = 0; i < N_PANELS; i++)
		layout->heights[i] = layout->panels[i].count ? 1 + layout->panels[i].count : 0;
	/* That list changes with each sample, so its room only grows. */
	state->most_users =
		MAX(state->most_users, MAX((int)state->n_users, LEAST_PANEL_HEIGHT - 1));
	if (state->has_users)
		layout->heights[USERS] = MIN(has_graphs ? 1 + area.height / 4 : area.height,
					     MIN(1 + state->most_users, MAX_USERS));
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
