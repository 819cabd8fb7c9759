/* One table of keys, from which the bar at the bottom and the help are made. */
#include "top/state.h"

#include <curses.h>
#include <limits.h>

#define IN(view) (1U << (view))

enum { TABLES = IN(CPU_TABLE) | IN(DEVICE_TABLE), MAX_CODES = 6 };

static const char *const view_names[N_VIEWS] = { "Overview", "Map", "CPUs", "Devices" };
static const int periods_ms[] = {
	10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 30000, 60000
};

static bool view_exists(const struct state *state, enum view view)
{
	if (view == CPU_TABLE)
		return state->figures.table.count;
	return view == OVERVIEW ||
	       state->figures.columns[view == DEVICE_TABLE ? DEVICE_ROWS : CPU_ROWS].count;
}

static void change_period(struct state *state, bool is_shorter)
{
	int64_t now_ns = state->period_ns;

	for (EACH(ms, periods_ms, ARRAY_SIZE(periods_ms)))
		if (is_shorter ? *ms * NS_PER_MS < now_ns
			       : state->period_ns == now_ns && *ms * NS_PER_MS > now_ns)
			state->period_ns = *ms * NS_PER_MS;
}

static void move_rows(struct state *state, int key)
{
	int *first = &state->positions[state->view].first_row;
	int rows = key == KEY_UP || key == KEY_DOWN    ? 1
		   : key == KEY_HOME || key == KEY_END ? MAX_CPUS
						       : state->page_rows;

	*first += key == KEY_UP || key == KEY_PPAGE || key == KEY_HOME ? -rows : rows;
	*first = MAX(MIN(*first, MAX_CPUS), 0);
}

enum action { VIEW, NEXT_VIEW, CHOOSE, INVERT, SCROLL, REFER, PAUSE, STEP, PACE, HELP, QUIT };

static void act(struct state *state, enum action action, int key)
{
	int direction = key == KEY_LEFT || key == '<' || key == KEY_BTAB ? -1 : 1;

	if (action == VIEW && view_exists(state, key - '1'))
		state->view = key - '1';
	else if (action == NEXT_VIEW)
		do
			state->view = (state->view + N_VIEWS + direction) % N_VIEWS;
		while (!view_exists(state, state->view));
	else if (action == CHOOSE)
		state->positions[state->view].chosen += direction;
	else if (action == INVERT)
		state->positions[state->view].is_inverted ^= true;
	else if (action == SCROLL)
		move_rows(state, key);
	else if (action == REFER && state->figures.n_shown)
		figures_toggle_reference(&state->figures);
	else if (action == PAUSE || action == STEP)
		state->is_paused = action == STEP || !state->is_paused;
	else if (action == PACE)
		change_period(state, key == '-');
	state->steps_wanted += action == STEP;
	state->shows_help = action == HELP;
}

static const struct key {
	enum action action;
	const char *all_names, *help;
	wchar_t codes[MAX_CODES + 1];
	const char *name, *label; /* in the bar, if it is there */
	unsigned views, sources;  /* 0 for all */
} keys[] = {
	// clang-format off
	{ VIEW, "1 2 3 4", "go to a view", { '1', '2', '3', '4' } },
	{ NEXT_VIEW, "Tab", "go to the next view", { '\t', KEY_BTAB } },
	{ CHOOSE, "Left Right < >", "on the map, show another figure",
	  { KEY_LEFT, KEY_RIGHT, '<', '>' }, "<>", "Figure", IN(CPU_MAP) },
	{ CHOOSE, "Left Right < > F6", "in a table, sort by another column",
	  { KEY_LEFT, KEY_RIGHT, '<', '>', KEY_F(6) }, "<>", "Sort", TABLES },
	{ INVERT, "I", "in a table, invert the order", { 'I', 'i' }, .views = TABLES },
	{ SCROLL, "Up Down PgUp PgDn", "scroll a table; so do Home and End",
	  { KEY_UP, KEY_DOWN, KEY_PPAGE, KEY_NPAGE, KEY_HOME, KEY_END }, .views = TABLES },
	{ REFER, "r", "show changes from the present figures; again to stop",
	  { 'r', 'R' }, "r", "Reference" },
	{ PAUSE, "p Space Z", "pause, or go on", { 'p', 'P', ' ', 'Z' }, "p", "Pause" },
	{ STEP, "n .", "show a recording's next interval",
	  { 'n', 'N', '.' }, "n", "Step", .sources = IN(FILE_PLAYING) },
	{ PACE, "+ -", "wait longer or shorter between two pictures",
	  { '+', '=', '-' }, "+-", "Interval", .sources = IN(LIVE) | IN(FILE_PLAYING) },
	{ HELP, "? h F1", "show this help", { '?', 'h', KEY_F(1) }, "?", "Help" },
	{ QUIT, "q F10", "quit", { 'q', 'Q', KEY_F(10) }, "q", "Quit" },
	// clang-format on
};

static bool applies(const struct key *key, const struct state *state)
{
	return (!key->views || key->views & IN(state->view)) &&
	       (!key->sources || key->sources & IN(state->source));
}

bool press_keys(struct state *state)
{
	for (int code; (code = getch()) >= 0;) {
		const struct key *key =
			FIND_ROW(keys, applies(it, state) && code && wcschr(it->codes, code));

		if (state->shows_help)
			state->shows_help = false;
		else if (key && key->action == QUIT)
			return false;
		else if (key)
			act(state, key->action, code);
	}
	return true;
}

static int draw_key(int y, int x, const char *name, const char *label, enum style style)
{
	x += screen_put(y, x, INT_MAX, TITLE, name) + 1;
	return x + screen_put(y, x, INT_MAX, style, label);
}

/* In a narrow window the keys before Help go, from the right. */
void draw_key_bar(const struct state *state, struct area area)
{
	enum { LAST_KEYS = 2, LAST_WIDTH = 12 };
	int x = area.x, gap = area.width < 100 ? 1 : 3;

	for (enum view view = 0; view < N_VIEWS && area.height; view++)
		if (view_exists(state, view))
			x = draw_key(area.y, x, phrase("%d", view + 1).text, view_names[view],
				     view == state->view ? SELECTED : PLAIN) +
			    gap;
	for (EACH(key, keys, ARRAY_SIZE(keys))) {
		int reserved = key->action < HELP ? LAST_WIDTH + LAST_KEYS * gap : 0;

		if (area.height && key->label && applies(key, state) &&
		    x + (int)(strlen(key->name) + 1 + strlen(key->label)) + reserved <= area.width)
			x = draw_key(area.y, x, key->name, key->label, PLAIN) + gap;
	}
}

void draw_help(struct area area)
{
	enum { HELP_AT = 21 };

	draw_title(&area, "Keys", "any key goes back");
	for (size_t i = 0; i < ARRAY_SIZE(keys) && area.height; i++) {
		int y = area_take_top(&area, 1).y;

		screen_put(y, area.x + 2, HELP_AT - 2, BOLD, keys[i].all_names);
		screen_put(y, area.x + HELP_AT, area.width, PLAIN, keys[i].help);
	}
	if (area.height >= 3) {
		screen_put(
			area.y + 1, area.x, area.width, PLAIN,
			"A - or a ? is a figure that was not measured. 'pwrstat info' says why.");
		screen_put(area.y + 2, area.x, area.width, PLAIN, "The manual is pwrstat-top(8).");
	}
}
