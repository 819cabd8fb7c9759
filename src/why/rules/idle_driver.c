/* Sleep that was ruled out when the machine started: by a kernel parameter, or by the firmware. */
#include "why/rules/rules.h"

#include <ctype.h>

enum { POLLING_PCT = 10 };

#define REMOVE_AND_REBOOT "remove that from the boot line (often in /etc/default/grub), and reboot."
#define TURN_ON_IN_FIRMWARE "in the firmware (BIOS) setup, turn on \"C-states\" and \"MWAIT\"."
#define SLOWER_WAKING "CPUs wake a little more slowly."

/* The last word of the kernel's own that fits the pattern, without its quotes; or else empty. */
static struct phrase find_parameter(const struct evidence *evidence, const char *pattern)
{
	struct phrase found = { "" };
	struct text word FREED_BY(text_free) = { 0 };

	for (const char *at = evidence->settings.command_line; at && *at; at += *at != '\0') {
		text_clear(&word);
		for (bool quoted = false; *at && (quoted || !isspace((unsigned char)*at)); at++)
			if (*at == '"')
				quoted = !quoted;
			else
				text_add_char(&word, *at);
		if (strcmp(text_string(&word), "--") == 0)
			break;
		if (name_fits(word.bytes, pattern))
			found = phrase_foreign(word.bytes, word.length);
	}
	return found;
}

/* The time for which an idle CPU was seen to spin, or 0. */
static double spinning_pct(const struct evidence *evidence, const struct seen_cpu *cpu)
{
	if (cpu->n_states && idle_state_depth(cpu->offered[0].name, 0) == 0 &&
	    cpu->states[0].time_pct >= POLLING_PCT)
		return cpu->states[0].time_pct;
	return evidence->load.is_quiet && cpu->active_pct >= SPINNING_PCT
		       ? cpu->active_pct - cpu->load_pct
		       : 0;
}

void judge_idle_poll(const struct evidence *evidence, struct finding *finding)
{
	/* Each architecture heeds only one of the two. */
	const char *parameter =
		evidence->machine->identity.maker == MAKER_OTHER ? "nohlt" : "idle=poll";
	bool polls = *find_parameter(evidence, parameter).text;
	struct cpuset spinning = { 0 };
	double most_pct = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		if (spinning_pct(evidence, cpu) > 0)
			cpuset_add(&spinning, cpu->number);
		most_pct = fmax(most_pct, spinning_pct(evidence, cpu));
		polls &= !sleep_went_beyond(cpu, 0);
	}
	if (polls) {
		finding_fault(finding, VERDICT_CAUSE,
			      "idle CPUs spin at full power, and never sleep");
		finding_show(finding, "The kernel was started with %s.", parameter);
		if (most_pct > 0)
			finding_show(finding, " %s ran for up to %.0f%% of the time with no work.",
				     phrase_cpus(&spinning).text, most_pct);
		finding_advise(finding, REMOVE_AND_REBOOT, SLOWER_WAKING);
	} else if (most_pct > 0 && !evidence->is_guest) {
		finding_fault(finding, VERDICT_SUSPECT, "idle CPUs spin instead of sleeping");
		finding_show(finding, "%s ran for up to %.0f%% of the time with no work to do.",
			     phrase_cpus(&spinning).text, most_pct);
		finding_advise(
			finding,
			"look for a low-latency profile (tuned-adm active), or for a program "
			"that wakes them ceaselessly.");
	} else if (!evidence->settings.command_line) {
		finding_absent(finding, "there is no /proc/cmdline", ON_THE_MACHINE);
	} else {
		finding_ok(finding, "No kernel parameter makes idle CPUs spin.");
	}
}

/* Unless `most` is UNKNOWN, it is added only if its number is at most that. */
static void add_parameter(struct text *list, const struct evidence *evidence, const char *name,
			  int64_t most)
{
	struct phrase word = find_parameter(evidence, name);
	int64_t number;

	if (word.text[0] &&
	    (most < 0 || (parse_i64(strchr(word.text, '=') + 1, &number) && number <= most)))
		text_add_item(list, " and ", "%s", word.text);
}

/* The idle states that the kernel offers, over all CPUs. */
struct offered_states {
	struct cpuset shallow; /* the CPUs that have states, but none beyond C1 */
	const char *last_name; /* of such a CPU's states */
	int n_deep;            /* those that have one */
	int64_t deepest_index;
};

