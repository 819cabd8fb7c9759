/* Settings that keep the clock below what the processor can do. */
#include "why/rules/rules.h"

#include <inttypes.h>
#include <sys/param.h>

/* Each of these also lowers scaling_max_freq, which is therefore blamed last. */
enum cap_kind {
	BY_GOVERNOR,
	BY_FIRMWARE,
	BY_PERCENTAGE,
	BY_NO_TURBO,
	BY_NO_BOOST,
	BY_MAXIMUM,
	N_KINDS
};

struct cap {
	enum cap_kind kind; /* N_KINDS if there is none */
	double mhz;
	enum verdict verdict;
};

static double to_mhz(int64_t khz)
{
	return khz > 0 ? (double)khz / 1e3 : NAN;
}

static double if_lowered(const struct policy *policy, double mhz)
{
	return mhz < (1 - CLOCK_TOLERANCE) * policy_ceiling_mhz(policy) ? mhz : NAN;
}

static double cap_mhz(const struct evidence *evidence, const struct seen_cpu *cpu,
		      enum cap_kind kind)
{
	const struct settings *settings = &evidence->settings;
	const struct policy *policy = &cpu->settings->policy;
	double turbo_mhz = isnan(cpu->base_mhz) ? policy_ceiling_mhz(policy) : cpu->base_mhz;
	const struct identity *identity = &evidence->machine->identity;
	bool lacks_turbo = identity->max_mhz && identity->max_mhz == identity->base_mhz &&
			   !(identity->features & FEATURE_TURBO);

	switch (kind) {
	case BY_GOVERNOR:
		return strcmp(policy->governor, "powersave") == 0 && policy->driver[0] &&
				       !policy_is_autonomous(policy)
			       ? if_lowered(policy, fmax(to_mhz(policy->min_khz),
							 to_mhz(policy->hardware_min_khz)))
			       : NAN;
	case BY_FIRMWARE:
		return if_lowered(policy, to_mhz(policy->bios_limit_khz));
	case BY_PERCENTAGE:
		return if_lowered(policy, to_mhz(policy->hardware_max_khz *
						 MAX(settings->max_perf_pct, 0) / 100));
	case BY_NO_TURBO:
		return settings->no_turbo == 1 && !lacks_turbo ? turbo_mhz : NAN;
	case BY_NO_BOOST:
		return settings->boost == 0 || policy->boost == 0 ? turbo_mhz : NAN;
	default:
		return if_lowered(policy, to_mhz(policy->max_khz));
	}
}

/* Those switches also read "off" on a processor that has no turbo. */
static bool is_proven(const struct evidence *evidence, const struct seen_cpu *cpu,
		      enum cap_kind kind)
{
	if (kind == BY_NO_TURBO)
		return machine_has(evidence->machine, FEATURE_TURBO) ||
		       evidence->settings.packages[cpu->package].turbo_disabled == 1;
	return kind != BY_NO_BOOST || evidence->machine->identity.maker != MAKER_OTHER;
}

/*
 * A bit for each switch of turbo that reads "off" and was seen to have no effect, as acpi-cpufreq's
 * did in Linux 6.6 to 6.9. It then binds the CPUs that happened not to show that just as little.
 */
static unsigned find_dead_switches(const struct evidence *evidence)
{
	unsigned dead = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence)
		for (enum cap_kind kind = BY_NO_TURBO; kind <= BY_NO_BOOST; kind++)
			if (clock_went_beyond(cpu, cap_mhz(evidence, cpu, kind)))
				dead |= 1U << kind;
	return dead;
}

static struct cap lowest_cap(const struct evidence *evidence, const struct seen_cpu *cpu,
			     unsigned dead_switches)
{
	struct cap cap = { N_KINDS, INFINITY, VERDICT_OK };

	for (enum cap_kind kind = 0; kind < N_KINDS; kind++) {
		double limit_mhz = cap_mhz(evidence, cpu, kind);

		if (dead_switches >> kind & 1 || clock_went_beyond(cpu, limit_mhz))
			continue;
		if (limit_mhz < cap.mhz && !clocks_agree(cap.mhz, limit_mhz))
			cap = (struct cap){ kind, limit_mhz, VERDICT_SUSPECT };
	}
	if (cap.verdict && clocks_agree(cpu->mhz, cap.mhz) && is_proven(evidence, cpu, cap.kind) &&
	    cpuset_has(&evidence->load.loaded, cpu->number))
		cap.verdict = VERDICT_CAUSE;
	return cap;
}

static void restore_turbo(const struct evidence *evidence, struct finding *finding,
			  const struct seen_cpu *cpu)
{
	finding_show(finding, "Turbo, the clock above the base, is off.");
	if (evidence->settings.no_turbo == 1 &&
	    (evidence->settings.packages[cpu->package].turbo_disabled == 1 ||
	     !machine_has(evidence->machine, FEATURE_TURBO))) {
		finding_advise(finding, "turn it on in the firmware (BIOS) setup, if it is there.",
			       "more heat.");
		return;
	}
	finding_advise(finding, "turn it on.", "more heat and power.");
	if (evidence->settings.no_turbo == 1)
		finding_write(finding, "0", CPU_DIR "/intel_pstate/no_turbo");
	else if (evidence->settings.boost == 0)
		finding_write(finding, "1", CPU_DIR "/cpufreq/boost");
	else
		finding_write_cpus(finding, "1", &finding->cpus, "cpufreq/boost");
}

