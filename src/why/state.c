/* Sums up where the machine's time went. */
#include "why/report.h"

/* Less than this can be the rounding of the scheduler's ticks. */
enum { LEAST_UNCOUNTED_PCT = 2 };

static void add_share(struct sleep_shares *shares, const char *state, double pct)
{
	size_t i = 0;

	while (i < shares->count && strcmp(shares->items[i].state.text, state) != 0)
		i++;
	if (i == ARRAY_SIZE(shares->items))
		return;
	if (i == shares->count)
		shares->items[shares->count++].state = phrase("%s", state);
	shares->items[i].pct += pct;
}

/*
 * The kernel counts a sleep when it ends, so the states' times can hold an earlier sleep and lack
 * the present one. They are therefore cut to the CPU's idle time; returns what they leave of that.
 */
static double add_cpu(struct sleep_shares *shares, const struct seen_cpu *cpu)
{
	double idle_pct = 100 - cpu->load_pct, counted_pct = 0;

	for (size_t i = 0; i < cpu->n_states; i++)
		counted_pct += fmax(cpu->states[i].time_pct, 0);
	double scale = counted_pct > idle_pct ? idle_pct / counted_pct : 1;

	add_share(shares, "awake", cpu->load_pct);
	for (size_t i = 0; i < cpu->n_states; i++)
		if (!isnan(cpu->states[i].time_pct))
			add_share(shares, cpu->offered[i].name, scale * cpu->states[i].time_pct);
	return idle_pct - scale * counted_pct;
}

struct sleep_shares sleep_shares_of_cpus(const struct evidence *evidence)
{
	struct sleep_shares shares = { 0 };
	double uncounted_pct = 0;
	int n_cpus = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (cpu->n_states && !isnan(cpu->load_pct)) {
			uncounted_pct += add_cpu(&shares, cpu);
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
	struct sleep_shares shares = { 0 };
	struct cpuset cores = { 0 };
	double deep_pct = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		deep_pct += cpuset_has(&cores, cpu->core) ? 0 : cpu->core_deep_pct;
		cpuset_add(&cores, cpu->core);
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
	bool is_partial = gap_hides_something(&evidence->gaps[INPUT_PACKAGE_SLEEP]);
	double asleep_pct = package_time_pct(figures, 0);
	struct sleep_shares shares = { 0 };

	if (isnan(asleep_pct))
		return shares;
	add_share(&shares, is_partial ? "awake or in a state not read" : "awake",
		  fmax(100 - asleep_pct, 0));
	for (int i = 0; i < N_PACKAGE_STATES; i++)
		if (!isnan(figures->residency_pct[i]))
			add_share(&shares, phrase("PC%d", package_state_depths[i]).text,
				  figures->residency_pct[i]);
	return shares;
}
