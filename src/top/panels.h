/* The overview's lists, such as the parts that draw power, as lines of a label, a bar and a value.
 */
#pragma once

#include "top/widgets.h"

enum { MAX_PANEL_LINES = 48 };

struct panel_line {
	struct phrase label, value, change, remark;
	double share; /* the bar's, from 0 to 1; NAN for none */
	enum style style;
};

struct panel {
	struct phrase title, remark;
	struct panel_line lines[MAX_PANEL_LINES];
	int count; /* it may pass what `lines` holds; with 0 the panel is left out */
};

typedef void panel_maker(struct panel *panel, struct state *state);

panel_maker panel_of_cpu_time, panel_of_package_time, panel_of_power, panel_of_users;

/* What does not fit is counted on the last line. */
void draw_panel(const struct screen *screen, struct area area, const struct panel *panel);
