/* A benchmark's report: how it was made, the reasons to doubt it, and its runs as CSV and JSON. */
#include "bench/benchmark.h"
#include "column/formulas.h"
#include "text/secrets.h"

#include <inttypes.h>
#include <sys/param.h>

/* Energy counters step about once a millisecond, which is 1% of this. */
#define SHORTEST_FOR_COUNTERS_S 0.1
#define SHORTEST_FOR_TIME_S 0.005
#define SHORTEST_FOR_BATTERY_S 30

/* Busy time comes in ticks of 10 ms, so a few of them prove nothing. */
#define NOTABLE_LOAD_CPUS 0.2
#define NOTABLE_LOAD_S 0.1

/* In a long sweep, the same doubt about every command would bury the results. */
enum { MOST_ALIKE = 4 };

#define WARN(benchmark, ...) names_add_format(&(benchmark)->report.warnings, __VA_ARGS__)

static bool is_complete(const struct benchmark *benchmark)
{
	return benchmark->n_runs == benchmark->n_rounds * benchmark->variants.count;
}

static void warn_of_length(struct benchmark *benchmark)
{
	const struct trial *trial = &benchmark->trial;
	double wanted = benchmark->options->precision, reached = schedule_precision(trial);
	double shortest_s =
		trial_mean(trial, trial_best(trial, TIME_FIGURE, trial->n_candidates), TIME_FIGURE);
	bool has_counters = trial->n_figures > 1 && benchmark->measures[1].column;

	if (!is_complete(benchmark))
		WARN(benchmark, "stopped early: the results rest on %zu of %" PRIu64 " runs",
		     benchmark->n_runs, benchmark->n_rounds * benchmark->variants.count);
	if (wanted && reached > wanted)
		WARN(benchmark,
		     "the precision of %g%% was not reached%s; allow more with --max-time "
		     "or --max-runs",
		     100 * wanted,
		     isfinite(reached) ? phrase(", only %.3g%%", 100 * reached).text : "");
	if (trial->energy != NO_FIGURE && benchmark->measures[trial->energy].origin == FROM_POWER &&
	    shortest_s < SHORTEST_FOR_BATTERY_S)
		WARN(benchmark,
		     "runs of %.3g s are too short for a battery, whose readings "
		     "lag by seconds; give each run 30 s of work or more",
		     shortest_s);
	else if (has_counters && shortest_s < SHORTEST_FOR_COUNTERS_S)
		WARN(benchmark,
		     "runs of %.1f ms are too short for the counters' resolution, which is "
		     "a millisecond at best; give each run 0.1 s of work or more",
		     shortest_s * 1e3);
	else if (shortest_s < SHORTEST_FOR_TIME_S)
		WARN(benchmark,
		     "runs of %.1f ms are too short: much of that goes into "
		     "starting a process; give each run more work",
		     shortest_s * 1e3);
}

static bool is_loaded(struct conditions conditions)
{
	return conditions.other_cpu_s > NOTABLE_LOAD_S &&
	       conditions.other_cpu_s > NOTABLE_LOAD_CPUS * conditions.seconds;
}

static void warn_of_load(struct benchmark *benchmark)
{
	struct conditions sum = { 0 }, idle = benchmark->idle;

	for (size_t i = 0; i < benchmark->n_runs; i++) {
		if (isnan(benchmark->runs[i].conditions.other_cpu_s))
			continue;
		sum.seconds += benchmark->runs[i].conditions.seconds;
		sum.other_cpu_s += benchmark->runs[i].conditions.other_cpu_s;
	}
	if (is_loaded(sum))
		WARN(benchmark,
		     "other load kept %.1f CPUs busy during the runs, and is part "
		     "of the figures; stop it, unless it works for the commands",
		     sum.other_cpu_s / sum.seconds);
	if (is_loaded(idle))
		WARN(benchmark, "other load kept %.1f CPUs busy while idle power was measured",
		     idle.other_cpu_s / idle.seconds);
}