static struct offered_states list_states(const struct evidence *evidence)
{
	struct offered_states states = { .deepest_index = 1 };

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		size_t last = cpu->n_states - 1;

		if (!cpu->n_states)
			continue;
		if (idle_state_depth(cpu->offered[last].name, last) > 1) {
			states.n_deep++;
			states.deepest_index = (int64_t)last;
		} else {
			cpuset_add(&states.shallow, cpu->number);
			states.last_name = cpu->offered[last].name;
		}
	}
	return states;
}

/*
 * Each driver heeds only its own max_cstate, which takes nothing away if it is beyond the list. The
 * kernel takes '-' and '_' for the same.
 */
static void list_parameters(struct text *list, const struct evidence *evidence,
			    const struct offered_states *states)
{
	const char *driver = evidence->settings.idle_driver;
	bool is_intel = evidence->machine->identity.maker == MAKER_INTEL;
	bool is_native = strcmp(driver, "intel_idle") == 0;

	if (!states->n_deep) {
		add_parameter(list, evidence, "cpuidle.off=1", UNKNOWN);
		add_parameter(list, evidence, "idle=halt", UNKNOWN);
	}
	if (is_intel && !is_native)
		add_parameter(list, evidence, "idle=nomwait", UNKNOWN);
	if (is_intel)
		add_parameter(list, evidence, "intel[-_]idle.max[-_]cstate=*",
			      is_native ? states->deepest_index + !states->n_deep : 0);
	if (!is_native)
		add_parameter(list, evidence, "processor.max[-_]cstate=*", states->deepest_index);
}

/* Outside x86 a machine may have no deeper state at all, or be a guest without saying so. */
static enum verdict weigh_states(const struct evidence *evidence,
				 const struct offered_states *states, bool has_parameters)
{
	const char *driver = evidence->settings.idle_driver;
	bool is_x86 = evidence->machine->identity.maker != MAKER_OTHER;

	if (cpuset_count(&states->shallow) || strcmp(driver, "none") == 0)
		return is_x86 || has_parameters ? VERDICT_CAUSE : VERDICT_SUSPECT;
	if (states->n_deep)
		return has_parameters ? VERDICT_SUSPECT : VERDICT_OK;
	if (*find_parameter(evidence, "@(cpuidle.off=1|idle=halt)").text)
		return VERDICT_CAUSE;
	if (evidence->is_copy)
		return VERDICT_UNKNOWN;
	return is_x86 && driver[0] ? VERDICT_CAUSE : VERDICT_SUSPECT;
}

void judge_no_idle_driver(const struct evidence *evidence, struct finding *finding)
{
	struct offered_states states = list_states(evidence);
	struct text parameters FREED_BY(text_free) = { 0 };

	list_parameters(&parameters, evidence, &states);
	enum verdict verdict = weigh_states(evidence, &states, parameters.length);

	if (evidence->is_guest)
		return finding_ok(finding, "A virtual machine leaves deep sleep to its host.");
	if (verdict == VERDICT_OK)
		return finding_ok(finding, "The kernel's driver offers deep sleep states.");
	if (verdict == VERDICT_UNKNOWN && finding_needs_states(finding))
		return;
	if (cpuset_count(&states.shallow)) {
		finding_fault(finding, verdict, "the kernel knows no deep sleep state");
		finding_show(finding, "It has only light ones, up to %s, for %s.", states.last_name,
			     phrase_cpus(&states.shallow).text);
	} else if (states.n_deep) {
		finding_fault(finding, verdict, "a boot setting may hide deep sleep states");
		finding_show(finding, "The kernel's driver, %s, offers %d.",
			     evidence->settings.idle_driver, (int)states.deepest_index);
	} else {
		finding_fault(finding, verdict, "the kernel has no way to put CPUs to deep sleep");
		finding_show(finding, "It lists no sleep states, so idle CPUs only pause.");
	}
	if (parameters.length)
		finding_show(finding, " It was started with %s.", text_string(&parameters));
	finding_advise(finding, parameters.length ? REMOVE_AND_REBOOT : TURN_ON_IN_FIRMWARE,
		       SLOWER_WAKING);
}
