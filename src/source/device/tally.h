/* Turns a sensor's readings into a running count of joules, and into means and peaks. No I/O. */
#pragma once

#include "source/device/sensor.h"

/* A resting sensor is not read, but its counter runs on. */
enum sensor_state { SENSOR_STARTING, SENSOR_FAILING, SENSOR_RESTING, SENSOR_ASLEEP, SENSOR_AWAKE };

/* What the readings since the last sample gave, and over how long. Their power comes last. */
struct window {
	double levels[N_LEVELS + 1], seconds[N_LEVELS + 1];
	double lapsed_s; /* with nothing to measure, as for a battery on its charger */
};

/* A few seconds of close readings, in which a counter is held against the integral of its power. */
struct audit {
	bool is_running;
	int64_t doubt_ns;            /* since when a rise has called for it; 0 once it has passed */
	int64_t from_ns, suspect_ns; /* its start; and since when the two have disagreed, or 0 */
	int64_t due_ns;              /* no other starts before this */
	int n_passed;
	double from_j; /* the tally's joules at its start, with the last rise made to fit */
	double counted_j, integral_j, least_w, most_w;
};

/* It starts zeroed. Times are on the clock that runs on through a suspend. */
struct sensor_tally {
	enum sensor_state state;
	struct reason why;  /* while it fails or rests; afterwards, that of the last gap */
	int64_t at_ns;      /* of the last reading */
	int64_t slept_ns;   /* the caller adds the time for which the machine was suspended since */
	double joules;      /* since the start */
	int64_t unseen_ns;  /* the time since the start for which the joules are not known */
	double watts;       /* the latest known, by which the count goes on between readings */
	bool is_integrated; /* the joules come from readings of power */
	bool is_distrusted; /* and that is because the counter failed the audit, whose joules were
			       then replaced */
	bool has_stalled;   /* power has stood in for a counter that stood still */
	struct audit audit;
	struct window window;

	/* Private. */
	double counted_j, settled_j; /* the counter when it last moved, and `joules` then */
	int64_t counted_at_ns;       /* later by any suspend since */
	double misfit_j; /* what its last rise lacked to lie between the powers at its two ends */
	double fell_from_j; /* 0 once it has risen again */
	double rate_from_j;
	int64_t rate_from_ns;
	double limit_w; /* the highest that it has had */
	bool has_count, is_stalled;
};

/* For how long the last reading may stand in for the next one. */
int64_t tally_lifetime_ns(const struct sensor_tally *tally, const struct sensor *sensor);

/*
 * The longest that an awake GPU goes unread, since it keeps no record of its levels or of a counter
 * that stood still. This is just over a second, so that -i 1 adds no reading, and so that the
 * readings of a longer sample drift through a load that repeats each second.
 */
#define CARD_PERIOD_NS (1100 * NS_PER_MS)

/* How often a sensor is looked at while it sleeps, rests or is audited. */
#define WATCH_PERIOD_NS (200 * NS_PER_MS)

/*
 * Each of these records one attempt to read. `why` is NULL unless the driver failed. A reading that
 * cannot be true counts as a failure.
 */
void tally_add(struct sensor_tally *tally, const struct sensor *sensor,
	       const struct measurement *measurement, const struct reason *why, int64_t now_ns);
void tally_add_sleep(struct sensor_tally *tally, const struct sensor *sensor, int64_t now_ns);
void tally_add_rest(struct sensor_tally *tally, bool is_asleep);
