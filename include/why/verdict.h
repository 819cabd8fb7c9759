/* What other features may ask of why: the rules' verdict for a live view, and a hint. */
#pragma once

#include "column/column.h"
#include "machine/settings.h"

/* What holds the running machine back now. A recording has no settings to read, so only a hint. */
struct why_live;

/*
 * Call it before the counters are opened. It wants the load, the clocks, and each package's power,
 * temperature and throttling. What the request points to must outlive the result.
 */
struct why_live *why_live_open(struct columns *columns, const struct settings_request *request);
void why_live_close(struct why_live *live);

/*
 * Judges the latest interval, and returns the number of faults in what could be read. The first
 * matters most, and `summary` gets it until the next call: "a power limit holds package 1 back".
 * A caller that tells of throttling itself can have that left out. Settings are read again every
 * half minute and after hotplug; other calls read nothing, and none reads the processes.
 */
size_t why_live_ask(struct why_live *live, const struct interval *interval, bool skips_throttling,
		    const char **summary);

/*
 * Makes wanted the few counters that the table's own do not stand in for. None of them takes
 * privilege or wakes a CPU: one file for each package, and /proc/stat.
 */
void hint_want(struct catalogue *catalogue);

/* A pointer to `pwrstat why`, or NULL. It uses the wanted counters, and does not allocate. */
const char *hint_for(const struct machine *machine, const struct interval *interval);
