/* The totals of each phase, as a table for people. */
#pragma once

#include "format/grid.h"
#include "format/highlights.h"

/* Whether a column is one of the few that stand for a run at a glance. */
bool column_is_main(const struct run_info *run, const struct column *column);

/* Fills a zeroed grid with the main ones of the columns. Returns false if there were no phases. */
bool phases_fill(struct grid *grid, const struct selection *columns,
		 const struct highlights *highlights, const struct totals *totals);