static void explain_cap(const struct evidence *evidence, struct finding *finding,
			const struct seen_cpu *cpu, enum cap_kind kind)
{
	const struct cpuset *cpus = &finding->cpus;
	int64_t highest_khz = 0;
	double ceiling = policy_ceiling_mhz(&cpu->settings->policy);

	switch (kind) {
	case BY_GOVERNOR:
		finding_show(finding,
			     "The \"powersave\" governor never raises it towards %.0f MHz.",
			     ceiling);
		finding_advise(finding, "let the clock follow the load.", "more heat and power.");
		finding_write_cpus(finding, "schedutil", cpus, "cpufreq/scaling_governor");
		break;
	case BY_FIRMWARE:
		finding_show(finding, "The firmware (bios_limit) keeps it from %.0f MHz.", ceiling);
		finding_advise(finding,
			       "check the charger, the cooling and the firmware (BIOS) setup.", "");
		break;
	case BY_PERCENTAGE:
		finding_show(finding, "max_perf_pct allows %" PRId64 "%% of %.0f MHz.",
			     evidence->settings.max_perf_pct, ceiling);
		finding_advise(finding, "lift it.", "more heat and power.");
		finding_write(finding, "100", CPU_DIR "/intel_pstate/max_perf_pct");
		break;
	case BY_MAXIMUM:
		finding_show(finding, "The hardware can do %.0f MHz.", ceiling);
		finding_advise(finding, "lift it.",
			       "more heat; firmware or a cooling rule may keep it.");
		/* The kernel holds each CPU to its own highest. */
		FOR_EACH_SEEN_CPU(other, evidence)
			highest_khz = MAX(highest_khz, other->settings->policy.hardware_max_khz);
		finding_write_cpus(finding, phrase("%" PRId64, highest_khz).text, cpus,
				   "cpufreq/scaling_max_freq");
		break;
	default:
		restore_turbo(evidence, finding, cpu);
	}
}

static void report_cap(const struct evidence *evidence, struct finding *finding,
		       const struct seen_cpu *cpu, unsigned dead_switches)
{
	struct cap cap = lowest_cap(evidence, cpu, dead_switches);

	FOR_EACH_SEEN_CPU(other, evidence)
		if (lowest_cap(evidence, other, dead_switches).kind == cap.kind)
			cpuset_add(&finding->cpus, other->number);
	finding_fault(finding, cap.verdict, "a setting caps the clock at %.0f MHz", cap.mhz);
	explain_cap(evidence, finding, cpu, cap.kind);
	finding_show(finding, " This binds %s", phrase_cpus(&finding->cpus).text);
	if (cap.verdict == VERDICT_CAUSE)
		finding_show(finding, "; CPU %d ran at %.0f MHz under load", cpu->number, cpu->mhz);
	finding_show(finding, ".");
}

static void report_modulation(struct finding *finding, const struct cpuset *cpus)
{
	finding->cpus = *cpus;
	finding_fault(finding, VERDICT_CAUSE, "the clock is stopped for part of the time");
	finding_show(finding, "Clock modulation, a last resort against heat, is on for %s.",
		     phrase_cpus(cpus).text);
	finding_advise(finding,
		       "the firmware or thermald sets it: check the charger and the cooling, then "
		       "power off fully.",
		       "");
}

void judge_frequency_cap(const struct evidence *evidence, struct finding *finding)
{
	const struct settings *settings = &evidence->settings;
	enum verdict worst = VERDICT_OK;
	struct cpuset modulated = { 0 };
	bool has_policy = false, may_modulate = false;
	unsigned dead_switches = find_dead_switches(evidence);
	const struct seen_cpu *capped = NULL;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		int64_t modulates = settings->cores[cpu->core].modulates_clock;
		enum verdict verdict = lowest_cap(evidence, cpu, dead_switches).verdict;

		has_policy |= cpu->settings->policy.max_khz > 0 &&
			      policy_ceiling_mhz(&cpu->settings->policy) > 0;
		may_modulate |= modulates == UNKNOWN && gap_hides_something(&settings->msr_why);
		if (modulates == 1)
			cpuset_add(&modulated, cpu->number);
		if (verdict > worst) {
			worst = verdict;
			capped = cpu;
		}
	}
	if (cpuset_count(&modulated))
		report_modulation(finding, &modulated);
	else if (capped)
		report_cap(evidence, finding, capped, dead_switches);
	else if (!has_policy)
		finding_no_policy(finding, evidence);
	else if (may_modulate && cpuset_count(&evidence->load.slow))
		finding_unknown(finding, &settings->msr_why);
	else
		finding_ok(finding, "No setting of Linux's caps the clock.");
}
