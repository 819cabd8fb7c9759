/* Counters read straight from their registers, through /dev/cpu/N/msr. */
#include "machine/model.h"
#include "source/files.h"

#include <math.h>

/* Intel SDM volume 4, table 2-2. */
enum { MSR_TEMPERATURE_TARGET = 0x1A2 };

enum encoding {
	ENCODING_PLAIN,
	ENCODING_COUNT32,
	ENCODING_ENERGY,      /* 32 bits, in the energy unit of the unit register */
	ENCODING_RAPL_TIME,   /* 32 bits, in its time unit */
	ENCODING_TEMPERATURE, /* degrees below TjMax */
};

/* Intel SDM volume 4; AMD's Processor Programming Reference for family 17h, section 2.1.14. */
enum {
	INTEL_RAPL_UNITS = 0x606,
	PHI_CORE_C6 = 0x3FF,
	ATOM_PKG_C6 = 0x3FA,
};
#define AMD_RAPL_UNITS 0xC0010299U

/* A processor has the register if it is of that maker, if any, and has the trait or the feature. */
static const struct known_register {
	const char *counter;
	uint32_t address;
	enum scope scope;
	enum maker maker;
	unsigned trait;
	enum encoding encoding;
	unsigned feature;
} registers[] = {
	{ "tsc", 0x10, SCOPE_CPU },
	{ "reference_tsc", 0x10, SCOPE_SYSTEM },
	{ "aperf", 0xE8, SCOPE_CPU, .feature = FEATURE_APERF },
	{ "mperf", 0xE7, SCOPE_CPU, .feature = FEATURE_APERF },
	{ "smi", 0x34, SCOPE_CPU, MAKER_INTEL, HAS_SMI_COUNT, ENCODING_COUNT32 },
	{ "core_c1", 0x660, SCOPE_CORE, MAKER_INTEL, HAS_CORE_C1 },
	{ "core_c3", 0x3FC, SCOPE_CORE, MAKER_INTEL, HAS_CORE_C3 },
	{ "core_c6", PHI_CORE_C6, SCOPE_CORE, MAKER_INTEL, QUIRK_PHI },
	{ "core_c6", 0x3FD, SCOPE_CORE, MAKER_INTEL, HAS_CORE_C6 },
	{ "core_c7", 0x3FE, SCOPE_CORE, MAKER_INTEL, HAS_CORE_C7 },
	{ "module_c6", 0x664, SCOPE_MODULE, MAKER_INTEL, HAS_MODULE_C6 },
	{ "pkg_c2", 0x60D, SCOPE_DIE, MAKER_INTEL, HAS_PKG_C2 },
	{ "pkg_c3", 0x3F8, SCOPE_DIE, MAKER_INTEL, HAS_PKG_C3 },
	{ "pkg_c6", ATOM_PKG_C6, SCOPE_DIE, MAKER_INTEL, QUIRK_PKG_C6_MOVED },
	{ "pkg_c6", 0x3F9, SCOPE_DIE, MAKER_INTEL, HAS_PKG_C6 },
	{ "pkg_c7", 0x3FA, SCOPE_DIE, MAKER_INTEL, HAS_PKG_C7 },
	{ "pkg_c8", 0x630, SCOPE_DIE, MAKER_INTEL, HAS_PKG_C8 },
	{ "pkg_c9", 0x631, SCOPE_DIE, MAKER_INTEL, HAS_PKG_C9 },
	{ "pkg_c10", 0x632, SCOPE_DIE, MAKER_INTEL, HAS_PKG_C10 },
	{ "total_c0", 0x658, SCOPE_DIE, MAKER_INTEL, HAS_C0_SET },
	{ "any_core_c0", 0x659, SCOPE_DIE, MAKER_INTEL, HAS_C0_SET },
	{ "gpu_c0", 0x65A, SCOPE_DIE, MAKER_INTEL, HAS_C0_SET },
	{ "core_and_gpu_c0", 0x65B, SCOPE_DIE, MAKER_INTEL, HAS_C0_SET },
	{ "limit_reasons", 0x64F, SCOPE_DIE, MAKER_INTEL, HAS_C0_SET },
	{ "pkg_energy", 0x611, SCOPE_DIE, MAKER_INTEL, HAS_PKG_ENERGY, ENCODING_ENERGY },
	{ "cores_energy", 0x639, SCOPE_DIE, MAKER_INTEL, HAS_CORES_ENERGY, ENCODING_ENERGY },
	{ "gpu_energy", 0x641, SCOPE_DIE, MAKER_INTEL, HAS_GPU_ENERGY, ENCODING_ENERGY },
	{ "ram_energy", 0x619, SCOPE_DIE, MAKER_INTEL, HAS_RAM_ENERGY, ENCODING_ENERGY },
	{ "psys_energy", 0x64D, SCOPE_SYSTEM, MAKER_INTEL, HAS_PSYS_ENERGY, ENCODING_ENERGY },
	{ "pkg_throttled", 0x613, SCOPE_DIE, MAKER_INTEL, HAS_PKG_THROTTLED, ENCODING_RAPL_TIME },
	{ "ram_throttled", 0x61B, SCOPE_DIE, MAKER_INTEL, HAS_RAM_THROTTLED, ENCODING_RAPL_TIME },
	{ "core_temp", 0x19C, SCOPE_CORE, MAKER_INTEL, .encoding = ENCODING_TEMPERATURE,
	  .feature = FEATURE_CORE_SENSOR },
	{ "pkg_temp", 0x1B1, SCOPE_DIE, MAKER_INTEL, .encoding = ENCODING_TEMPERATURE,
	  .feature = FEATURE_PACKAGE_SENSOR },
	{ "core_status", 0x19C, SCOPE_CORE, MAKER_INTEL, .feature = FEATURE_CORE_SENSOR },
	{ "pkg_status", 0x1B1, SCOPE_DIE, MAKER_INTEL, .feature = FEATURE_PACKAGE_SENSOR },
	{ "cores_energy", 0xC001029A, SCOPE_CORE, MAKER_AMD, .encoding = ENCODING_ENERGY,
	  .feature = FEATURE_AMD_RAPL },
	{ "pkg_energy", 0xC001029B, SCOPE_PACKAGE, MAKER_AMD, .encoding = ENCODING_ENERGY,
	  .feature = FEATURE_AMD_RAPL },
};

