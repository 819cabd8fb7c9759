/* The idle states that the kernel asked for. They go by name: CPUs may have different ones. */
#include "base/parse.h"
#include "source/files.h"

/* The kernel allows a CPU 10 states. */
enum { MAX_STATES = 16, MAX_NAMES = 64, NAME_BYTES = 24 };

static const struct {
	const char *counter, *file;
	double scale;
} figures[] = {
	{ "state_time", "time", 1e-6 },
	{ "state_usage", "usage", 1 },
	{ "state_above", "above", 1 },
	{ "state_below", "below", 1 },
};

struct cpuidle {
	struct names names;
	uint8_t (*name_of)[MAX_STATES]; /* by CPU and state: an index into `names` plus 1, or 0 */
};

static uint8_t name_number(struct cpuidle *cpuidle, const char *name)
{
	for (size_t i = 0; i < cpuidle->names.count; i++)
		if (strcmp(cpuidle->names.items[i], name) == 0)
			return i + 1;
	if (cpuidle->names.count == MAX_NAMES)
		return 0;
	size_t known = cpuidle->names.count;

	names_add(&cpuidle->names, name);
	return cpuidle->names.count > known ? cpuidle->names.count : 0;
}

static const uint8_t *states_of(struct source *source, int cpu)
{
	const struct topology *topology = &source->context->machine->topology;
	static const uint8_t none[MAX_STATES];
	struct cpuidle *cpuidle = source->state;

	if (!cpuidle->name_of)
		cpuidle->name_of = alloc_zeroed(topology->capacity[SCOPE_CPU], MAX_STATES);
	if (!cpuidle->name_of)
		return none;
	uint8_t *states = cpuidle->name_of[cpu];
	char line[NAME_BYTES], name[NAME_BYTES];

	if (states[0])
		return states;
	for (int state = 0; state < MAX_STATES; state++) {
		root_read_line(source->context->root, line, sizeof(line),
			       CPU_DIR "/cpu%d/cpuidle/state%d/name", topology->cpus[cpu].number,
			       state);
		if (!line[0])
			break;
		parse_one_line(name, sizeof(name), line, strlen(line));
		states[state] = name_number(cpuidle, name);
	}
	return states;
}

/* Shallow states first, whichever CPUs have them. */
static void declare(struct source *source, struct catalogue *catalogue)
{
	const struct topology *topology = &source->context->machine->topology;
	const struct cpuidle *cpuidle = source->state;
	int depth_of[MAX_NAMES + 1] = { 0 };

	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
		const uint8_t *states = states_of(source, cpu);

		for (int state = 0; state < MAX_STATES; state++)
			if (state > depth_of[states[state]])
				depth_of[states[state]] = state;
	}
	for (int depth = 0; depth < MAX_STATES; depth++)
		for (size_t name = 0; name < cpuidle->names.count; name++)
			for (size_t i = 0; i < ARRAY_SIZE(figures) && depth_of[name + 1] == depth;
			     i++)
				catalogue_add(catalogue, figures[i].counter,
					      cpuidle->names.items[name]);
}

static void add_files(struct source *source, struct search *search, const char *file)
{
	const struct machine *machine = source->context->machine;
	uint8_t wanted = name_number(source->state, search->counter->variant);

	for (int cpu = 0; cpu < machine->topology.count[SCOPE_CPU]; cpu++) {
		if (!machine_cpu_online(machine, cpu))
			continue;
		const uint8_t *states = states_of(source, cpu);
		const uint8_t *state = wanted ? memchr(states, wanted, MAX_STATES) : NULL;

		if (state)
			search_add(search, cpu, CPU_DIR "/cpu%d/cpuidle/state%d/%s",
				   machine->topology.cpus[cpu].number, (int)(state - states), file);
	}
}

static void find(struct source *source, struct search *search)
{
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		if (counter_is(search->counter, figures[i].counter)) {
			search->scope = SCOPE_CPU;
			search->scale = figures[i].scale;
			add_files(source, search, figures[i].file);
		}
	}
}

static void forget_states(struct source *source)
{
	struct cpuidle *cpuidle = source->state;

	names_free(&cpuidle->names);
	free(cpuidle->name_of);
}

const struct source_ops cpuidle_source = {
	.name = "cpuidle",
	.state_size = sizeof(struct cpuidle),
	.declare = declare,
	.close = forget_states,
	FILE_SOURCE(find),
};
