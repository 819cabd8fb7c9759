/* The sampler's side of a reader: it starts the helper, asks it for readings, and judges them. */
#include "source/device/reader.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

/* A BMC may take a second to answer, and NVML as long to start. */
#define START_WAIT_NS (2 * NS_PER_S)

/* A sample waits for a fresh count for a quarter of its interval, but no longer than this. */
#define LONGEST_WAIT_NS (20 * NS_PER_MS)

#define SHORTEST_STILLNESS_NS (50 * NS_PER_MS)

/* A count is rough over fewer of its steps than this. */
enum { STEADY_STEPS = 5 };

/* Returns its sequence number. If the helper keeps overtaking the copy, the older one stays. */
static unsigned copy_status(struct reader *reader)
{
	const struct reader_shared *shared = reader->helper.shared;

	for (int tries = 0; shared && tries < READ_TRIES; tries++) {
		unsigned sequence = shared->sequence;
		struct reader_status status = shared->copies[sequence % 2];

		atomic_thread_fence(memory_order_acquire);
		if (shared->sequence == sequence) {
			reader->latest = status;
			return sequence;
		}
	}
	return 0;
}

static bool is_answered(const struct reader *reader)
{
	return reader->latest.tally.state != SENSOR_STARTING &&
	       reader->latest.answered == reader->asked;
}

static void await(struct reader *reader, int64_t deadline_ns)
{
	for (;;) {
		int64_t left_ns = deadline_ns - clock_monotonic_ns();

		copy_status(reader);
		if (is_answered(reader) || reader->has_ended || left_ns <= 0)
			return;
		reader->has_ended = !helper_wait(&reader->helper, left_ns);
	}
}

static bool is_stale(const struct reader *reader, int64_t now_ns)
{
	const struct sensor_tally *tally = &reader->latest.tally;

	return now_ns - tally->at_ns > tally_lifetime_ns(tally, &reader->sensor);
}

static void judge(struct reader *reader, int64_t now_ns)
{
	const struct sensor_tally *tally = &reader->latest.tally;

	if (!reader->helper.shared)
		return;
	if (tally->state == SENSOR_FAILING)
		reader->why = tally->why;
	else if (tally->state != SENSOR_STARTING && !is_stale(reader, now_ns))
		reader->why = (struct reason){ 0 };
	else if (helper_wait(&reader->helper, 0))
		reason_fail(&reader->why, "it does not answer");
	else
		reason_fail(&reader->why, "the process that reads it has ended");
	reader->has_worked |= !reader->why.obstacle;
	if (tally->name[0])
		memcpy(reader->sensor.name, tally->name, sizeof(tally->name));
}

static void start(struct reader *reader, const struct source_context *context)
{
	struct link link = { &reader->sensor, context->root, NULL };
	char name[16];

	snprintf(name, sizeof(name), "pwrstat-%s", reader->sensor.feeds ? "cpu" : reader->id);
	/* Lent capabilities are for the processor's counters alone. */
	struct helper_job job = { name, sizeof(struct reader_shared),
				  context->privilege->put_in_effect != NULL, reader_serve, &link };
	int error = helper_start(&reader->helper, &job);

	reader->has_ended = error;
	if (error)
		reason_fail(&reader->why, "cannot start a process to read it: %s",
			    strerror(-error));
}

void readers_start(struct readers *readers, const struct source_context *context)
{
	struct reader *end = readers->items + readers->count;

	for (struct reader *reader = readers->items; reader < end; reader++) {
		reader->is_awaited = !reader->helper.shared && !reader->has_ended;
		if (reader->is_awaited)
			start(reader, context);
	}
	readers->have_started = true;
	int64_t deadline_ns = clock_monotonic_ns() + START_WAIT_NS;

	for (struct reader *reader = readers->items; reader < end; reader++)
		await(reader, reader->is_awaited ? deadline_ns : 0);
	for (struct reader *reader = readers->items; reader < end; reader++) {
		copy_status(reader);
		judge(reader, clock_boot_ns());
	}
}

/*
 * Power that is integrated gains nothing from a fresh reading, except after a suspend. Nor does a
 * count that was read a small part of its step ago.
 */
static void ask(struct reader *reader, int64_t now_ns)
{
	struct reader_shared *shared = reader->helper.shared;
	const struct sensor_tally *tally = &reader->latest.tally;

	copy_status(reader);
	reader->is_awaited = shared && is_answered(reader) && tally->state != SENSOR_FAILING &&
			     reader->latest.took_ns < LONGEST_WAIT_NS &&
			     now_ns - tally->at_ns >= reader->sensor.step_ns / 10 &&
			     (!tally->is_integrated || is_stale(reader, now_ns));
	if (reader->is_awaited) {
		shared->asked = ++reader->asked;
		helper_notify(&reader->helper);
	}
}