static bool has_register(const struct known_register *known, const struct identity *identity)
{
	if (identity->maker == MAKER_OTHER || (known->maker && known->maker != identity->maker))
		return false;
	return (model_of(identity).traits & known->trait) == known->trait &&
	       (identity->features & known->feature) == known->feature;
}

/* Returns false, and may give a reason, if no register is known to hold the counter. */
static bool find_register(struct known_register *found, const struct counter *counter,
			  const struct identity *identity, struct reason *why)
{
	const struct known_register added = { NULL, counter->origin.msr, counter->scope,
					      .encoding = counter->origin.range ? ENCODING_COUNT32
										: ENCODING_PLAIN };
	const struct known_register *known =
		counter->origin.kind == ORIGIN_MSR
			? &added
			: FIND_ROW(registers,
				   counter_is(counter, it->counter) && has_register(it, identity));

	if (known)
		*found = *known;
	else if (identity->maker == MAKER_INTEL && !model_of(identity).traits &&
		 FIND_ROW(registers, counter_is(counter, it->counter) && it->trait))
		reason_give(why, OBSTACLE_ABSENT, "",
			    "pwrstat does not know the registers of family %d model 0x%X",
			    identity->family, identity->model);
	return known;
}

/* From the counter's counts to base units. `units` is the value of the unit register. */
static double register_scale(const struct known_register *plan, const struct counter *counter,
			     const struct identity *identity, uint64_t units)
{
	unsigned traits = model_of(identity).traits;
	int energy_unit = (int)msr_field(units, 12, 8);
	int time_unit = (int)msr_field(units, 19, 16);

	if (plan->encoding == ENCODING_RAPL_TIME)
		return ldexp(1, time_unit ? -time_unit : -10);
	if (plan->encoding != ENCODING_ENERGY)
		return source_cycle_scale(counter, identity);
	if (traits & QUIRK_FIXED_RAM_UNIT && counter_is(counter, "ram_energy"))
		return 0x1p-16;
	if (traits & QUIRK_JOULE_PSYS_UNIT && counter_is(counter, "psys_energy"))
		return 1;
	return traits & QUIRK_MICROJOULE_UNIT ? ldexp(1e-6, energy_unit) : ldexp(1, -energy_unit);
}