static void warn_of_figures(struct benchmark *benchmark)
{
	size_t n_runs = benchmark->n_runs, fewest = n_runs, most = 0;
	struct text idle FREED_BY(text_free) = { 0 }, lost FREED_BY(text_free) = { 0 };

	for (size_t i = 0; i < benchmark->n_measures; i++) {
		const struct measure *measure = &benchmark->measures[i];
		size_t n_lost = n_runs - trial_count_measured(&benchmark->trial, i);

		if (measure->origin == FROM_IDLE_POWER && !measure->idle_w.count)
			text_add_item(&idle, ", ", "%s", measure->column->name);
		if (n_lost && measure->origin == FROM_INSTRUCTIONS)
			WARN(benchmark, "in %zu of %zu runs, " INSTRUCTIONS_LOST, n_lost, n_runs);
		if (!n_lost || !(measure->origin == FROM_CPU_TIME ||
				 (measure->origin == FROM_COLUMN &&
				  measure->column->availability != UNAVAILABLE)))
			continue;
		text_add_item(&lost, ", ", "%s", benchmark->trial.figures[i].name);
		fewest = MIN(fewest, n_lost);
		most = MAX(most, n_lost);
	}
	if (idle.length)
		WARN(benchmark, "no idle power was measured for %s", text_string(&idle));
	if (most)
		WARN(benchmark, "%s went missing in %s%zu of %zu runs%s", text_string(&lost),
		     fewest < most ? "up to " : "", most, n_runs,
		     fewest < n_runs ? "; only the other runs count there" : "");
	if (benchmark->n_overlong)
		WARN(benchmark,
		     "pwrstat was stopped at the end of %zu of %zu runs, so their "
		     "time and energy are too high",
		     benchmark->n_overlong, n_runs);
	if (benchmark->energy_has_noise)
		WARN(benchmark, "this processor adds noise to its energy counts, as it does "
				"with SGX enabled; long runs are the more accurate");
}

enum doubt { FAILED_RUNS, UNENDED_RUNS, THROTTLED_RUNS, OUTLYING_RUNS, N_DOUBTS };

/* Empty if there is no such doubt about the variant. */
static struct phrase find_doubt(const struct benchmark *benchmark, size_t variant, enum doubt doubt)
{
	const struct run_tally *tally = &benchmark->variants.items[variant].tally;
	const struct trial *trial = &benchmark->trial;
	bool is_time = trial->energy == NO_FIGURE ||
		       trial_result(trial, variant, TIME_FIGURE)->spread.n_outliers;
	const struct result *result =
		trial_result(trial, variant, is_time ? TIME_FIGURE : trial->energy);
	const struct spread *spread = &result->spread;

	if (doubt == FAILED_RUNS && tally->n_failed)
		return phrase("it failed in %zu of %zu runs, which count like the others",
			      tally->n_failed, tally->n_runs);
	if (doubt == UNENDED_RUNS && tally_leaves_work(tally))
		return phrase(
			"it left a process running in %zu of %zu runs, whose later work is not "
			"counted; wait for it, or end it with --conclude",
			tally->n_unended, tally->n_runs);
	if (doubt == THROTTLED_RUNS && tally->n_throttled)
		return phrase("the processor was throttled (%s) in %zu of %zu runs; --settle gives "
			      "it time to recover",
			      throttle_word(tally->throttle), tally->n_throttled, tally->n_runs);
	if (doubt != OUTLYING_RUNS || !spread->n_outliers)
		return (struct phrase){ "" };
	return phrase("%zu of %zu runs %s in %s; %s", spread->n_outliers, spread->count,
		      spread->n_outliers == 1 ? "is an outlier" : "are outliers",
		      is_time ? "time" : "energy",
		      !benchmark->options->warmup && result->values[0] == spread->max
			      ? "the first took the most, so try --warmup"
			      : "a quieter machine or --prepare may help");
}

