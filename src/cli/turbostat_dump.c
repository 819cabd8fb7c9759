/* What turbostat prints about the machine before its tables, and its raw counts. */
#include "cli/turbostat.h"
#include "machine/model.h"
#include "machine/msr.h"

#include <inttypes.h>
#include <math.h>

/* Intel SDM volume 4, chapter 2. */
enum {
	MSR_PLATFORM_INFO = 0xCE,
	MSR_TURBO_RATIO_LIMIT = 0x1AD,
	MSR_TURBO_GROUP_CORES = 0x1AE,
	MSR_RAPL_POWER_UNIT = 0x606,
	MSR_PKG_POWER_INFO = 0x614,
	MSR_SECONDARY_TURBO_RATIO_LIMIT = 0x650,
};

static bool read_msr(const struct session *session, int cpu, uint32_t address, uint64_t *value)
{
	privilege_raise(&session->privilege);
	int error = msr_read_once(&session->root, cpu, address, value);

	privilege_lower(&session->privilege);
	return !error && *value;
}

static void add_identity(struct text *out, const struct machine *machine)
{
	static const struct {
		enum feature feature;
		const char *name;
	} flags[] = { { FEATURE_APERF, "APERF" },
		      { FEATURE_TURBO, "TURBO" },
		      { FEATURE_CORE_SENSOR, "DTS" },
		      { FEATURE_PACKAGE_SENSOR, "PTM" },
		      { FEATURE_HWP, "HWP" } };
	const struct identity *id = &machine->identity;

	if (id->maker == MAKER_OTHER)
		return;
	text_add_format(out, "CPUID(1): family:model:stepping 0x%x:%x:%x (%d:%d:%d)\nCPUID(6):",
			id->family, id->model, id->stepping, id->family, id->model, id->stepping);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		text_add_format(out, "%s %s%s", i ? "," : "",
				machine_has(machine, flags[i].feature) ? "" : "No-", flags[i].name);
	text_add_char(out, '\n');
}

/* 0 where ratios are not plain multiples of a known clock: old Atoms and Xeon Phi. */
static double bus_mhz_of(struct model model)
{
	if (model.limit_codes == CODES_SLV || model.limit_codes == CODES_AMT ||
	    model.traits & QUIRK_PHI)
		return 0;
	return model.limit_codes == CODES_NHM ? 400.0 / 3 : 100;
}

static void add_ratio(struct text *out, uint64_t ratio, double bus_mhz)
{
	text_add_format(out, "%d * %.1f = %.1f MHz ", (int)ratio, bus_mhz, (double)ratio * bus_mhz);
}

/* Each byte of `ratios` holds for as many cores as that byte of `cores` says. */
static void add_turbo_ratios(struct text *out, uint64_t ratios, uint64_t cores, double bus_mhz)
{
	for (int low = 56; low >= 0; low -= 8) {
		if (!msr_field(ratios, low + 7, low) || !msr_field(cores, low + 7, low))
			continue;
		add_ratio(out, msr_field(ratios, low + 7, low), bus_mhz);
		text_add_format(out, "max turbo %d active cores\n",
				(int)msr_field(cores, low + 7, low));
	}
}

static bool has_turbo_groups(const struct identity *identity)
{
	enum limit_codes codes = model_of(identity).limit_codes;

	return codes == CODES_SKX ||
	       (codes == CODES_GLM &&
		(identity->model == 0x5C || identity->model == 0x5F || identity->model == 0x86));
}

static void add_turbo(struct text *out, const struct session *session, int cpu, double bus_mhz)
{
	uint64_t ratios, cores = UINT64_C(0x0807060504030201);

	if (!read_msr(session, cpu, MSR_TURBO_RATIO_LIMIT, &ratios) ||
	    (has_turbo_groups(&session->machine.identity) &&
	     !read_msr(session, cpu, MSR_TURBO_GROUP_CORES, &cores)))
		return;
	text_add_format(out, "cpu%d: MSR_TURBO_RATIO_LIMIT: 0x%08" PRIx64 "\n", cpu, ratios);
	add_turbo_ratios(out, ratios, cores, bus_mhz);
	if (!topology_is_hybrid(&session->machine.topology) ||
	    !read_msr(session, cpu, MSR_SECONDARY_TURBO_RATIO_LIMIT, &ratios))
		return;
	text_add_format(out, "cpu%d: MSR_SECONDARY_TURBO_RATIO_LIMIT: 0x%08" PRIx64 "\n", cpu,
			ratios);
	add_turbo_ratios(out, ratios, cores, bus_mhz);
}

