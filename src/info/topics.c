#include "info/topics.h"

/* "long_term" is "long term". */
static void add_key_as_words(struct text *out, const char *key)
{
	for (; *key; key++)
		text_add_char(out, (char)(*key == '_' ? ' ' : *key));
}

static void processor(struct text *out, const json_t *info)
{
	clause_string(out, info, "processor.name", "");
	if (!out->length)
		text_add(out, "unnamed");
	if (info_at(info, "processor.family"))
		text_add_format(out, " (family %g, model 0x%X)",
				info_number_at(info, "processor.family"),
				(unsigned)info_number_at(info, "processor.model"));
	clause_flag(out, info, "processor.guest", "virtual");
}

static void revision(struct text *out, const json_t *info)
{
	clause_number(out, info, "processor.stepping", "stepping ", "");
	clause_string(out, info, "processor.microcode", "microcode ");
}

static void kernel(struct text *out, const json_t *info)
{
	const json_t *parameter;

	clause_string(out, info, "kernel.release", "Linux ");
	FOR_EACH_ENTRY(parameter, info_at(info, "kernel.parameters"))
		clause_add(out, "%s%s", parameter_index ? "" : "booted with ",
			   json_string_value(parameter));
}

static void topology(struct text *out, const json_t *info)
{
	const json_t *counts = info_at(info, "topology");
	struct text kinds = { 0 };

	clause_count(out, counts, "packages", "package");
	if (info_number_at(counts, "dies") > info_number_at(counts, "packages"))
		clause_count(out, counts, "dies", "die");
	clause_count(out, counts, "cores", "core");
	clause_number(&kinds, counts, "core_kinds.performance", "", " performance");
	clause_number(&kinds, counts, "core_kinds.efficient", "", " efficient");
	clause_number(&kinds, counts, "core_kinds.low_power", "", " low power");
	if (kinds.length)
		text_add_format(out, " (%s)", text_string(&kinds));
	clause_count(out, counts, "cpus", "CPU");
	text_free(&kinds);
}

static void cpu_lists(struct text *out, const json_t *info)
{
	clause_string(out, info, "topology.online", "online ");
	clause_string(out, info, "topology.isolated", "isolated ");
}

static void clocks(struct text *out, const json_t *clock)
{
	clause_number(out, clock, "base_mhz", "base ", " MHz");
	clause_number(out, clock, "turbo_mhz", "turbo up to ", " MHz");
	if (!out->length)
		clause_range(out, clock, "", "min_mhz", "max_mhz", " MHz");
	if (!out->length)
		text_add(out, "unknown");
}

static void turbo_switch(struct text *out, const json_t *info)
{
	if (json_is_false(info_at(info, "frequency.turbo")))
		text_add(out, "turbo is turned off");
}

static void governor(struct text *out, const json_t *policy)
{
	clause_string(out, policy, "driver", "");
	clause_string(out, policy, "governor", "governor ");
	if (!out->length)
		text_add(out, "no driver");
}

static void frequency_limits(struct text *out, const json_t *policy)
{
	clause_range(out, policy, "", "min_mhz", "max_mhz", " MHz");
	clause_number(out, policy, "bios_limit_mhz", "firmware allows ", " MHz");
	clause_switch(out, policy, "boost", "boost");
}

static void performance_limits(struct text *out, const json_t *info)
{
	clause_range(out, info, "", "frequency.min_perf_pct", "frequency.max_perf_pct",
		     "% of the highest performance");
	clause_switch(out, info, "frequency.turbo", "turbo");
}

static void preference(struct text *out, const json_t *policy)
{
	clause_string(out, policy, "preference", "");
	clause_number(out, policy, "bias", "bias ", " (0 is fastest, 15 saves most)");
}

static void platform_profile(struct text *out, const json_t *info)
{
	clause_string(out, info, "frequency.platform_profile", "platform profile ");
}

static void idle_driver(struct text *out, const json_t *info)
{
	const char *driver = info_string_at(info, "idle.driver");

	if (!*driver || strcmp(driver, "none") == 0) {
		text_add(out, "no driver");
		return;
	}
	text_add(out, driver);
	clause_string(out, info, "idle.governor", "governor ");
}

static void idle_states(struct text *out, const json_t *policy)
{
	const json_t *state;

	FOR_EACH_ENTRY(state, info_at(policy, "states"))
		clause_add(out, "%s%s", info_string_at(state, "name"),
			   json_is_true(info_at(state, "disabled")) ? " (disabled)" : "");
	clause_number(out, policy, "latency_limit_us", "latency limited to ", " us");
}

static void add_state_times(struct text *out, const json_t *policy, const char *key)
{
	const json_t *state;

	FOR_EACH_ENTRY(state, info_at(policy, "states"))
		if (info_number_at(state, key) > 0)
			clause_add(out, "%s %.0f us", info_string_at(state, "name"),
				   info_number_at(state, key));
}

static void latencies(struct text *out, const json_t *policy)
{
	add_state_times(out, policy, "latency_us");
}

static void residencies(struct text *out, const json_t *policy)
{
	add_state_times(out, policy, "residency_us");
}

