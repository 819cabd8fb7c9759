/* All that is on the screen, as plain data, and the views that draw it. */
#pragma once

#include "format/order.h"
#include "top/figures.h"
#include "top/screen.h"

enum view { OVERVIEW, CPU_MAP, CPU_TABLE, DEVICE_TABLE, N_VIEWS };

enum { MAX_PANEL_LINES = 48 };

/* One of the overview's lists. A line is a label, a bar and a value. */
struct panel {
	struct phrase title, remark;
	struct panel_line {
		struct phrase label, value, change, remark;
		double share; /* the bar's, from 0 to 1; NAN for none */
		enum style style;
	} lines[MAX_PANEL_LINES];
	int count;          /* it may pass what `lines` holds; with 0 the panel is left out */
	int height, column; /* on the screen */
};

struct state {
	struct screen screen;
	struct figures figures;

	/* What the user has chosen. */
	enum view view;
	bool is_paused, shows_help;
	struct position {
		int chosen, first_row; /* the first is the map's figure, or the sorted column */
		bool is_inverted;
	} positions[N_VIEWS];
	int page_rows; /* of the table that was drawn last */

	enum { LIVE, FILE_PLAYING, PIPE_PLAYING } source;
	int64_t period_ns; /* between samples, or between the frames of a file */
	int steps_wanted;  /* of a file that is paused */
	bool has_ended;

	struct text verdict; /* what holds the machine back */
	bool is_held_back;
	struct text lack;  /* what is missing, and how to get it */
	size_t n_messages; /* when they were last drawn */
	int64_t message_expires_ns;

	bool users_are_on_screen;
	struct panel users;
	int most_users;     /* that have been listed at once */
	struct order order; /* room for sorting */
};

/* Draws the whole screen. */
void draw_frame(struct state *state);

/* Fills the panel of users, which outlasts the usage. That may be NULL. */
void list_users(struct state *state, const struct usage *usage);

void draw_overview(struct state *state, struct area area);
void draw_map(struct state *state, struct area area);
void draw_table(struct state *state, struct area area);
void draw_help(struct area area);
void draw_key_bar(const struct state *state, struct area area);

/* Acts on the keys that have come. Returns false if one ends the program. */
bool press_keys(struct state *state);

/* Both give "-" for what is missing. A change always has its sign. */
struct phrase number_words(double value, int decimals, const char *unit);
struct phrase change_words(struct number figure, int decimals);

/* The column's unit as it follows a number, such as " W" or "%". */
struct phrase unit_words(const struct column *column);

/* Takes a line off the area for a title, a rule and, if there is room, a remark on the right. */
void draw_title(struct area *area, const char *title, const char *remark);

/* Nothing is drawn if the share, from 0 to 1, is NAN. */
void draw_bar(int y, int x, int width, double share, enum style style);

enum { LEAST_GRAPH_HEIGHT = 6 };

/* Graphs of those that the machine has, as far as they fit. The newest value is on the right. */
void draw_trends(struct figures *figures, struct area area, enum trend first, enum trend last);

int count_trends(const struct figures *figures, enum trend first, enum trend last);

/* A graph of each device's power, if there is room for all. */
void draw_device_graphs(struct figures *figures, struct area area);
