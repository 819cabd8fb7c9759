/* Settings that keep the clock below what the processor can do. */
#include "why/rules/rules.h"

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
	const struct seen_cpu *cpu;
};

/* Clocks within this share of each other, or within a step, are too close to be told apart. */
#define CLOCK_TOLERANCE 0.05
#define CLOCK_STEP_MHZ 100

static bool clocks_agree(double mhz, double other_mhz)
{
	return fabs(mhz - other_mhz) <= fmax(CLOCK_TOLERANCE * other_mhz, CLOCK_STEP_MHZ);
}

static bool clock_went_beyond(const struct seen_cpu *cpu, double mhz)
{
	return cpu->mhz > mhz && !clocks_agree(cpu->mhz, mhz);
}

static double cap_mhz(const struct evidence *evidence, const struct seen_cpu *cpu,
		      enum cap_kind kind)
{
	const struct settings *settings = &evidence->settings;
	const struct policy *policy = &cpu->settings->policy;
	const struct identity *identity = &evidence->machine->identity;
	double turbo_mhz = isnan(cpu->base_mhz) ? cpu->ceiling_mhz : cpu->base_mhz;
	bool lacks_turbo = identity->max_mhz && identity->max_mhz == identity->base_mhz &&
			   !(identity->features & FEATURE_TURBO);
	bool stays_low = strcmp(policy->governor, "powersave") == 0 && policy->driver[0] &&
			 !cpu->is_autonomous;
	const int64_t caps_khz[N_KINDS] = {
		[BY_GOVERNOR] = stays_low ? MAX(policy->min_khz, policy->hardware_min_khz) : 0,
		[BY_FIRMWARE] = policy->bios_limit_khz,
		[BY_PERCENTAGE] = policy->hardware_max_khz * MAX(settings->max_perf_pct, 0) / 100,
		[BY_MAXIMUM] = policy->max_khz,
	};
	double mhz = (double)caps_khz[kind] / 1e3;

	if ((kind == BY_NO_TURBO && settings->no_turbo == 1 && !lacks_turbo) ||
	    (kind == BY_NO_BOOST && (settings->boost == 0 || policy->boost == 0)))
		return turbo_mhz;
	return mhz > 0 && mhz < (1 - CLOCK_TOLERANCE) * cpu->ceiling_mhz ? mhz : NAN;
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
			cap = (struct cap){ kind, limit_mhz, VERDICT_SUSPECT, cpu };
	}
	if (cap.verdict && clocks_agree(cpu->mhz, cap.mhz) && is_proven(evidence, cpu, cap.kind) &&
	    cpuset_has(&evidence->load.loaded, cpu->number))
		cap.verdict = VERDICT_CAUSE;
	return cap;
}

static struct remedy turbo_remedy(const struct evidence *evidence, const struct seen_cpu *cpu)
{
	const struct settings *settings = &evidence->settings;
	const char *seen = "Turbo, the clock above the base, is off.";

	if (settings->no_turbo != 1)
		return (struct remedy){ seen, "turn it on.", MORE_HEAT, "1",
					settings->boost == 0 ? CPU_DIR "/cpufreq/boost"
							     : "cpufreq/boost" };
	if (settings->packages[cpu->package].turbo_disabled == 1 ||
	    !machine_has(evidence->machine, FEATURE_TURBO))
		return (struct remedy){ seen,
					"turn it on in the firmware (BIOS) setup, if it is there.",
					"more heat." };
	return (struct remedy){ seen, "turn it on.", MORE_HEAT, "0",
				CPU_DIR "/intel_pstate/no_turbo" };
}

/* The evidence of each is followed by the hardware's highest clock. */
static const struct remedy remedies[N_KINDS] = {
	[BY_GOVERNOR] = { "The \"powersave\" governor never raises it towards",
			  "let the clock follow the load.", MORE_HEAT, "schedutil",
			  "cpufreq/scaling_governor" },
	[BY_FIRMWARE] = { "The firmware (bios_limit) keeps it from",
			  "check the charger, the cooling and the firmware (BIOS) setup." },
	[BY_PERCENTAGE] = { "max_perf_pct allows", "lift it.", MORE_HEAT, "100",
			    CPU_DIR "/intel_pstate/max_perf_pct" },
	[BY_MAXIMUM] = { "The hardware can do", "lift it.",
			 "more heat; firmware or a cooling rule may keep it." },
};

static void report_cap(const struct evidence *evidence, struct finding *finding, struct cap cap,
		       unsigned dead_switches)
{
	const struct seen_cpu *cpu = cap.cpu;
	bool is_of_turbo = cap.kind == BY_NO_TURBO || cap.kind == BY_NO_BOOST;
	int64_t highest_khz = 0;

	FOR_EACH_SEEN_CPU(other, evidence) {
		if (lowest_cap(evidence, other, dead_switches).kind == cap.kind)
			cpuset_add(&finding->cpus, other->number);
		highest_khz = MAX(highest_khz, other->settings->policy.hardware_max_khz);
	}
	finding_fault(finding, cap.verdict, "a setting caps the clock at %.0f MHz", cap.mhz);
	finding_remedy(finding, is_of_turbo ? turbo_remedy(evidence, cpu) : remedies[cap.kind]);
	/* The kernel holds each CPU to its own highest. */
	if (cap.kind == BY_MAXIMUM)
		finding_write_cpus(finding, phrase("%.0f", (double)highest_khz).text,
				   &finding->cpus, "cpufreq/scaling_max_freq");
	if (cap.kind == BY_PERCENTAGE)
		finding_show(finding, " %d%% of", (int)evidence->settings.max_perf_pct);
	if (!is_of_turbo)
		finding_show(finding, " %.0f MHz.", cpu->ceiling_mhz);
	finding_show(finding, " This binds %s", phrase_cpus(&finding->cpus).text);
	if (cap.verdict == VERDICT_CAUSE)
		finding_show(finding, "; CPU %d ran at %.0f MHz under load", cpu->number, cpu->mhz);
	finding_show(finding, ".");
}

void judge_frequency_cap(const struct evidence *evidence, struct finding *finding)
{
	const struct settings *settings = &evidence->settings;
	struct cap worst = { .verdict = VERDICT_OK };
	bool has_policy = false, may_modulate = false;
	unsigned dead_switches = find_dead_switches(evidence);

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		int64_t modulates = settings->cores[cpu->core].modulates_clock;
		struct cap cap = lowest_cap(evidence, cpu, dead_switches);

		has_policy |= cpu->settings->policy.max_khz > 0 && cpu->ceiling_mhz > 0;
		may_modulate |= modulates == UNKNOWN && gap_hides_something(&settings->msr_why);
		if (modulates == 1)
			cpuset_add(&finding->cpus, cpu->number);
		if (cap.verdict > worst.verdict)
			worst = cap;
	}
	if (cpuset_count(&finding->cpus)) {
		finding_fault(finding, VERDICT_CAUSE, "the clock is stopped for part of the time");
		finding_show(finding, "Clock modulation, a last resort against heat, is on for %s.",
			     phrase_cpus(&finding->cpus).text);
		return finding_advise(finding, "the firmware or thermald sets it: check the "
					       "charger and the cooling, then power off fully.");
	}
	if (worst.cpu)
		report_cap(evidence, finding, worst, dead_switches);
	else if (!has_policy)
		finding_unseen(finding, NULL, NO_POLICY);
	else if (may_modulate && cpuset_count(&evidence->load.slow))
		finding_unknown(finding, &settings->msr_why);
	else
		finding_ok(finding, "No setting of Linux's caps the clock.");
}
