#include "sample/backup.h"

#include <sys/param.h>

/* A second source is read at least this often, since the two round differently. */
#define BASELINE_LIFE_NS (15 * NS_PER_S)

/* One that is read later than this after the snapshot says too little about that moment. */
#define LONGEST_DELAY_NS (200 * NS_PER_MS)

/* The second source's count where the first one's readings end: as once read, plus those since. */
struct baseline {
	uint64_t read;
	double since;
	double late_ns;  /* of the read after the snapshot, if no rate was known to go back by */
	double shift_ns; /* of the first source's last read after the snapshot */
	bool is_set;
	struct history history;
};

struct backup {
	const struct counter *original;
	bool is_register;   /* an energy, whose count outlives its CPUs */
	bool is_called_for; /* the first source has failed lately */
	bool has_failed;    /* in this very step */
	bool has_caught_up; /* in that step, as the second may have if it was not seen to count */
	size_t next_source; /* an index into all_sources */
	int64_t age_ns;     /* since the second source was read */

	struct source source; /* while it is open, it serves `copy`, whose slot is 0 */
	struct counter copy;
	struct raw *raws;
	struct baseline *baselines;
};

static int count_units(const struct backup *backup)
{
	return backup->source.context->machine->topology.count[backup->original->scope];
}

static void attach(struct backup *backup)
{
	struct source *source = &backup->source;

	privilege_use(source->context->privilege, true);
	if (source->ops->attach)
		source->ops->attach(source, backup->raws);
	privilege_use(source->context->privilege, false);
}

static void read_raws(struct backup *backup, bool may_have_moved)
{
	size_t bytes = count_units(backup) * sizeof(struct raw);

	backup->age_ns = 0;
	if (!may_have_moved &&
	    backup->source.ops->read(&backup->source, memset(backup->raws, 0, bytes)))
		return;
	attach(backup);
	backup->source.ops->read(&backup->source, memset(backup->raws, 0, bytes));
}

/* The kernel reads a powercap zone on the package's first CPU, even if that is isolated. */
static bool may_serve(const struct backups *backups, const struct backup *backup, size_t index)
{
	const struct source_context *context = &backups->context;
	enum source_switch needs = all_sources[index]->needs;

	if (needs & backups->left_out)
		return false;
	if (!backup->is_called_for)
		return !context->root->sysroot &&
		       (needs == USE_MSR ||
			(needs == USE_POWERCAP && !cpuset_count(&context->machine->isolated)));
	return FIND(all_sources, index, (*it)->name == backup->original->source);
}

/* Where each package is one die, the two scopes have the same units. */
static bool try_source(struct backups *backups, struct backup *backup, const struct source_ops *ops)
{
	const int *count = backups->context.machine->topology.count;
	const struct counter *original = backup->original;
	struct counter *copy = &backup->copy;

	*copy = *original;
	copy->slot = 0;
	copy->scale = 1;
	copy->blind_per_s = 0;
	return source_init(&backup->source, ops, &backups->context) &&
	       PUSH(backup->source.counters, backup->source.n_counters, copy) &&
	       ops->probe(&backup->source, copy) == AVAILABLE &&
	       (copy->scope == original->scope || (MIN(copy->scope, original->scope) >= SCOPE_DIE &&
						   count[copy->scope] == count[original->scope]));
}

static void open_next_source(struct backups *backups, struct backup *backup)
{
	source_close(&backup->source);
	privilege_use(backups->context.privilege, true);
	while (!backup->source.ops && backup->next_source < n_sources) {
		size_t index = backup->next_source++;

		if (!may_serve(backups, backup, index) ||
		    try_source(backups, backup, all_sources[index]))
			continue;
		if (backup->copy.is_unknowable)
			backup->next_source = n_sources;
		source_close(&backup->source);
	}
	privilege_use(backups->context.privilege, false);
	if (!backup->source.ops)
		return;
	memset(backup->baselines, 0, count_units(backup) * sizeof(struct baseline));
	attach(backup);
}

/* As it is while the first source works. */
static void reset(struct backups *backups, struct backup *backup)
{
	source_close(&backup->source);
	backup->is_called_for = false;
	backup->next_source = 0;
	if (backup->is_register)
		open_next_source(backups, backup);
	backup->next_source = backup->source.ops ? backup->next_source : 0;
}

static struct backup *backup_of(struct backups *backups, const struct counter *counter)
{
	int n_units = backups->context.machine->topology.capacity[SCOPE_CPU];
	struct backup *backup = FIND(backups->items, backups->count, it->original == counter);

