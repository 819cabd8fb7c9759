/* The sampler's side of a reader: it starts the helper, asks it for readings, and judges them. */
#include "source/device/reader.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

/* A BMC may take a second to answer, and NVIDIA's driver 3 s for each card that it must start. */
#define START_WAIT_NS (2 * NS_PER_S)
#define LONGEST_START_NS (30 * NS_PER_S)

/* A sample waits only for those that have been quick. A longer wait would look like a stop. */
#define LONGEST_WAIT_NS (200 * NS_PER_MS)
#define QUICK_GLIMPSE_NS (20 * NS_PER_MS)

#define SHORTEST_STILLNESS_NS (50 * NS_PER_MS)

/* A count is rough over fewer of its steps than this. */
enum { STEADY_STEPS = 5 };

enum { MAX_RESTART_DOUBLINGS = 6 };

/* Returns its sequence number. If the helper keeps overtaking the copy, the older one stays. */
static unsigned copy_status(struct reader *reader)
{
	const struct reader_shared *shared = reader->helper.shared;

	for (int tries = 0; shared && tries < READ_TRIES; tries++) {
		unsigned sequence = shared->sequence;
		struct reader_status status = shared->copies[sequence % 2];

		atomic_thread_fence(memory_order_acquire);
		if (shared->sequence != sequence)
			continue;
		/* A helper may have less privilege than this process, so its words may not end. */
		status.found.name[sizeof(status.found.name) - 1] = '\0';
		status.tally.why.cause[sizeof(status.tally.why.cause) - 1] = '\0';
		status.tally.why.cure[sizeof(status.tally.why.cure) - 1] = '\0';
		reader->latest = status;
		return sequence;
	}
	return 0;
}

static bool is_answered(const struct reader *reader)
{
	return reader->latest.answered == reader->asked;
}

/* Returns false if the time ran out. */
static bool await(struct reader *reader, int64_t deadline_ns)
{
	for (;;) {
		int64_t left_ns = deadline_ns - clock_monotonic_ns();

		copy_status(reader);
		if (reader->has_ended ||
		    (is_answered(reader) && (reader->last_ns || !reader->latest.found.is_pending)))
			return true;
		if (left_ns <= 0)
			return false;
		reader->has_ended = !helper_wait(&reader->helper, left_ns);
	}
}

static bool is_stale(const struct reader *reader, int64_t now_ns)
{
	const struct sensor_tally *tally = &reader->latest.tally;

	if (reader->latest.is_glimpsed)
		return !is_answered(reader) &&
		       now_ns - reader->asked_ns > drivers[reader->sensor.driver]->patience_ns;
	return tally->state != SENSOR_RESTING &&
	       now_ns - tally->at_ns > tally_lifetime_ns(tally, &reader->sensor);
}

static void judge(struct reader *reader, int64_t now_ns)
{
	const struct sensor_tally *tally = &reader->latest.tally;

	reader->has_levels = reader->helper.shared && tally->state != SENSOR_STARTING &&
			     !is_stale(reader, now_ns);
	if (!reader->helper.shared)
		return;
	if (!reader->has_levels || tally->state <= SENSOR_RESTING)
		reader->has_ended = !helper_wait(&reader->helper, 0);
	if (reader->has_ended ||
	    (!reader->has_levels && reader->n_restarts && !is_answered(reader)))
		reason_fail(&reader->why,
			    "the process that reads it has ended, and is started again");
	else if (tally->state == SENSOR_FAILING || tally->state == SENSOR_RESTING)
		reader->why = tally->why;
	else if (!reader->has_levels)
		reason_fail(&reader->why, "it does not answer");
	else
		reader->why = (struct reason){ 0 };
	reader->has_levels &= !reader->has_ended;
	reader->has_worked |= !reader->why.obstacle;
	if (reader->latest.found.name[0])
		memcpy(reader->sensor.name, reader->latest.found.name, sizeof(reader->sensor.name));
}

