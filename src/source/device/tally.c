/* Adds a sensor's readings up to joules, means and peaks, and believes none that cannot be true. */
#include "source/device/tally.h"

#include <math.h>
#include <sys/param.h>

/* A rack of accelerators draws less. ACPI's error value would be 4.3 MW. */
#define MAX_WATTS 2e5
#define MAX_GPU_WATTS 1e4

/* A card's peaks pass its limit, but not by this factor. No card keeps to a smaller limit. */
enum { MOST_OVER_LIMIT = 5, LEAST_LIMIT_W = 10 };

#define SHORTEST_RATE_NS (200 * NS_PER_MS)

/* An awake card never draws nothing, but an idle one's counter may step only once a second. */
#define STALL_S 0.9

#define AUDIT_NS (4 * NS_PER_S)
#define AUDIT_TOLERANCE 0.1
enum { MAX_AUDIT_DOUBLINGS = 4 };

/* From Ampere on, NVIDIA's power is the mean of the last second. */
#define POWER_LAG_S 0.6
#define LONGEST_DOUBT_NS (1200 * NS_PER_MS)

int64_t tally_lifetime_ns(const struct sensor_tally *tally, const struct sensor *sensor)
{
	bool is_polled = tally->is_integrated && tally->state == SENSOR_AWAKE;
	int64_t period_ns = is_polled ? sensor->power_period_ns : WATCH_PERIOD_NS;

	return drivers[sensor->driver]->patience_ns +
	       (tally->state == SENSOR_FAILING ? NS_PER_S : period_ns);
}

static void add_level(struct window *window, int level, double value, int64_t weight_ns)
{
	/* Firmware gives all ones for what it does not know, such as 65535% or 511 degrees. */
	static const double most[N_LEVELS + 1] = {
		MAX_GPU_WATTS, 1, 1e10, 200, UINT8_MAX, MAX_WATTS
	};
	double seconds = to_seconds(MAX(weight_ns, 1)), *so_far = &window->levels[level];

	if (!(value <= most[level]) || (value < 0 && level != LEVEL_CELSIUS))
		return;
	if (level == LEVEL_THROTTLE)
		*so_far = (unsigned)*so_far | (unsigned)value;
	else if (level == LEVEL_CELSIUS)
		*so_far = window->seconds[level] ? fmax(*so_far, value) : value;
	else
		*so_far += (value - *so_far) * (seconds / (window->seconds[level] + seconds));
	window->seconds[level] += seconds;
}

static int64_t time_since(const struct sensor_tally *tally, int64_t now_ns)
{
	return tally->at_ns ? now_ns - tally->at_ns : 0;
}

/* No reading stands for the time in which the machine was suspended. */
static int64_t time_awake(const struct sensor_tally *tally, int64_t now_ns)
{
	return MAX(time_since(tally, now_ns) - tally->slept_ns, 0);
}

/* The last power stands until the next reading, so that no later one can change the past. */
static void hold_watts(struct sensor_tally *tally, const struct sensor *sensor, int64_t passed_ns)
{
	if (tally->state > SENSOR_RESTING &&
	    passed_ns <= tally_lifetime_ns(tally, sensor) + tally->has_count * CARD_PERIOD_NS)
		tally->joules += tally->watts * to_seconds(passed_ns);
	else
		tally->unseen_ns += passed_ns;
}

/* It has no load and no power, and no other level. */
static void note_sleep(struct window *window)
{
	add_level(window, LEVEL_BUSY_SHARE, 0, WATCH_PERIOD_NS);
	add_level(window, N_LEVELS, 0, WATCH_PERIOD_NS);
	add_level(window, LEVEL_THROTTLE, DEVICE_ASLEEP, WATCH_PERIOD_NS);
}

/* A card that fell asleep in its rest was idle until then. Its counter may start anew. */
void tally_add_sleep(struct sensor_tally *tally, const struct sensor *sensor, int64_t now_ns)
{
	if (tally->state == SENSOR_RESTING)
		tally->joules += tally->watts * to_seconds(time_awake(tally, now_ns));
	else
		hold_watts(tally, sensor, time_since(tally, now_ns));
	tally->state = SENSOR_ASLEEP;
	tally->at_ns = now_ns;
	tally->watts = 0;
	tally->slept_ns = 0;
	tally->has_count = tally->audit.is_running = false;
	note_sleep(&tally->window);
}

void tally_add_rest(struct sensor_tally *tally, bool is_asleep)
{
	tally->state = SENSOR_RESTING;
	tally->audit.is_running = false;
	reason_fail(&tally->why,
		    is_asleep ? "it sleeps with its power on, and a reading would wake it"
			      : "it is idle, and is left alone so that it can fall asleep");
	if (is_asleep)
		note_sleep(&tally->window);
}

static double max_watts(const struct sensor_tally *tally, const struct sensor *sensor)
{
	if (tally->limit_w >= LEAST_LIMIT_W)
		return fmin(MOST_OVER_LIMIT * tally->limit_w, MAX_GPU_WATTS);
	return sensor_is_gpu(sensor) || sensor->role == ROLE_PROCESSOR ? MAX_GPU_WATTS : MAX_WATTS;
}