/* A file of the user's may be rewritten seldom, but hardware that is awake never draws nothing. */
static bool stands_still(const struct reader *reader, uint64_t microjoules, int64_t passed_ns)
{
	const struct sensor_tally *tally = &reader->latest.tally;

	return reader->energy.valid && microjoules <= reader->energy.value &&
	       !tally->is_integrated &&
	       !((unsigned)fmax(tally->window.throttle, 0) & DEVICE_ASLEEP) &&
	       reader->sensor.role != ROLE_ADDED_METER &&
	       passed_ns > MAX(2 * reader->sensor.step_ns, SHORTEST_STILLNESS_NS);
}

/*
 * A fresh count has its own time; an older one is carried on at the last known power. The count's
 * clock leaves out the time whose joules are unknown, which tells the sampler of the gap.
 */
static void make_energy(struct reader *reader, int64_t now_ns, int64_t raw_now_ns)
{
	const struct sensor_tally *tally = &reader->latest.tally;
	bool is_fresh = reader->is_awaited && is_answered(reader);
	int64_t age_ns = MAX(now_ns - tally->at_ns, 0), passed_ns = now_ns - reader->last_ns;
	double joules = tally->joules + (is_fresh ? 0 : tally->watts * to_seconds(age_ns));
	uint64_t microjoules = (uint64_t)llround(joules * 1e6);

	if (reader->why.obstacle) {
		reader->energy.valid = false;
		reader->energy.error = ERROR_EXPLAINED;
		return;
	}
	if (stands_still(reader, microjoules, passed_ns))
		reader->withheld_ns += passed_ns;
	reader->energy = (struct raw){
		.value = MAX(microjoules, reader->energy.value),
		.at_ns = raw_now_ns - (is_fresh ? age_ns : 0) - tally->unseen_ns -
			 reader->withheld_ns,
		.valid = true,
	};
}

static void take(struct reader *reader)
{
	struct reader_shared *shared = reader->helper.shared;
	unsigned sequence = copy_status(reader);
	int64_t now_ns = clock_boot_ns(), raw_now_ns = clock_raw_ns();

	if (shared)
		shared->taken = sequence;
	judge(reader, now_ns);
	make_energy(reader, now_ns, raw_now_ns);
	if (!reader->n_updates++) {
		reader->first_ns = now_ns;
		reader->told_unseen_ns = reader->latest.tally.unseen_ns;
	}
	reader->last_ns = now_ns;
}

void readers_update(struct readers *readers)
{
	struct reader *end = readers->items + readers->count;
	int64_t now_ns = clock_boot_ns();

	if (!readers->count)
		return;
	int64_t deadline_ns =
		clock_monotonic_ns() + MIN((now_ns - readers->items->last_ns) / 4, LONGEST_WAIT_NS);

	for (struct reader *reader = readers->items; reader < end; reader++)
		ask(reader, now_ns);
	for (struct reader *reader = readers->items; reader < end; reader++)
		if (reader->is_awaited)
			await(reader, deadline_ns);
	for (struct reader *reader = readers->items; reader < end; reader++)
		take(reader);
}

void readers_close(struct source *source)
{
	struct readers *readers = source->state;

	for (size_t i = 0; i < readers->count; i++)
		helper_stop(&readers->items[i].helper);
	free(readers->items);
}

/* The mean interval decides, so that one short row at a mark or at the end does not. */
static bool is_too_coarse(const struct reader *reader)
{
	int64_t step_ns = reader->sensor.step_ns;
	int64_t least_ns = (reader->latest.tally.is_integrated ? 1 : STEADY_STEPS) * step_ns;

	return reader->n_updates > 1 && !reader->why.obstacle &&
	       (reader->last_ns - reader->first_ns) / (int64_t)(reader->n_updates - 1) <
		       least_ns * 2 / 3;
}

static void say_missing(const struct reader *reader, struct notices *notices, const char *cause)
{
	notices_once(notices, "figures of %s are missing: %s", reader->id, cause);
}

void reader_explain(struct reader *reader, struct notices *notices)
{
	const struct sensor_tally *tally = &reader->latest.tally;

	if (reader->why.obstacle)
		say_missing(reader, notices, reason_text(&reader->why).text);
	else if (tally->unseen_ns != reader->told_unseen_ns)
		say_missing(reader, notices,
			    tally->n_restarts != reader->told_restarts
				    ? "its energy counter started anew"
			    : tally->why.obstacle ? tally->why.cause
						  : "it was not read in time");
	reader->told_unseen_ns = tally->unseen_ns;
	reader->told_restarts = tally->n_restarts;
	if (reader->withheld_ns)
		say_missing(reader, notices, "its energy counter stands still");
	if (tally->counter_stuck)
		notices_once(
			notices,
			"the energy counter of %s stands still, so its power is integrated instead",
			reader->id);
	if (is_too_coarse(reader))
		notices_once(notices,
			     "%s has new figures only about every %d ms, so at this interval they "
			     "are rough",
			     reader->sensor.name, (int)(reader->sensor.step_ns / NS_PER_MS));
}
