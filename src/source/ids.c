/* Ids as counters that never change, so that they reach every format and a recording too. */
#include "machine/machine.h"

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

struct constant {
	int slot, id;
};

struct constants {
	struct constant *items;
	size_t count;
};

static const struct known_id *known_id(const struct counter *counter)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_ids); i++)
		if (counter_is(counter, known_ids[i].counter))
			return &known_ids[i];
	return NULL;
}

static enum availability probe(struct source *source, struct counter *counter)
{
	const struct source_context *context = source->context;
	const struct known_id *known = known_id(counter);
	bool found = false;

	if (!known)
		return UNAVAILABLE;
	int *ids = ids_read(context->machine, context->root, known->kind);

	for (int cpu = 0; ids && cpu < context->machine->topology.count[SCOPE_CPU]; cpu++)
		found |= ids[cpu] >= 0;
	free(ids);
	counter->scope = known->scope;
	return found ? AVAILABLE : UNAVAILABLE;
}

static void attach(struct source *source, struct raw *latest)
{
	const struct source_context *context = source->context;
	const struct topology *topology = &context->machine->topology;
	struct constants *constants = source->state;

	(void)latest;
	constants->count = 0;
	for (size_t i = 0; i < source->n_counters; i++) {
		const struct counter *counter = source->counters[i];
		int *ids = ids_read(context->machine, context->root, known_id(counter)->kind);

		for (int cpu = 0; ids && cpu < topology->count[SCOPE_CPU]; cpu++)
			if (ids[cpu] >= 0)
				PUSH(constants->items, constants->count,
				     (struct constant){
					     counter->slot +
						     topology->cpus[cpu].unit[counter->scope],
					     ids[cpu] });
		free(ids);
	}
}

static bool read_ids(struct source *source, struct raw *snapshot)
{
	const struct constants *constants = source->state;

	for (size_t i = 0; i < constants->count; i++)
		snapshot[constants->items[i].slot] =
			(struct raw){ .value = constants->items[i].id, .valid = true };
	return true;
}

static void forget_ids(struct source *source)
{
	free(((struct constants *)source->state)->items);
}

const struct source_ops ids_source = {
	.name = "topology",
	.state_size = sizeof(struct constants),
	.probe = probe,
	.attach = attach,
	.read = read_ids,
	.close = forget_ids,
};
