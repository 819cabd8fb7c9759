/* All that is on the screen, as plain data, and the views that draw it. */
#pragma once

#include "format/order.h"
#include "text/phrase.h"
#include "top/figures.h"
#include "top/screen.h"
#include "usage/usage.h"

enum view { OVERVIEW, CPU_MAP, CPU_TABLE, DEVICE_TABLE, N_VIEWS };

enum { MAX_USERS = 24 };

struct user_row {
	char name[64];
	double value;
};

/* The share of a CPU in percent, watts, or wake-ups a second. */
enum user_figure { USER_CPU, USER_WATTS, USER_WAKEUPS };

struct state {
	struct screen screen;
	struct figures figures;

	/* What the user has chosen. */
	enum view view;
	bool is_paused, shows_help;
	int map_figure;
	struct table_position {
		int sorted, first_row;
		bool is_inverted;
	} tables[N_VIEWS];
	int page_rows; /* of the table that was drawn last */

	enum { LIVE, FILE_PLAYING, PIPE_PLAYING } source;
	int64_t period_ns; /* between samples, or between the frames of a file */
	int steps_wanted;  /* of a file that is paused */
	bool has_ended;

	struct text verdict; /* what holds the machine back */
	bool is_held_back;
	struct text lack;    /* what is missing, and how to get it */
	const char *message; /* the latest notice, or NULL */

	bool has_users, users_are_on_screen;
	struct user_row users[MAX_USERS];
	size_t n_users;
	int most_users; /* that have been listed at once */
	enum user_figure user_figure;
	struct order order; /* room for sorting */
};

/* Draws the whole screen. */
void draw_frame(struct state *state);

void draw_overview(struct state *state, struct area area);
void draw_map(struct state *state, struct area area);
void draw_table(struct state *state, struct area area);
void draw_help(const struct state *state, struct area area);
void draw_key_bar(const struct state *state, struct area area);

bool view_exists(const struct state *state, enum view view);

/* Returns false if the key ends the program. */
bool press_key(struct state *state, int key);

/* Both give "-" for what is missing. A change always has its sign. */
struct phrase number_words(double value, int decimals, const char *unit);
struct phrase change_words(struct number figure, int decimals);

/* The column's unit as it follows a number, such as " W" or "%". */
struct phrase unit_words(const struct screen *screen, const struct column *column);

/* The local time at which an interval ended. */
struct phrase time_words(const struct interval *interval);

/* Takes a line off the area for a title, a rule and, if there is room, a remark on the right. */
void draw_title(const struct screen *screen, struct area *area, const char *title,
		const char *remark);

/* Nothing is drawn if the share, from 0 to 1, is NAN. */
void draw_bar(const struct screen *screen, int y, int x, int width, double share, enum style style);

enum { LEAST_GRAPH_HEIGHT = 6 };

/* How many of the trends from the first to the last the machine has. */
int count_trends(const struct figures *figures, enum trend first, enum trend last);

/* Their graphs side by side, as far as they fit. Each has its newest value on the right. */
void draw_trends(struct state *state, struct area area, enum trend first, enum trend last);

/* A graph of each device's power, if there is room for all. */
void draw_device_graphs(struct state *state, struct area area);
