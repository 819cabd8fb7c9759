/* Takes snapshots of the wanted counters, and turns each pair of them into an interval. */
#include "sample/sampler.h"

#include "sample/backup.h"
#include "sample/hotplug.h"
#include "source/prefetch.h"

#include <sys/param.h>

/* A CPU shows as online before its drivers are ready, so one attempt at mending is not enough. */
enum { REPAIR_ATTEMPTS = 3 };

struct snapshot {
	struct raw *raws;
	struct instant instant; /* at its start, like the next two */
	int64_t epoch_ns, start_raw_ns;
	int64_t end_raw_ns;
};

struct sampler {
	struct source_set *source_set;
	const struct catalogue *catalogue;
	struct hotplug hotplug;
	struct backups backups;
	struct snapshot earlier, later;
	struct history *histories;
	struct interval step;   /* between the last two snapshots */
	struct interval polled; /* the steps of an interval that has needed polls */
	bool polling;
	int64_t origin_boot_ns, poll_period_ns;
	struct instant ended; /* the last snapshot, like the next */
	int64_t ended_raw_ns;
	int64_t sweep_ns;    /* what the last snapshot took */
	int64_t deadline_ns; /* that of the next snapshot, if it has one; else 0 */
	int repairs_left;
	bool has_explained_idle;
};

/* Rows can be grouped by the ids that are wanted. */
static void group_cpus(struct sampler *sampler)
{
	for (EACH_WANTED(counter, sampler->catalogue))
		if (counter_grouping(counter) != N_GROUPINGS)
			ids_group(sampler->hotplug.machine, sampler->hotplug.root,
				  counter_grouping(counter));
}

struct sampler *sampler_open(struct source_set *source_set, const struct catalogue *catalogue,
			     struct machine *machine)
{
	struct sampler *sampler = ALLOC(struct sampler, 1);

	if (!sampler)
		return NULL;
	sampler->source_set = source_set;
	sampler->catalogue = catalogue;
	sampler->earlier.raws = ALLOC(struct raw, catalogue->n_slots);
	sampler->later.raws = ALLOC(struct raw, catalogue->n_slots);
	sampler->histories = ALLOC(struct history, catalogue->n_slots);
	interval_init(&sampler->step, catalogue);
	interval_init(&sampler->polled, catalogue);
	hotplug_open(&sampler->hotplug, machine, source_set->context.root);
	/* The kernel sends no uevents into the network of another user namespace. */
	source_set->context.hears_hotplug = sampler->hotplug.uevent_fd >= 0 &&
					    !source_set->context.privilege->in_user_namespace;
	group_cpus(sampler);
	source_set_assign(source_set, catalogue);
	if (!alloc_failed())
		source_set_attach(source_set, sampler->earlier.raws);
	if (!alloc_failed())
		backups_open(&sampler->backups, source_set, catalogue);
	return sampler;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	backups_close(&sampler->backups);
	hotplug_close(&sampler->hotplug);
	interval_free(&sampler->step);
	interval_free(&sampler->polled);
	free(sampler->earlier.raws);
	free(sampler->later.raws);
	free(sampler->histories);
	free(sampler);
}

/* Whether the process was stopped during the snapshot, unless sweeps are always this slow. */
static bool was_stopped_in(struct sampler *sampler, const struct snapshot *snapshot)
{
	int64_t usual_ns = sampler->sweep_ns;

	sampler->sweep_ns = snapshot->end_raw_ns - snapshot->start_raw_ns;
	return sampler->sweep_ns > 4 * usual_ns + NS_PER_S / 4;
}

/* A snapshot starts with its first reading, which a thread may have made a moment ago. */
static void start_snapshot(struct sampler *sampler, struct snapshot *snapshot)
{
	struct prefetch *prefetch = sampler->source_set->context.prefetch;

	snapshot->instant = hotplug_now(sampler->ended);
	snapshot->epoch_ns = clock_epoch_ns();
	int64_t raw_ns = clock_raw_ns();

	snapshot->start_raw_ns =
		raw_ns - prefetch_begin(prefetch, sampler->deadline_ns, sampler->ended.boot_ns);
	snapshot->end_raw_ns = raw_ns;
	sampler->source_set->context.unread_ns = snapshot->start_raw_ns - sampler->ended_raw_ns;
	sampler->deadline_ns = 0;
}

