#include "why/evidence/gaps.h"

#include "machine/model.h"

static const struct {
	const char *counter;
	bool is_intels;
} counted_inputs[N_COUNTED_INPUTS] = {
	[INPUT_LOAD] = { .counter = "busy_time" },
	[INPUT_ACTIVE_TIME] = { .counter = "mperf" },
	[INPUT_CLOCK] = { .counter = "aperf" },
	[INPUT_WATTS] = { .counter = "pkg_energy" },
	[INPUT_THROTTLED_TIME] = { .counter = "pkg_throttled", .is_intels = true },
	[INPUT_CORE_SLEEP] = { .counter = "core_c6", .is_intels = true },
	[INPUT_PACKAGE_SLEEP] = { .counter = "pkg_c6", .is_intels = true },
	[INPUT_STATUS] = { .counter = "core_status", .is_intels = true },
	[INPUT_SMI] = { .counter = "smi", .is_intels = true },
};

/* perf offers fewer package states than some models have, so here only the model can tell. */
const struct counter *gaps_unread_package_state(const struct machine *machine,
						const struct catalogue *catalogue)
{
	static const struct {
		const char *counter;
		unsigned trait;
	} states[] = { { "pkg_c7", HAS_PKG_C7 },
		       { "pkg_c8", HAS_PKG_C8 },
		       { "pkg_c9", HAS_PKG_C9 },
		       { "pkg_c10", HAS_PKG_C10 } };
	unsigned traits = model_of(&machine->identity).traits;

	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		const struct counter *counter = catalogue_find(catalogue, states[i].counter, "");

		if (traits & states[i].trait && !counter->wanted)
			return counter;
	}
	return NULL;
}

static bool has_input(const struct evidence *evidence, enum rule_input input, int cpu)
{
	const struct cpu *place = evidence_cpu(evidence, cpu);
	const struct cpu_figures *figures = &evidence->cpus[cpu];
	const struct package_figures *package = &evidence->packages[place->unit[SCOPE_PACKAGE]];

	switch (input) {
	case INPUT_LOAD:
		return !isnan(evidence->load.mean_pct);
	case INPUT_ACTIVE_TIME:
		return !isnan(figures->active_pct);
	case INPUT_CLOCK:
		return !isnan(figures->mhz) || !cpuset_has(&evidence->load.loaded, place->number);
	case INPUT_WATTS:
		return !isnan(package->watts);
	case INPUT_THROTTLED_TIME:
		return !isnan(package->throttled_pct);
	case INPUT_CORE_SLEEP:
		return !isnan(figures->core_deep_pct);
	case INPUT_PACKAGE_SLEEP:
		return !isnan(package_time_pct(package, DEEP_STATE));
	case INPUT_STATUS:
		return package->thermal.is_read;
	default:
		return !isnan(figures->smis);
	}
}

static bool is_whole(const struct evidence *evidence, enum rule_input input)
{
	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (!has_input(evidence, input, cpu))
			return false;
	return true;
}

static void explain_load(struct reason *gap, const struct evidence *evidence,
			 const struct counter *counter)
{
	if (!counter->wanted)
		*gap = counter->why;
	if (evidence->is_copy)
		reason_give(gap, OBSTACLE_ABSENT, "run pwrstat on the machine itself",
			    "the tree's counters stand still");
	reason_give(gap, OBSTACLE_ABSENT, "watch for a second or more",
		    "the time was too short to tell the load");
}

static void explain(struct reason *gap, const struct evidence *evidence,
		    const struct counter *counter, bool is_intels)
{
	bool is_guest = evidence_is_guest(evidence);

	if (is_intels && evidence->machine->identity.maker != MAKER_INTEL && !is_guest)
		reason_give(gap, OBSTACLE_ABSENT, "", ONLY_INTEL);
	else if (counter->wanted)
		reason_give(gap, OBSTACLE_FAULT, "", "%s could not be measured in this interval",
			    counter->what);
	else if (is_guest && counter->why.obstacle != OBSTACLE_DENIED)
		reason_give(gap, OBSTACLE_ABSENT, ON_THE_HOST, GUEST_IS_BLIND);
	else if (counter->why.obstacle)
		*gap = counter->why;
	else
		reason_give(gap, OBSTACLE_ABSENT, "", "this machine does not report %s",
			    counter->what);
}

void gaps_fill(struct evidence *evidence, const struct catalogue *catalogue)
{
	const struct counter *deeper = gaps_unread_package_state(evidence->machine, catalogue);

	for (enum rule_input input = 0; input < N_COUNTED_INPUTS; input++) {
		const struct counter *counter =
			catalogue_find(catalogue, counted_inputs[input].counter, "");
		struct reason *gap = &evidence->gaps[input];

		*gap = (struct reason){ 0 };
		if (input == INPUT_PACKAGE_SLEEP && deeper && is_whole(evidence, input))
			reason_give(gap,
				    deeper->why.obstacle == OBSTACLE_DENIED ? OBSTACLE_DENIED
									    : OBSTACLE_FAULT,
				    deeper->why.cure, "%s",
				    deeper->why.obstacle ? deeper->why.cause
							 : "a deep package state was not counted");
		else if (is_whole(evidence, input))
			continue;
		else if (input == INPUT_LOAD)
			explain_load(gap, evidence, counter);
		else
			explain(gap, evidence, counter, counted_inputs[input].is_intels);
	}
}
