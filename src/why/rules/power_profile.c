/* Preferences that lean towards speed or towards thrift. None of them forbids anything. */
#include "why/rules/rules.h"

enum { BIAS_PERFORMANCE = 0, BIAS_THRIFT = 15 };

#define PREFERENCE "cpufreq/energy_performance_preference"

static bool is(const char *word, const char *other)
{
	return strcmp(word, other) == 0;
}

enum bias_id {
	SPEED_GOVERNOR,
	SPEED_PREFERENCE,
	SPEED_PERCENTAGE,
	SPEED_FLOOR,
	SPEED_BIAS,
	THRIFT_PROFILE,
	THRIFT_PREFERENCE,
	THRIFT_BIAS,
	N_BIASES
};

static const struct bias {
	bool to_speed;
	const char *words;
	const char *value, *file; /* the cure; a relative file is each CPU's */
} biases[N_BIASES] = {
	[SPEED_GOVERNOR] = { .to_speed = true, .words = "The governor is \"performance\"" },
	[SPEED_PREFERENCE] = { .to_speed = true,
			       .words = "The energy preference is \"performance\"",
			       .value = "balance_performance",
			       .file = PREFERENCE },
	[SPEED_PERCENTAGE] = { .to_speed = true,
			       .words = "min_perf_pct is 100",
			       .value = "0",
			       .file = CPU_DIR "/intel_pstate/min_perf_pct" },
	[SPEED_FLOOR] = { .to_speed = true,
			  .words = "The lowest clock is set to the highest",
			  .value = "0",
			  .file = "cpufreq/scaling_min_freq" },
	[SPEED_BIAS] = { .to_speed = true,
			 .words = "The energy bias is 0 (all for speed)",
			 .value = "6",
			 .file = "power/energy_perf_bias" },
	[THRIFT_PROFILE] = { .words = "The platform profile is \"low-power\"",
			     .value = "balanced",
			     .file = "/sys/firmware/acpi/platform_profile" },
	[THRIFT_PREFERENCE] = { .words = "The energy preference is \"power\"",
				.value = "balance_performance",
				.file = PREFERENCE },
	[THRIFT_BIAS] = { .words = "The energy bias is 15 (all for thrift)",
			  .value = "6",
			  .file = "power/energy_perf_bias" },
};

static bool holds(const struct settings *settings, const struct policy *policy, enum bias_id id)
{
	const bool truths[N_BIASES] = {
		[SPEED_GOVERNOR] = is(policy->governor, "performance"),
		[SPEED_PREFERENCE] = is(policy->preference, "performance"),
		[SPEED_PERCENTAGE] = settings->min_perf_pct == 100,
		[SPEED_FLOOR] = (double)policy->min_khz / 1e3 >= policy_ceiling_mhz(policy) &&
				policy->min_khz > policy->hardware_min_khz,
		[SPEED_BIAS] = policy->bias == BIAS_PERFORMANCE,
		[THRIFT_PROFILE] = is(settings->platform_profile, "low-power"),
		[THRIFT_PREFERENCE] = is(policy->preference, "power"),
		[THRIFT_BIAS] = policy->bias == BIAS_THRIFT,
	};

	return truths[id];
}

/* The governor goes first: under "performance" the preference cannot be written. */
static void change_governor(const struct evidence *evidence, struct finding *finding,
			    const struct cpuset *cpus)
{
	int cpu = evidence->machine->topology.index_of[cpuset_next(cpus, 0)];
	const struct policy *policy = &evidence->settings.cpus[cpu].policy;

	finding_write_cpus(finding, evidence,
			   policy_is_autonomous(policy) ? "powersave" : "schedutil", cpus,
			   "cpufreq/scaling_governor");
	if (is(policy->preference, "performance"))
		finding_write_cpus(finding, evidence, "balance_performance", cpus, PREFERENCE);
}

static void report_bias(const struct evidence *evidence, struct finding *finding,
			const struct bias *bias, const struct cpuset *cpus)
{
	finding_fault(finding, VERDICT_SUSPECT,
		      bias->to_speed ? "the machine is tuned for speed, not thrift"
				     : "the machine is tuned for thrift, not speed");
	finding_add_evidence(finding, "%s on %s.", bias->words, phrase_cpus(cpus).text);
	finding_advise(finding, "choose a balanced setting.",
		       bias->to_speed ? "short bursts of work run slower."
				      : "more heat and power.");
	if (!bias->file)
		change_governor(evidence, finding, cpus);
	else if (bias->file[0] == '/')
		finding_write(finding, evidence, bias->value, bias->file);
	else
		finding_write_cpus(finding, evidence, bias->value, cpus, bias->file);
}

static struct cpuset cpus_with_bias(const struct evidence *evidence, enum bias_id id)
{
	struct cpuset cpus = { 0 };

	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (holds(&evidence->settings, &evidence->settings.cpus[cpu].policy, id))
			cpuset_add(&cpus, evidence_cpu(evidence, cpu)->number);
	return cpus;
}

static bool shows_preferences(const struct evidence *evidence)
{
	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct policy *policy = &evidence->settings.cpus[cpu].policy;

		if (policy->governor[0] || policy->bias != UNKNOWN)
			return true;
	}
	return false;
}

void judge_performance_bias(const struct evidence *evidence, struct finding *finding)
{
	bool leans = false;

	for (enum bias_id i = 0; i < N_BIASES; i++) {
		struct cpuset cpus = cpus_with_bias(evidence, i);

		if (!cpuset_count(&cpus))
			continue;
		leans = true;
		if (biases[i].to_speed ? evidence->load.is_quiet
				       : cpuset_count(&evidence->load.slow) > 0) {
			report_bias(evidence, finding, &biases[i], &cpus);
			return;
		}
	}
	if (leans && isnan(evidence->load.mean_pct))
		finding_unknown(finding, &evidence->gaps[INPUT_LOAD]);
	else if (leans || shows_preferences(evidence))
		finding_ok(finding, "No preference for speed or thrift works against this load.");
	else
		finding_no_policy(finding, evidence);
}
