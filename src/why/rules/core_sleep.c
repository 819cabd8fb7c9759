/* Cores that may sleep deeply, but do not get to. */
#include "why/rules/rules.h"

#include <ctype.h>

enum { SUSPECT_WAKEUPS_PER_S = 1000, ASKED_PCT = 50 };

/* A handful of wake-ups in a short interval make a high rate, but prove nothing. */
enum { FEWEST_WAKEUPS = 50 };

struct wakeups {
	const struct seen_cpu *cpu;
	double per_s, mean_us, shallow_pct;
	enum verdict verdict; /* for this CPU alone: a cause if it loses most of its deep sleep */
};

/*
 * The kernel credits a sleep only once it has ended, so one long sleep may be missing from the
 * states' times. The mean therefore rests on the scheduler's idle time, and the share on what the
 * shallow states are known to hold.
 */
static struct wakeups weigh_wakeups(const struct evidence *evidence, const struct seen_cpu *cpu)
{
	double entries = 0, shallow_pct = 0, idle_pct = 100 - cpu->load_pct;

	for (size_t i = 0; i < cpu->n_states; i++) {
		entries += cpu->states[i].entries;
		shallow_pct += i + 1 < cpu->n_states ? cpu->states[i].time_pct : 0;
	}
	struct wakeups wakeups = { cpu, entries / evidence->seconds,
				   1e4 * idle_pct * evidence->seconds / entries, shallow_pct };

	if (!cpu->n_states || isnan(entries))
		wakeups.verdict = VERDICT_UNKNOWN;
	else if (entries < FEWEST_WAKEUPS)
		wakeups.verdict = VERDICT_OK;
	else if (wakeups.mean_us < (double)cpu->offered[cpu->n_states - 1].residency_us &&
		 shallow_pct > idle_pct / 2)
		wakeups.verdict = VERDICT_CAUSE;
	else if (wakeups.per_s >= SUSPECT_WAKEUPS_PER_S)
		wakeups.verdict = VERDICT_SUSPECT;
	return wakeups;
}

static void name_interrupt(struct finding *finding, const struct interrupt_leader *leader,
			   double wakeups_per_s)
{
	double per_s = leader->rise / finding->of->seconds;
	bool is_device = isdigit((unsigned char)leader->label[0]);
	/* One CPU can wake another without any interrupt. */
	bool explains = per_s >= wakeups_per_s / 10;

	if (explains)
		finding_show(finding, " Top %s: %.32s (%s%s), %.0f a second.",
			     is_device ? "interrupt" : "source", leader->description,
			     is_device ? "IRQ " : "", leader->label, per_s);
	if (explains && is_device)
		return finding_advise(finding, "stop what uses that device, or unplug it.");
	finding_advise(finding, "find the program that wakes it, and stop that.");
	finding_run(finding, "pwrstat who --wakeups");
}

/*
 * Wake-ups are a cause if a quarter of the CPUs lose their deep sleep, or a package loses its own.
 * A poller moves from CPU to CPU, so for the package the light sleep of all that it woke is summed.
 */
void judge_wakeups(const struct evidence *evidence, struct finding *finding)
{
	const struct reason *gap = &evidence->gaps[INPUT_PACKAGE_SLEEP];
	struct wakeups worst = { .verdict = VERDICT_OK };
	struct cpuset disturbed = { 0 };
	double shallow_pct = 0;
	int n_cpus = 0, n_sleepless = 0;
	bool is_package_awake = false;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		struct wakeups one = weigh_wakeups(evidence, cpu);

		n_cpus++;
		if (one.verdict == worst.verdict ? one.per_s > worst.per_s
						 : one.verdict > worst.verdict)
			worst = one;
		if (one.verdict < VERDICT_SUSPECT)
			continue;
		cpuset_add(&disturbed, cpu->number);
		n_sleepless += one.verdict == VERDICT_CAUSE;
		shallow_pct += one.shallow_pct;
		is_package_awake |=
			package_time_pct(&evidence->packages[cpu->package], 0) < PACKAGE_MOSTLY_PCT;
	}
	if (worst.verdict == VERDICT_UNKNOWN)
		return finding_absent(finding, "some CPUs' wake-ups could not be counted", "");
	if (worst.verdict == VERDICT_OK)
		return finding_ok(finding, "No CPU wakes more than %.0f times a second.",
				  ceil(worst.per_s));
	const struct idle_state *deepest = &worst.cpu->offered[worst.cpu->n_states - 1];
	bool could_cost = n_sleepless || shallow_pct > 50;
	bool costs_package = could_cost && is_package_awake && !gap_hides_something(gap);
	bool is_cause = costs_package || 4 * n_sleepless >= n_cpus;

	finding_fault(finding, is_cause ? VERDICT_CAUSE : VERDICT_SUSPECT,
		      "constant wake-ups disturb %s", phrase_cpus(&disturbed).text);
	if (!is_cause && could_cost && gap->obstacle == OBSTACLE_DENIED)
		finding_unknown(finding, gap);
	finding_show(finding, "CPU %d wakes %.0f times a second", worst.cpu->number, worst.per_s);
	if (worst.verdict == VERDICT_CAUSE)
		finding_show(finding, ", every %.0f us; deep sleep (%s) needs %d us", worst.mean_us,
			     deepest->name, (int)deepest->residency_us);
	finding_show(finding, costs_package ? ". The chip stays awake."
			      : is_cause    ? "."
					    : ". That was not seen to cost much sleep.");
	name_interrupt(finding, &worst.cpu->interrupt, worst.per_s);
}

