#include "top/screen.h"

#include "app/say.h"
#include "text/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

enum { COLUMN_GAP = 2, LINE_BYTES = 1024 };

static const struct glyphs fine_glyphs = { L" ▁▂▃▄▅▆▇█", L'▇', L'─', L'╌', L'·', "°C", "▼", "▲" };

/* The fonts of the Linux console have half blocks at most. */
static const struct glyphs console_glyphs = {
	L" __▄▄▄▄██", L'■', L'─', L'-', L'·', "°C", "v", "^"
};
static const struct glyphs ascii_glyphs = { L" _.,:=+*#", L'#', L'-', L'-', L'.', "C", "v", "^" };

/* Each shows on black and on white. Those of 256 are the middle tones of xterm's cube. */
static const struct look {
	unsigned attributes;
	short of_8, of_256;
} looks[N_STYLES] = {
	[PLAIN] = { A_NORMAL, -1, -1 },
	[BOLD] = { A_BOLD, -1, -1 },
	[FAINT] = { A_NORMAL, -1, 244 },
	[TITLE] = { A_BOLD, COLOR_CYAN, 32 },
	[SELECTED] = { A_REVERSE, COLOR_CYAN, 32 },
	[ALERT] = { A_BOLD, COLOR_RED, 160 },
	[LEVEL] = { A_NORMAL, COLOR_CYAN, 32 },
	{ A_NORMAL, COLOR_CYAN, 37 },
	{ A_NORMAL, COLOR_GREEN, 36 },
	{ A_NORMAL, COLOR_GREEN, 71 },
	{ A_NORMAL, COLOR_GREEN, 142 },
	{ A_NORMAL, COLOR_YELLOW, 178 },
	{ A_NORMAL, COLOR_YELLOW, 172 },
	{ A_NORMAL, COLOR_RED, 167 },
};

static void choose_styles(struct screen *screen, bool wants_colour)
{
	bool has_colour =
		wants_colour && has_colors() && start_color() == OK && use_default_colors() == OK;

	for (int style = 0; style < N_STYLES; style++) {
		const struct look *look = &looks[style];

		screen->attributes[style] = look->attributes;
		screen->pairs[style] = (short)(has_colour ? style : 0);
		if (screen->pairs[style])
			init_pair(screen->pairs[style],
				  (short)(COLORS >= 256 ? look->of_256 : look->of_8), -1);
	}
}

/* Also at exit, since running out of memory ends the program from anywhere. */
static void restore_terminal(void)
{
	if (stdscr && !isendwin())
		endwin();
}

/* Ctrl-S would block the next write, and with it the measuring. */
static void take_keyboard(int fd)
{
	struct termios modes;

	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(25);
	typeahead(-1);
	curs_set(0);
	if (tcgetattr(fd, &modes) == 0) {
		modes.c_iflag &= ~(tcflag_t)IXON;
		tcsetattr(fd, TCSANOW, &modes);
	}
	def_prog_mode();
}

/*
 * Until it has been resumed once, ncurses makes a write of each move of the cursor, and each write
 * wakes the terminal. This comes before start_color(), after which it would reset the palette.
 */
static void make_refresh_cheap(void)
{
	endwin();
	refresh();
	idcok(stdscr, false); /* the search for characters to shift costs more than it saves */
	leaveok(stdscr, true);
}

int screen_open(struct screen *screen)
{
	const char *name = getenv("TERM");

	setlocale(LC_CTYPE, "");
	screen->keyboard = fopen("/dev/tty", "re");
	if (!screen->keyboard)
		return say_failure("cannot read keys from /dev/tty: %s", strerror(errno));
	screen->curses = newterm(NULL, stdout, screen->keyboard);
	if (!screen->curses || !tigetstr("cup")) {
		restore_terminal();
		return say_bad_usage(
			"top cannot draw on a terminal of the type '%.64s'; set TERM, or "
			"run: pwrstat -i 1",
			name ? name : "");
	}
	atexit(restore_terminal);
	make_refresh_cheap();
	screen->has_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	screen->glyphs = !screen->has_utf8                      ? &ascii_glyphs
			 : strncmp(termname(), "linux", 5) == 0 ? &console_glyphs
								: &fine_glyphs;
	choose_styles(screen, terminal_of(STDOUT_FILENO).colour);
	take_keyboard(fileno(screen->keyboard));
	return STATUS_OK;
}