/* Returns false if a source broke. A snapshot cut in two by a suspend or a stop is taken again. */
static bool take_snapshot(struct sampler *sampler, struct snapshot *snapshot)
{
	const struct catalogue *catalogue = sampler->catalogue;
	bool intact;

	do {
		for (EACH_WANTED(counter, catalogue)) {
			struct raw *raw = &snapshot->raws[counter->slot];

			for (int left = catalogue->topology->count[counter->scope]; left;
			     left--, raw++) {
				raw->valid = false;
				raw->error = 0;
			}
		}
		start_snapshot(sampler, snapshot);
		intact = source_set_read(sampler->source_set, snapshot->raws);
		sampler->ended = hotplug_now(snapshot->instant);
		/* Over a snapshot, the raw clock runs as good as the monotonic one. */
		snapshot->end_raw_ns +=
			sampler->ended.monotonic_ns - snapshot->instant.monotonic_ns;
		sampler->ended_raw_ns = snapshot->end_raw_ns;
	} while (hotplug_slept_ns(snapshot->instant, sampler->ended) ||
		 was_stopped_in(sampler, snapshot));
	return intact;
}

/* Levels are polled too, so that a long interval's mean or peak is more than its last instant. */
static void plan_polls(struct sampler *sampler)
{
	const struct catalogue *catalogue = sampler->catalogue;

	sampler->poll_period_ns = 86400 * NS_PER_S;
	for (EACH_WANTED(counter, catalogue)) {
		const struct raw *raws = &sampler->earlier.raws[counter->slot];

		for (int unit = 0; !kind_is_bits(counter->kind) &&
				   unit < catalogue->topology->count[counter->scope];
		     unit++) {
			int64_t period_ns = delta_poll_period_ns(counter, &raws[unit]);

			sampler->poll_period_ns = MIN(sampler->poll_period_ns, period_ns);
		}
	}
}

int64_t sampler_begin(struct sampler *sampler)
{
	backups_begin(&sampler->backups);
	if (!take_snapshot(sampler, &sampler->earlier))
		sampler->repairs_left = REPAIR_ATTEMPTS;
	sampler->origin_boot_ns = sampler->earlier.instant.boot_ns;
	sampler->polling = false;
	plan_polls(sampler);
	return sampler->earlier.instant.monotonic_ns;
}

/* Opens what is missing, and gives it a baseline. The counters that lived keep theirs. */
static void repair(struct sampler *sampler)
{
	struct raw *baseline = sampler->earlier.raws;

	source_set_attach(sampler->source_set, baseline);
	if (alloc_failed())
		return;
	take_snapshot(sampler, &sampler->later);
	for (int slot = 0; slot < sampler->catalogue->n_slots; slot++)
		if (!baseline[slot].valid && sampler->later.raws[slot].valid)
			baseline[slot] = sampler->later.raws[slot];
	plan_polls(sampler);
}

/* Says why a reading is lost, and has another source tried if this one seems broken. */
static void report(struct sampler *sampler, const struct counter *counter, enum fault fault,
		   const struct raw *before, const struct raw *after)
{
	static const char *const accounts[] = {
		[FAULT_CROWDED_OUT] = "got no hardware counter, since other programs hold them all",
		[FAULT_FELL] = "went backwards",
		[FAULT_LEAPT] = "rose faster than is possible",
		[FAULT_LAPPED] = "went unread for so long that it may have wrapped unseen",
		[FAULT_STUCK] = "is not counting",
	};
	struct notices *notices = sampler->source_set->context.notices;
	/* Those errors mean that a CPU is going offline, which gets its own notice. */
	bool has_failed = fault == FAULT_UNREAD && after->error &&
			  !(after->error == ERROR_EXPLAINED || after->error == -ENODEV ||
			    after->error == -ENXIO ||
			    (after->error == -EBUSY && counter->scope == SCOPE_CPU));
	const char *account = accounts[fault];

	if (has_failed || fault == FAULT_STUCK)
		backups_call_for(&sampler->backups, counter,
				 !has_failed && after->value != before->value);
	if (counter->kind != KIND_DELTA && before->valid && !after->error &&
	    !(counter->traits & COUNTER_SPARSE))
		account = "has no value";
	/* Whoever asked for a counter that failed from the start has been told already. */
	if (has_failed && (counter->availability == AVAILABLE || before->valid))
		notices_once(notices,
			     "cannot read %s from %s: %s; its figures are missing meanwhile",
			     counter->what, counter->source, strerror(-after->error));
	else if (account)
		notices_once(notices, "%s from %s %s; its figures are missing where that happens",
			     counter->what, counter->source, account);
}

