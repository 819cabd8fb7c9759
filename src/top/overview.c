/* The first view: graphs above, and below them panels, such as of the parts that draw power. */
#include "top/state.h"

#include <ctype.h>

enum { LEAST_BAR_WIDTH = 5, MOST_LABEL_WIDTH = 24 };
enum { LEAST_PANEL_WIDTH = 38, LEAST_PANEL_HEIGHT = 3, MAX_USERS = 24 };
enum { CPU_TIME, PACKAGE_TIME, POWER, USERS, N_PANELS };

/* A state with less of the time than this is left out, as most of a processor's are never used. */
#define SEEN_PCT 0.05

static struct panel_line *add_line(struct panel *panel, const struct figures *figures,
				   const char *label, struct number figure, const char *unit)
{
	struct panel_line *line = &panel->lines[MIN(panel->count, MAX_PANEL_LINES - 1)];

	panel->count++;
	*line = (struct panel_line){ phrase("%s", label), number_words(figure.value, 1, unit),
				     .share = NAN };
	if (figures_have_reference(figures))
		line->change = change_words(figure, 1);
	return line;
}

static void add_share(struct panel *panel, const struct figures *figures, const char *label,
		      struct number pct, double warmth)
{
	struct panel_line *line = add_line(panel, figures, label, pct, "%");

	line->share = pct.value / 100;
	line->style = level_style(warmth);
}

static struct number summary(struct figures *figures, const struct column *column)
{
	return figures_get(figures, PACKAGE_ROWS, SUMMARY_ROW, column);
}

static void add_states(struct panel *panel, struct figures *figures, const struct selection *states)
{
	for (size_t i = 0; i < states->count; i++) {
		const struct column *column = states->items[i];
		struct number pct = summary(figures, column);

		if (!(pct.value < SEEN_PCT) || pct.before >= SEEN_PCT)
			add_share(panel, figures,
				  *column->variant ? column->variant : column->def->label, pct,
				  0.6 * (double)(states->count - 1 - i) / (double)states->count);
	}
}

static void panel_of_cpu_time(struct panel *panel, struct figures *figures)
{
	const struct selection *states = &figures->cpu_states;
	const struct column *busy = figures->trends[TREND_BUSY];
	const struct column *steal = figures_column(figures, PACKAGE_ROWS, "steal_pct");

	panel->title = phrase("CPU time");
	if (states->count && *states->items[0]->variant)
		panel->remark = phrase("states as requested");
	if (busy)
		add_share(panel, figures, "Busy", summary(figures, busy), 1);
	if (steal)
		add_share(panel, figures, "Stolen", summary(figures, steal), 0.8);
	add_states(panel, figures, states);
}

/* The rest is not just called awake, since the hardware may have a state that is not counted. */
static void panel_of_package_time(struct panel *panel, struct figures *figures)
{
	const struct selection *states = &figures->package_states;
	struct number rest = { 100, 100 };

	panel->title = phrase("Package time");
	for (EACH_COLUMN(column, states)) {
		struct number pct = summary(figures, column);

		rest = (struct number){ rest.value - pct.value, rest.before - pct.before };
	}
	if (states->count)
		add_share(panel, figures, "Awake etc.", rest, 1);
	add_states(panel, figures, states);
}

/* The line of a package or a device: its bar is the share of its limit. */
static void add_unit(struct panel *panel, struct figures *figures, const char *label,
		     enum row_set set, int row)
{
	bool is_device = set == DEVICE_ROWS;
	const struct column *watts = figures_column(figures, set, is_device ? "device_w" : "pkg_w");
	const struct column *limit =
		is_device ? figures_column(figures, set, "device_limit_pct") : figures->limit_pct;
	const struct column *heat = is_device ? figures_column(figures, set, "device_temp_c")
					      : figures->trends[TREND_HEAT];

	if (!watts)
		return;
	struct panel_line *line =
		add_line(panel, figures, label, figures_get(figures, set, row, watts), " W");
	double celsius = figures_get(figures, set, row, heat).value;
	const struct column *throttle = figures_column(figures, set, "device_throttle");
	unsigned reasons = (unsigned)moment_cell(&figures->now, set, row, throttle).value;