static void add_clocks(struct text *out, const struct session *session, int cpu)
{
	double bus_mhz = bus_mhz_of(model_of(&session->machine.identity));
	uint64_t info;

	if (!bus_mhz || !read_msr(session, cpu, MSR_PLATFORM_INFO, &info))
		return;
	text_add_format(out, "cpu%d: MSR_PLATFORM_INFO: 0x%08" PRIx64 "\n", cpu, info);
	add_ratio(out, msr_field(info, 47, 40), bus_mhz);
	text_add(out, "max efficiency frequency\n");
	add_ratio(out, msr_field(info, 15, 8), bus_mhz);
	text_add(out, "base frequency\n");
	if (machine_has(&session->machine, FEATURE_TURBO))
		add_turbo(out, session, cpu, bus_mhz);
}

static void add_rated_power(struct text *out, const struct session *session, int cpu)
{
	uint64_t units, info;

	if (!(model_of(&session->machine.identity).traits & HAS_PKG_ENERGY) ||
	    !read_msr(session, cpu, MSR_RAPL_POWER_UNIT, &units) ||
	    !read_msr(session, cpu, MSR_PKG_POWER_INFO, &info))
		return;
	double unit_w = ldexp(1, -(int)msr_field(units, 3, 0));
	double unit_s = ldexp(1, -(int)msr_field(units, 19, 16));

	text_add_format(out,
			"cpu%d: MSR_PKG_POWER_INFO: 0x%08" PRIx64
			" (%.0f W TDP, RAPL %.0f - %.0f W, %f sec.)\n",
			cpu, info, (double)msr_field(info, 14, 0) * unit_w,
			(double)msr_field(info, 30, 16) * unit_w,
			(double)msr_field(info, 46, 32) * unit_w,
			(double)msr_field(info, 53, 48) * unit_s);
}

void turbostat_add_preamble_to(struct text *out, struct session *session)
{
	const struct machine *machine = &session->machine;
	bool is_first = true;

	text_add(out, TURBOSTAT_VERSION_LINE);
	add_identity(out, machine);
	if (session->options->no_msr || !model_of(&machine->identity).traits)
		return;
	int *readers = machine_readers(machine, SCOPE_PACKAGE, NULL);

	for (int package = 0; package < machine->topology.count[SCOPE_PACKAGE]; package++) {
		if (readers[package] < 0)
			continue;
		int cpu = machine->topology.cpus[readers[package]].number;

		if (is_first)
			add_clocks(out, session, cpu);
		is_first = false;
		add_rated_power(out, session, cpu);
	}
	free(readers);
}

static void add_counts_of(struct text *out, const struct catalogue *catalogue,
			  const struct raw *snapshot, int cpu)
{
	const struct topology *topology = catalogue->topology;

	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		const struct counter *counter = catalogue->wanted[i];
		int unit = topology->cpus[cpu].unit[counter->scope];
		const struct raw *raw = &snapshot[counter->slot + unit];

		if (raw->valid && topology->units[counter->scope][unit].first_cpu == cpu)
			text_add_format(out, "%s%s%s: %016" PRIX64 "\n", counter->name,
					*counter->variant ? " " : "", counter->variant, raw->value);
	}
}

void turbostat_add_counts_to(struct text *out, struct session *session)
{
	const struct topology *topology = &session->machine.topology;
	struct raw *snapshot = ALLOC(struct raw, session->catalogue.n_slots);

	roster_read(&session->roster, snapshot);
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
		text_add_format(out, "%sCPU: %d\n", cpu ? "\n" : "", topology->cpus[cpu].number);
		add_counts_of(out, &session->catalogue, snapshot, cpu);
	}
	free(snapshot);
}
