/* What turbostat prints about the machine before its tables, and its raw counts. */
#include "machine/settings_msr.h"
#include "turbostat/front_end.h"

#include <inttypes.h>
#include <math.h>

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

static void add_register(struct text *out, const struct package_settings *package, const char *name,
			 enum setting_msr msr)
{
	text_add_format(out, "cpu%d: %s: 0x%08" PRIx64, package->cpu_number, name,
			package->raw.value[msr]);
}

static void add_ratio(struct text *out, const struct package_settings *package, int64_t ratio)
{
	double bus_mhz = (double)package->bus_khz / 1e3;

	text_add_format(out, "\n%d * %.1f = %.1f MHz ", (int)ratio, bus_mhz,
			(double)ratio * bus_mhz);
}

static void add_turbo(struct text *out, const struct package_settings *package, const char *name,
		      enum setting_msr msr, const struct turbo_steps *steps)
{
	if (!steps->count)
		return;
	add_register(out, package, name, msr);
	for (size_t i = steps->count; i-- > 0;) {
		add_ratio(out, package, steps->items[i].ratio);
		text_add_format(out, "max turbo %d active cores", steps->items[i].cores);
	}
	text_add_char(out, '\n');
}

static void add_clocks(struct text *out, const struct package_settings *package)
{
	if (package->bus_khz == UNKNOWN || package->base_ratio == UNKNOWN)
		return;
	add_register(out, package, "MSR_PLATFORM_INFO", PLATFORM_INFO);
	if (package->efficient_ratio != UNKNOWN) {
		add_ratio(out, package, package->efficient_ratio);
		text_add(out, "max efficiency frequency");
	}
	add_ratio(out, package, package->base_ratio);
	text_add(out, "base frequency\n");
	add_turbo(out, package, "MSR_TURBO_RATIO_LIMIT", TURBO_RATIOS, &package->turbo);
	add_turbo(out, package, "MSR_SECONDARY_TURBO_RATIO_LIMIT", TURBO_RATIOS_SMALL,
		  &package->small_core_turbo);
}

/* The register also holds the least and the most power, and the longest window. */
static void add_rated_power(struct text *out, const struct package_settings *package)
{
	const struct raw_msrs *raw = &package->raw;

	if (package->tdp_uw == UNKNOWN)
		return;
	double tdp_w = (double)package->tdp_uw / 1e6;
	double unit_w = tdp_w / (double)settings_field(raw, PKG_POWER_INFO, 14, 0);
	double unit_s = ldexp(1, -(int)settings_field(raw, RAPL_UNITS, 19, 16));

	add_register(out, package, "MSR_PKG_POWER_INFO", PKG_POWER_INFO);
	text_add_format(out, " (%.0f W TDP, RAPL %.0f - %.0f W, %f sec.)\n", tdp_w,
			(double)settings_field(raw, PKG_POWER_INFO, 30, 16) * unit_w,
			(double)settings_field(raw, PKG_POWER_INFO, 46, 32) * unit_w,
			(double)settings_field(raw, PKG_POWER_INFO, 53, 48) * unit_s);
}

void turbostat_add_preamble(struct text *out, struct session *session)
{
	struct settings_request request = session_settings_request(session);
	struct settings settings = { 0 };
	bool is_first = true;

	text_add(out, TURBOSTAT_VERSION_LINE);
	add_identity(out, &session->meter.machine);
	settings_load_msrs(&settings, &request);
	for (int i = 0; i < settings.n_packages; i++) {
		if (settings.packages[i].cpu_number < 0)
			continue;
		if (is_first)
			add_clocks(out, &settings.packages[i]);
		is_first = false;
		add_rated_power(out, &settings.packages[i]);
	}
	settings_free(&settings);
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

void turbostat_add_counts(struct text *out, struct session *session)
{
	const struct topology *topology = &session->meter.machine.topology;
	struct raw *snapshot = ALLOC(struct raw, session->meter.catalogue.n_slots);

	source_set_read(&session->meter.source_set, snapshot);
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
		text_add_format(out, "%sCPU: %d\n", cpu ? "\n" : "", topology->cpus[cpu].number);
		add_counts_of(out, &session->meter.catalogue, snapshot, cpu);
	}
	free(snapshot);
}