static void add_zone(struct text *out, const json_t *zone, bool windows)
{
	const json_t *limit;

	FOR_EACH_ENTRY(limit, info_at(zone, "limits")) {
		if (windows && !info_at(limit, "window_s"))
			continue;
		if (out->length)
			text_add(out, ", ");
		else
			text_add_format(out, "%s%s ", info_string_at(zone, "domain"),
					strcmp(info_string_at(zone, "interface"), "MMIO") == 0
						? " (MMIO)"
						: "");
		text_add_format(out, windows ? "%.3g s " : "%.4g W ",
				info_number_at(limit, windows ? "window_s" : "limit_w"));
		add_key_as_words(out, info_string_at(limit, "name"));
	}
}

static void power_limits(struct text *out, const json_t *zone)
{
	add_zone(out, zone, false);
	if (out->length && json_is_false(info_at(zone, "enabled")))
		text_add(out, ", off or locked");
}

static void limit_windows(struct text *out, const json_t *zone)
{
	add_zone(out, zone, true);
}

static void add_explanation(struct text *out, const json_t *part, const char *before)
{
	clause_string(out, part, "cause", before);
	if (info_at(part, "cure"))
		text_add_format(out, "; %s", info_string_at(part, "cure"));
}

static void no_power_limits(struct text *out, const json_t *info)
{
	const json_t *zone;
	bool has_limit = false;

	FOR_EACH_ENTRY(zone, info_at(info, "power_limits.zones"))
		has_limit |= json_array_size(info_at(zone, "limits")) > 0;
	add_explanation(out, info_at(info, "power_limits"),
			has_limit ? "others unknown: " : "unknown: ");
	if (!out->length && !has_limit)
		text_add(out, "none is set");
}

static void latency_limit(struct text *out, const json_t *info)
{
	clause_number(out, info, "latency_limit.limit_us", "every CPU must wake within ", " us");
	clause_string(out, info, "latency_limit.device", "asked for through ");
}

static void no_latency_limit(struct text *out, const json_t *info)
{
	add_explanation(out, info_at(info, "latency_limit"), "unknown: ");
	if (!out->length && !info_at(info, "latency_limit.limit_us"))
		text_add(out, "none for all CPUs");
}

static void energy_noise(struct text *out, const json_t *info)
{
	clause_flag(out, info, "energy_is_noisy",
		    "the processor adds noise to its energy counts, as it does with SGX enabled");
}

static void rating(struct text *out, const json_t *package)
{
	clause_number(out, package, "tdp_w", "TDP ", " W");
	clause_flag(out, package, "power_limit_locked", "limits locked");
	clause_number(out, package, "tjmax_c", "TjMax ", " C");
	if (info_number_at(package, "tjmax_offset_c") > 0)
		clause_number(out, package, "tjmax_offset_c", "throttles ", " C below that");
}

static void add_turbo_steps(struct text *out, const json_t *steps)
{
	const json_t *step;

	FOR_EACH_ENTRY(step, steps) {
		double ratio = info_number_at(step, "ratio"), cores = info_number_at(step, "cores");

		if (ratio == info_number_at(json_array_get(steps, step_index + 1), "ratio"))
			continue;
		if (info_at(step, "mhz"))
			clause_number(out, step, "mhz", "", " MHz");
		else
			clause_number(out, step, "ratio", "ratio ", "");
		text_add_format(out, cores == 1 ? " on %g core" : " on up to %g cores", cores);
	}
}

static void turbo_steps(struct text *out, const json_t *package)
{
	add_turbo_steps(out, info_at(package, "turbo_steps"));
}

static void efficient_core_turbo_steps(struct text *out, const json_t *package)
{
	add_turbo_steps(out, info_at(package, "efficient_core_turbo_steps"));
}

static void efficient_clock(struct text *out, const json_t *package)
{
	clause_number(out, package, "efficient_mhz", "", " MHz");
}

static void hwp(struct text *out, const json_t *package)
{
	const json_t *levels = info_at(package, "hwp");

	clause_switch(out, levels, "enabled", "turned");
	clause_range(out, levels, "levels ", "lowest", "highest", "");
	clause_number(out, levels, "efficient", "most efficient ", "");
	clause_number(out, levels, "guaranteed", "guaranteed ", "");
	clause_range(out, levels, "asked for ", "min", "max", "");
	if (info_number_at(levels, "desired") > 0)
		clause_number(out, levels, "desired", "desired ", "");
	clause_number(out, levels, "preference", "preference ", " (0 is fastest, 255 saves most)");
}

static void cstate_limit(struct text *out, const json_t *package)
{
	const char *limit = info_string_at(package, "cstates.limit");

	if (strcmp(limit, "unlimited") == 0)
		text_add(out, "packages may enter any state");
	else if (*limit)
		text_add_format(out, "packages go no deeper than %s", limit);
	else
		clause_number(out, package, "cstates.limit_code", "unknown code ", "");
	clause_flag(out, package, "cstates.locked", "locked by the firmware");
}