static void fill_steps(struct sampler *sampler, const struct counter *counter, int unit,
		       const struct span *span)
{
	int slot = counter->slot + unit;
	enum fault fault = delta_steps(interval_steps(&sampler->step, counter, unit), counter,
				       &sampler->earlier.raws[slot], &sampler->later.raws[slot],
				       span, sampler->later.instant.boot_ns);

	sampler->step.readings[slot].state = fault == FAULT_GAP ? READING_LOST : READING_OWED;
	steps_settle(&sampler->step, counter, unit);
	if (fault == FAULT_GAP)
		plan_polls(sampler);
	if (fault && !span->slept_ns)
		notices_once(
			sampler->source_set->context.notices,
			"counts from the service %s; their figures are missing for that time",
			fault == FAULT_GAP
				? "have a gap, as when it is restarted"
				: "are overdue, as when it is stopped or leaves a package out");
}

static void fill_reading(struct sampler *sampler, const struct counter *counter, int unit,
			 const struct span *span)
{
	int slot = counter->slot + unit;
	enum presence presence = sampler->hotplug.presence[counter->scope][unit];
	const struct raw *before = &sampler->earlier.raws[slot],
			 *after = &sampler->later.raws[slot];
	struct reading *reading = &sampler->step.readings[slot];
	bool lacks_it = counter->traits & COUNTER_SPARSE && !before->valid && !after->valid &&
			!after->error && presence == CPU_ONLINE;
	enum fault fault = FAULT_NONE;

	if (!sampler->catalogue->topology->units[counter->scope][unit].watched ||
	    presence == CPU_OFFLINE || lacks_it)
		*reading = (struct reading){ .state = READING_ABSENT };
	else if (counter->step_ns)
		fill_steps(sampler, counter, unit, span);
	else if (counter->kind != KIND_DELTA)
		fault = delta_level(reading, counter, after, span);
	else if (presence == CPU_ONLINE && !span->lost_power)
		fault = delta_between(reading, counter, before, after, span,
				      &sampler->histories[slot]);
	else
		*reading = (struct reading){ .state = READING_LOST };
	if (fault)
		report(sampler, counter, fault, before, after);
}

/* A counter that has never moved on any CPU is one that the machine lacks, and so is no gap. */
static void drop_if_all_still(struct sampler *sampler, const struct counter *counter)
{
	struct reading *readings = &sampler->step.readings[counter->slot];
	bool *has_moved = &sampler->histories[counter->slot].has_moved, is_still = false;
	int count = sampler->catalogue->topology->count[counter->scope];

	for (int unit = 0; unit < count; unit++) {
		if (readings[unit].value > 0) {
			*has_moved = true;
			return;
		}
		is_still |= readings[unit].elapsed_ns > 0;
	}
	if (!is_still)
		return;
	for (int unit = 0; unit < count; unit++)
		if (readings[unit].elapsed_ns)
			readings[unit] = (struct reading){ .state = *has_moved ? READING_LOST
									       : READING_ABSENT };
	report(sampler, counter, FAULT_STUCK, &sampler->earlier.raws[counter->slot],
	       &sampler->later.raws[counter->slot]);
}

static void fill_readings(struct sampler *sampler, const struct counter *counter,
			  const struct span *span)
{
	const struct topology *topology = sampler->catalogue->topology;
	int slot = counter->slot, count = topology->count[counter->scope], unit = 0;

	if (sampler->hotplug.all_online && topology->watches_all && !span->lost_power &&
	    !counter->step_ns)
		unit = delta_run(&sampler->step.readings[slot], counter,
				 &sampler->earlier.raws[slot], &sampler->later.raws[slot], span,
				 count);
	for (; unit < count; unit++)
		fill_reading(sampler, counter, unit, span);
	if (counter->traits & COUNTER_RUNS_WHEN_READ)
		drop_if_all_still(sampler, counter);
}

/* In base units; NAN unless the machine's counter of that name was read. */
static double level_in(const struct sampler *sampler, const struct snapshot *snapshot,
		       const char *name)
{
	const struct counter *counter = catalogue_find(sampler->catalogue, name, "");

	if (!counter || !counter->wanted || !snapshot->raws[counter->slot].valid)
		return NAN;
	return (double)snapshot->raws[counter->slot].value * counter->scale;
}

/* The battery's fall, less the step's waking part at the power that it drew before. */
static double slept_battery_j(const struct sampler *sampler, const struct span *span)
{
	double fall_j = level_in(sampler, &sampler->earlier, "battery_energy") -
			level_in(sampler, &sampler->later, "battery_energy");
	double awake_w = fmax(level_in(sampler, &sampler->earlier, "battery_power"), 0);

	return fmax(fall_j - awake_w * to_seconds(span->length_ns - span->slept_ns), 0);
}

