/* Preferences that lean towards speed or towards thrift. None of them forbids anything. */
#include "why/rules/rules.h"

enum { BIAS_PERFORMANCE = 0, BIAS_THRIFT = 15, N_TO_SPEED = 5, N_BIASES = 8 };

#define PREFERENCE "cpufreq/energy_performance_preference"

struct bias {
	bool holds;
	const char *words;
	const char *value, *file; /* the cure; a relative file is each CPU's */
};

/* The first N_TO_SPEED lean to speed, and the very first is the governor. */
static struct bias bias_of(const struct settings *settings, const struct seen_cpu *cpu, int index)
{
	const struct policy *policy = &cpu->settings->policy;
	bool is_pinned = (double)policy->min_khz / 1e3 >= cpu->ceiling_mhz &&
			 policy->min_khz > policy->hardware_min_khz;
	const struct bias biases[N_BIASES] = {
		{ !strcmp(policy->governor, "performance"), "The governor is \"performance\"",
		  cpu->is_autonomous ? "powersave" : "schedutil", "cpufreq/scaling_governor" },
		{ !strcmp(policy->preference, "performance"),
		  "The energy preference is \"performance\"", "balance_performance", PREFERENCE },
		{ settings->min_perf_pct == 100, "min_perf_pct is 100", "0",
		  CPU_DIR "/intel_pstate/min_perf_pct" },
		{ is_pinned, "The lowest clock is set to the highest", "0",
		  "cpufreq/scaling_min_freq" },
		{ policy->bias == BIAS_PERFORMANCE, "The energy bias is 0 (all for speed)", "6",
		  "power/energy_perf_bias" },
		{ !strcmp(settings->platform_profile, "low-power"),
		  "The platform profile is \"low-power\"", "balanced",
		  "/sys/firmware/acpi/platform_profile" },
		{ !strcmp(policy->preference, "power"), "The energy preference is \"power\"",
		  "balance_performance", PREFERENCE },
		{ policy->bias == BIAS_THRIFT, "The energy bias is 15 (all for thrift)", "6",
		  "power/energy_perf_bias" },
	};

	return biases[index];
}

/* The governor goes first: under "performance" the preference cannot be written. */
static void report_bias(struct finding *finding, const struct seen_cpu *cpu, int index)
{
	struct bias bias = bias_of(&finding->of->settings, cpu, index);
	bool to_speed = index < N_TO_SPEED;
	const char *risk = to_speed ? "short bursts of work run slower." : MORE_HEAT;

	finding_fault(finding, VERDICT_SUSPECT, "the machine is tuned for %s",
		      to_speed ? "speed, not thrift" : "thrift, not speed");
	finding_show(finding, "%s on %s", bias.words, phrase_cpus(&finding->cpus).text);
	finding_remedy(finding, (struct remedy){ ".", "choose a balanced setting.", risk,
						 bias.value, bias.file });
	if (!index && strcmp(cpu->settings->policy.preference, "performance") == 0)
		finding_write_cpus(finding, "balance_performance", &finding->cpus, PREFERENCE);
}

void judge_performance_bias(const struct evidence *evidence, struct finding *finding)
{
	bool leans = false, is_shown = false;

	for (int i = 0; i < N_BIASES; i++) {
		const struct seen_cpu *first = NULL;

		finding->cpus = (struct cpuset){ 0 };
		FOR_EACH_SEEN_CPU(cpu, evidence) {
			is_shown |= cpu->settings->policy.governor[0] ||
				    cpu->settings->policy.bias != UNKNOWN;
			if (!bias_of(&evidence->settings, cpu, i).holds)
				continue;
			cpuset_add(&finding->cpus, cpu->number);
			first = first ? first : cpu;
			leans = true;
		}
		if (first &&
		    (i < N_TO_SPEED ? evidence->load.is_quiet : cpuset_count(&evidence->load.slow)))
			return report_bias(finding, first, i);
	}
	if (leans && isnan(evidence->load.mean_pct))
		finding_unknown(finding, &evidence->gaps[INPUT_LOAD]);
	else if (leans || is_shown)
		finding_ok(finding, "No preference for speed or thrift works against this load.");
	else
		finding_unseen(finding, NULL, NO_POLICY);
}
