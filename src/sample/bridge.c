#include "sample/bridge.h"

#include "source/files.h"

#include <sys/param.h>

/* What is left of the sources' different rounding adds up for at most this long. */
#define ANCHOR_LIFE_NS (15 * NS_PER_S)

/* A register that is read later than this after the snapshot says too little about that moment. */
#define LONGEST_DELAY_NS (200 * NS_PER_MS)

static const char *const energies[] = { "pkg_energy", "cores_energy", "gpu_energy", "ram_energy",
					"psys_energy" };

/* A register's count at the last snapshot: as once read, plus what has been measured since. */
struct anchor {
	double count;
	double late_ns; /* by which the count is later than that, if no rate was known to go back by
			 */
	bool is_set;
};

struct bridge {
	const struct topology *topology;
	struct source_context context;
	struct notices unheard;
	struct source source; /* an instance of its own, which serves `registers` */
	struct counter registers[ARRAY_SIZE(energies)], *served[ARRAY_SIZE(energies)];
	const struct counter *originals[ARRAY_SIZE(energies)];
	int n_slots;
	struct raw *raws;
	struct anchor *anchors;
	int64_t age_ns;
};

static void close_source(struct source *source)
{
	if (source->state && source->ops->close)
		source->ops->close(source);
	files_close(source);
	free(source->state);
}

static void try_source(struct bridge *bridge, const struct source_ops *ops,
		       const struct catalogue *catalogue)
{
	struct source *source = &bridge->source;

	*source = (struct source){ .ops = ops,
				   .context = &bridge->context,
				   .counters = bridge->served,
				   .state = alloc_zeroed(ops->state_size, 1) };
	for (size_t i = 0; i < ARRAY_SIZE(energies) && !alloc_failed(); i++) {
		const struct counter *original = catalogue_find(catalogue, energies[i], "");
		struct counter *copy = &bridge->registers[source->n_counters];

		*copy = *original;
		if (!original->wanted || original->scope == SCOPE_CORE ||
		    ops->probe(source, copy) != AVAILABLE ||
		    bridge->topology->count[copy->scope] !=
			    bridge->topology->count[original->scope])
			continue;
		copy->slot = bridge->n_slots;
		bridge->n_slots += MAX(bridge->topology->capacity[copy->scope],
				       bridge->topology->capacity[original->scope]);
		bridge->originals[source->n_counters] = original;
		bridge->served[source->n_counters++] = copy;
	}
	if (!source->n_counters)
		close_source(source);
}

/* The kernel reads a powercap zone on the package's first CPU, even if that is isolated. */
static bool may_serve(const struct source_ops *ops, const struct source_set *source_set)
{
	const struct source_context *context = &source_set->context;

	if (context->root->sysroot || ops->needs & source_set->left_out)
		return false;
	return ops->needs == USE_MSR ||
	       (ops->needs == USE_POWERCAP && !cpuset_count(&context->machine->isolated));
}

static void attach(struct bridge *bridge)
{
	privilege_use(bridge->context.privilege, true);
	bridge->source.ops->attach(&bridge->source, bridge->raws);
	privilege_use(bridge->context.privilege, false);
}

struct bridge *bridge_open(const struct source_set *source_set, const struct catalogue *catalogue)
{
	const struct source_context *shared = &source_set->context;
	struct bridge *bridge = ALLOC(struct bridge, 1);

	if (!bridge)
		return NULL;
	bridge->topology = catalogue->topology;
	bridge->context = (struct source_context){ .root = shared->root,
						   .machine = shared->machine,
						   .privilege = shared->privilege,
						   .notices = &bridge->unheard,
						   .max_fd = shared->max_fd };
	privilege_use(shared->privilege, true);
	for (size_t i = 0; i < n_sources && !bridge->source.n_counters; i++)
		if (may_serve(all_sources[i], source_set))
			try_source(bridge, all_sources[i], catalogue);
	privilege_use(shared->privilege, false);
	if (!bridge->source.n_counters) {
		free(bridge);
		return NULL;
	}
	bridge->raws = ALLOC(struct raw, bridge->n_slots);
	bridge->anchors = ALLOC(struct anchor, bridge->n_slots);
	if (!alloc_failed())
		attach(bridge);
	return bridge;
}

void bridge_close(struct bridge *bridge)
{
	if (!bridge)
		return;
	close_source(&bridge->source);
	free(bridge->raws);
	free(bridge->anchors);
	free(bridge);
}

static bool read_registers(struct bridge *bridge)
{
	memset(bridge->raws, 0, bridge->n_slots * sizeof(struct raw));
	bridge->age_ns = 0;
	return bridge->source.ops->read(&bridge->source, bridge->raws);
}

/*
 * powercap takes a server's DRAM unit for 15.3 uJ, and perf for 2^-16 J. All of that 0.27% since an
 * anchor was set would land in the one mended interval, so the register gets the other's unit.
 */