static void start_counting(struct sensor_tally *tally, double count_j, int64_t now_ns)
{
	tally->has_count = true;
	tally->counted_j = tally->rate_from_j = count_j;
	tally->counted_at_ns = tally->rate_from_ns = now_ns;
	tally->settled_j = tally->joules;
	tally->misfit_j = 0;
	tally->audit.is_running = tally->is_stalled = false;
}

/* Without a reading of power, the counter's own rate over a few of its steps serves. */
static void follow_rate(struct sensor_tally *tally, const struct sensor *sensor, int64_t now_ns)
{
	int64_t passed_ns = now_ns - tally->rate_from_ns;

	if (!sensor->step_ns || passed_ns < MAX(2 * sensor->step_ns, SHORTEST_RATE_NS))
		return;
	tally->watts = (tally->counted_j - tally->rate_from_j) / to_seconds(passed_ns);
	tally->rate_from_j = tally->counted_j;
	tally->rate_from_ns = now_ns;
}

/*
 * While the counter stands still, power that was read carries the joules on. A stall may have begun
 * within the last rise. Without power, its joules are unknown.
 */
static void stand_still(struct sensor_tally *tally, const struct sensor *sensor, bool has_watts,
			int64_t now_ns)
{
	int64_t passed_ns = time_since(tally, now_ns), still_ns = now_ns - tally->counted_at_ns;
	bool is_stalled = sensor_is_gpu(sensor) && to_seconds(still_ns) >= STALL_S;

	hold_watts(tally, sensor, has_watts ? passed_ns : 0);
	if (is_stalled && has_watts) {
		tally->joules += fmax(tally->misfit_j, 0);
		tally->misfit_j = 0;
		tally->has_stalled |= to_seconds(still_ns) >= 2 * STALL_S;
	} else if (is_stalled) {
		tally->unseen_ns += tally->is_stalled ? passed_ns : still_ns;
		reason_fail(&tally->why, STANDS_STILL);
	}
	tally->is_stalled = is_stalled;
}

/*
 * The counter's rise takes the place of the power that stood in for it, unless it fails to make up
 * for a stall. `watts` may be NAN. Returns -1 if the rise is not possible.
 */
static int add_count(struct sensor_tally *tally, const struct sensor *sensor, double count_j,
		     double watts, int64_t now_ns)
{
	double rise_j = count_j - tally->counted_j, fell_from_j = tally->fell_from_j;
	int64_t passed_ns = time_since(tally, now_ns);
	double awake_s = to_seconds(now_ns - tally->counted_at_ns);
	double seconds = fmax(awake_s, to_seconds(passed_ns));
	double allowance_s = sensor->step_ns ? 2 * to_seconds(sensor->step_ns) : 1;

	if (!tally->has_count) {
		hold_watts(tally, sensor, passed_ns);
		start_counting(tally, count_j, now_ns);
		return 0;
	}
	if (rise_j == 0) {
		stand_still(tally, sensor, !isnan(watts), now_ns);
		return 0;
	}
	tally->fell_from_j = rise_j < 0 ? fmax(tally->counted_j, fell_from_j) : 0;
	/* One that is back where it was in a single step has only read wrongly for a while. */
	bool has_fallen = rise_j < 0 || (fell_from_j && count_j >= fell_from_j);
	bool is_too_fast =
		!has_fallen && rise_j > max_watts(tally, sensor) * (seconds + allowance_s);

	if (has_fallen || is_too_fast || (tally->is_stalled && isnan(watts))) {
		tally->unseen_ns += passed_ns;
		start_counting(tally, count_j, now_ns);
		reason_fail(&tally->why,
			    has_fallen    ? "its energy counter started anew"
			    : is_too_fast ? "its energy counter rises faster than is possible"
					  : STANDS_STILL);
		return is_too_fast ? -1 : 0;
	}
	hold_watts(tally, sensor, tally->is_stalled ? passed_ns : 0);
	if (tally->is_stalled &&
	    rise_j < (1 - AUDIT_TOLERANCE) * (tally->joules - tally->settled_j)) {
		rise_j = tally->joules - tally->settled_j;
		tally->has_stalled = true;
	}
	tally->misfit_j = fmin(fmax(rise_j, fmin(watts, tally->watts) * awake_s),
			       fmax(watts, tally->watts) * seconds) -
			  rise_j;
	tally->joules = tally->settled_j += rise_j;
	tally->counted_j = count_j;
	tally->counted_at_ns = now_ns;
	tally->is_stalled = false;
	return 0;
}

/*
 * One starts with the first reading, and after any rise that lies outside the powers at its
 * two ends. A load that only varies passes, and is then audited ever more seldom.
 */