/* Reads a register that the counter depends on, or says why it cannot be had. */
static enum availability try_register(const struct source *source, struct counter *counter,
				      uint32_t address, bool never_zero, uint64_t *value)
{
	const struct source_context *context = source->context;
	int cpu = machine_first_reader(context->machine, counter->scope);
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

static enum availability probe(struct source *source, struct counter *counter)
{
	const struct identity *identity = &source->context->machine->identity;
	struct known_register plan;
	uint64_t value, units = 0;

	if (!find_register(&plan, counter, identity, &counter->why))
		return UNAVAILABLE;
	counter->scope = plan.scope;
	if ((plan.encoding == ENCODING_ENERGY || plan.encoding == ENCODING_RAPL_TIME) &&
	    try_register(source, counter,
			 identity->maker == MAKER_AMD ? AMD_RAPL_UNITS : INTEL_RAPL_UNITS, true,
			 &units) != AVAILABLE)
		return UNAVAILABLE;
	counter->scale = register_scale(&plan, counter, identity, units);
	/* A hypervisor may answer 0 for whatever it does not pass through. */
	bool never_zero =
		plan.counter && (plan.encoding == ENCODING_ENERGY || plan.maker == MAKER_OTHER ||
				 identity->features & FEATURE_GUEST);
	enum availability verdict = try_register(source, counter, plan.address, never_zero, &value);

	if (plan.encoding != ENCODING_TEMPERATURE || source->context->tjmax_override_c)
		return verdict;
	if (verdict != AVAILABLE)
		return UNAVAILABLE;
	/* Where the processor does not tell TjMax, the kernel's coretemp driver only guesses. */
	verdict = try_register(source, counter, MSR_TEMPERATURE_TARGET, true, &value);
	counter->is_unknowable = verdict == FAILING;
	return verdict == AVAILABLE && msr_field(value, 23, 16) ? AVAILABLE : UNAVAILABLE;
}

/* The state is a descriptor for each CPU, which survives its hotplug. Open files borrow them. */
static int open_cpu(struct source *source, const struct counter *counter, int cpu)
{
	const struct source_context *context = source->context;
	int *fd = *(int **)source->state + cpu;
	struct reason why = { 0 };

	if (*fd < 0)
		*fd = source_keep_fd(source, msr_open(context->root,
						      context->machine->topology.cpus[cpu].number));
	if (*fd < 0) {
		msr_explain(&why, *fd, 0, context->privilege);
		source_complain(source, counter, *fd, &why);
	}
	return *fd;
}

static int find_tjmax_c(const struct source_context *context, int fd)
{
	uint64_t target;

	if (context->tjmax_override_c ||
	    file_read_at(fd, &target, sizeof(target), MSR_TEMPERATURE_TARGET) < 0)
		return context->tjmax_override_c;
	return (int)msr_field(target, 23, 16);
}

/* A temperature's constant is TjMax, and a hypervisor's or a dead sensor's 0 would read as that. */
static int read_register(const struct open_file *file, int64_t *value)
{
	uint64_t bits = 0;
	int error = file_read_at(file->fd, &bits, sizeof(bits), file->address);

	*value = file->constant ? file->constant - (int64_t)msr_field(bits, 22, 16)
				: (int64_t)(file->range ? bits % file->range : bits);
	if (error)
		return error == -ENXIO ? -ENODEV : error;
	return file->constant && !bits ? NO_VALUE : 0;
}

static void add_registers(struct source *source, const struct counter *counter)
{
	const struct machine *machine = source->context->machine;
	int *readers = machine_readers(machine, counter->scope, NULL);
	struct known_register plan = { 0 };

	find_register(&plan, counter, &machine->identity, &(struct reason){ 0 });
	for (int unit = 0; readers && unit < machine->topology.count[counter->scope]; unit++) {
		struct open_file file = { .slot = counter->slot + unit,
					  .kind = counter->kind,
					  .read = read_register,
					  .cpu = readers[unit],
					  .address = plan.address };

		if (file.cpu < 0 || (file.fd = open_cpu(source, counter, file.cpu)) < 0)
			continue;
		if (plan.encoding == ENCODING_TEMPERATURE)
			file.constant = find_tjmax_c(source->context, file.fd);
		else if (plan.encoding != ENCODING_PLAIN)
			file.range = UINT64_C(1) << 32;
		if (file.constant || plan.encoding != ENCODING_TEMPERATURE)
			PUSH(source->open_files, source->n_open_files, file);
	}
	free(readers);
}

/* One CPU's registers are read together, so that it wakes once and its counts line up. */
static int compare_files(const void *a, const void *b)
{
	const struct open_file *one = a, *other = b;

	return one->cpu != other->cpu ? one->cpu - other->cpu : one->slot - other->slot;
}

static void attach(struct source *source, struct raw *latest)
{
	const struct topology *topology = &source->context->machine->topology;
	int **fds = source->state;

	(void)latest; /* any CPU of a unit shows the same count */
	if (!*fds && (*fds = ALLOC(int, topology->capacity[SCOPE_CPU])))
		memset(*fds, -1, topology->capacity[SCOPE_CPU] * sizeof(int));
	if (!*fds)
		return;
	source->n_open_files = 0;
	for (size_t i = 0; i < source->n_counters; i++)
		add_registers(source, source->counters[i]);
	if (source->n_open_files)
		qsort(source->open_files, source->n_open_files, sizeof(struct open_file),
		      compare_files);
}

static void close_cpus(struct source *source)
{
	int *fds = *(int **)source->state;

	for (int cpu = 0; fds && cpu < source->context->machine->topology.count[SCOPE_CPU]; cpu++)
		file_close(&fds[cpu]);
	free(fds);
	source->n_open_files = 0;
}

const struct source_ops msr_source = {
	.name = "MSR",
	.needs = USE_MSR,
	.state_size = sizeof(int *),
	.probe = probe,
	.attach = attach,
	.list_reads = files_list_reads,
	.read = files_read,
	.close = close_cpus,
};
