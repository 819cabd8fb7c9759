/* Counters read straight from their registers, through /dev/cpu/N/msr. */
#include "machine/msr.h"
#include "os/clock.h"
#include "source/prefetch.h"
#include "source/registers.h"
#include "source/source.h"

#include <errno.h>

struct probe {
	int cpu; /* an index */
	int slot;
	uint32_t address;
	enum encoding encoding;
	int tjmax_c;
	int fd;
	const struct prefetch_read *prefetched;
};

struct msrs {
	int *fds;     /* by CPU; an open one survives its CPU's hotplug */
	int *tjmax_c; /* by die; 0 until read */
	struct probe *probes;
	size_t n_probes;
};

static int first_reader(const struct machine *machine, enum scope scope)
{
	int *readers = machine_readers(machine, scope, NULL);
	int cpu = -1;

	for (int unit = 0; readers && unit < machine->topology.count[scope] && cpu < 0; unit++)
		cpu = readers[unit];
	free(readers);
	return cpu < 0 ? -1 : machine->topology.cpus[cpu].number;
}

static int tjmax_of(uint64_t temperature_target)
{
	return (int)msr_field(temperature_target, 23, 16);
}

/* Reads a register that the counter depends on, or says why it cannot be had. */
static enum availability try_register(const struct source *source, struct counter *counter,
				      uint32_t address, bool never_zero, uint64_t *value)
{
	const struct source_context *context = source->context;
	int cpu = first_reader(context->machine, counter->scope);
	int error = msr_read_once(context->root, cpu, address, value);

	if (!error && (*value || !never_zero))
		return AVAILABLE;
	/* The driver is no cure for a guest, or for a copy of a machine's files. */
	if (error == -ENOENT && context->root->sysroot)
		return UNAVAILABLE;
	if (error != -EACCES && error != -EPERM && !counter->origin.kind &&
	    source_blame_guest(source, &counter->why))
		return UNAVAILABLE;
	if (error)
		msr_explain(&counter->why, error, address, context->privilege);
	return error == -EIO ? FAILING : UNAVAILABLE;
}

/* Where the processor does not tell, the kernel's coretemp driver guesses, and so is no way out. */
static bool knows_tjmax(const struct source *source, struct counter *counter)
{
	uint64_t target;
	enum availability verdict =
		try_register(source, counter, MSR_TEMPERATURE_TARGET, true, &target);

	counter->is_unknowable = verdict == FAILING;
	return verdict == AVAILABLE && tjmax_of(target);
}

static enum availability probe(struct source *source, struct counter *counter)
{
	const struct identity *identity = &source->context->machine->identity;
	struct register_plan plan;
	uint64_t value, units = 0;

	if (!register_plan(&plan, counter, identity, &counter->why))
		return UNAVAILABLE;
	counter->scope = plan.scope;
	if (plan.unit_address &&
	    try_register(source, counter, plan.unit_address, true, &units) != AVAILABLE)
		return UNAVAILABLE;
	counter->scale = register_scale(&plan, counter, identity, units);
	enum availability verdict =
		try_register(source, counter, plan.address, plan.never_zero, &value);

	if (plan.encoding != ENCODING_TEMPERATURE || source->context->tjmax_override_c)
		return verdict;
	return verdict == AVAILABLE && knows_tjmax(source, counter) ? AVAILABLE : UNAVAILABLE;
}

static bool open_cpu(struct source *source, const struct counter *counter, int cpu)
{
	const struct source_context *context = source->context;
	int *fd = &((struct msrs *)source->state)->fds[cpu];
	struct reason why = { 0 };

	if (*fd < 0)
		*fd = source_keep_fd(source, msr_open(context->root,
						      context->machine->topology.cpus[cpu].number));
	if (*fd >= 0)
		return true;
	msr_explain(&why, *fd, 0, context->privilege);
	source_complain(source, counter, *fd, &why);
	return false;
}

static int find_tjmax_c(struct source *source, int cpu)
{
	struct msrs *msrs = source->state;
	int *tjmax_c = &msrs->tjmax_c[source->context->machine->topology.cpus[cpu].unit[SCOPE_DIE]];
	uint64_t target;

	if (source->context->tjmax_override_c)
		return source->context->tjmax_override_c;
	if (!*tjmax_c &&
	    file_read_at(msrs->fds[cpu], &target, sizeof(target), MSR_TEMPERATURE_TARGET) == 0)
		*tjmax_c = tjmax_of(target);
	return *tjmax_c;
}

