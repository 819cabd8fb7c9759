#include "bench/warnings.h"

#include "column/formulas.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* Energy counters step about once a millisecond, which is 1% of this. */
#define SHORTEST_FOR_COUNTERS_S 0.1
#define SHORTEST_FOR_TIME_S 0.005

/* Busy time comes in ticks of 10 ms, so a few of them prove nothing. */
#define NOTABLE_LOAD_CPUS 0.2
#define NOTABLE_LOAD_S 0.1

/* A rule that finds a doubt adds its words to `out`. */
typedef void trial_rule(struct text *out, const struct trial *trial);
typedef void command_rule(struct text *out, const struct trial *trial, size_t command);

static void stopped_early(struct text *out, const struct trial *trial)
{
	if (!trial_is_complete(trial))
		text_add_format(out, "stopped early: the results rest on %zu of %" PRIu64 " runs",
				trial->n_runs, trial->n_rounds * trial->n_commands);
}

static void too_short(struct text *out, const struct trial *trial)
{
	double shortest_s = INFINITY;

	for (size_t i = 0; i < trial->n_commands; i++)
		shortest_s = fmin(shortest_s, trial->commands[i].results[TIME_FIGURE].spread.mean);
	if (trial->n_figures > 1 && shortest_s < SHORTEST_FOR_COUNTERS_S)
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

static bool is_loaded(struct conditions conditions)
{
	return conditions.other_cpu_s > NOTABLE_LOAD_S &&
	       conditions.other_cpu_s > NOTABLE_LOAD_CPUS * conditions.seconds;
}

static void other_load(struct text *out, const struct trial *trial)
{
	struct conditions sum = { 0 };

	for (size_t i = 0; i < trial->n_runs; i++) {
		if (isnan(trial->runs[i].conditions.other_cpu_s))
			continue;
		sum.seconds += trial->runs[i].conditions.seconds;
		sum.other_cpu_s += trial->runs[i].conditions.other_cpu_s;
	}
	if (is_loaded(sum))
		text_add_format(out,
				"other load kept %.1f CPUs busy during the runs, and is part of "
				"the figures; stop it, unless it works for the commands",
				sum.other_cpu_s / sum.seconds);
}

static void busy_baseline(struct text *out, const struct trial *trial)
{
	if (is_loaded(trial->idle))
		text_add_format(out, "other load kept %.1f CPUs busy while idle power was measured",
				trial->idle.other_cpu_s / trial->idle.seconds);
}

static void lost_baseline(struct text *out, const struct trial *trial)
{
	for (size_t i = 0; i < trial->n_figures; i++)
		if (trial->figures[i].power && !trial->figures[i].idle_w.count)
			text_add_format(out, "%s%s",
					out->length ? ", " : "no idle power was measured for ",
					trial->figures[i].power->name);
}

static void lost_figures(struct text *out, const struct trial *trial)
{
	size_t fewest = trial->n_runs, most = 0;

	for (size_t i = 0; i < trial->n_figures; i++) {
		const struct column *column = trial->figures[i].column;
		size_t n_lost = trial->n_runs - trial_count_measured(trial, i);

		if (!n_lost || !column || column->availability == UNAVAILABLE)
			continue;
		text_add_format(out, "%s%s", out->length ? ", " : "", column->name);
		fewest = MIN(fewest, n_lost);
		most = MAX(most, n_lost);
	}
	if (most)
		text_add_format(out, " went missing in %s%zu of %zu runs%s",
				fewest < most ? "up to " : "", most, trial->n_runs,
				fewest < trial->n_runs ? "; only the other runs count there" : "");
}

static void failed(struct text *out, const struct trial *trial, size_t command)
{
	const struct trial_command *candidate = &trial->commands[command];

	if (candidate->n_failed)
		text_add_format(out, "it failed in %zu of %zu runs, which count like the others",
				candidate->n_failed, candidate->n_runs);
}

static void throttled(struct text *out, const struct trial *trial, size_t command)
{
	const struct trial_command *candidate = &trial->commands[command];
	unsigned reasons = 0;

	for (size_t i = 0; candidate->n_throttled && i < trial->n_runs; i++)
		if (trial->runs[i].command == command)
			reasons |= trial->runs[i].conditions.throttle;
	if (reasons)
		text_add_format(out,
				"the processor was throttled (%s) in %zu of %zu runs; --settle "
				"gives it time to recover",
				throttle_word(reasons), candidate->n_throttled, candidate->n_runs);
}

static bool first_run_is_highest(const struct trial *trial, size_t command, size_t figure)
{
	const struct trial_run *run = trial->runs;

	while (run->command != command)
		run++;
	return run->values[figure] == trial->commands[command].results[figure].spread.max;
}

static void outliers(struct text *out, const struct trial *trial, size_t command)
{
	const struct figure *energy = trial_find_measured(trial, UNIT_JOULE);
	const struct result *results = trial->commands[command].results;
	size_t figure = energy && !results[TIME_FIGURE].spread.n_outliers ? energy - trial->figures
									  : TIME_FIGURE;
	const struct spread *spread = &results[figure].spread;

	if (spread->n_outliers)
		text_add_format(out, "%zu of %zu runs %s in %s; %s", spread->n_outliers,
				spread->count,
				spread->n_outliers == 1 ? "is an outlier" : "are outliers",
				figure == TIME_FIGURE ? "time" : "energy",
				!trial->n_warmups && first_run_is_highest(trial, command, figure)
					? "the first took the most, so try --warmup"
					: "a quieter machine or --prepare may help");
}

void warnings_find(struct trial *trial)
{
	static trial_rule *const trial_rules[] = { stopped_early, too_short,     other_load,
						   busy_baseline, lost_baseline, lost_figures };
	static command_rule *const command_rules[] = { failed, throttled, outliers };
	struct text words = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(trial_rules); i++, text_clear(&words)) {
		trial_rules[i](&words, trial);
		if (words.length)
			names_add(&trial->warnings, text_string(&words));
	}
	for (size_t command = 0; command < trial->n_commands; command++) {
		for (size_t i = 0; i < ARRAY_SIZE(command_rules); i++, text_clear(&words)) {
			command_rules[i](&words, trial, command);
			if (!words.length)
				continue;
			char *warning =
				alloc_format("command %zu: %s", command + 1, text_string(&words));

			names_add(&trial->warnings, warning);
			free(warning);
		}
	}
	text_free(&words);
}
