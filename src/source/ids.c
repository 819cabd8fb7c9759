/* Ids as counters that never change, so that they reach every format and a recording too. */
#include "source/files.h"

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

static int give_id(const struct open_file *file, int64_t *value)
{
	*value = file->constant;
	return 0;
}

static void attach(struct source *source, struct raw *latest)
{
	const struct machine *machine = source->context->machine;
	const struct cpu *cpus = machine->topology.cpus;

	(void)latest;
	source->n_open_files = 0;
	for (EACH_COUNTER(counter, source->counters, source->n_counters)) {
		int *ids FREED = ids_read(machine, source->context->root, known_id(counter)->kind);

		for (int cpu = 0; ids && cpu < machine->topology.count[SCOPE_CPU]; cpu++)
			if (ids[cpu] >= 0)
				PUSH(source->open_files, source->n_open_files,
				     { -1, counter->slot + cpus[cpu].unit[counter->scope],
				       .read = give_id, .constant = ids[cpu] });
	}
}

const struct source_ops ids_source = { "topology", .probe = probe, .attach = attach,
				       .read = files_read };
