/*
 * For a live view: what holds the running machine back now, by the rules of `pwrstat why`. For a
 * recording, which has no settings to read, see why/hint.h.
 */
#pragma once

#include "column/column.h"
#include "machine/settings.h"
#include "sample/interval.h"

struct why_live;

struct why_line {
	enum { WHY_CERTAIN, WHY_POSSIBLE, WHY_HARMLESS } kind;
	const char *rule;     /* its id, such as "power_cap" */
	const char *summary;  /* "a power limit holds package 1 back" */
	const char *evidence; /* a sentence or two, with the figures */
};

/*
 * Call it before the counters are opened. It wants the load, the clocks, and each package's power,
 * temperature and throttling. What the request points to must outlive the result.
 */
struct why_live *why_live_open(struct columns *columns, const struct settings_request *request);
void why_live_close(struct why_live *live);

/*
 * Judges the latest interval. Returns the number of lines, of which the first matters most; they
 * last until the next call. No line means that nothing was found, in what could be read. Settings
 * are read again every half minute and after hotplug; other calls read nothing.
 */
size_t why_live_ask(struct why_live *live, const struct interval *interval,
		    const struct why_line **lines);