	if (!backup && backups->items) {
		backup = &backups->items[backups->count++];
		*backup = (struct backup){ counter, .raws = ALLOC(struct raw, n_units),
					   .baselines = ALLOC(struct baseline, n_units) };
	}
	return backup && backup->raws && backup->baselines ? backup : NULL;
}

void backups_open(struct backups *backups, const struct source_set *source_set,
		  const struct catalogue *catalogue)
{
	backups->items = ALLOC(struct backup, catalogue->n_wanted);
	backups->context = source_set->context;
	backups->notices = backups->context.notices;
	backups->context.notices = &backups->unheard;
	backups->left_out = source_set->left_out | USE_SERVICE;
	for (EACH_WANTED(counter, catalogue)) {
		bool is_register = counter->traits & COUNTER_OF_RAPL &&
				   counter->scope != SCOPE_CORE && !counter->step_ns;
		struct backup *backup = is_register ? backup_of(backups, counter) : NULL;

		if (backup) {
			backup->is_register = true;
			reset(backups, backup);
		}
	}
}

void backups_close(struct backups *backups)
{
	for (EACH(backup, backups->items, backups->count)) {
		source_close(&backup->source);
		free(backup->raws);
		free(backup->baselines);
	}
	free(backups->items);
}

void backups_call_for(struct backups *backups, const struct counter *counter, bool has_moved)
{
	struct backup *backup = backup_of(backups, counter);

	if (backup)
		*(has_moved ? &backup->has_caught_up : &backup->has_failed) = true;
}

/*
 * powercap takes a server's DRAM unit for 15.3 uJ, and perf for 2^-16 J. All of that 0.27% since a
 * baseline was read would land in the one mended interval, so the register gets the other's unit.
 */
static void match_unit(struct backup *backup)
{
	double unit_j = ldexp((double)backup->raws->range * backup->copy.scale, -32);
	double ratio = backup->raws->range ? exp2(round(log2(unit_j))) / unit_j : 1;

	if (backup->original->source != backup->source.ops->name && fabs(ratio - 1) < 0.005)
		backup->copy.scale *= ratio;
}

/* `step` is NULL before the first snapshot. */
static void set_baselines(struct backup *backup, const struct interval *step,
			  const struct span *span)
{
	match_unit(backup);
	for (int unit = 0; unit < count_units(backup); unit++) {
		const struct raw *now = &backup->raws[unit];
		struct baseline *baseline = &backup->baselines[unit];
		double late_ns = step ? (double)(now->at_ns - span->snapshot_ns) : 0;
		double shift_ns = step && span->is_disturbed ? baseline->shift_ns : 0;

		*baseline = (struct baseline){
			now->value,       0, late_ns, 0, now->valid && late_ns < LONGEST_DELAY_NS,
			baseline->history
		};
		if (!step || !baseline->is_set)
			continue;

		const struct reading *reading = interval_reading(step, backup->original, unit);
		double measured_ns = (double)(reading->elapsed_ns - span->slept_ns);

		if (measured_ns > 0) {
			baseline->since = reading_scaled(reading, backup->original) /
					  backup->copy.scale * (shift_ns - late_ns) / measured_ns;
			baseline->late_ns = 0;
			baseline->shift_ns = shift_ns;
		}
	}
}

void backups_begin(struct backups *backups)
{
	for (EACH(backup, backups->items, backups->count)) {
		if (backup->source.ops) {
			read_raws(backup, false);
			set_baselines(backup, NULL, NULL);
		}
	}
}

/* The rise over the step, by the usual rules for wraps, or a fault. An unknown rise is lost. */
static enum fault measure_rise(struct reading *rise, const struct backup *backup, int unit,
			       const struct span *span)
{
	struct baseline *baseline = &backup->baselines[unit];
	const struct raw *now = &backup->raws[unit];
	double delay_ns = (double)(now->at_ns - span->snapshot_ns);
	double awake_ns = (double)(span->length_ns - span->slept_ns) - baseline->shift_ns;
	double covered_ns = awake_ns + delay_ns - baseline->late_ns;
	struct raw before = *now;

	*rise = (struct reading){ .state = READING_LOST };
	before.value = baseline->read + now->range + llround(baseline->since);
	before.value = now->range ? before.value % now->range : before.value;
	before.at_ns -= span->length_ns;
	/* A register that lost its power starts again from 0, which looks like a wrap. */
	if (!baseline->is_set || delay_ns >= LONGEST_DELAY_NS || awake_ns <= 0 ||
	    (backup->has_caught_up && !baseline->history.has_moved) || covered_ns <= awake_ns / 2 ||
	    (span->lost_power && now->value < before.value))
		return now->valid ? FAULT_NONE : FAULT_UNREAD;
	enum fault fault =
		delta_between(rise, &backup->copy, &before, now, span, &baseline->history);

	rise->value *= awake_ns / covered_ns;
	rise->elapsed_ns -= fault ? 0 : llround(baseline->shift_ns);
	baseline->shift_ns = 0;
	return !rise->value && backup->copy.traits & COUNTER_RUNS_WHEN_READ ? FAULT_STUCK : fault;
}