/* A new helper goes on with the old one's tally, so a counter loses nothing. */
static void start(struct reader *reader, const struct source_context *context)
{
	struct reader_shared shared = { reader->sensor, .copies = { reader->latest },
					.asked = ++reader->asked };
	char name[16];

	snprintf(shared.sysroot, sizeof(shared.sysroot), "%s",
		 context->root->sysroot ? context->root->sysroot : "");
	snprintf(name, sizeof(name), "pwrstat-%s",
		 reader->sensor.role == ROLE_PROCESSOR ? "cpu" : reader->id);
	/* Lent capabilities are for the processor's counters alone. */
	struct helper_job job = { name,           &shared,
				  sizeof(shared), context->privilege->put_in_effect != NULL,
				  reader_serve,   context->reader_image };

	helper_stop(&reader->helper);
	int error = helper_start(&reader->helper, &job);

	reader->is_awaited = true;
	reader->has_ended = error;
	if (error)
		reason_fail(&reader->why, "cannot start a process to read it: %s",
			    strerror(-error));
}

void readers_start(struct readers *readers, const struct source_context *context)
{
	bool has_said = !context->say_waiting;

	for (EACH(reader, readers->items, readers->count)) {
		reader->is_awaited = false;
		if (!reader->asked && !reader->sensor.lack.obstacle)
			start(reader, context);
	}
	readers->have_started = true;
	int64_t began_ns = clock_monotonic_ns();

	for (EACH(reader, readers->items, readers->count)) {
		if (!reader->is_awaited || await(reader, began_ns + START_WAIT_NS) ||
		    !(sensor_is_gpu(&reader->sensor) || reader->latest.found.is_pending))
			continue;
		if (!has_said)
			context->say_waiting(reader->latest.found.is_pending
						     ? "an added meter's file to be written"
						     : "the GPUs' driver to start, for up to 30 s");
		has_said = true;
		await(reader, began_ns + LONGEST_START_NS);
	}
	for (EACH(reader, readers->items, readers->count)) {
		copy_status(reader);
		judge(reader, clock_boot_ns());
	}
}

/*
 * Power that is integrated gains nothing from a fresh reading, except after a suspend or when its
 * pace changes. Nor does a count that was read a small part of its step ago, if its rate is known.
 */
static void ask(struct reader *reader, const struct source_context *context, int64_t now_ns)
{
	struct reader_shared *shared = reader->helper.shared;
	const struct reader_status *latest = &reader->latest;
	const struct sensor_tally *tally = &latest->tally;

	reader->is_awaited = false;
	if (!shared)
		return;
	shared->measures_work = context->measures_work;
	shared->sample_ms = reader->last_ns ? (now_ns - reader->last_ns) / NS_PER_MS : 0;
	shared->may_glimpse =
		reader->is_in_no_sum && (!context->measures_work || context->has_period);
	copy_status(reader);
	int64_t age_ns = now_ns - tally->at_ns;
	bool is_due = latest->is_glimpsed
			      ? age_ns >= reader->sensor.power_period_ns * 9 / 10
			      : tally->state != SENSOR_FAILING &&
					(age_ns >= reader->sensor.step_ns / 10 || !tally->watts) &&
					(!tally->is_integrated || is_stale(reader, now_ns));

	is_due |= context->measures_work && tally->state == SENSOR_RESTING;
	if (!is_answered(reader) || !(is_due || (!reader->last_ns && tally->has_count)))
		return;
	shared->asked = ++reader->asked;
	reader->asked_ns = now_ns;
	helper_notify(&reader->helper);
	reader->is_awaited =
		latest->took_ns < MIN(latest->is_glimpsed ? QUICK_GLIMPSE_NS : SLOW_READING_NS,
				      now_ns - reader->last_ns);
}

