/* Adds a sensor's readings up to joules, means and peaks. */
#include "source/device/tally.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

/* A rack of accelerators draws less. ACPI's error value would be 4.3 MW. */
#define MAX_WATTS 2e5
#define MAX_GPU_WATTS 1e4

#define USUAL_PATIENCE_NS (500 * NS_PER_MS)
#define COUNTER_PERIOD_NS (100 * NS_PER_MS)
#define ASLEEP_PERIOD_NS (200 * NS_PER_MS)
#define FAILING_PERIOD_NS NS_PER_S

/* A counter that stands for this long, though power is drawn, has stopped. */
#define STUCK_NS (2 * NS_PER_S)

struct measurement measurement_empty(void)
{
	return (struct measurement){ NAN, NAN, { NAN, NAN, NAN, NAN }, NAN };
}

/* Power is read as often as it changes. A counter is read for the sake of the other figures. */
int64_t tally_period_ns(const struct sensor_tally *tally, const struct sensor *sensor)
{
	if (tally->state == SENSOR_FAILING)
		return FAILING_PERIOD_NS;
	if (tally->state == SENSOR_ASLEEP)
		return ASLEEP_PERIOD_NS;
	return tally->is_integrated ? sensor->power_period_ns : COUNTER_PERIOD_NS;
}

int64_t tally_lifetime_ns(const struct sensor_tally *tally, const struct sensor *sensor)
{
	return tally_period_ns(tally, sensor) + MAX(sensor->driver->patience_ns, USUAL_PATIENCE_NS);
}

void tally_clear_window(struct sensor_tally *tally)
{
	tally->window = (struct window){ .peak_celsius = NAN, .throttle = NAN };
}

static void add_throttle(struct window *window, double bits)
{
	if (!isnan(bits))
		window->throttle = (unsigned)bits | (unsigned)fmax(window->throttle, 0);
}

static void add_level(struct window *window, enum level level, double value, int64_t weight_ns)
{
	double seconds = to_seconds(MAX(weight_ns, 1));

	if (value >= 0) {
		window->sums[level] += value * seconds;
		window->seconds[level] += seconds;
	}
}

/* Returns the time since the last attempt. */
static int64_t advance(struct sensor_tally *tally, enum sensor_state state, int64_t now_ns)
{
	int64_t passed_ns = tally->state == SENSOR_STARTING ? 0 : now_ns - tally->at_ns;

	if (tally->state == SENSOR_STARTING)
		tally_clear_window(tally);
	tally->state = state;
	tally->at_ns = now_ns;
	return passed_ns;
}

/* The last power stands until the next reading, so that no later one can change the past. */
static int64_t hold_watts(struct sensor_tally *tally, const struct sensor *sensor,
			  enum sensor_state state, int64_t now_ns)
{
	bool is_known = tally->state > SENSOR_FAILING &&
			now_ns - tally->at_ns <= tally_lifetime_ns(tally, sensor);
	int64_t passed_ns = advance(tally, state, now_ns);

	if (!is_known) {
		tally->unseen_ns += passed_ns;
		return 0;
	}
	tally->joules += tally->watts * to_seconds(passed_ns);
	return passed_ns;
}

void tally_add_failure(struct sensor_tally *tally, const struct reason *why, int64_t now_ns)
{
	tally->unseen_ns += advance(tally, SENSOR_FAILING, now_ns);
	tally->why = *why;
	tally->has_count = false;
}

/* The counter may start anew when the card wakes. */
void tally_add_sleep(struct sensor_tally *tally, const struct sensor *sensor, int64_t now_ns)
{
	int64_t passed_ns = hold_watts(tally, sensor, SENSOR_ASLEEP, now_ns);

	tally->watts = 0;
	tally->has_count = false;
	add_level(&tally->window, LEVEL_BUSY_SHARE, 0, passed_ns);
	add_throttle(&tally->window, DEVICE_ASLEEP);
}