/* Only an energy's count is known to go on when CPUs come or go. */
static bool needs_mending(const struct backup *backup, const struct reading *reading,
			  const struct span *span)
{
	if (backup->is_register && span->is_disturbed)
		return reading->state > READING_WHOLE;
	return backup->is_called_for && !span->cpus_changed && !span->lost_power &&
	       (reading->state == READING_LOST ||
		(reading->state == READING_ABSENT && backup->has_failed));
}

/* Returns false if the second source has failed wherever it was needed. */
static bool mend_readings(struct backups *backups, const struct backup *backup,
			  struct reading *readings, const struct span *span)
{
	const struct counter *original = backup->original;
	bool works = false;

	for (int unit = 0; unit < count_units(backup); unit++) {
		struct reading mended;

		if (!needs_mending(backup, &readings[unit], span) ||
		    (original->kind == KIND_DELTA
			     ? measure_rise(&mended, backup, unit, span)
			     : delta_level(&mended, &backup->copy, &backup->raws[unit], span)))
			continue;
		works = true;
		if (mended.state != READING_WHOLE)
			continue;
		if (!kind_is_bits(original->kind))
			mended.value *= backup->copy.scale / original->scale;
		if (original->kind == KIND_DELTA)
			mended.value = round(mended.value);
		readings[unit] = mended;
		if (backup->is_called_for && backup->source.ops->name != original->source)
			notices_once(backups->notices, "%s now comes from %s where %s gives none",
				     original->what, backup->source.ops->name, original->source);
	}
	return works;
}

/* Adds what was measured to the baselines. Returns whether anything needs mending. */
static bool follow(struct backup *backup, const struct reading *readings, const struct span *span)
{
	bool has_lost = false;

	for (int unit = 0; unit < count_units(backup); unit++) {
		struct baseline *baseline = &backup->baselines[unit];
		const struct reading *reading = &readings[unit];

		if (needs_mending(backup, reading, span)) {
			has_lost = true;
			continue;
		}
		baseline->is_set &= reading->state == READING_WHOLE;
		baseline->since += reading_scaled(reading, backup->original) / backup->copy.scale;
		if (reading->elapsed_ns && !span->slept_ns)
			baseline->shift_ns += (double)(reading->elapsed_ns - span->raw_length_ns);
	}
	return has_lost;
}

/* Reads the second source if it is needed or its baselines are old, and gives way to a third. */
static void mend(struct backups *backups, struct backup *backup, struct interval *step,
		 const struct span *span)
{
	struct reading *readings = &step->readings[backup->original->slot];

	/* What the first source gave just before it was found out may have been too little. */
	if (backup->has_failed && !backup->is_called_for && !span->is_disturbed)
		memset(backup->baselines, 0,
		       step->catalogue->topology->capacity[SCOPE_CPU] * sizeof(struct baseline));
	backup->is_called_for |= backup->has_failed;
	backup->age_ns = backup->has_failed ? 0 : backup->age_ns + span->length_ns;
	if (backup->source.ops && follow(backup, readings, span)) {
		read_raws(backup, span->is_disturbed);
		bool works = mend_readings(backups, backup, readings, span);

		set_baselines(backup, step, span);
		if (works || !backup->has_failed || span->is_disturbed)
			return;
		open_next_source(backups, backup);
	} else if (backup->has_failed && !backup->source.ops) {
		open_next_source(backups, backup);
	} else if (backup->age_ns < BASELINE_LIFE_NS) {
		return;
	} else if (backup->is_called_for) {
		reset(backups, backup);
	}
	if (backup->source.ops) {
		read_raws(backup, span->is_disturbed);
		set_baselines(backup, step, span);
	}
}

void backups_mend(struct backups *backups, struct interval *step, const struct span *span)
{
	for (size_t i = 0; i < backups->count && !alloc_failed(); i++) {
		mend(backups, &backups->items[i], step, span);
		backups->items[i].has_failed = backups->items[i].has_caught_up = false;
	}
}
