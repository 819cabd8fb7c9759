/*
 * What surrounds every view (the machine, the time, the verdict, messages and the keys), and the
 * pieces that the views share.
 */
#include "os/clock.h"
#include "sample/steps.h"
#include "top/state.h"

#define MESSAGE_NS (10 * NS_PER_S)

struct phrase number_words(double value, int decimals, const char *unit)
{
	return isnan(value) ? phrase("-") : phrase("%.*f%s", decimals, value, unit);
}

struct phrase change_words(struct number figure, int decimals)
{
	double change = figure.value - figure.before;

	if (isnan(change))
		return phrase("-");
	return phrase("%+.*f", decimals, fabs(change) < 0.5 / pow(10, decimals) ? 0 : change);
}

struct phrase unit_words(const struct column *column)
{
	if (column->def->unit == UNIT_CELSIUS)
		return phrase("%s", screen_glyphs()->degrees);
	return phrase(column->def->unit == UNIT_PERCENT ? "%s" : " %s",
		      column_style(column)->symbol);
}

/* The local time at which it ended. */
static struct phrase time_words(const struct interval *interval)
{
	time_t seconds = interval->end_epoch_ns / NS_PER_S;
	struct phrase words = { "" };
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(words.text, sizeof(words.text), "%T", &local);
	return words;
}

void draw_title(struct area *area, const char *title, const char *remark)
{
	struct area line = area_take_top(area, 1);
	int end = line.x + line.width;

	if (!line.height)
		return;
	int x = line.x + screen_put(line.y, line.x, line.width, TITLE, title) + 1;

	if (*remark && x + text_width(remark) <= end)
		end = screen_put_right(line.y, end, PLAIN, remark) - 1;
	screen_repeat(line.y, x, end - x, FAINT, screen_glyphs()->rule);
}

void draw_bar(int y, int x, int width, double share, enum style style)
{
	if (isnan(share) || width <= 0)
		return;
	int full = (int)lround(fmin(fmax(share, 0), 1) * width);

	screen_repeat(y, x, full, style, screen_glyphs()->bar);
	screen_repeat(y, x + full, width - full, FAINT, screen_glyphs()->track);
}

static void add_clock(struct text *out, const struct state *state)
{
	const struct figures *figures = &state->figures;
	const struct interval *now = &figures->now.interval;

	if (figures_have_reference(figures))
		text_add_format(out, "  change since %s",
				time_words(&figures->reference.interval).text);
	if (*now->phase) {
		text_add(out, "  ");
		text_add_cut(out, now->phase, 20);
	}
	if (now->length_ns)
		text_add_last_step(out, "  watts of ", now);
	if (state->source != LIVE && now->length_ns)
		text_add_format(out, "  at %s", phrase_clock(to_seconds(now->end_ns)).text);
	if (now->length_ns)
		text_add_format(out, "  %s", time_words(now).text);
	if (state->has_ended || state->is_paused)
		text_add(out, state->has_ended ? "  END" : "  PAUSED");
	else if (state->source != PIPE_PLAYING)
		text_add_format(out, "  every %g s", to_seconds(state->period_ns));
}

static void draw_header(const struct state *state, struct area line)
{
	struct text machine FREED_BY(text_free) = { 0 }, clock FREED_BY(text_free) = { 0 };

	text_add_machine_summary(&machine, state->figures.run->machine);
	add_clock(&clock, state);
	int end = screen_put_right(line.y, line.width, PLAIN, text_string(&clock));

	/* The summary is shortened by whole clauses, as far as the first. */
	for (size_t i = machine.length; i > 0 && text_width(text_string(&machine)) > end; i--)
		if (machine.bytes[i] == ',' || machine.bytes[i] == ':')
			machine.length = i;
	screen_put(line.y, line.x, end, BOLD, text_string(&machine));
}

/* Takes up to two lines off the area, at its top or its bottom. */
static void draw_paragraph(struct area *area, const char *paragraph, enum style style,
			   struct area (*take)(struct area *area, int height))
{
	struct text wrapped FREED_BY(text_free) = { 0 };

	if (!*paragraph)
		return;
	text_add_wrapped(&wrapped, paragraph, area->width, 0);
	char *rest = text_string(&wrapped), *first = strsep(&rest, "\n");
	struct area lines = take(area, rest && *rest ? 2 : 1);

	for (char *at = rest; at && (at = strchr(at, '\n'));)
		*at = at[1] ? ' ' : '\0';
	for (int i = 0; i < lines.height; i++)
		screen_put(lines.y + i, lines.x, lines.width, style, i ? rest : first);
}

void draw_frame(struct state *state)
{
	const struct names *messages = &state->screen.messages;
	struct area area;

	if (state->n_messages < messages->count)
		state->message_expires_ns = clock_monotonic_ns() + MESSAGE_NS;
	state->n_messages = messages->count;
	if (!screen_begin(&state->screen, &area))
		return;
	draw_header(state, area_take_top(&area, 1));
	draw_key_bar(state, area_take_bottom(&area, 1));
	draw_paragraph(&area, text_string(&state->lack), FAINT, area_take_bottom);
	if (clock_monotonic_ns() < state->message_expires_ns)
		draw_paragraph(&area, messages->items[messages->count - 1], BOLD, area_take_bottom);
	draw_paragraph(&area, text_string(&state->verdict), state->is_held_back ? ALERT : FAINT,
		       area_take_top);
	area_take_top(&area, area.height > 30);
	state->users_are_on_screen = false;
	if (state->shows_help)
		draw_help(area);
	else if (!state->figures.n_shown)
		screen_put(area.y + 1, area.x, area.width, PLAIN,
			   state->source == LIVE ? "Measuring..."
						 : "Waiting for the first interval...");
	else if (state->view == OVERVIEW)
		draw_overview(state, area);
	else
		(state->view == CPU_MAP ? draw_map : draw_table)(state, area);
	screen_show(&state->screen);
}
