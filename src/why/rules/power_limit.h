/* One power limit as weighed by power_limit.c, for power_limit_words.c to report. */
#pragma once

#include "why/rules/finding.h"

enum { THROTTLED_PCT = 1 };

/* In rising order of what the user needs to hear. */
enum cap_status { CAP_NONE, CAP_UNSEEN, CAP_BY_DESIGN, CAP_SUSPECTED, CAP_HOLDS };

struct power_cap {
	enum domain domain;
	int package;                      /* -1 for the platform */
	const struct zone_settings *zone; /* NULL where throttling is counted but no limit shown */
	const struct power_limit *limit;
	double limit_w, rated_w, watts, throttled_pct;
	bool is_locked;
	bool is_flagged; /* the package reports that a power limit holds it back */
	enum cap_status status;
};

static inline double to_watts(int64_t uw)
{
	return zone_limit_is_set(uw) ? (double)uw / 1e6 : NAN;
}

static inline bool cap_is_rated(const struct power_cap *cap)
{
	return cap->limit_w >= LIMIT_REACHED * cap->rated_w;
}

/* For a status from CAP_BY_DESIGN on. */
void report_power_cap(const struct evidence *evidence, struct finding *finding,
		      const struct power_cap *cap);
