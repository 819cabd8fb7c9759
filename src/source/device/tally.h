/* Turns a sensor's readings into a running count of joules, and into means and peaks. No I/O. */
#pragma once

#include "source/device/sensor.h"

enum sensor_state { SENSOR_STARTING, SENSOR_FAILING, SENSOR_ASLEEP, SENSOR_AWAKE };

/* What the readings since the last sample gave. */
struct window {
	double sums[N_LEVELS], seconds[N_LEVELS]; /* a level's mean is the one over the other */
	double peak_celsius, throttle;            /* NAN if the sensor gave none */
};

/* It starts zeroed. Times are on the clock that runs on through a suspend. */
struct sensor_tally {
	enum sensor_state state;
	struct reason why; /* while it fails */
	char name[64];
	int64_t at_ns;       /* of the last reading */
	double joules;       /* since the start */
	int64_t unseen_ns;   /* the time since the start for which the joules are not known */
	double watts;        /* the latest known, by which the count goes on between readings */
	bool is_integrated;  /* the joules come from readings of power */
	bool counter_stuck;  /* and that is because the counter stood still */
	unsigned n_restarts; /* of the counter */
	struct window window;
	struct gpu_users users;

	/* Private. */
	double counted_j, settled_j; /* the counter when it last moved, and `joules` then */
	int64_t counted_at_ns;
	double rate_from_j;
	int64_t rate_from_ns;
	bool has_count;
};

/* How often to read the sensor. */
int64_t tally_period_ns(const struct sensor_tally *tally, const struct sensor *sensor);

/* For how long a reading may stand in for the next one. */
int64_t tally_lifetime_ns(const struct sensor_tally *tally, const struct sensor *sensor);

/* Each of these records one attempt to read. A reading that cannot be true counts as a failure. */
void tally_add(struct sensor_tally *tally, const struct sensor *sensor,
	       const struct measurement *measurement, int64_t now_ns);
void tally_add_failure(struct sensor_tally *tally, const struct reason *why, int64_t now_ns);
void tally_add_sleep(struct sensor_tally *tally, const struct sensor *sensor, int64_t now_ns);

void tally_clear_window(struct sensor_tally *tally);

struct measurement measurement_empty(void);