/* In JSON a run stands under its command, and so does not name it. */
static void add_run(struct records *rows, const struct benchmark *benchmark, size_t index,
		    bool is_csv)
{
	const struct bench_run *run = &benchmark->runs[index];
	const struct options *options = benchmark->session.options;
	const struct trial *trial = &benchmark->trial;
	const struct candidate *candidate = &trial->candidates[run->variant];

	if (is_csv) {
		records_add_text(rows, (struct field){ "command" }, candidate->command);
		records_add_text(rows, (struct field){ "name" }, candidate->name);
		records_add_number(rows, (struct field){ "number" }, (double)run->variant + 1);
	}
	records_add_number(rows, (struct field){ is_csv ? "run" : "order" },
			   (double)(is_csv ? run->round : index) + 1);
	records_add_number(rows, (struct field){ "exit_status" }, run->status);
	for (size_t i = 0; is_csv && i < trial->parameters.count; i++)
		bench_add_parameter(rows, trial, run->variant, i);
	for (size_t i = 0; is_csv && i < options->n_labels; i++)
		records_add_text(rows, (struct field){ options->labels[i].key },
				 options->labels[i].value);
	for (size_t i = 0; i < trial->n_figures; i++)
		records_add_number(
			rows, (struct field){ trial->figures[i].key, trial->figures[i].decimals },
			candidate->results[i].values[run->round]);
	if (is_csv && benchmark->has_failed)
		records_add_text(rows, (struct field){ "ended_by_failure" }, "true");
	if (is_csv && benchmark->covers.length)
		records_add_text(rows, (struct field){ fixed_keys[KEY_COVERS] },
				 benchmark->covers.bytes);
	records_end_row(rows);
}

static void write_csv(struct text *out, const void *subject)
{
	const struct benchmark *benchmark = subject;
	struct records rows = { 0 };

	for (size_t i = 0; i < benchmark->n_runs; i++)
		add_run(&rows, benchmark, i, true);
	trial_write_csv(out, &rows, true);
}

static void write_runs(struct json_writer *json, const void *subject, size_t candidate)
{
	const struct benchmark *benchmark = subject;
	struct records rows FREED_BY(records_free) = { 0 };

	for (size_t i = 0; i < benchmark->n_runs; i++)
		if (benchmark->runs[i].variant == candidate)
			add_run(&rows, benchmark, i, false);
	json_write_records(json, "runs", &rows);
}

json_t *bench_describe_extent(const struct benchmark *benchmark)
{
	return json_pack("{ss sb}", "covers",
			 benchmark->covers.length ? benchmark->covers.bytes : "no-total",
			 "ended_by_failure", benchmark->has_failed);
}

static void write_json(struct text *out, const void *subject)
{
	const struct benchmark *benchmark = subject;
	struct provenance place = session_provenance(&benchmark->session);
	json_t *idle = benchmark->idle.seconds
			       ? json_pack("{sf}", "elapsed_s", benchmark->idle.seconds)
			       : NULL;
	struct json_writer json = { out };

	trial_report_open_json(&json, subject);
	json_write(&json, "host", document_string(*place.host ? place.host : NULL));
	for (EACH(measure, benchmark->measures, benchmark->n_measures))
		if (measure->origin == FROM_IDLE_POWER)
			json_object_set_new(idle, measure->column->key,
					    document_number(measure->idle_w.mean));
	json_write_members(&json,
			   json_pack("{sb sI sI so?}", "complete", is_complete(benchmark), "seed",
				     (json_int_t)benchmark->seed, "warmup",
				     (json_int_t)benchmark->options->warmup, "baseline", idle));
	json_write_members(&json, bench_describe_extent(benchmark));
	trial_write_json(&json, subject, &benchmark->trial);
	json_write(&json, "info", json_incref(benchmark->info));
	json_close(&json);
}

const struct format *const bench_formats[] = REPORT_FORMATS(
	&(const struct format){ "csv", "csv", "one row for each run", .report = write_csv },
	&(const struct format){ "json", "json", "every run, the statistics and the machine",
				.needs_info = true, .report = write_json });

