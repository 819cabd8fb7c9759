#include "top/screen.h"

#include "app/queue.h"
#include "app/say.h"
#include "os/root.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { COLUMN_GAP = 2 };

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

const struct glyphs *screen_glyphs(void)
{
	if (strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		return &ascii_glyphs;
	return strncmp(termname(), "linux", 5) == 0 ? &console_glyphs : &fine_glyphs;
}

/* There are no pairs unless colours were started. */
static short pair_of(enum style style)
{
	return (short)(COLOR_PAIRS > 0 ? style : 0);
}

/* Sends on what curses has written. */
static void send_output(struct screen *screen)
{
	fflush(screen->output);
	file_read_all(fileno(screen->output), &screen->bytes, 0);
	rewind(screen->output);
	if (ftruncate(fileno(screen->output), 0) == 0)
		queue_send(screen->queue, &screen->bytes);
}

/* curses moves the cursor with bare line feeds. Ctrl-S would hold the picture for no reason. */
static void take_terminal(struct screen *screen)
{
	tcgetattr(fileno(screen->keyboard), &screen->modes);
	struct termios modes = screen->modes;

	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	modes.c_iflag &= ~(tcflag_t)IXON;
	modes.c_oflag &= ~(tcflag_t)OPOST;
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	tcsetattr(fileno(screen->keyboard), TCSANOW, &modes);
	screen_follow_resize();
}

static void give_terminal_back(struct screen *screen)
{
	endwin();
	send_output(screen);
	queue_wait(screen->queue);
	tcsetattr(fileno(screen->keyboard), TCSANOW, &screen->modes);
}

/* Running out of memory ends the program from anywhere. */
static void close_at_exit(int status, void *screen)
{
	(void)status;
	if (stdscr && !isendwin())
		screen_close(screen);
}

int screen_open(struct screen *screen)
{
	const char *name = getenv("TERM");

	setlocale(LC_CTYPE, "");
	screen->keyboard = fopen("/dev/tty", "re");
	if (!screen->keyboard)
		return say_failure("cannot read keys from /dev/tty: %s", strerror(errno));
	screen->output = fdopen(memfd_create("screen", MFD_CLOEXEC), "w+");
	SCREEN *curses = screen->output ? newterm(NULL, screen->output, screen->keyboard) : NULL;

	if (!curses || !tigetstr("cup"))
		return say_bad_usage(
			"top cannot draw on a terminal of the type '%.64s'; set TERM, or "
			"run: pwrstat -i 1",
			name ? name : "");
	screen->curses = curses;
	screen->queue = queue_open(STDOUT_FILENO);
	say_keep(&screen->messages);
	on_exit(close_at_exit, screen);
	/* Until it has been resumed once, ncurses makes a write of each move of the cursor. */
	endwin();
	refresh();
	idcok(stdscr, false); /* the search for characters to shift costs more than it saves */
	leaveok(stdscr, true);
	if (terminal_of(STDOUT_FILENO).colour && has_colors() && use_default_colors() == OK &&
	    start_color() == OK)
		for (enum style style = BOLD; style < N_STYLES; style++)
			init_pair(pair_of(style),
				  (short)(COLORS >= 256 ? looks[style].of_256 : looks[style].of_8),
				  -1);
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(25);
	typeahead(-1);
	curs_set(0);
	take_terminal(screen);
	return STATUS_OK;
}

void screen_close(struct screen *screen)
{
	if (screen->curses) {
		give_terminal_back(screen);
		delscreen(screen->curses);
		say_keep(NULL);
		say_all(&screen->messages);
	}
	if (screen->keyboard)
		fclose(screen->keyboard);
	if (screen->output)
		fclose(screen->output);
	queue_close(screen->queue);
	text_free(&screen->bytes);
}

void screen_suspend(struct screen *screen)
{
	give_terminal_back(screen);
	raise(SIGSTOP);
	take_terminal(screen);
}

void screen_follow_resize(void)
{
	struct terminal terminal = terminal_of(STDOUT_FILENO);

	/* With one column, ncurses reads before the start of a line. */
	if (terminal.rows && terminal.columns)
		resize_term(terminal.rows, MAX(terminal.columns, 2));
	clearok(curscr, true);
}

bool screen_begin(const struct screen *screen, struct area *whole)
{
	if (queue_size(screen->queue))
		return false;
	*whole = (struct area){ 0, 0, LINES, COLS };
	erase();
	return true;
}

void screen_show(struct screen *screen)
{
	refresh();
	send_output(screen);
}

/* Without UTF-8, each character beyond ASCII becomes a question mark. */
static void make_ascii(struct text *text)
{
	size_t kept = 0;

	for (EACH(byte, text->bytes, text->length))
		if ((*byte & 0xC0) != 0x80)
			text->bytes[kept++] = (char)(*byte & 0x80 ? '?' : *byte);
	text->length = kept;
}

int screen_put(int y, int x, int width, enum style style, const char *text)
{
	struct text line FREED_BY(text_free) = { 0 };

	width = MIN(width, COLS - x);
	if (width <= 0 || move(y, x) == ERR)
		return 0;
	text_add_cut(&line, text, width);
	if (screen_glyphs() == &ascii_glyphs)
		make_ascii(&line);
	int taken = text_width(text_string(&line));

	attr_set(looks[style].attributes, pair_of(style), NULL);
	if (taken <= width)
		addstr(line.bytes);
	return MIN(taken, width);
}

int screen_put_right(int y, int end, enum style style, const char *text)
{
	int x = MAX(end - text_width(text), 0);

	screen_put(y, x, end - x, style, text);
	return x;
}

void screen_repeat(int y, int x, int count, enum style style, wchar_t glyph)
{
	cchar_t cell;

	if (count <= 0 || glyph == L' ')
		return;
	attr_set(A_NORMAL, 0, NULL);
	setcchar(&cell, (wchar_t[]){ glyph, 0 }, looks[style].attributes, pair_of(style), NULL);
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
