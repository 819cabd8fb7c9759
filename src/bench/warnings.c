#include "bench/warnings.h"

#include "bench/schedule.h"
#include "column/formulas.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* Energy counters step about once a millisecond, which is 1% of this. */
#define SHORTEST_FOR_COUNTERS_S 0.1
#define SHORTEST_FOR_TIME_S 0.005
#define SHORTEST_FOR_BATTERY_S 30

/* Busy time comes in ticks of 10 ms, so a few of them prove nothing. */
#define NOTABLE_LOAD_CPUS 0.2
#define NOTABLE_LOAD_S 0.1

/* A rule that finds a doubt adds its words to `out`. */
typedef void benchmark_rule(struct text *out, const struct benchmark *benchmark);
typedef void setting_rule(struct text *out, const struct benchmark *benchmark, size_t setting);

static void stopped_early(struct text *out, const struct benchmark *benchmark)
{
	if (!benchmark_is_complete(benchmark))
		text_add_format(out, "stopped early: the results rest on %zu of %" PRIu64 " runs",
				benchmark->n_runs, benchmark->n_rounds * benchmark->settings.count);
}

static void imprecise(struct text *out, const struct benchmark *benchmark)
{
	double wanted = benchmark->options->precision;
	double reached = schedule_precision(&benchmark->trial);

	if (!wanted || reached <= wanted)
		return;
	text_add_format(out, "the precision of %g%% was not reached", 100 * wanted);
	if (isfinite(reached))
		text_add_format(out, ", only %.3g%%", 100 * reached);
	text_add(out, "; allow more with --max-time or --max-runs");
}

static void too_short(struct text *out, const struct benchmark *benchmark)
{
	const struct trial *trial = &benchmark->trial;
	size_t fastest = trial_best(trial, TIME_FIGURE, trial->n_candidates);
	double shortest_s = trial_result(trial, fastest, TIME_FIGURE)->spread.mean;
	bool has_counters = trial->n_figures > 1 && benchmark->measures[1].column;

	if (trial->energy != NO_FIGURE && benchmark->measures[trial->energy].origin == FROM_POWER &&
	    shortest_s < SHORTEST_FOR_BATTERY_S)
		text_add_format(out,
				"runs of %.3g s are too short for a battery, whose readings lag by "
				"seconds; give each run 30 s of work or more",
				shortest_s);
	else if (has_counters && shortest_s < SHORTEST_FOR_COUNTERS_S)
		text_add_format(out,
				"runs of %.1f ms are too short for the counters' resolution, which "
				"is a millisecond at best; give each run 0.1 s of work or more",
				shortest_s * 1e3);
	else if (shortest_s < SHORTEST_FOR_TIME_S)
		text_add_format(out,
				"runs of %.1f ms are too short: much of that goes into starting a "
				"process; give each run more work",
				shortest_s * 1e3);
}

static void overlong(struct text *out, const struct benchmark *benchmark)
{
	if (benchmark->n_overlong)
		text_add_format(out,
				"pwrstat was stopped at the end of %zu of %zu runs, so their time "
				"and energy are too high",
				benchmark->n_overlong, benchmark->n_runs);
}

static void added_noise(struct text *out, const struct benchmark *benchmark)
{
	if (benchmark->energy_has_noise)
		text_add(out, "this processor adds noise to its energy counts, as it does with SGX "
			      "enabled; long runs are the more accurate");
}

static bool is_loaded(struct conditions conditions)
{
	return conditions.other_cpu_s > NOTABLE_LOAD_S &&
	       conditions.other_cpu_s > NOTABLE_LOAD_CPUS * conditions.seconds;
}

static void other_load(struct text *out, const struct benchmark *benchmark)
{
	struct conditions sum = { 0 };

	for (size_t i = 0; i < benchmark->n_runs; i++) {
		if (isnan(benchmark->runs[i].conditions.other_cpu_s))
			continue;
		sum.seconds += benchmark->runs[i].conditions.seconds;
		sum.other_cpu_s += benchmark->runs[i].conditions.other_cpu_s;
	}
	if (is_loaded(sum))
		text_add_format(out,
				"other load kept %.1f CPUs busy during the runs, and is part of "
				"the figures; stop it, unless it works for the commands",
				sum.other_cpu_s / sum.seconds);
}

static void busy_baseline(struct text *out, const struct benchmark *benchmark)
{
	if (is_loaded(benchmark->idle))
		text_add_format(out, "other load kept %.1f CPUs busy while idle power was measured",
				benchmark->idle.other_cpu_s / benchmark->idle.seconds);
}

static void lost_baseline(struct text *out, const struct benchmark *benchmark)
{
	for (size_t i = 0; i < benchmark->n_measures; i++) {
		const struct measure *measure = &benchmark->measures[i];

		if (measure->origin == FROM_IDLE_POWER && !measure->idle_w.count)
			text_add_format(out, "%s%s",
					out->length ? ", " : "no idle power was measured for ",
					measure->column->name);
	}
}

