/* Ids as counters that never change, so that they reach every format and a recording too. */
#include "source/source.h"

static const struct known_id {
	const char *counter;
	enum id_kind kind;
	enum scope scope;
} known_ids[] = {
	{ "die_id", ID_DIE, SCOPE_DIE },           { "l3_id", ID_L3, SCOPE_CORE },
	{ "node_id", ID_NODE, SCOPE_CORE },        { "module_id", ID_MODULE, SCOPE_MODULE },
	{ "apic_id", ID_APIC, SCOPE_CPU },         { "x2apic_id", ID_X2APIC, SCOPE_CPU },
	{ "core_kind", ID_CORE_KIND, SCOPE_CORE },
};

/* For each of the counters that it serves: the ids by CPU, as of the last attach(). */
struct ids {
	int *by_cpu[ARRAY_SIZE(known_ids)];
	int n_cpus;
};

static const struct known_id *known_id(const struct counter *counter)
{
	return FIND_ROW(known_ids, counter_is(counter, it->counter));
}

static enum availability probe(struct source *source, struct counter *counter)
{
	const struct machine *machine = source->context->machine;
	const struct known_id *known = known_id(counter);
	int *ids FREED = known ? ids_read(machine, source->context->root, known->kind) : NULL;

	if (!ids || !FIND(ids, machine->topology.count[SCOPE_CPU], *it >= 0))
		return UNAVAILABLE;
	counter->scope = known->scope;
	return AVAILABLE;
}

static void forget_ids(struct source *source)
{
	for (size_t i = 0; i < source->n_counters; i++)
		free(((struct ids *)source->state)->by_cpu[i]);
}

static void attach(struct source *source, struct raw *latest)
{
	const struct source_context *context = source->context;
	struct ids *ids = source->state;

	(void)latest;
	forget_ids(source);
	ids->n_cpus = context->machine->topology.count[SCOPE_CPU];
	for (size_t i = 0; i < source->n_counters; i++)
		ids->by_cpu[i] = ids_read(context->machine, context->root,
					  known_id(source->counters[i])->kind);
}

static bool read_ids(struct source *source, struct raw *snapshot)
{
	const struct cpu *cpus = source->context->machine->topology.cpus;
	const struct ids *ids = source->state;

	for (size_t i = 0; i < source->n_counters; i++) {
		const struct counter *counter = source->counters[i];

		for (int cpu = 0; ids->by_cpu[i] && cpu < ids->n_cpus; cpu++)
			if (ids->by_cpu[i][cpu] >= 0)
				snapshot[counter->slot + cpus[cpu].unit[counter->scope]] =
					(struct raw){ .value = ids->by_cpu[i][cpu], .valid = true };
	}
	return true;
}

const struct source_ops ids_source = {
	.name = "topology",
	.state_size = sizeof(struct ids),
	.probe = probe,
	.attach = attach,
	.read = read_ids,
	.close = forget_ids,
};
