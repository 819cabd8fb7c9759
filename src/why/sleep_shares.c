#include "why/sleep_shares.h"

#include <stdio.h>

/* Less than this can be the rounding of the scheduler's ticks. */
enum { LEAST_UNCOUNTED_PCT = 2 };

static void add_share(struct sleep_shares *shares, const char *state, double pct)
{
	size_t i = 0;

	while (i < shares->count && strcmp(shares->items[i].state, state) != 0)
		i++;
	if (i == ARRAY_SIZE(shares->items))
		return;
	if (i == shares->count)
		snprintf(shares->items[shares->count++].state, WORD_BYTES, "%s", state);
	shares->items[i].pct += pct;
}

/*
 * The kernel counts a sleep when it ends, so the states' times can hold an earlier sleep and lack
 * the present one. They are therefore cut to the CPU's idle time; returns what they leave of that.
 */
static double add_cpu(struct sleep_shares *shares, const struct evidence *evidence, int cpu)
{
	const struct cpu_settings *settings = &evidence->settings.cpus[cpu];
	const struct cpu_figures *figures = &evidence->cpus[cpu];
	double idle_pct = 100 - figures->load_pct, counted_pct = 0;

	for (size_t i = 0; i < settings->n_states; i++)
		counted_pct += fmax(figures->states[i].time_pct, 0);
	double scale = counted_pct > idle_pct ? idle_pct / counted_pct : 1;

	add_share(shares, "awake", figures->load_pct);
	for (size_t i = 0; i < settings->n_states; i++)
		if (!isnan(figures->states[i].time_pct))
			add_share(shares, settings->states[i].name,
				  scale * figures->states[i].time_pct);
	return idle_pct - scale * counted_pct;
}

struct sleep_shares sleep_shares_of_cpus(const struct evidence *evidence)
{
	struct sleep_shares shares = { 0 };
	double uncounted_pct = 0;
	int n_cpus = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (evidence->settings.cpus[cpu].n_states && !isnan(evidence->cpus[cpu].load_pct)) {
			uncounted_pct += add_cpu(&shares, evidence, cpu);
			n_cpus++;
		}
	if (uncounted_pct > LEAST_UNCOUNTED_PCT * n_cpus)
		add_share(&shares, "depth unknown", uncounted_pct);
	for (size_t i = 0; i < shares.count; i++)
		shares.items[i].pct /= n_cpus;
	return shares;
}

struct sleep_shares sleep_shares_of_cores(const struct evidence *evidence)
{
	const struct topology *topology = &evidence->machine->topology;
	struct sleep_shares shares = { 0 };
	struct cpuset cores = { 0 };
	double deep_pct = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		int core = topology->cpus[cpu].unit[SCOPE_CORE];

		deep_pct += cpuset_has(&cores, core) ? 0 : evidence->cpus[cpu].core_deep_pct;
		cpuset_add(&cores, core);
	}
	deep_pct /= cpuset_count(&cores);
	if (!isnan(deep_pct)) {
		add_share(&shares, "awake or light sleep", fmax(100 - deep_pct, 0));
		add_share(&shares, "C6 or deeper", fmin(deep_pct, 100));
	}
	return shares;
}

struct sleep_shares sleep_shares_of_package(const struct evidence *evidence, int package)
{
	const struct package_figures *figures = &evidence->packages[package];
	double asleep_pct = package_time_pct(figures, 0);
	struct sleep_shares shares = { 0 };
	char state[WORD_BYTES];

	if (isnan(asleep_pct))
		return shares;
	add_share(&shares,
		  gap_hides_something(evidence_gap(evidence, INPUT_PACKAGE_SLEEP))
			  ? "awake or in a state not read"
			  : "awake",
		  fmax(100 - asleep_pct, 0));
	for (int i = 0; i < N_PACKAGE_STATES; i++) {
		snprintf(state, sizeof(state), "PC%d", package_state_depths[i]);
		if (!isnan(figures->residency_pct[i]))
			add_share(&shares, state, figures->residency_pct[i]);
	}
	return shares;
}
