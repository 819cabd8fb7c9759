/* Counters from the kernel's perf PMUs, with one collector for each CPU. */
#include "source/perf/collector.h"
#include "source/perf/refusal.h"
#include "source/registers.h"

#include <errno.h>

/* The kernel extends RAPL's 32 bits by a timer that is sized for this much. */
#define RAPL_TIMER_WATTS 200

struct perf {
	struct binding *bindings;
	size_t n_bindings;
	struct collector *collectors; /* by CPU */
	struct group **sweep;         /* in the order of reading */
	size_t n_groups;
};

/* Older kernels move a die's event to the listed CPU, and its anchor must be opened there too. */
static void keep_to_the_mask(int *cpus, const struct topology *topology, const struct cpuset *mask)
{
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
		int *reader = &cpus[topology->cpus[cpu].unit[SCOPE_DIE]];

		if (*reader >= 0 && cpuset_has(mask, topology->cpus[cpu].number))
			*reader = cpu;
	}
}

/* For each unit, the CPU on which to open the event, or -1. The caller frees the array. */
static int *choose_cpus(const struct source *source, const struct binding *binding,
			const struct pmu_event *event, struct cpuset *mask)
{
	const struct machine *machine = source->context->machine;
	enum pmu_reach reach = pmu_read_cpus(mask, source->context->root, event->pmu);
	int *cpus = machine_readers(machine, binding->scope, mask);

	if (!cpus)
		return NULL;
	if (reach == REACH_SHARED && collector_anchors(binding->scope, &machine->topology))
		keep_to_the_mask(cpus, &machine->topology, mask);
	if (reach == REACH_ALL_CPUS || binding->scope != SCOPE_CPU)
		return cpus;
	for (int cpu = 0; cpu < machine->topology.count[SCOPE_CPU]; cpu++)
		if (!cpuset_has(mask, machine->topology.cpus[cpu].number))
			cpus[cpu] = -1;
	return cpus;
}

/* Returns 0 or a negative errno; 1 if the PMU covers none of the watched CPUs. */
static int try_binding(const struct source *source, const struct binding *binding)
{
	const struct topology *topology = &source->context->machine->topology;
	struct cpuset mask;
	int result = 1;

	for (size_t i = 0; i < binding->n_events && result > 0; i++) {
		int *cpus = choose_cpus(source, binding, &binding->events[i], &mask);

		if (!cpus)
			return -ENOMEM;
		for (int unit = 0; unit < topology->count[binding->scope] && result > 0; unit++)
			if (cpus[unit] >= 0)
				result = collector_try(topology->cpus[cpus[unit]].number,
						       &binding->events[i],
						       binding->may_stand_still, source);
		free(cpus);
	}
	return result;
}

static enum availability probe(struct source *source, struct counter *counter)
{
	struct perf *perf = source->state;
	struct binding binding;
	size_t n_tried = 0;
	int result;

	for (;;) {
		if (!perf_bind(&binding, &n_tried, source, counter, &counter->why))
			return UNAVAILABLE;
		result = try_binding(source, &binding);
		if (result != -ENODATA || !binding.may_stand_still)
			break;
		reason_give(&counter->why, OBSTACLE_FAULT, "", "%s is listed but does not count",
			    binding.events[0].label);
		free(binding.events);
	}
	const struct pmu_event *event = &binding.events[0];

	if (!PUSH(perf->bindings, perf->n_bindings, binding)) {
		free(binding.events);
		return UNAVAILABLE;
	}
	if (result < 0)
		perf_explain_refusal(&counter->why, result, event->label, source->context);
	else if (result > 0)
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "%s counts on none of these CPUs",
			    event->label);
	counter->scope = binding.scope;
	counter->scale =
		event->scale * register_cycle_scale(counter, &source->context->machine->identity);
	counter->blind_per_s = strcmp(event->unit, "Joules") == 0 ? RAPL_TIMER_WATTS : 0;
	return result ? UNAVAILABLE : AVAILABLE;
}

static const struct binding *binding_of(const struct perf *perf, const struct counter *counter)
{
	const struct binding *binding = perf->bindings;

	while (binding->counter != counter->name || binding->variant != counter->variant)
		binding++;
	return binding;
}

static void open_event(struct source *source, const struct counter *counter,
		       struct event_request request, bool *covered)
{
	const struct topology *topology = &source->context->machine->topology;
	struct perf *perf = source->state;
	struct cpuset mask;
	int *cpus = choose_cpus(source, request.binding, request.event, &mask);