/* Nothing that is awake draws nothing. Between two steps a count goes on at any known rate. */
static bool stands_still(const struct reader *reader, int64_t now_ns)
{
	const struct sensor_tally *tally = &reader->latest.tally;
	int64_t step_ns = reader->sensor.step_ns;

	return !tally->is_integrated &&
	       !((unsigned)tally->window.levels[LEVEL_THROTTLE] & DEVICE_ASLEEP) &&
	       (!tally->watts ||
		now_ns - reader->risen_ns > MAX(2 * step_ns, SHORTEST_STILLNESS_NS));
}

/*
 * A fresh count has its own time; an older one is carried on at the last known power. The count's
 * clock leaves out the time whose joules are unknown, and a break tells the sampler of that.
 */
static void make_energy(struct reader *reader, int64_t now_ns, int64_t raw_now_ns)
{
	const struct sensor_tally *tally = &reader->latest.tally;
	struct raw *energy = &reader->energy;
	bool is_glimpsed = reader->latest.is_glimpsed;
	bool is_fresh = reader->is_awaited && is_answered(reader) && !is_glimpsed;
	int64_t age_ns = now_ns - tally->at_ns;
	int64_t unseen_ns = is_glimpsed ? reader->last_unseen_ns : tally->unseen_ns;
	double joules = tally->joules + (is_fresh ? 0 : tally->watts * to_seconds(age_ns));

	/* An audit may have begun before the run, whose totals get only their own correction. */
	if (!reader->last_ns && tally->audit.is_running) {
		reader->first_audit_ns = tally->audit.from_ns;
		reader->early_j = tally->audit.from_j + tally->audit.integral_j - tally->joules;
	}
	if (tally->is_distrusted && tally->audit.from_ns == reader->first_audit_ns)
		joules -= reader->early_j;
	/* Glimpses stand for the time since the last sample, as far as the machine was awake. */
	if (is_glimpsed && energy->valid)
		joules = (double)energy->value / 1e6 +
			 tally->window.levels[N_LEVELS] *
				 to_seconds(raw_now_ns - unseen_ns - energy->at_ns);
	uint64_t microjoules = (uint64_t)llround(fmin(fmax(joules, 0), 9e12) * 1e6);
	bool has_risen = !energy->valid || microjoules > energy->value;

	/* Joules that an audit replaces may have gone into earlier samples. */
	reader->has_just_revised = tally->is_distrusted && !reader->is_revised && reader->last_ns;
	if (reader->has_just_revised)
		reader->is_revising =
			tally->audit.from_ns - tally->audit.doubt_ns > 2 * CARD_PERIOD_NS ||
			reader->last_ns - tally->audit.doubt_ns > (now_ns - reader->last_ns) / 20;
	reader->is_revised = tally->is_distrusted;
	if (!reader->why.obstacle && !has_risen && reader->is_revising)
		reason_fail(&reader->why, "earlier samples had too much of its energy");
	else if (!reader->why.obstacle && !has_risen && stands_still(reader, now_ns))
		reason_fail(&reader->why,
			    reader->sensor.step_ns ? STANDS_STILL : "its count has not stepped");
	if (reader->why.obstacle) {
		energy->is_owed = energy->valid;
		energy->error = ERROR_EXPLAINED;
		return;
	}
	bool is_broken = reader->is_revising || unseen_ns != reader->last_unseen_ns ||
			 (energy->is_owed && is_glimpsed);

	*energy = (struct raw){ .value = MAX(microjoules, energy->value),
				.at_ns = raw_now_ns - (is_fresh ? age_ns : 0) - unseen_ns,
				.valid = true,
				.n_breaks = energy->n_breaks + is_broken };
	reader->is_revising = false;
	reader->last_unseen_ns = unseen_ns;
	reader->risen_ns = has_risen ? now_ns : reader->risen_ns;
}