	line->share = figures_get(figures, set, row, limit).value / 100;
	line->style = level_style(line->share);
	if (reasons)
		line->remark = phrase("%s", throttle->def->word(reasons));
	else if (!isnan(celsius))
		line->remark = number_words(celsius, 0, screen_glyphs()->degrees);
}

/* Its draw is in its graph. The time left is at the mean of the last samples on battery. */
static void add_battery(struct panel *panel, const struct figures *figures)
{
	enum { MOST_SAMPLES = 60 };
	double left_j = figures_level(figures, "battery_energy"), sum_w = 0, part_w = 0;
	double share = left_j / figures_level(figures, "battery_full");
	struct text left FREED_BY(text_free) = { 0 };
	int count = 0;

	if (isfinite(share))
		panel->lines[panel->count++] = (struct panel_line){
			phrase(figures->trends[TREND_BATTERY] ? "Charge" : "Battery"),
			number_words(100 * fmin(share, 1), 0, "%"), .share = share,
			.style = level_style(1 - share)
		};
	for (; count < MOST_SAMPLES && !isnan(figures_past(figures, TREND_BATTERY, count).value);
	     count++) {
		sum_w += figures_past(figures, TREND_BATTERY, count).value;
		part_w += fmax(figures_past(figures, TREND_POWER, count).value, 0);
	}
	/* A battery's figure lags, and may then be less than that of a part. */
	if (!count || isnan(left_j) || sum_w < part_w)
		return;
	text_add_duration(&left, 60 * round(left_j * count / sum_w / 60));
	panel->lines[panel->count++] =
		(struct panel_line){ phrase("Time left"), phrase("%s", text_string(&left)),
				     .share = NAN };
}

static struct phrase energy_words(const struct figures *figures)
{
	struct cell cell = rows_cell(&figures->energy_rows, SUMMARY_ROW, figures->energy->key);
	double joules = cell.value;
	struct phrase amount = joules < 1e4   ? phrase("%.0f J", joules)
			       : joules < 1e7 ? phrase("%.1f kJ", joules / 1e3)
					      : phrase("%.2f kWh", joules / 3.6e6);

	if (!cell_has_value(cell))
		return phrase("%s", "");
	return phrase("%s%s in %s", cell.state == CELL_PARTIAL ? "over " : "", amount.text,
		      phrase_clock(to_seconds(figures->run_ns)).text);
}

static void panel_of_power(struct panel *panel, struct figures *figures)
{
	const struct rows *rows = moment_rows(&figures->now, PACKAGE_ROWS);
	const struct column *total = figures_column(figures, PACKAGE_ROWS, "total_w");

	panel->title = phrase("Power");
	if (figures->energy)
		panel->remark = energy_words(figures);
	if (figures->battery)
		add_battery(panel, figures);
	if (total && isnan(summary(figures, figures->battery).value))
		add_line(panel, figures, "Total", summary(figures, total), " W");
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		int id = rows->topology->units[SCOPE_PACKAGE][rows->group_of_row[row]].id;

		add_unit(panel, figures,
			 rows->n_rows > FIRST_ROW + 1 ? phrase("Package %d", id).text : "Package",
			 PACKAGE_ROWS, row);
	}
	/* The devices, meters among them, have lines of their own. */
	for (EACH_COLUMN(column, figures->run->columns)) {
		const struct column_def *def = column->def;

		if (def->unit != UNIT_WATT || !def->label ||
		    !selection_has(&rows->columns, column) || def->methods[0].devices ||
		    column == figures->battery || strcmp(def->key, "pkg_w") == 0)
			continue;
		struct phrase label = phrase("%s%c%s", def->role == ROLE_PACKAGE_PART ? "  " : "",
					     toupper(*def->label), def->label + 1);

		add_line(panel, figures, label.text, summary(figures, column), " W");
	}
	rows = moment_rows(&figures->now, DEVICE_ROWS);
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		const struct device *device = &rows->topology->devices[rows->group_of_row[row]];

		if (!figures->battery || strcmp(device->source, "power_supply") != 0)
			add_unit(panel, figures,
				 device->kind == DEVICE_GPU ? device->id : device->name,
				 DEVICE_ROWS, row);
	}
}

