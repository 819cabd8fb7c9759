/* The idle states that the kernel asked for. They go by name: CPUs may have different ones. */
#include "base/parse.h"
#include "source/files.h"

/* The kernel allows a CPU 10 states. */
enum { MAX_STATES = 16, MAX_NAMES = 64, NAME_BYTES = 24 };

static const struct figure {
	const char *counter, *file;
	double scale;
} figures[] = {
	{ "state_time", "time", 1e-6 },
	{ "state_usage", "usage", 1 },
	{ "state_above", "above", 1 },
	{ "state_below", "below", 1 },
};

typedef char state_names[MAX_STATES][NAME_BYTES];

/* They are read once. NULL if memory ran out. */
static state_names *states_of(struct source *source, int cpu)
{
	const struct topology *topology = &source->context->machine->topology;
	state_names **by_cpu = source->state;
	char line[NAME_BYTES];

	if (!*by_cpu && !(*by_cpu = ALLOC(state_names, topology->capacity[SCOPE_CPU])))
		return NULL;
	state_names *names = *by_cpu + cpu;
	bool is_known = (*names)[0][0];

	for (int state = 0; !is_known && state < MAX_STATES; state++) {
		root_read_line(source->context->root, line, sizeof(line),
			       CPU_DIR "/cpu%d/cpuidle/state%d/name", topology->cpus[cpu].number,
			       state);
		parse_one_line((*names)[state], NAME_BYTES, line, strlen(line));
		is_known = !line[0];
	}
	return names;
}

/* Shallow states first. One that CPUs have in different places goes by the deepest of them. */
static void declare(struct source *source, struct catalogue *catalogue)
{
	struct names deep_first FREED_BY(names_free) = { 0 };

	for (int depth = MAX_STATES; depth--;) {
		for (int cpu = catalogue->topology->count[SCOPE_CPU]; cpu--;) {
			state_names *names = states_of(source, cpu);

			if (names && (*names)[depth][0] && deep_first.count < MAX_NAMES &&
			    !names_have(&deep_first, (*names)[depth]))
				names_add(&deep_first, (*names)[depth]);
		}
	}
	for (size_t name = deep_first.count; name--;)
		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			catalogue_add(catalogue, figures[i].counter, deep_first.items[name]);
}

static void find(struct source *source, struct search *search)
{
	const struct machine *machine = source->context->machine;
	const struct figure *figure = FIND_ROW(figures, counter_is(search->counter, it->counter));

	if (!figure)
		return;
	search->scope = SCOPE_CPU;
	search->scale = figure->scale;
	for (int cpu = 0; cpu < machine->topology.count[SCOPE_CPU]; cpu++) {
		state_names *names =
			machine_cpu_online(machine, cpu) ? states_of(source, cpu) : NULL;
		char(*name)[NAME_BYTES] =
			names ? FIND_ROW(*names, strcmp(*it, search->counter->variant) == 0) : NULL;

		if (name)
			search_add(search, cpu, CPU_DIR "/cpu%d/cpuidle/state%td/%s",
				   machine->topology.cpus[cpu].number, name - *names, figure->file);
	}
}

static void forget_states(struct source *source)
{
	free(*(state_names **)source->state);
}

const struct source_ops cpuidle_source = {
	.name = "cpuidle",
	.state_size = sizeof(state_names *),
	.declare = declare,
	.close = forget_states,
	FILE_SOURCE(find),
};