/* The time is the sample's, and not that at which the slowest of them answered. */
static void take(struct reader *reader, int64_t now_ns, int64_t raw_now_ns)
{
	struct reader_shared *shared = reader->helper.shared;

	if (shared)
		shared->taken = copy_status(reader);
	judge(reader, now_ns);
	make_energy(reader, now_ns, raw_now_ns);
	if (reader->last_ns)
		reader->longest_gap_ns = MAX(reader->longest_gap_ns, now_ns - reader->last_ns);
	else
		reader->told_unseen_ns = reader->last_unseen_ns;
	reader->last_ns = now_ns;
}

void readers_update(struct readers *readers, const struct source_context *context)
{
	int64_t now_ns = clock_boot_ns(), raw_now_ns = clock_raw_ns();

	if (!readers->count)
		return;
	int64_t deadline_ns =
		clock_monotonic_ns() + MIN(5 * (now_ns - readers->items->last_ns), LONGEST_WAIT_NS);

	for (EACH(reader, readers->items, readers->count))
		ask(reader, context, now_ns);
	for (EACH(reader, readers->items, readers->count)) {
		if (reader->is_awaited)
			await(reader, deadline_ns);
		else if (reader->helper.shared && is_stale(reader, now_ns))
			reader->has_ended = !helper_wait(&reader->helper, 0);
		if (!reader->has_ended || now_ns < reader->restart_ns)
			continue;
		/* One that keeps dying is started ever more seldom. */
		reader->restart_ns =
			now_ns + (NS_PER_S << MIN(reader->n_restarts, MAX_RESTART_DOUBLINGS));
		reader->n_restarts++;
		reader->asked_ns = now_ns;
		start(reader, context);
		await(reader, deadline_ns);
	}
	for (EACH(reader, readers->items, readers->count))
		take(reader, now_ns, raw_now_ns);
}

void readers_drop(struct readers *readers, size_t index)
{
	struct reader *reader = &readers->items[index];

	helper_stop(&reader->helper);
	memmove(reader, reader + 1, (--readers->count - index) * sizeof(*reader));
}

void readers_close(struct source *source)
{
	struct readers *readers = source->state;

	for (size_t i = 0; i < readers->count; i++)
		helper_stop(&readers->items[i].helper);
	free(readers->items);
}

bool devices_have_helper(const struct source *source, int pid)
{
	const struct readers *readers = source->state;

	return pid > 0 && FIND(readers->items, readers->count, it->helper.pid == pid);
}

void reader_explain(struct reader *reader, struct notices *notices)
{
	const struct sensor_tally *tally = &reader->latest.tally;
	const char *gap = reader->n_restarts    ? "the process that reads it was started again"
			  : tally->why.obstacle ? tally->why.cause
						: "it was not read in time";
	int64_t steady_ns = (tally->is_integrated ? 1 : STEADY_STEPS) * reader->sensor.step_ns;

	if (reader->why.obstacle || reader->last_unseen_ns != reader->told_unseen_ns)
		notices_once(notices, "figures of %s are missing: %s", reader->id,
			     reader->why.obstacle ? reason_text(&reader->why).text : gap);
	reader->told_unseen_ns = reader->last_unseen_ns;
	if (tally->is_distrusted)
		notices_once(
			notices,
			"the energy counter of %s rose by %.0f J where its power gave %.0f J, so "
			"its power is integrated instead",
			reader->id, tally->audit.counted_j, tally->audit.integral_j);
	else if (tally->has_stalled)
		notices_once(notices,
			     "the energy counter of %s stood still, so its energy for that time is "
			     "an estimate from its power",
			     reader->id);
	/* The longest interval decides, so that short rows at marks or at the end do not. */
	if (reader->longest_gap_ns && !reader->why.obstacle &&
	    reader->longest_gap_ns < steady_ns * 2 / 3)
		notices_once(notices,
			     "%s has new figures only about every %d ms, so at this interval they "
			     "are rough",
			     reader->sensor.name, (int)(reader->sensor.step_ns / NS_PER_MS));
}