static void demotion(struct text *out, const json_t *package)
{
	clause_switch(out, package, "cstates.c1_demotion", "to C1");
	clause_switch(out, package, "cstates.c3_demotion", "to C3");
	clause_switch(out, package, "cstates.c1e_promotion", "promotion of C1 to C1E");
}

static void driver_demotion(struct text *out, const json_t *info)
{
	clause_switch(out, info, "idle.c1_demotion", "intel_c1_demotion");
}

static void uncore(struct text *out, const json_t *domain)
{
	clause_range(out, domain, "", "min_mhz", "max_mhz", " MHz");
	clause_range(out, domain, "at boot ", "initial_min_mhz", "initial_max_mhz", " MHz");
}

static void unread_registers(struct text *out, const json_t *info)
{
	add_explanation(out, info_at(info, "registers"),
			json_array_size(info_at(info, "registers.packages")) ? "not all read: "
									     : "not read: ");
}

static void device(struct text *out, const json_t *entry)
{
	text_add_format(out, "%s: ", info_string_at(entry, "device"));
	text_add(out, info_string_at(entry, "name"));
	clause_string(out, entry, "bus", "at ");
	clause_string(out, entry, "source", "from ");
	clause_flag(out, entry, "integrated", "energy integrated from power");
	add_explanation(out, entry, "unread: ");
}

static void total(struct text *out, const json_t *info)
{
	if (json_array_size(info_at(info, "devices")))
		clause_string(out, info, "total", "");
}

static void plain_total(struct text *out, const json_t *info)
{
	if (!json_array_size(info_at(info, "devices")))
		clause_string(out, info, "total", "");
}

#define PACKAGES "registers.packages"

/* A topic with the label of the one before continues it. */
const struct topic info_topics[] = {
	{ .label = "Processor", .phrase = processor },
	{ .label = "Processor", .phrase = revision, .is_detail = true },
	{ .label = "Kernel", .phrase = kernel, .is_detail = true },
	{ .label = "Topology", .phrase = topology },
	{ .label = "Topology", .phrase = cpu_lists, .is_detail = true },
	{ .label = "Clocks", .entries_path = "frequency.clocks", .phrase = clocks },
	{ .label = "Clocks", .phrase = turbo_switch },
	{ .label = "Turbo", .entries_path = PACKAGES, .phrase = turbo_steps, .is_detail = true },
	{ .label = "E-core turbo",
	  .entries_path = PACKAGES,
	  .phrase = efficient_core_turbo_steps,
	  .is_detail = true },
	{ .label = "Most efficient",
	  .entries_path = PACKAGES,
	  .phrase = efficient_clock,
	  .is_detail = true },
	{ .label = "cpufreq", .entries_path = "frequency.policies", .phrase = governor },
	{ .label = "Clock limits",
	  .entries_path = "frequency.policies",
	  .phrase = frequency_limits,
	  .is_detail = true },
	{ .label = "Clock limits", .phrase = performance_limits, .is_detail = true },
	{ .label = "Preference",
	  .entries_path = "frequency.policies",
	  .phrase = preference,
	  .is_detail = true },
	{ .label = "Preference", .phrase = platform_profile, .is_detail = true },
	{ .label = "HWP", .entries_path = PACKAGES, .phrase = hwp, .is_detail = true },
	{ .label = "Uncore", .entries_path = "uncore", .phrase = uncore, .is_detail = true },
	{ .label = "cpuidle", .phrase = idle_driver },
	{ .label = "Idle states", .entries_path = "idle.policies", .phrase = idle_states },
	{ .label = "Latency limit", .phrase = latency_limit },
	{ .label = "Latency limit", .phrase = no_latency_limit, .is_detail = true },
	{ .label = "Wake-up takes",
	  .entries_path = "idle.policies",
	  .phrase = latencies,
	  .is_detail = true },
	{ .label = "Pays off after",
	  .entries_path = "idle.policies",
	  .phrase = residencies,
	  .is_detail = true },
	{ .label = "C-state limit",
	  .entries_path = PACKAGES,
	  .phrase = cstate_limit,
	  .is_detail = true },
	{ .label = "Demotion", .entries_path = PACKAGES, .phrase = demotion, .is_detail = true },
	{ .label = "Demotion", .phrase = driver_demotion, .is_detail = true },
	{ .label = "Power limits", .entries_path = "power_limits.zones", .phrase = power_limits },
	{ .label = "Power limits", .phrase = no_power_limits },
	{ .label = "Averaged over",
	  .entries_path = "power_limits.zones",
	  .phrase = limit_windows,
	  .is_detail = true },
	{ .label = "Rating", .entries_path = PACKAGES, .phrase = rating, .is_detail = true },
	{ .label = "Devices", .entries_path = "devices", .phrase = device },
	{ .label = "Total power", .phrase = total },
	{ .label = "Total power", .phrase = plain_total, .is_detail = true },
	{ .label = "Caveat", .phrase = energy_noise },
	{ .label = "Registers", .phrase = unread_registers, .is_detail = true },
};

const size_t n_info_topics = ARRAY_SIZE(info_topics);
