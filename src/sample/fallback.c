#include "sample/fallback.h"

#include "source/files.h"

#include <math.h>

/* The first source has recovered after so many steps without a fault. */
enum { RECOVERY_STEPS = 3 };

struct fallback {
	const struct counter *counter;
	size_t next_source; /* an index into all_sources */
	int steps_since_fault;

	/* While a source is open: it serves a copy of the counter, whose slot is 0. */
	struct source source;
	struct counter stand_in, *served;
	struct raw *earlier, *later;
	struct history *histories;
	int64_t read_at_ns; /* 0 until it has been read for a whole step */
};

static void close_source(struct fallback *fallback)
{
	struct source *source = &fallback->source;

	if (source->state && source->ops->close)
		source->ops->close(source);
	files_close(source);
	free(source->state);
	free(fallback->earlier);
	free(fallback->later);
	free(fallback->histories);
	*fallback = (struct fallback){ fallback->counter, fallback->next_source,
				       fallback->steps_since_fault };
}

static size_t source_after(const struct counter *counter)
{
	size_t index = 0;

	while (index < n_sources && all_sources[index]->name != counter->source)
		index++;
	return index + 1;
}

void fallbacks_call_for(struct fallbacks *fallbacks, const struct counter *counter)
{
	for (size_t i = 0; i < fallbacks->count; i++) {
		if (fallbacks->items[i]->counter == counter) {
			fallbacks->items[i]->steps_since_fault = 0;
			return;
		}
	}
	struct fallback *fallback = ALLOC(struct fallback, 1);

	if (fallback && PUSH(fallbacks->items, fallbacks->count, fallback))
		*fallback = (struct fallback){ counter, source_after(counter) };
	else
		free(fallback);
}

/* Where each package is one die, the two scopes have the same units. */
static bool have_same_units(const struct topology *topology, enum scope one, enum scope other)
{
	return one == other || ((one == SCOPE_DIE || one == SCOPE_PACKAGE) &&
				(other == SCOPE_DIE || other == SCOPE_PACKAGE) &&
				topology->count[SCOPE_DIE] == topology->count[SCOPE_PACKAGE]);
}

static bool try_source(struct fallback *fallback, const struct source_ops *ops,
		       const struct source_context *context)
{
	const struct topology *topology = &context->machine->topology;
	struct counter *stand_in = &fallback->stand_in;

	*stand_in = *fallback->counter;
	stand_in->slot = 0;
	stand_in->scale = 1;
	stand_in->blind_per_s = 0;
	stand_in->source = ops->name;
	fallback->served = stand_in;
	fallback->source = (struct source){ .ops = ops,
					    .context = context,
					    .counters = &fallback->served,
					    .n_counters = 1,
					    .state = alloc_zeroed(ops->state_size, 1) };
	if (!fallback->source.state || ops->probe(&fallback->source, stand_in) != AVAILABLE ||
	    !have_same_units(topology, stand_in->scope, fallback->counter->scope))
		return false;
	size_t n_slots = topology->capacity[SCOPE_CPU];

	fallback->earlier = ALLOC(struct raw, n_slots);
	fallback->later = ALLOC(struct raw, n_slots);
	fallback->histories = ALLOC(struct history, n_slots);
	if (!fallback->earlier || !fallback->later || !fallback->histories)
		return false;
	if (ops->attach)
		ops->attach(&fallback->source, fallback->earlier);
	ops->read(&fallback->source, fallback->earlier);
	return true;
}

static void open_next_source(struct fallback *fallback, const struct source_set *source_set)
{
	privilege_use(source_set->context.privilege, true);
	while (!fallback->source.ops && fallback->next_source < n_sources) {
		const struct source_ops *ops = all_sources[fallback->next_source++];

		if (ops->needs & source_set->left_out ||
		    try_source(fallback, ops, &source_set->context))
			continue;
		if (fallback->stand_in.is_unknowable)
			fallback->next_source = n_sources;
		close_source(fallback);
	}
	privilege_use(source_set->context.privilege, false);
}

/* Returns false if the stand-in has no reading either. */
static bool replace(struct fallback *fallback, int unit, struct reading *lost,
		    const struct span *span)
{
	const struct counter *counter = fallback->counter, *stand_in = &fallback->stand_in;
	struct reading reading;

	if (counter->kind == KIND_DELTA
		    ? delta_between(&reading, stand_in, &fallback->earlier[unit],
				    &fallback->later[unit], span, &fallback->histories[unit])
		    : delta_level(&reading, stand_in, &fallback->later[unit], span))
		return false;
	if (counter->traits & COUNTER_RUNS_WHEN_READ && !reading.value)
		return false;
	if (!kind_is_bits(counter->kind))
		reading.value *= stand_in->scale / counter->scale;
	if (counter->kind == KIND_DELTA)
		reading.value = round(reading.value);
	*lost = reading;
	return true;
}

/* Returns whether the source is of any use: it is not if it had none of the readings needed. */
static bool fill(struct fallback *fallback, struct interval *step, struct span span,
		 const struct hotplug *hotplug)
{
	const struct topology *topology = &hotplug->machine->topology;
	const struct counter *counter = fallback->counter;
	int needed = 0, replaced = 0;

	if (fallback->read_at_ns)
		span.passed_ns = clock_raw_ns() - fallback->read_at_ns;
	memset(fallback->later, 0, topology->count[counter->scope] * sizeof(struct raw));
	fallback->source.ops->read(&fallback->source, fallback->later);
	fallback->read_at_ns = clock_raw_ns();
	for (int unit = 0; unit < topology->count[counter->scope]; unit++) {
		struct reading *reading = &step->readings[counter->slot + unit];

		if (reading->elapsed_ns || !topology->units[counter->scope][unit].watched ||
		    hotplug->presence[counter->scope][unit] != CPU_ONLINE)
			continue;
		needed++;
		replaced += replace(fallback, unit, reading, &span);
	}
	memcpy(fallback->earlier, fallback->later,
	       topology->count[counter->scope] * sizeof(struct raw));
	if (replaced)
		notices_once(fallback->source.context->notices,
			     "%s now comes from %s where %s gives none", counter->what,
			     fallback->stand_in.source, counter->source);
	return replaced || !needed;
}

/* After hotplug or a suspend the sources are tried afresh, which opens them on the right CPUs. */
void fallbacks_fill(struct fallbacks *fallbacks, struct interval *step, const struct span *span,
		    const struct hotplug *hotplug)
{
	for (size_t i = 0; i < fallbacks->count; i++) {
		struct fallback *fallback = fallbacks->items[i];
		bool has_recovered = fallback->steps_since_fault == RECOVERY_STEPS;

		if (fallback->source.ops && (has_recovered || !span || !hotplug->settled)) {
			close_source(fallback);
			fallback->next_source = source_after(fallback->counter);
		} else if (fallback->source.ops && !fill(fallback, step, *span, hotplug)) {
			close_source(fallback);
		}
		if (has_recovered)
			continue;
		if (!fallback->source.ops && fallback->next_source < n_sources)
			open_next_source(fallback, fallbacks->source_set);
		fallback->steps_since_fault++;
	}
}

void fallbacks_close(struct fallbacks *fallbacks)
{
	for (size_t i = 0; i < fallbacks->count; i++) {
		close_source(fallbacks->items[i]);
		free(fallbacks->items[i]);
	}
	free(fallbacks->items);
}
