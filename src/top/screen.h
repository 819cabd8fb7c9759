/* The terminal, through ncurses: styles and glyphs that suit it, and text that is cut to fit. */
#pragma once

#include "base/names.h"
#include "text/phrase.h"

#include <stdio.h>
#include <sys/param.h>
#include <termios.h>
#include <wchar.h>

/* The levels run from cool to hot. No meaning may rest on a style alone. */
enum style { PLAIN, BOLD, FAINT, TITLE, SELECTED, ALERT, LEVEL, N_STYLES = LEVEL + 8 };

enum { N_WARMTHS = N_STYLES - LEVEL };

struct glyphs {
	const wchar_t *heights; /* from 0 to 8 eighths of a cell */
	wchar_t bar, rule, limit, track;
	const char *degrees, *descending, *ascending;
};

struct area {
	int y, x, height, width;
};

struct screen {
	void *curses; /* NULL until it is open */
	FILE *keyboard;
	struct names messages; /* what has been said, which is said again when it closes */

	/* curses writes to memory, and the queue to the terminal, which may stall. */
	FILE *output;
	struct text bytes;
	struct queue *queue;
	struct termios modes; /* as they were */
};

/* Says what went wrong, and returns the exit status. Keys come from /dev/tty. */
int screen_open(struct screen *screen);
void screen_close(struct screen *screen);

/* Gives the terminal back and stops the process, as Ctrl-Z does. Returns once it is continued. */
void screen_suspend(struct screen *screen);
void screen_follow_resize(void);

/* Begins an empty picture, unless the terminal has yet to take the last. */
bool screen_begin(const struct screen *screen, struct area *whole);
void screen_show(struct screen *screen);

/* The rest draws on the screen that is open, of which curses has only one. */

const struct glyphs *screen_glyphs(void);

/* Writes one line of at most `width` columns, and returns how many it took. */
int screen_put(int y, int x, int width, enum style style, const char *text);
#define screen_print(y, x, width, style, ...) \
	screen_put(y, x, width, style, phrase(__VA_ARGS__).text)

/* Writes the text so that it ends before column `end`, and returns where it starts. */
int screen_put_right(int y, int end, enum style style, const char *text);

void screen_repeat(int y, int x, int count, enum style style, wchar_t glyph);

/* The style for a share from 0 to 1. */
enum style level_style(double share);

/* Takes that many lines off the top, or the bottom, of an area. */
struct area area_take_top(struct area *area, int height);
struct area area_take_bottom(struct area *area, int height);

/* One of `count` areas side by side, with a gap between them. */
struct area area_column(struct area area, int index, int count);