static void consider_audit(struct sensor_tally *tally, const struct sensor *sensor, double rise_j,
			   double watts, int64_t now_ns)
{
	struct audit *audit = &tally->audit;
	double seconds = to_seconds(time_since(tally, now_ns));
	double slack_j = fmax(watts, tally->watts) *
			 (AUDIT_TOLERANCE * seconds + 1.5 * to_seconds(sensor->step_ns));
	bool fits =
		(rise_j ? fabs(tally->misfit_j) : fmin(watts, tally->watts) * seconds) < slack_j;

	if (!audit->doubt_ns && (!audit->n_passed || !fits))
		audit->doubt_ns = audit->n_passed ? tally->at_ns : now_ns;
	if (audit->doubt_ns && (!audit->n_passed || now_ns >= audit->due_ns))
		*audit = (struct audit){ true,
					 audit->doubt_ns,
					 now_ns,
					 .n_passed = audit->n_passed,
					 .from_j = tally->joules + tally->misfit_j,
					 .least_w = watts,
					 .most_w = watts };
}

/* Where the two differ, the power is believed: counters are known to stick, or to hold more. */
static void run_audit(struct sensor_tally *tally, const struct sensor *sensor, double rise_j,
		      double watts, int64_t now_ns)
{
	struct audit *audit = &tally->audit;

	audit->counted_j += rise_j;
	audit->integral_j += (tally->watts + watts) / 2 * to_seconds(time_since(tally, now_ns));
	audit->least_w = fmin(audit->least_w, watts);
	audit->most_w = fmax(audit->most_w, watts);
	double slack_j = AUDIT_TOLERANCE * audit->integral_j +
			 POWER_LAG_S * (audit->most_w - audit->least_w) +
			 1.5 * to_seconds(sensor->step_ns) * audit->most_w;

	if (fabs(audit->counted_j - audit->integral_j) <= slack_j) {
		audit->suspect_ns = 0;
		audit->is_running = now_ns - audit->from_ns < AUDIT_NS;
		audit->due_ns = now_ns + (AUDIT_NS << MIN(audit->n_passed, MAX_AUDIT_DOUBLINGS));
		audit->n_passed += !audit->is_running;
		audit->doubt_ns *= audit->is_running;
	} else if (!audit->suspect_ns) {
		audit->suspect_ns = now_ns;
	} else if (now_ns - audit->suspect_ns >= LONGEST_DOUBT_NS) {
		tally->is_distrusted = true;
		tally->joules = audit->from_j + audit->integral_j;
		audit->is_running = false;
	}
}

/* Returns -1, with the tally's reason, if the reading has no energy that can be believed. */
static int add_energy(struct sensor_tally *tally, const struct sensor *sensor,
		      const struct measurement *measurement, int64_t now_ns)
{
	double watts = measurement->watts, rise_j = measurement->joules - tally->counted_j;
	bool has_watts = watts < max_watts(tally, sensor) &&
			 (watts > 0 || (watts == 0 && sensor->may_be_zero));
	bool counts = !isnan(measurement->joules) && !tally->is_distrusted && !sensor->counts_more;
	bool had_count = tally->has_count;
	int64_t passed_ns = time_since(tally, now_ns);

	if (!counts && !has_watts) {
		tally->unseen_ns += passed_ns;
		tally->has_count = false;
		return reason_fail(&tally->why, "it reads %.0f W, %s", watts,
				   watts == 0 ? "as a sensor does that measures nothing"
					      : "which is not possible");
	}
	if (!counts)
		hold_watts(tally, sensor, passed_ns);
	else if (add_count(tally, sensor, measurement->joules, has_watts ? watts : NAN, now_ns) < 0)
		return -1;
	else if (!has_watts)
		follow_rate(tally, sensor, now_ns);
	/* The integral is no good over a gap in the readings. */
	tally->audit.is_running &=
		counts && has_watts && passed_ns <= tally_lifetime_ns(tally, sensor);
	if (tally->audit.is_running)
		run_audit(tally, sensor, rise_j, watts, now_ns);
	else if (counts && has_watts && (had_count || !tally->audit.n_passed))
		consider_audit(tally, sensor, rise_j, watts, now_ns);
	tally->has_count = counts && !tally->is_distrusted;
	tally->is_integrated = !tally->has_count;
	tally->watts = has_watts ? watts : tally->watts;
	add_level(&tally->window, N_LEVELS, tally->watts, time_awake(tally, now_ns));
	return 0;
}

void tally_add(struct sensor_tally *tally, const struct sensor *sensor,
	       const struct measurement *measurement, const struct reason *why, int64_t now_ns)
{
	tally->limit_w = fmax(tally->limit_w,
			      fmax(measurement->levels[LEVEL_LIMIT_W], measurement->critical_w));
	for (int level = 0; level < N_LEVELS; level++)
		add_level(&tally->window, level, measurement->levels[level],
			  time_awake(tally, now_ns));
	tally->counted_at_ns += tally->slept_ns;
	if (why) {
		tally->why = *why;
		if (why->obstacle == OBSTACLE_ABSENT)
			tally->window.lapsed_s += to_seconds(time_awake(tally, now_ns));
		tally->unseen_ns += time_since(tally, now_ns);
		tally->has_count = tally->audit.is_running = false;
	}
	tally->state = why || add_energy(tally, sensor, measurement, now_ns) < 0 ? SENSOR_FAILING
										 : SENSOR_AWAKE;
	tally->at_ns = now_ns;
	tally->slept_ns = 0;
}