	for (int unit = 0; cpus && unit < topology->count[counter->scope]; unit++) {
		request.slot = counter->slot + unit;
		if (cpus[unit] < 0 || covered[request.slot])
			continue;
		struct collector *collector = &perf->collectors[cpus[unit]];

		request.on_mask = cpuset_has(&mask, collector->cpu);
		int error = collector_add(collector, &request, source);

		covered[request.slot] = !error;
		if (error) {
			struct reason why = { 0 };

			perf_explain_refusal(&why, error, request.event->label, source->context);
			source_complain(source, counter, error, &why);
		}
	}
	free(cpus);
}

static void open_missing(struct source *source, bool of_msr_pmu, bool *covered)
{
	for (size_t i = 0; i < source->n_counters; i++) {
		const struct binding *binding = binding_of(source->state, source->counters[i]);

		for (size_t event = 0; binding->is_msr == of_msr_pmu && event < binding->n_events;
		     event++)
			open_event(source, source->counters[i],
				   (struct event_request){ .binding = binding,
							   .event = &binding->events[event] },
				   covered);
	}
}

static void plan_sweep(struct perf *perf, int n_cpus)
{
	perf->n_groups = 0;
	for (enum turn turn = 0; turn < N_TURNS; turn++)
		for (int cpu = 0; cpu < n_cpus; cpu++)
			for (size_t i = 0; i < perf->collectors[cpu].n_groups; i++)
				if (perf->collectors[cpu].groups[i].turn == turn)
					PUSH(perf->sweep, perf->n_groups,
					     &perf->collectors[cpu].groups[i]);
}

static void attach(struct source *source, struct raw *latest)
{
	const struct topology *topology = &source->context->machine->topology;
	struct perf *perf = source->state;
	int n_cpus = topology->count[SCOPE_CPU];
	bool *covered = source_slot_flags(source);

	if (!perf->collectors)
		perf->collectors = ALLOC(struct collector, topology->capacity[SCOPE_CPU]);
	if (!covered || !perf->collectors) {
		free(covered);
		return;
	}
	for (int cpu = 0; cpu < n_cpus; cpu++) {
		struct collector *collector = &perf->collectors[cpu];

		collector->cpu = topology->cpus[cpu].number;
		collector_prune(collector, cpuset_has(&source->context->disturbed, collector->cpu),
				latest);
		for (size_t i = 0; i < collector->n_groups; i++)
			for (int member = 0; member < collector->groups[i].n_members; member++)
				covered[collector->groups[i].members[member].slot] = true;
	}
	/* msr events come second, so that a hardware event leads each mixed group. */
	open_missing(source, false, covered);
	open_missing(source, true, covered);
	for (int cpu = 0; cpu < n_cpus; cpu++)
		collector_enable(&perf->collectors[cpu], source);
	plan_sweep(perf, n_cpus);
	free(covered);
}

static void list_reads(struct source *source)
{
	struct perf *perf = source->state;

	for (int cpu = 0; cpu < source->context->machine->topology.count[SCOPE_CPU]; cpu++)
		for (size_t i = 0; i < perf->collectors[cpu].n_groups; i++)
			group_list_read(&perf->collectors[cpu].groups[i], source->context->prefetch,
					cpu);
}

static bool read_groups(struct source *source, struct raw *snapshot)
{
	struct perf *perf = source->state;
	bool intact = true;

	for (size_t i = 0; i < perf->n_groups; i++)
		intact &= group_read(perf->sweep[i], source->context, snapshot);
	return intact;
}

static void close_collectors(struct source *source)
{
	struct perf *perf = source->state;

	for (int cpu = 0;
	     perf->collectors && cpu < source->context->machine->topology.count[SCOPE_CPU]; cpu++)
		collector_close(&perf->collectors[cpu]);
	for (size_t i = 0; i < perf->n_bindings; i++)
		free(perf->bindings[i].events);
	free(perf->bindings);
	free(perf->collectors);
	free((void *)perf->sweep);
}

const struct source_ops perf_source = {
	.name = "perf",
	.needs = USE_PERF,
	.state_size = sizeof(struct perf),
	.probe = probe,
	.attach = attach,
	.list_reads = list_reads,
	.read = read_groups,
	.close = close_collectors,
};