void list_users(struct state *state, const struct usage *usage)
{
	struct panel *panel = &state->users;
	struct ranking ranking FREED_BY(ranking_free) = { 0 };
	double all = 0;

	panel->count = 0;
	if (!usage)
		return;
	bool of_wakeups = state->figures.run->usage->ranks_wakeups;

	ranking_make(&ranking, usage, of_wakeups ? RANK_BY_WAKEUPS : RANK_BY_POWER, MAX_USERS);
	bool of_cpus = !of_wakeups && (ranking.idle == IDLE_UNKNOWN || isnan(ranking.total.watts));

	panel->title = phrase(of_wakeups ? "Causes of wake-ups"
			      : of_cpus  ? "Users of the CPUs"
					 : "Users of power");
	panel->remark = phrase("%s", of_wakeups || of_cpus ? "" : "estimates");
	for (size_t i = 0; i < MIN(ranking.count, MAX_USERS); i++) {
		const struct ranked *row = &ranking.rows[i];
		double value = of_wakeups ? row->wakeups_per_s
			       : of_cpus  ? row->cpu_pct
					  : row->watts;
		const char *unit = of_wakeups ? "/s" : of_cpus ? "%" : " W";

		if (isnan(value))
			continue;
		panel->lines[panel->count++] =
			(struct panel_line){ phrase("%s", row->name), number_words(value, 1, unit),
					     .share = value, .style = level_style(0.2) };
		all += value;
	}
	for (int i = 0; i < panel->count; i++)
		panel->lines[i].share /= fmax(all, of_cpus ? 100 : 0);
}

/* Widens a column for these words, and a gap. */
static void widen(int *width, const struct phrase *words)
{
	*width = MAX(*width, *words->text ? 1 + text_width(words->text) : 0);
}

/* What does not fit is counted on the last line. */
static void draw_panel(struct area area, const struct panel *panel)
{
	draw_title(&area, panel->title.text, panel->remark.text);
	int room = MIN(area.height, MAX_PANEL_LINES);
	int count = panel->count <= room ? panel->count : MAX(room - 1, 0);
	int label_width = 11, value_width = 7, change_width = 0, remark_width = 0;

	for (EACH(line, panel->lines, count)) {
		widen(&label_width, &line->label);
		widen(&value_width, &line->value);
		widen(&change_width, &line->change);
		widen(&remark_width, &line->remark);
	}
	int spare = area.width - value_width - change_width;

	label_width = MIN(MIN(label_width, MOST_LABEL_WIDTH), spare);
	remark_width = label_width + remark_width > spare ? 0 : remark_width;
	int value_end = area.x + area.width - remark_width - change_width;
	int bar_width = spare - label_width - remark_width;

	for (EACH(line, panel->lines, count)) {
		int y = area_take_top(&area, 1).y;

		screen_put(y, area.x, label_width - 1, PLAIN, line->label.text);
		if (bar_width >= LEAST_BAR_WIDTH)
			draw_bar(y, area.x + label_width, bar_width, line->share, line->style);
		screen_put_right(y, value_end, BOLD, line->value.text);
		screen_put_right(y, value_end + change_width, TITLE, line->change.text);
		if (remark_width)
			screen_put_right(y, area.x + area.width, PLAIN, line->remark.text);
	}
	if (count < panel->count && room > 0)
		screen_print(area.y, area.x, area.width, FAINT, "and %d more",
			     panel->count - count);
}

static int column_height(const struct panel *panels, int column)
{
	int height = 0;

	for (EACH(panel, panels, N_PANELS))
		height += panel->column == column ? panel->height : 0;
	return height;
}

