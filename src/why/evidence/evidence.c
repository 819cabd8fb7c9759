#include "why/evidence/evidence.h"

#include "machine/base_clock.h"

#include <ctype.h>

enum { WORKING_PCT = 50, LOADED_PCT = 80 };

#define SLOW_SHARE 0.9
#define NEAR_LOWEST 1.25

const int package_state_depths[N_PACKAGE_STATES] = { 2, 3, 6, 7, 8, 9, 10 };

int evidence_next_cpu(const struct evidence *evidence, int from)
{
	for (int cpu = from; cpu < evidence->settings.n_cpus; cpu++)
		if (evidence->settings.cpus[cpu].is_read)
			return cpu;
	return -1;
}

double evidence_base_mhz(const struct evidence *evidence, int cpu)
{
	return base_clock_mhz(evidence_cpu(evidence, cpu), &evidence->settings,
			      &evidence->machine->identity, evidence->cpus[cpu].tsc_mhz);
}

bool evidence_near_lowest_clock(const struct evidence *evidence, int cpu)
{
	double lowest_mhz = (double)evidence->settings.cpus[cpu].policy.hardware_min_khz / 1e3;

	return evidence->cpus[cpu].mhz <= NEAR_LOWEST * lowest_mhz;
}

/*
 * With no base frequency to go by, a third of the highest is below that of nearly any part. And
 * intel_pstate's base is what the processor guarantees now, which sinks with whatever slows it.
 */
static bool is_slow(const struct evidence *evidence, int cpu)
{
	double mhz = evidence->cpus[cpu].mhz, base_mhz = evidence_base_mhz(evidence, cpu);
	double highest_mhz = (double)evidence->settings.cpus[cpu].policy.hardware_max_khz / 1e3;

	return mhz < SLOW_SHARE * (isnan(base_mhz) ? highest_mhz / 3 : base_mhz) ||
	       (evidence_near_lowest_clock(evidence, cpu) && mhz < highest_mhz / 3);
}

const struct reason *evidence_gap(const struct evidence *evidence, enum rule_input input)
{
	switch (input) {
	case INPUT_REGISTERS:
		return &evidence->settings.msr_why;
	case INPUT_POWER_LIMITS:
		return &evidence->settings.zones_why;
	case INPUT_LATENCY:
		return &evidence->latency.limit.why;
	default:
		return &evidence->gaps[input];
	}
}

void evidence_weigh_load(struct evidence *evidence)
{
	struct load *load = &evidence->load;
	double sum_pct = 0, highest_pct = 0;
	int count = 0;

	*load = (struct load){ 0 };
	FOR_EACH_SEEN_CPU(cpu, evidence) {
		double load_pct = evidence->cpus[cpu].load_pct;
		int number = evidence_cpu(evidence, cpu)->number;

		if (isnan(load_pct))
			continue;
		sum_pct += load_pct;
		highest_pct = fmax(highest_pct, load_pct);
		count++;
		if (load_pct > WORKING_PCT)
			cpuset_add(&load->working, number);
		if (load_pct > LOADED_PCT)
			cpuset_add(&load->loaded, number);
		if (load_pct > LOADED_PCT && is_slow(evidence, cpu))
			cpuset_add(&load->slow, number);
	}
	load->mean_pct = count ? sum_pct / count : NAN;
	load->is_quiet = is_quiet(load->mean_pct, highest_pct);
}

bool evidence_package_has(const struct evidence *evidence, int package, const struct cpuset *cpus)
{
	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (evidence_cpu(evidence, cpu)->unit[SCOPE_PACKAGE] == package &&
		    cpuset_has(cpus, evidence_cpu(evidence, cpu)->number))
			return true;
	return false;
}

double policy_ceiling_mhz(const struct policy *policy)
{
	int64_t khz = policy->table_max_khz > 0 ? policy->table_max_khz : policy->hardware_max_khz;

	return khz > 0 ? (double)khz / 1e3 : NAN;
}

bool policy_is_autonomous(const struct policy *policy)
{
	return strcmp(policy->driver, "intel_pstate") == 0 ||
	       strcmp(policy->driver, "amd-pstate-epp") == 0;
}

double package_time_pct(const struct package_figures *package, int depth)
{
	double sum_pct = NAN;

	for (int i = 0; i < N_PACKAGE_STATES; i++)
		if (package_state_depths[i] >= depth && !isnan(package->residency_pct[i]))
			sum_pct = fmax(sum_pct, 0) + package->residency_pct[i];
	return sum_pct;
}

/* Old kernels say "NHM-C3" and "C6-SKX"; arm64 has "WFI" and "cpu-sleep". */
int idle_state_depth(const char *name, size_t index)
{
	for (const char *at = name; (at = strchr(at, 'C')); at++)
		if (isdigit((unsigned char)at[1]))
			return (int)(strtol(at + 1, NULL, 10) % 100);
	return strcmp(name, "POLL") == 0 ? 0 : strstr(name, "haltpoll") ? 1 : (int)index + 1;
}

/* A cure is pasted into the shell that started pwrstat, which need not be root's. */
static const char *sudo_for(const struct privilege *privilege)
{
	if (getenv("DOAS_USER"))
		return "doas ";
	return !privilege->is_root || getenv("SUDO_USER") || getenv("PKEXEC_UID") ? "sudo " : "";
}

void evidence_load_settings(struct evidence *evidence, const struct settings_request *request)
{
	evidence->machine = request->machine;
	evidence->is_copy = request->root->sysroot;
	evidence->sudo = sudo_for(request->privilege);
	settings_free(&evidence->settings);
	latency_free(&evidence->latency);
	cooling_load(&evidence->cooling, request->root);
	latency_load(&evidence->latency, request->root);
	settings_load(&evidence->settings, request);
}

void evidence_free(struct evidence *evidence)
{
	settings_free(&evidence->settings);
	latency_free(&evidence->latency);
	cgroups_free(&evidence->cgroups);
	sleep_blockers_free(&evidence->devices);
	free(evidence->cpus);
	free(evidence->packages);
	free(evidence->zone_watts);
}