void screen_close(struct screen *screen)
{
	if (screen->curses) {
		restore_terminal();
		delscreen(screen->curses);
	}
	if (screen->keyboard)
		fclose(screen->keyboard);
	*screen = (struct screen){ 0 };
}

void screen_suspend(void)
{
	endwin();
	raise(SIGSTOP);
	screen_follow_resize();
}

void screen_follow_resize(void)
{
	struct terminal terminal = terminal_of(STDOUT_FILENO);

	/* With one column, ncurses reads before the start of a line. */
	if (terminal.rows && terminal.columns)
		resize_term(terminal.rows, MAX(terminal.columns, 2));
	clearok(curscr, true);
}

bool screen_begin(struct area *whole)
{
	if (poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, 0) != 1)
		return false;
	*whole = (struct area){ 0, 0, LINES, COLS };
	erase();
	return true;
}

void screen_show(void)
{
	refresh();
}

int screen_next_key(void)
{
	return getch();
}

/* Without UTF-8, each character beyond ASCII becomes a question mark. */
static void make_ascii(struct text *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->length; i++) {
		unsigned char byte = text->bytes[i];

		if (byte < 0x80 || byte >= 0xC0)
			text->bytes[kept++] = (char)(byte < 0x80 ? byte : '?');
	}
	text->length = kept;
}

int screen_put(const struct screen *screen, int y, int x, int width, enum style style,
	       const char *text)
{
	struct text line = { 0 };

	width = MIN(width, COLS - x);
	if (width <= 0 || move(y, x) == ERR)
		return 0;
	text_add_cut(&line, text, width);
	if (!screen->has_utf8)
		make_ascii(&line);
	int taken = text_width(text_string(&line));

	attr_set(screen->attributes[style], screen->pairs[style], NULL);
	if (taken <= width)
		addstr(line.bytes);
	text_free(&line);
	return MIN(taken, width);
}

int screen_print(const struct screen *screen, int y, int x, int width, enum style style,
		 const char *format, ...)
{
	char text[LINE_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return screen_put(screen, y, x, width, style, text);
}

int screen_put_right(const struct screen *screen, int y, int end, enum style style,
		     const char *text)
{
	int x = MAX(end - text_width(text), 0);

	screen_put(screen, y, x, end - x, style, text);
	return x;
}

void screen_repeat(const struct screen *screen, int y, int x, int count, enum style style,
		   wchar_t glyph)
{
	cchar_t cell;

	if (count <= 0 || glyph == L' ')
		return;
	attr_set(A_NORMAL, 0, NULL);
	setcchar(&cell, (wchar_t[]){ glyph, 0 }, screen->attributes[style], screen->pairs[style],
		 NULL);
	mvhline_set(y, x, &cell, count);
}

enum style level_style(double share)
{
	return LEVEL + (share >= 1 ? N_WARMTHS - 1 : share > 0 ? (int)(share * N_WARMTHS) : 0);
}

struct area area_take_top(struct area *area, int height)
{
	struct area top = { area->y, area->x, MAX(MIN(height, area->height), 0), area->width };

	area->y += top.height;
	area->height -= top.height;
	return top;
}

struct area area_take_bottom(struct area *area, int height)
{
	height = MAX(MIN(height, area->height), 0);
	area->height -= height;
	return (struct area){ area->y + area->height, area->x, height, area->width };
}

struct area area_column(struct area area, int index, int count)
{
	int from = (area.width + COLUMN_GAP) * index / count;
	int to = (area.width + COLUMN_GAP) * (index + 1) / count - COLUMN_GAP;

	return (struct area){ area.y, area.x + from, area.height, MAX(to - from, 0) };
}
