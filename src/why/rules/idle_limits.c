/* Sleep states that the kernel has, but may not use. */
#include "why/rules/rules.h"

#define JUST_BARRED "CPUs entered a state that is barred now"

enum { MOST_HOLDERS_NAMED = 2, MOST_HOLDERS_ENDED = 8 };

static void advise_waking(struct finding *finding, const char *advice,
			  const struct idle_state *state)
{
	struct phrase risk = phrase("waking takes up to %d us.", (int)state->latency_us);

	finding_advise(finding, advice, state->latency_us > 0 ? risk.text : "waking takes longer.");
}

/* Whether the CPU kept entering the state, so that what bars it was set only just now. */
static bool was_entered(const struct seen_cpu *cpu, const struct idle_state *state)
{
	return sleep_went_beyond(cpu, state - cpu->offered - 1);
}

/* A hybrid's kinds of core may have their deepest states in different places. */
static void enable_deepest(struct finding *finding, const struct cpuset *disabled)
{
	for (size_t count = 1; count <= MAX_IDLE_STATES; count++) {
		struct cpuset cpus = { 0 };

		FOR_EACH_SEEN_CPU(cpu, finding->of)
			if (cpu->n_states == count && cpuset_has(disabled, cpu->number))
				cpuset_add(&cpus, cpu->number);
		if (cpuset_count(&cpus))
			finding_write_cpus(finding, "0", &cpus,
					   phrase("cpuidle/state%zu/disable", count - 1).text);
	}
}

void judge_state_disabled(const struct evidence *evidence, struct finding *finding)
{
	const struct idle_state *state = NULL;
	struct cpuset disabled = { 0 };
	bool is_unread = false, is_barred = false;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct idle_state *deepest =
			cpu->n_states ? &cpu->offered[cpu->n_states - 1] : NULL;

		is_unread |= deepest && deepest->disabled == UNKNOWN;
		is_barred |= deepest && deepest->disabled == 1;
		if (!deepest || deepest->disabled != 1 || was_entered(cpu, deepest))
			continue;
		cpuset_add(&disabled, cpu->number);
		state = state ? state : deepest;
	}
	if (!state && is_barred)
		return finding_absent(finding, JUST_BARRED, "ask again");
	if (!state && is_unread)
		return finding_absent(finding, "the kernel does not show which states are disabled",
				      "");
	if (!state)
		return finding_ok(finding, "Each CPU's deepest sleep state is enabled.");
	finding_fault(finding, VERDICT_CAUSE, "the deepest sleep state is switched off");
	finding_show(finding, "%s is disabled on %s", state->name, phrase_cpus(&disabled).text);
	if (state->disabled_by_default == 1) {
		finding_show(finding,
			     ", and has been since boot: the firmware does not list it, or "
			     "the kernel was given intel_idle.states_off.");
		advise_waking(finding, "turn it on in the firmware (BIOS) setup.", state);
	} else {
		finding_show(finding, ". One light sleeper keeps the whole chip awake.");
		advise_waking(finding, "switch it back on.", state);
		enable_deepest(finding, &disabled);
	}
}

/* The state that the limit bars, or NULL. One that takes exactly as long is allowed. */
static const struct idle_state *barred_state(const struct seen_cpu *cpu, int64_t limit_us)
{
	for (size_t i = cpu->n_states; limit_us != UNKNOWN && i-- > 0;)
		if (cpu->offered[i].disabled != 1 && cpu->offered[i].latency_us > limit_us)
			return &cpu->offered[i];
	return NULL;
}

static void report_request(struct finding *finding, const struct idle_state *state)
{
	const struct latency_limit *limit = &finding->of->settings.latency;
	const struct holders *holders = &finding->of->latency_holders;

	finding_fault(finding, VERDICT_CAUSE, "a demand for quick waking forbids deep sleep");
	finding_show(finding, "%s allows %d us to wake; %s needs %d us.", limit->device,
		     (int)limit->us, state->name, (int)state->latency_us);
	if (!holders->count) {
		finding_show(finding, " No process in sight holds it, so a driver may.");
		finding_advise(
			finding,
			"stop sound, video and network devices one at a time, and ask again.");
		return;
	}
	finding_show(finding, holders->count == 1 ? " It is held by" : " Requests are held by");
	finding_show_holders(finding, holders, MOST_HOLDERS_NAMED);
	if (FIND(holders->items, holders->count, strcmp(it->name.text, "tuned") == 0)) {
		advise_waking(finding, "leave the low-latency profile.", state);
		finding_run(finding, "tuned-adm profile balanced");
		return;
	}
	finding_advise(finding,
		       holders->count == 1 ? "stop that program, or change its settings."
					   : "stop them, one by one: any may be the strict one.",
		       "its work ends.");
	if (holders->items[0].pid == 1 || holders->count > MOST_HOLDERS_ENDED)
		return;
	finding_run(finding, "kill");
	for (size_t i = 0; i < holders->count; i++)
		text_add_format(&finding->command, " %d", holders->items[i].pid);
}

/* The deepest state that is enabled, if CPUs did go to sleep but none in that one; else NULL. */
static const struct idle_state *unused_state(const struct evidence *evidence)
{
	const struct idle_state *unused = NULL;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct idle_state *deepest = barred_state(cpu, INT64_MIN); /* bars them all */

		if (deepest && cpu->states[deepest - cpu->offered].entries != 0)
			return NULL;
		for (size_t i = 0; i < cpu->n_states; i++)
			unused = cpu->states[i].entries > 0 ? deepest : unused;
	}
	return unused;
}

void judge_latency_limit(const struct evidence *evidence, struct finding *finding)
{
	const struct latency_limit *latency = &evidence->settings.latency;
	const struct idle_state *state = NULL;
	struct cpuset limited = { 0 };
	bool is_barred = false;
	int own_limit_us = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct idle_state *for_all = barred_state(cpu, latency->us);
		const struct idle_state *own = barred_state(cpu, cpu->settings->latency_limit_us);

		is_barred |= for_all || own;
		if (for_all && !was_entered(cpu, for_all))
			return report_request(finding, for_all);
		if (own && !was_entered(cpu, own)) {
			cpuset_add(&limited, cpu->number);
			own_limit_us = (int)cpu->settings->latency_limit_us;
			state = own;
		}
	}
	if (state) {
		finding_fault(finding, VERDICT_CAUSE,
			      "a demand for quick waking forbids deep sleep");
		finding_show(finding, "%s must wake within %d us; %s needs %d us.",
			     phrase_cpus(&limited).text, own_limit_us, state->name,
			     (int)state->latency_us);
		advise_waking(finding, "lift that limit.", state);
		finding_write_cpus(finding, "0", &limited, "power/pm_qos_resume_latency_us");
	} else if (is_barred) {
		finding_absent(finding, JUST_BARRED, "ask again");
	} else if (latency->us != UNKNOWN) {
		finding_ok(finding, "No limit on the time to wake bars a sleep state.");
	} else if (evidence->load.is_quiet && (state = unused_state(evidence))) {
		finding_fault(finding, VERDICT_SUSPECT, "something may be forbidding deep sleep");
		finding_show(finding,
			     "The machine is quiet, yet no CPU entered %s. A program may demand "
			     "quick waking, but %s.",
			     state->name, latency->why.cause);
		text_add_format(&finding->advice, "to find out, %s.",
				latency->why.cure[0] ? latency->why.cure : "read that device");
	} else {
		finding_unknown(finding, &latency->why);
	}
}