static double max_watts(const struct sensor *sensor)
{
	return sensor->bus[0] || sensor->role == ROLE_PROCESSOR ? MAX_GPU_WATTS : MAX_WATTS;
}

static void start_counting(struct sensor_tally *tally, double count_j)
{
	tally->has_count = true;
	tally->counted_j = tally->rate_from_j = count_j;
	tally->counted_at_ns = tally->rate_from_ns = tally->at_ns;
	tally->settled_j = tally->joules;
}

/* Without a reading of power, the counter's own rate over a few of its steps serves. */
static void follow_rate(struct sensor_tally *tally, const struct sensor *sensor, double count_j)
{
	int64_t passed_ns = tally->at_ns - tally->rate_from_ns;

	if (passed_ns < 2 * MAX(sensor->step_ns, COUNTER_PERIOD_NS))
		return;
	tally->watts = (count_j - tally->rate_from_j) / to_seconds(passed_ns);
	tally->rate_from_j = count_j;
	tally->rate_from_ns = tally->at_ns;
}

/*
 * While the counter stands between two of its steps, power that was read carries the joules on.
 * When it moves, its rise takes the place of that.
 */
static int64_t add_count(struct sensor_tally *tally, const struct sensor *sensor, double count_j,
			 bool has_watts, int64_t now_ns)
{
	double rise_j = count_j - tally->counted_j;
	int64_t still_ns = now_ns - tally->counted_at_ns, passed_ns;

	if (!tally->has_count) {
		passed_ns = hold_watts(tally, sensor, SENSOR_AWAKE, now_ns);
		start_counting(tally, count_j);
	} else if (rise_j < 0 || rise_j > max_watts(sensor) * to_seconds(still_ns + NS_PER_S)) {
		passed_ns = advance(tally, SENSOR_AWAKE, now_ns);
		tally->unseen_ns += passed_ns;
		tally->n_restarts++;
		start_counting(tally, count_j);
	} else if (rise_j == 0 && has_watts) {
		passed_ns = hold_watts(tally, sensor, SENSOR_AWAKE, now_ns);
		tally->counter_stuck = still_ns > STUCK_NS;
	} else {
		passed_ns = advance(tally, SENSOR_AWAKE, now_ns);
		tally->joules = tally->settled_j += rise_j;
		tally->counted_j = count_j;
		tally->counted_at_ns = rise_j > 0 ? now_ns : tally->counted_at_ns;
	}
	if (!has_watts)
		follow_rate(tally, sensor, count_j);
	return passed_ns;
}

void tally_add(struct sensor_tally *tally, const struct sensor *sensor,
	       const struct measurement *measurement, int64_t now_ns)
{
	bool has_watts =
		measurement->watts < max_watts(sensor) &&
		(measurement->watts > 0 || (measurement->watts == 0 && sensor->may_be_zero));
	bool counts = !isnan(measurement->joules) && !(tally->counter_stuck && has_watts);
	struct reason why;

	if (measurement->users)
		tally->users = *measurement->users;
	if (measurement->name[0])
		snprintf(tally->name, sizeof(tally->name), "%s", measurement->name);
	if (!counts && !has_watts) {
		reason_fail(&why, measurement->watts == 0
					  ? "it reads 0 W, as a sensor does that measures nothing"
					  : "it reads a power that is not possible");
		tally_add_failure(tally, &why, now_ns);
		return;
	}
	int64_t passed_ns =
		counts ? add_count(tally, sensor, measurement->joules, has_watts, now_ns)
		       : hold_watts(tally, sensor, SENSOR_AWAKE, now_ns);

	tally->has_count = counts;
	tally->is_integrated = !counts;
	if (has_watts)
		tally->watts = measurement->watts;
	for (enum level level = 0; level < LEVEL_CELSIUS; level++)
		add_level(&tally->window, level, measurement->levels[level], passed_ns);
	tally->window.peak_celsius =
		fmax(tally->window.peak_celsius, measurement->levels[LEVEL_CELSIUS]);
	add_throttle(&tally->window, measurement->throttle);
}