static void add_head(struct doc *doc, const void *subject)
{
	const struct benchmark *benchmark = subject;
	const struct names *commands = &benchmark->options->trial.shared.operands;
	char *first FREED = secrets_mask_line(commands->items[0]);
	struct text *line = &doc->words;
	size_t n_idle = 0;

	text_add_machine_summary(line, &benchmark->session.meter.machine);
	doc_flush(doc, DOC_FACT);
	if (benchmark->trial.parameters.count && commands->count == 1)
		doc_say(doc, DOC_FACT, "Command: %.400s", first);
	text_add_format(line, "%zu run%s", benchmark->n_runs, benchmark->n_runs == 1 ? "" : "s");
	if (benchmark->variants.count > 1)
		text_add_format(line, " in shuffled order (--seed %" PRIu64 ")", benchmark->seed);
	if (benchmark->options->warmup)
		text_add_format(line, ", after %" PRIu64 " to warm up",
				benchmark->options->warmup * benchmark->variants.count);
	for (EACH(measure, benchmark->measures, benchmark->n_measures))
		if (measure->idle_w.count)
			text_add_format(line, n_idle++ ? ", %s %.2f" : ". Idle: %s %.2f",
					measure->column->name, measure->idle_w.mean);
	doc_say(doc, DOC_FACT, ".");
}

/* At the lowest draw, and at the highest. */
static void add_time_left(struct doc *doc, const struct trial *trial, size_t power, double left_j)
{
	enum { JOULES_PER_WH = 3600 };
	size_t least = trial_best(trial, power, trial->n_candidates), ends[] = { least, least };

	if (!(left_j > 0 && least < trial->n_candidates && trial_mean(trial, least, power) > 0))
		return;
	for (size_t i = 0; i < trial->n_candidates; i++)
		ends[1] = trial_mean(trial, i, power) > trial_mean(trial, ends[1], power) ? i
											  : ends[1];
	text_add_format(&doc->words, "Battery: the %.1f Wh that are left would last about ",
			left_j / JOULES_PER_WH);
	for (int end = 0; end <= (ends[0] != ends[1]); end++) {
		double watts = trial_mean(trial, ends[end], power);

		text_add(&doc->words, end ? ", and " : "");
		text_add_duration(&doc->words, left_j / watts);
		text_add_format(&doc->words, " at the %.2f W of command %zu", watts, ends[end] + 1);
	}
	doc_say(doc, DOC_NOTE, ".");
}

static void add_notes(struct doc *doc, const void *subject)
{
	const struct benchmark *benchmark = subject;
	const struct trial *trial = &benchmark->trial;
	size_t energy = benchmark_best_energy(benchmark), battery = trial_find(trial, "battery_w");

	if (battery != NO_FIGURE)
		add_time_left(doc, trial, battery,
			      benchmark->runs[benchmark->n_runs - 1].conditions.battery_j);
	if (energy != NO_FIGURE && benchmark->measures[energy].origin == FROM_POWER)
		text_add_format(&doc->words,
				"%s is an estimate: the battery's watts times the run's time. ",
				trial->figures[energy].name);
	if (energy != NO_FIGURE && benchmark->work.text)
		text_add_format(&doc->words, "Work/J is work over %s. ",
				trial->figures[energy].name);
	doc_say(doc, DOC_NOTE, "%s", trial_energy_note(trial));
}

void bench_report_make(struct benchmark *benchmark)
{
	const struct trial_options *options = &benchmark->options->trial;
	bool is_sweep = benchmark->trial.parameters.count && options->shared.operands.count == 1;

	benchmark->report = (struct trial_report){ "pwrstat bench",
						   is_sweep ? "Setting" : "Command",
						   options,
						   &benchmark->trial,
						   1,
						   .add_head = add_head,
						   add_notes,
						   .write_runs = write_runs };

	warn_of_length(benchmark);
	warn_of_load(benchmark);
	warn_of_figures(benchmark);
	for (enum doubt doubt = 0; doubt < N_DOUBTS; doubt++) {
		size_t n_found = 0;

		for (size_t i = 0; i < benchmark->variants.count; i++) {
			struct phrase words = find_doubt(benchmark, i, doubt);

			if (*words.text && ++n_found <= MOST_ALIKE)
				WARN(benchmark, "command %zu: %s", i + 1, words.text);
		}
		if (n_found > MOST_ALIKE)
			WARN(benchmark, "the like holds for %zu more of the commands",
			     n_found - MOST_ALIKE);
	}
}
