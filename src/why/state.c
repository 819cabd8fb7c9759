#include "why/state.h"

#include <stdio.h>

/* Weighted by the time that each CPU ran. */
static double mean_mhz(const struct evidence *evidence)
{
	const struct cpuset *loaded = &evidence->load.loaded;
	bool has_load = cpuset_count(loaded);
	double sum = 0, weights = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct cpu_figures *figures = &evidence->cpus[cpu];
		double weight = isnan(figures->active_pct) ? 1 : figures->active_pct;

		if (isnan(figures->mhz) ||
		    (has_load && !cpuset_has(loaded, evidence_cpu(evidence, cpu)->number)))
			continue;
		sum += weight * figures->mhz;
		weights += weight;
	}
	return weights > 0 ? sum / weights : NAN;
}

static struct sleep_depth depth_of_cpus(const struct evidence *evidence)
{
	struct sleep_depth depth = { "", "" };
	size_t n_reached = 0, n_offered = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct cpu_settings *settings = &evidence->settings.cpus[cpu];

		for (size_t i = 0; i < settings->n_states; i++) {
			if (i >= n_offered) {
				n_offered = i + 1;
				memcpy(depth.offered, settings->states[i].name, WORD_BYTES);
			}
			if (i >= n_reached && evidence->cpus[cpu].states[i].entries > 0) {
				n_reached = i + 1;
				memcpy(depth.reached, settings->states[i].name, WORD_BYTES);
			}
		}
	}
	if (n_offered && !n_reached && evidence->load.mean_pct >= ALWAYS_BUSY_PCT)
		strcpy(depth.reached, "none");
	return depth;
}

static struct sleep_depth depth_of_packages(const struct evidence *evidence)
{
	struct sleep_depth depth = { "", "" };

	if (gap_hides_something(evidence_gap(evidence, INPUT_PACKAGE_SLEEP)))
		return depth;
	for (int i = 0; i < N_PACKAGE_STATES; i++) {
		for (int package = 0; package < evidence->settings.n_packages; package++) {
			double pct = evidence->packages[package].residency_pct[i];

			if (!isnan(pct))
				snprintf(depth.offered, WORD_BYTES, "PC%d",
					 package_state_depths[i]);
			if (pct >= SEEN_PCT)
				memcpy(depth.reached, depth.offered, WORD_BYTES);
		}
	}
	if (depth.offered[0] && !depth.reached[0])
		strcpy(depth.reached, "none");
	return depth;
}

struct machine_state state_of(const struct evidence *evidence)
{
	struct machine_state state = { .mhz = mean_mhz(evidence),
				       .temp_c = NAN,
				       .battery_left_s =
					       evidence->battery_w > 0
						       ? evidence->battery_j / evidence->battery_w
						       : NAN,
				       .cpus = depth_of_cpus(evidence),
				       .packages = depth_of_packages(evidence) };

	for (int package = 0; package < evidence->settings.n_packages; package++) {
		if (evidence->settings.packages[package].cpu_number < 0)
			continue;
		state.watts += evidence->packages[package].watts;
		state.temp_c = fmax(state.temp_c, evidence->packages[package].temp_c);
	}
	return state;
}