static void lost_figures(struct text *out, const struct benchmark *benchmark)
{
	size_t n_runs = benchmark->n_runs, fewest = n_runs, most = 0;

	for (size_t i = 0; i < benchmark->n_measures; i++) {
		const struct measure *measure = &benchmark->measures[i];
		size_t n_lost = n_runs - trial_count_measured(&benchmark->trial, i);

		if (!n_lost || measure->origin != FROM_COLUMN ||
		    measure->column->availability == UNAVAILABLE)
			continue;
		text_add_format(out, "%s%s", out->length ? ", " : "", measure->column->name);
		fewest = MIN(fewest, n_lost);
		most = MAX(most, n_lost);
	}
	if (most)
		text_add_format(out, " went missing in %s%zu of %zu runs%s",
				fewest < most ? "up to " : "", most, n_runs,
				fewest < n_runs ? "; only the other runs count there" : "");
}

struct tally {
	size_t n_runs, n_failed, n_throttled;
	unsigned throttle;
};

static struct tally tally_of(const struct benchmark *benchmark, size_t setting)
{
	struct tally tally = { 0 };

	for (size_t i = 0; i < benchmark->n_runs; i++) {
		const struct bench_run *run = &benchmark->runs[i];

		if (run->setting != setting)
			continue;
		tally.n_runs++;
		tally.n_failed += run->status != 0;
		tally.n_throttled += run->conditions.throttle != 0;
		tally.throttle |= run->conditions.throttle;
	}
	return tally;
}

static void failed(struct text *out, const struct benchmark *benchmark, size_t setting)
{
	struct tally tally = tally_of(benchmark, setting);

	if (tally.n_failed)
		text_add_format(out, "it failed in %zu of %zu runs, which count like the others",
				tally.n_failed, tally.n_runs);
}

static void throttled(struct text *out, const struct benchmark *benchmark, size_t setting)
{
	struct tally tally = tally_of(benchmark, setting);

	if (tally.n_throttled)
		text_add_format(out,
				"the processor was throttled (%s) in %zu of %zu runs; --settle "
				"gives it time to recover",
				throttle_word(tally.throttle), tally.n_throttled, tally.n_runs);
}

static void outliers(struct text *out, const struct benchmark *benchmark, size_t setting)
{
	const struct trial *trial = &benchmark->trial;
	bool is_time = trial->energy == NO_FIGURE ||
		       trial_result(trial, setting, TIME_FIGURE)->spread.n_outliers;
	const struct result *result =
		trial_result(trial, setting, is_time ? TIME_FIGURE : trial->energy);
	const struct spread *spread = &result->spread;

	if (spread->n_outliers)
		text_add_format(out, "%zu of %zu runs %s in %s; %s", spread->n_outliers,
				spread->count,
				spread->n_outliers == 1 ? "is an outlier" : "are outliers",
				is_time ? "time" : "energy",
				!benchmark->n_warmups && result->values[0] == spread->max
					? "the first took the most, so try --warmup"
					: "a quieter machine or --prepare may help");
}

/* In a long sweep, the same doubt about every setting would bury the results. */
static void apply_to_settings(struct names *warnings, const struct benchmark *benchmark,
			      setting_rule *rule)
{
	enum { MOST_ALIKE = 4 };
	struct text words = { 0 };
	size_t n_found = 0;

	for (size_t i = 0; i < benchmark->settings.count; i++, text_clear(&words)) {
		text_add_format(&words, "command %zu: ", i + 1);
		size_t lead = words.length;

		rule(&words, benchmark, i);
		if (words.length > lead && ++n_found <= MOST_ALIKE)
			names_add(warnings, text_string(&words));
	}
	if (n_found > MOST_ALIKE) {
		text_add_format(&words, "the like holds for %zu more of the commands",
				n_found - MOST_ALIKE);
		names_add(warnings, text_string(&words));
	}
	text_free(&words);
}

void warnings_find(struct names *warnings, const struct benchmark *benchmark)
{
	static benchmark_rule *const rules[] = { stopped_early, imprecise,     too_short,
						 other_load,    busy_baseline, lost_baseline,
						 lost_figures,  overlong,      added_noise };
	static setting_rule *const setting_rules[] = { failed, throttled, outliers };
	struct text words = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++, text_clear(&words)) {
		rules[i](&words, benchmark);
		if (words.length)
			names_add(warnings, text_string(&words));
	}
	for (size_t i = 0; i < ARRAY_SIZE(setting_rules); i++)
		apply_to_settings(warnings, benchmark, setting_rules[i]);
	text_free(&words);
}