static void match_unit(struct counter *counter, const struct raw *raw)
{
	double unit_j = ldexp((double)raw->range * counter->scale, -32);
	double ratio = raw->range ? exp2(round(log2(unit_j))) / unit_j : 1;

	if (fabs(ratio - 1) < 0.005)
		counter->scale *= ratio;
}

void bridge_begin(struct bridge *bridge)
{
	if (!bridge)
		return;
	read_registers(bridge);
	for (size_t i = 0; i < bridge->source.n_counters; i++)
		if (strcmp(bridge->originals[i]->source, bridge->source.ops->name) != 0)
			match_unit(bridge->served[i], &bridge->raws[bridge->served[i]->slot]);
	for (int slot = 0; slot < bridge->n_slots; slot++)
		bridge->anchors[slot] = (struct anchor){ (double)bridge->raws[slot].value, 0,
							 bridge->raws[slot].valid };
}

/* The rise in counts since the last snapshot, by the usual rules for wraps; NAN if it is not known.
 */
static double rise_since(const struct anchor *anchor, const struct counter *counter,
			 const struct raw *now, const struct step_facts *facts)
{
	struct raw before = *now;
	struct reading rise;

	if (!anchor->is_set || !now->range)
		return NAN;
	before.value = (uint64_t)fmod(anchor->count + (double)now->range, (double)now->range);
	before.at_ns -= facts->span.length_ns;
	/* A register that lost its power starts again from 0, which looks like a wrap. */
	if ((facts->lost_power && now->value < before.value) ||
	    delta_between(&rise, counter, &before, now, &facts->span, &(struct history){ 0 }))
		return NAN;
	return rise.value;
}

static void mend_reading(struct reading *reading, struct anchor *anchor, const struct raw *now,
			 const struct counter *original, const struct counter *counter,
			 const struct step_facts *facts)
{
	double delay_ns = (double)(now->at_ns - facts->snapshot_ns);
	double awake_ns = (double)(facts->span.length_ns - facts->span.slept_ns);
	bool is_timely = now->valid && delay_ns < LONGEST_DELAY_NS && awake_ns > 0;
	double per_count = counter->scale / original->scale;
	double covered_ns = awake_ns + delay_ns - anchor->late_ns;

	if (is_timely && facts->is_disturbed && reading->state > READING_WHOLE &&
	    covered_ns > awake_ns / 2) {
		double rise = rise_since(anchor, counter, now, facts) * awake_ns / covered_ns;

		if (!isnan(rise))
			*reading = (struct reading){ .value = round(rise * per_count),
						     .elapsed_ns = facts->span.length_ns,
						     .state = READING_WHOLE };
	}
	double measured_ns = (double)(reading->elapsed_ns - facts->span.slept_ns);

	*anchor = (struct anchor){ (double)now->value, delay_ns, is_timely };
	if (is_timely && measured_ns > 0)
		*anchor = (struct anchor){
			anchor->count - reading->value / per_count * delay_ns / measured_ns, 0, true
		};
}

/* Adds what was measured to the anchors. Returns whether anything was lost. */
static bool follow(struct bridge *bridge, const struct interval *step, bool is_disturbed)
{
	bool has_lost = false;

	for (size_t i = 0; i < bridge->source.n_counters; i++) {
		const struct counter *original = bridge->originals[i], *counter = bridge->served[i];

		for (int unit = 0; unit < bridge->topology->count[original->scope]; unit++) {
			const struct reading *reading = interval_reading(step, original, unit);
			struct anchor *anchor = &bridge->anchors[counter->slot + unit];

			if (reading->state == READING_WHOLE)
				anchor->count += reading_scaled(reading, original) / counter->scale;
			else if (is_disturbed && reading->state != READING_ABSENT)
				has_lost = true;
			else
				anchor->is_set = false;
		}
	}
	return has_lost;
}

void bridge_mend(struct bridge *bridge, struct interval *step, const struct step_facts *facts)
{
	if (!bridge)
		return;
	bridge->age_ns += facts->span.length_ns;
	if (!follow(bridge, step, facts->is_disturbed) && bridge->age_ns < ANCHOR_LIFE_NS)
		return;
	if (!read_registers(bridge) || facts->is_disturbed) {
		attach(bridge);
		read_registers(bridge);
	}
	for (size_t i = 0; i < bridge->source.n_counters; i++) {
		const struct counter *original = bridge->originals[i], *counter = bridge->served[i];

		for (int unit = 0; unit < bridge->topology->count[original->scope]; unit++)
			mend_reading(&step->readings[original->slot + unit],
				     &bridge->anchors[counter->slot + unit],
				     &bridge->raws[counter->slot + unit], original, counter, facts);
	}
}