static void add_probes(struct source *source, const struct counter *counter)
{
	const struct machine *machine = source->context->machine;
	struct msrs *msrs = source->state;
	int *readers = machine_readers(machine, counter->scope, NULL);
	struct register_plan plan = { 0 };

	register_plan(&plan, counter, &machine->identity, &(struct reason){ 0 });
	for (int unit = 0; readers && unit < machine->topology.count[counter->scope]; unit++) {
		struct probe probe = { .cpu = readers[unit],
				       .slot = counter->slot + unit,
				       .address = plan.address,
				       .encoding = plan.encoding };

		if (probe.cpu < 0 || !open_cpu(source, counter, probe.cpu))
			continue;
		if (plan.encoding == ENCODING_TEMPERATURE &&
		    !(probe.tjmax_c = find_tjmax_c(source, probe.cpu)))
			continue;
		probe.fd = msrs->fds[probe.cpu];
		PUSH(msrs->probes, msrs->n_probes, probe);
	}
	free(readers);
}

/* One CPU's registers are read together, so that it wakes once and its counts line up. */
static int compare_probes(const void *a, const void *b)
{
	const struct probe *one = a, *other = b;

	return one->cpu != other->cpu ? one->cpu - other->cpu : one->slot - other->slot;
}

static void attach(struct source *source, struct raw *latest)
{
	const struct topology *topology = &source->context->machine->topology;
	struct msrs *msrs = source->state;

	(void)latest; /* any CPU of a unit shows the same count */
	if (!msrs->fds && (msrs->fds = ALLOC(int, topology->capacity[SCOPE_CPU])))
		memset(msrs->fds, -1, topology->capacity[SCOPE_CPU] * sizeof(int));
	if (!msrs->tjmax_c)
		msrs->tjmax_c = ALLOC(int, topology->capacity[SCOPE_DIE]);
	if (!msrs->fds || !msrs->tjmax_c)
		return;
	msrs->n_probes = 0;
	for (size_t i = 0; i < source->n_counters; i++)
		add_probes(source, source->counters[i]);
	if (msrs->n_probes)
		qsort(msrs->probes, msrs->n_probes, sizeof(struct probe), compare_probes);
}

static void decode(const struct probe *probe, struct raw *raw)
{
	if (probe->encoding == ENCODING_TEMPERATURE) {
		/* A hypervisor's or a dead sensor's 0 would read as TjMax. */
		raw->valid = raw->value != 0;
		raw->value = probe->tjmax_c - (int64_t)msr_field(raw->value, 22, 16);
	} else if (probe->encoding != ENCODING_PLAIN) {
		raw->range = UINT64_C(1) << 32;
		raw->value %= raw->range;
	}
}

static void read_register(const struct probe *probe, struct raw *raw, int64_t *now_ns,
			  int64_t longest_ns)
{
	int tries = READ_TRIES;

	do
		raw->error =
			file_read_at(probe->fd, &raw->value, sizeof(raw->value), probe->address);
	while (read_was_held_up(now_ns, longest_ns) && --tries);
	raw->at_ns = *now_ns;
	raw->valid = !raw->error;
	if (raw->valid)
		decode(probe, raw);
}

static void fetch(const void *probe, void *raw)
{
	read_register(probe, raw, &(int64_t){ clock_raw_ns() }, LONGEST_LOCAL_READ_NS);
}

static void list_reads(struct source *source)
{
	struct msrs *msrs = source->state;

	for (size_t i = 0; i < msrs->n_probes; i++) {
		struct probe *probe = &msrs->probes[i];

		probe->prefetched = prefetch_add(source->context->prefetch, probe->cpu, fetch,
						 probe, sizeof(struct raw));
	}
}

static bool read_registers(struct source *source, struct raw *snapshot)
{
	const struct msrs *msrs = source->state;
	int64_t now_ns = clock_raw_ns();
	bool intact = true;

	for (size_t i = 0; i < msrs->n_probes; i++) {
		const struct probe *probe = &msrs->probes[i];
		struct raw *raw = &snapshot[probe->slot];
		const struct raw *fetched =
			prefetch_result(source->context->prefetch, probe->prefetched);

		if (fetched)
			*raw = *fetched;
		else
			read_register(probe, raw, &now_ns, LONGEST_REMOTE_READ_NS);
		intact &= raw->error != -ENXIO;
	}
	return intact;
}

static void close_cpus(struct source *source)
{
	struct msrs *msrs = source->state;

	for (int cpu = 0; msrs->fds && cpu < source->context->machine->topology.count[SCOPE_CPU];
	     cpu++)
		file_close(&msrs->fds[cpu]);
	free(msrs->fds);
	free(msrs->tjmax_c);
	free(msrs->probes);
}

const struct source_ops msr_source = {
	.name = "MSR",
	.needs = USE_MSR,
	.state_size = sizeof(struct msrs),
	.probe = probe,
	.attach = attach,
	.list_reads = list_reads,
	.read = read_registers,
	.close = close_cpus,
};