/* The panels of time share a column if there are few, or if that takes no more lines. */
static int assign_columns(struct panel *panels, int width)
{
	int most = MAX((width + 2) / (LEAST_PANEL_WIDTH + 2), 1), column = -1;
	int time_height = panels[CPU_TIME].height + panels[PACKAGE_TIME].height;
	int count = (int)COUNT_IF(panels, N_PANELS, it->height > 0);
	bool share =
		panels[CPU_TIME].height && (count > most || time_height < panels[POWER].height);

	for (int i = 0; i < N_PANELS; i++) {
		column += panels[i].height && !(i == PACKAGE_TIME && share) && column + 1 < most;
		panels[i].column = column;
	}
	/* In a narrow window the users join the shorter column. */
	if (column == 1 && panels[POWER].column == 1 &&
	    column_height(panels, 0) < panels[POWER].height)
		panels[USERS].column = 0;
	return column + 1;
}

/* The list of users gives way first, and then the longest panel; one too short to read goes. */
static void draw_column(struct panel *panels, int column, struct area area)
{
	struct panel *users = &panels[USERS];

	while (column_height(panels, column) > area.height) {
		struct panel *longest = NULL;

		for (EACH(panel, panels, N_PANELS))
			if (panel->column == column &&
			    (!longest || panel->height >= longest->height ||
			     (panel == users && panel->height > LEAST_PANEL_HEIGHT + 1)))
				longest = panel;
		if (longest && --longest->height < LEAST_PANEL_HEIGHT)
			longest->height = 0;
	}
	bool has_spare_line = column_height(panels, column) < area.height;

	users->count = MIN(users->count, MAX(users->height - 1, 0));
	for (EACH(panel, panels, N_PANELS))
		if (panel->column == column && panel->height) {
			draw_panel(area_take_top(&area, panel->height), panel);
			area_take_top(&area, has_spare_line && panel == &panels[CPU_TIME]);
		}
}

/* In a tall window, the graphs of power have a row to themselves. */
static void draw_graphs(struct figures *figures, struct area area)
{
	if (area.height < 3 * LEAST_GRAPH_HEIGHT ||
	    !count_trends(figures, TREND_BATTERY, TREND_GPUS) ||
	    !count_trends(figures, TREND_CLOCK, TREND_BUSY)) {
		draw_trends(figures, area, TREND_BATTERY, TREND_BUSY);
		return;
	}
	draw_trends(figures, area_take_top(&area, area.height * 5 / 9), TREND_BATTERY, TREND_GPUS);
	area_take_top(&area, 1);
	draw_trends(figures, area, TREND_CLOCK, TREND_BUSY);
}

void draw_overview(struct state *state, struct area area)
{
	struct panel *panels FREED = ALLOC(struct panel, N_PANELS);
	bool has_graphs = count_trends(&state->figures, TREND_BATTERY, TREND_BUSY);
	int height = 0;

	panel_of_cpu_time(&panels[CPU_TIME], &state->figures);
	panel_of_package_time(&panels[PACKAGE_TIME], &state->figures);
	panel_of_power(&panels[POWER], &state->figures);
	panels[USERS] = state->users;
	for (EACH(panel, panels, N_PANELS))
		panel->height = panel->count ? 1 + panel->count : 0;
	/* That list changes with each sample, so its room only grows. */
	state->most_users = MAX(state->most_users, MAX(state->users.count, LEAST_PANEL_HEIGHT - 1));
	if (state->figures.run->usage)
		panels[USERS].height = MIN(has_graphs ? 1 + area.height / 4 : area.height,
					   MIN(1 + state->most_users, MAX_USERS));
	int n_columns = assign_columns(panels, area.width);

	for (int column = 0; column < n_columns; column++)
		height = MAX(height, column_height(panels, column) + 1);
	height = MIN(height, MAX(area.height - LEAST_GRAPH_HEIGHT - 1, area.height / 2));
	struct area graphs = area_take_top(&area, has_graphs ? area.height - height : 0);

	area_take_bottom(&graphs, 1);
	draw_graphs(&state->figures, graphs);
	for (int column = 0; column < n_columns; column++)
		draw_column(panels, column, area_column(area, column, n_columns));
	state->users_are_on_screen = panels[USERS].height;
}