static void fill_step(struct sampler *sampler, const struct span *span)
{
	const struct catalogue *catalogue = sampler->catalogue;
	struct interval *step = &sampler->step;

	step->end_epoch_ns = sampler->later.epoch_ns;
	step->end_ns = sampler->later.instant.boot_ns - sampler->origin_boot_ns;
	step->length_ns = span->length_ns;
	step->slept_ns = span->slept_ns;
	step->slept_deeply = span->lost_power;
	step->slept_battery_j = span->slept_ns ? slept_battery_j(sampler, span) : 0;
	memcpy(step->presence, sampler->hotplug.presence[SCOPE_CPU],
	       catalogue->topology->count[SCOPE_CPU]);
	for (EACH_WANTED(counter, catalogue))
		fill_readings(sampler, counter, span);
}

static void take_step(struct sampler *sampler)
{
	struct source_context *context = &sampler->source_set->context;
	bool intact = take_snapshot(sampler, &sampler->later);
	struct snapshot earlier = sampler->earlier, later = sampler->later;
	struct span span = { .length_ns = MAX(later.instant.boot_ns - earlier.instant.boot_ns, 1),
			     .slept_ns = hotplug_slept_ns(earlier.instant, later.instant),
			     .passed_ns = later.start_raw_ns - earlier.end_raw_ns,
			     .snapshot_ns = later.start_raw_ns,
			     .raw_length_ns = later.start_raw_ns - earlier.start_raw_ns };
	/* A container's made-up list of CPUs changes without a uevent, so look each second. */
	bool suspects = !context->hears_hotplug || !intact || span.slept_ns ||
			sampler->repairs_left ||
			earlier.instant.boot_ns / NS_PER_S != later.instant.boot_ns / NS_PER_S;

	span.lost_power = span.slept_ns && hotplug_slept_deeply(&sampler->hotplug);
	span.cpus_changed = hotplug_check_cpus(&sampler->hotplug, later.instant.boot_ns, suspects,
					       &context->disturbed, context->notices);
	if (span.cpus_changed)
		group_cpus(sampler);
	if (span.slept_ns)
		notices_add(context->notices, "the machine was suspended for %.1f s%s",
			    to_seconds(span.slept_ns),
			    span.lost_power
				    ? " with its CPUs off, so most of that interval's counts "
				      "are missing"
				    : "");
	else if (!intact && !span.cpus_changed && !sampler->repairs_left)
		notices_once(context->notices,
			     "some counters stopped, as they do when their CPU goes "
			     "down; their figures are missing until they are reopened");
	if (!intact || span.cpus_changed || span.lost_power)
		sampler->repairs_left = REPAIR_ATTEMPTS;
	span.is_disturbed = sampler->repairs_left;
	fill_step(sampler, &span);
	backups_mend(&sampler->backups, &sampler->step, &span);
	if (!sampler->has_explained_idle)
		sampler->has_explained_idle = idle_explain(&sampler->step, context->notices);
	sampler->earlier = later;
	sampler->later = earlier;
	if (sampler->repairs_left) {
		sampler->repairs_left--;
		repair(sampler);
	}
}

void sampler_poll(struct sampler *sampler)
{
	if (prefetch_is_abandoned(sampler->source_set->context.prefetch))
		source_set_expect_none(sampler->source_set);
	if (!sampler->polling)
		interval_clear(&sampler->polled, sampler->catalogue);
	sampler->polling = true;
	take_step(sampler);
	interval_merge(&sampler->polled, &sampler->step, sampler->catalogue);
}

struct interval *sampler_take(struct sampler *sampler, int64_t deadline_ns, int64_t period_ns)
{
	bool was_polled = sampler->polling;

	sampler->deadline_ns = deadline_ns;
	(was_polled ? sampler_poll : take_step)(sampler);
	sampler->polling = false;
	if (period_ns && !sampler->repairs_left && !alloc_failed())
		source_set_expect(sampler->source_set, deadline_ns + period_ns, period_ns);
	return was_polled ? &sampler->polled : &sampler->step;
}

int64_t sampler_poll_due_ns(const struct sampler *sampler)
{
	return sampler->earlier.instant.monotonic_ns + sampler->poll_period_ns;
}

int64_t sampler_next_due_ns(const struct sampler *sampler, int64_t from_ns, int64_t period_ns)
{
	const struct catalogue *catalogue = sampler->catalogue;
	struct counter **counter = FIND(catalogue->wanted, catalogue->n_wanted, (*it)->step_ns);
	const struct instant *now = &sampler->earlier.instant;

	if (!counter || period_ns < FEWEST_STEPS * (*counter)->step_ns)
		return from_ns + period_ns;
	/* The service takes a moment to publish. */
	int64_t step_ns = (*counter)->step_ns, margin_ns = step_ns / 100;
	int64_t last_ns = sampler->earlier.raws[(*counter)->slot].at_ns + margin_ns -
			  (now->boot_ns - now->monotonic_ns);

	return last_ns + roundup(from_ns + period_ns - margin_ns - last_ns, step_ns);
}
