/* The pieces that the views are made of. */
#pragma once

#include "text/phrase.h"
#include "top/state.h"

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