/*
 * A core sleeps only while all its threads do. This is the least that their sleeps can overlap.
 * ACPI's C3 is the firmware's deepest state, whatever the processor calls it.
 */
static double asked_deep_pct(const struct evidence *evidence, int core)
{
	bool is_acpi = strcmp(evidence->settings.idle_driver, "acpi_idle") == 0;
	double awake_pct = 0;

	for (int index = 0; index < evidence->settings.n_cpus; index++) {
		const struct seen_cpu *cpu = &evidence->cpus[index];

		if (cpu->core != core || !machine_cpu_online(evidence->machine, index))
			continue;
		awake_pct += 100;
		for (size_t i = 0; i < cpu->n_states; i++)
			if (idle_state_depth(cpu->offered[i].name, i) >=
			    (is_acpi || strstr(cpu->offered[i].name, "ACPI") ? 3 : DEEP_STATE))
				awake_pct -= cpu->states[i].time_pct;
	}
	return 100 - awake_pct;
}

static void report_demotion(struct finding *finding, const struct seen_cpu *cpu,
			    const struct cpuset *demoted)
{
	const struct settings *settings = &finding->of->settings;
	const struct cstate_config *config = &settings->cores[cpu->core].cstates;
	bool is_on =
		settings->c1_demotion == 1 || config->demotes_c1 == 1 || config->demotes_c3 == 1;

	finding_fault(finding, is_on ? VERDICT_CAUSE : VERDICT_SUSPECT,
		      "the processor sleeps more lightly than asked");
	finding_show(finding,
		     "Linux asked for deep sleep on %s for %.0f%% of the time, and got %.0f%%.%s",
		     phrase_cpus(demoted).text, asked_deep_pct(finding->of, cpu->core),
		     cpu->core_deep_pct,
		     is_on ? " The processor is set to overrule it (demotion)." : "");
	finding_advise(finding,
		       is_on ? "turn that off."
			     : "in the firmware (BIOS) setup, turn \"C6\" on and \"demotion\" off.",
		       "waking takes longer.");
	if (settings->c1_demotion == 1)
		finding_write(finding, "0", CPU_DIR "/cpuidle/intel_c1_demotion");
	else if (config->demotes_c1 == 1)
		finding_run(finding, "pepc cstates config --c1-demotion off");
	else if (is_on)
		finding_show(finding, " Only the firmware (BIOS) setup has the switch.");
	else if (settings->msr_why.obstacle == OBSTACLE_DENIED)
		finding_unknown(finding, &settings->msr_why);
}

void judge_demotion(const struct evidence *evidence, struct finding *finding)
{
	struct cpuset demoted = { 0 };
	const struct seen_cpu *first = NULL;
	int n_measured = 0, n_asked = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		double got_pct = cpu->core_deep_pct;
		double asked_pct = asked_deep_pct(evidence, cpu->core);

		n_measured += !isnan(got_pct);
		n_asked += !isnan(got_pct) && asked_pct >= ASKED_PCT;
		if (asked_pct >= ASKED_PCT && got_pct < asked_pct / 2) {
			cpuset_add(&demoted, cpu->number);
			first = first ? first : cpu;
		}
	}
	if (first)
		report_demotion(finding, first, &demoted);
	else if (!n_measured)
		finding_unknown(finding, &evidence->gaps[INPUT_CORE_SLEEP]);
	else if (n_asked)
		finding_ok(finding, "The cores slept as deeply as Linux asked.");
	else if (!finding_needs_states(finding) && !finding_needs_quiet(finding))
		finding_ok(finding, "Linux seldom asked for deep sleep, so none was refused.");
}
