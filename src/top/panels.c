#include "top/panels.h"

#include <ctype.h>
#include <sys/param.h>

enum { LEAST_BAR_WIDTH = 5, MOST_LABEL_WIDTH = 24 };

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

static void add_states(struct panel *panel, struct state *state, const struct selection *states)
{
	for (size_t i = 0; i < states->count; i++) {
		struct number pct =
			figures_get(&state->figures, PACKAGE_ROWS, SUMMARY_ROW, states->items[i]);

		if (!(pct.value < SEEN_PCT) || pct.before >= SEEN_PCT)
			add_share(panel, state,
				  *states->items[i]->variant ? states->items[i]->variant
							     : states->items[i]->def->label,
				  pct,
				  0.6 * (double)(states->count - 1 - i) / (double)states->count);
	}
}

void panel_of_cpu_time(struct panel *panel, struct state *state)
{
	struct figures *figures = &state->figures;
	const struct selection *states = &figures->cpu_states;
	const struct column *busy = figures->trends[TREND_BUSY];
	const struct column *steal = figures_column(figures, PACKAGE_ROWS, "steal_pct");

	panel->title = phrase("CPU time");
	if (states->count && *states->items[0]->variant)
		panel->remark = phrase("states as requested");
	if (busy)
		add_share(panel, state, "Busy",
			  figures_get(figures, PACKAGE_ROWS, SUMMARY_ROW, busy), 1);
	if (steal)
		add_share(panel, state, "Stolen",
			  figures_get(figures, PACKAGE_ROWS, SUMMARY_ROW, steal), 0.8);
	add_states(panel, state, states);
}

/* The rest is not just called awake, since the hardware may have a state that nothing here counts.
 */
void panel_of_package_time(struct panel *panel, struct state *state)
{
	const struct selection *states = &state->figures.package_states;
	struct number rest = { 100, 100 };

	panel->title = phrase("Package time");
	for (size_t i = 0; i < states->count; i++) {
		struct number pct =
			figures_get(&state->figures, PACKAGE_ROWS, SUMMARY_ROW, states->items[i]);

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

		add_unit(panel, state, device->kind == DEVICE_GPU ? device->id : device->name,
			 DEVICE_ROWS, row);
		if (panel->count > count && cell_has_value(reasons) && reasons.value)
			panel->lines[MIN(count, MAX_PANEL_LINES - 1)].remark =
				phrase("%s", throttle->def->word((unsigned)reasons.value));
	}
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

void panel_of_power(struct panel *panel, struct state *state)
{
	struct figures *figures = &state->figures;
	const struct rows *rows = figures_rows(figures, PACKAGE_ROWS);
	const struct column *total = figures_column(figures, PACKAGE_ROWS, "total_w");

	panel->title = phrase("Power");
	panel->remark = energy_words(figures);
	if (total)
		add_line(panel, state, "Total",
			 figures_get(figures, PACKAGE_ROWS, SUMMARY_ROW, total), " W");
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
		    !def->methods[0].devices &&
		    column != figures_column(figures, PACKAGE_ROWS, "pkg_w"))
			add_line(panel, state,
				 phrase("%s%c%s", def->role == ROLE_PACKAGE_PART ? "  " : "",
					toupper(*def->label), def->label + 1)
					 .text,
				 figures_get(figures, PACKAGE_ROWS, SUMMARY_ROW, column), " W");
	}
	add_devices(panel, state);
}

void panel_of_users(struct panel *panel, struct state *state)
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
		panel->remark =
			phrase(state->idle == IDLE_UNKNOWN ? "estimates, with idle" : "estimates");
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

void draw_panel(const struct screen *screen, struct area area, const struct panel *panel)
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
