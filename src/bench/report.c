#include "bench/report.h"

#include "base/parse.h"
#include "bench/warnings.h"
#include "text/csv.h"
#include "text/json.h"
#include "text/markup.h"

#include <inttypes.h>
#include <math.h>

void bench_add_csv_text(struct text *out, const char *text)
{
	struct text clean = { 0 };

	while (*text) {
		size_t length = strcspn(text, "\t\n");
		char *room = text_room(&clean, length);

		parse_one_line(room, length + 1, text, length);
		clean.length += strlen(room);
		text += length;
		if (*text)
			text_add_char(&clean, *text++);
	}
	csv_add_string(out, text_string(&clean));
	text_free(&clean);
}

void bench_add_csv_parameters(struct text *out, const char *prefix, const struct names *words)
{
	for (size_t i = 0; i < words->count; i++) {
		char *cell = alloc_format("%s%s", prefix, words->items[i]);

		text_add_char(out, ',');
		bench_add_csv_text(out, cell);
		free(cell);
	}
}

static void add_csv_row(struct text *out, const struct trial_report *report,
			const struct bench_run *run)
{
	const struct trial *trial = report->trials;
	const struct candidate *candidate = &trial->candidates[run->setting];

	bench_add_csv_text(out, candidate->command);
	text_add_char(out, ',');
	csv_add_string(out, candidate->name);
	text_add_format(out, ",%zu,%zu,%d", run->setting + 1, run->round + 1, run->status);
	bench_add_csv_parameters(out, "", &candidate->parameters);
	for (size_t i = 0; i < report->n_labels; i++) {
		text_add_char(out, ',');
		csv_add_string(out, report->labels[i].value);
	}
	for (size_t i = 0; i < trial->n_figures; i++) {
		double value = candidate->results[i].values[run->round];

		text_add_char(out, ',');
		if (!isnan(value))
			text_add_fixed(out, value, trial->figures[i].decimals, 0);
	}
	text_add_char(out, '\n');
}

static TRIAL_WRITER(write_csv)
{
	const struct trial_report *report = subject;
	const struct benchmark *benchmark = report->source;

	text_add(out, "command,name,number,run,exit_status");
	bench_add_csv_parameters(out, "parameter_", &benchmark->trial.parameters);
	for (size_t i = 0; i < report->n_labels; i++)
		text_add_format(out, ",%s", report->labels[i].key);
	for (size_t i = 0; i < benchmark->trial.n_figures; i++)
		text_add_format(out, ",%s", benchmark->trial.figures[i].key);
	text_add_char(out, '\n');
	for (size_t i = 0; i < benchmark->n_runs; i++)
		add_csv_row(out, report, &benchmark->runs[i]);
}

static void add_runs(json_t *results, const struct benchmark *benchmark)
{
	const struct trial *trial = &benchmark->trial;

	for (size_t i = 0; i < trial->n_candidates; i++)
		json_object_set_new(json_array_get(results, i), "runs", json_array());
	for (size_t i = 0; i < benchmark->n_runs; i++) {
		const struct bench_run *run = &benchmark->runs[i];
		const struct result *own = trial->candidates[run->setting].results;
		json_t *object = json_pack("{s:I, s:i}", "order", (json_int_t)i + 1, "exit_status",
					   run->status);

		for (size_t figure = 0; figure < trial->n_figures; figure++)
			json_object_set_new(object, trial->figures[figure].key,
					    document_number(own[figure].values[run->round]));
		json_array_append_new(
			json_object_get(json_array_get(results, run->setting), "runs"), object);
	}
}

static json_t *describe_baseline(const struct benchmark *benchmark)
{
	if (!benchmark->idle.seconds)
		return json_null();
	json_t *object = json_pack("{s:f}", "elapsed_s", benchmark->idle.seconds);

	for (size_t i = 0; i < benchmark->n_measures; i++)
		if (benchmark->measures[i].origin == FROM_IDLE_POWER)
			json_object_set_new(object, benchmark->measures[i].column->key,
					    document_number(benchmark->measures[i].idle_w.mean));
	return object;
}

static TRIAL_WRITER(write_json)
{
	const struct trial_report *report = subject;
	const struct benchmark *benchmark = report->source;
	json_t *document = trial_describe_report(report);

	json_object_set_new(document, "complete", json_boolean(benchmark_is_complete(benchmark)));
	json_object_set_new(document, "seed", json_integer((json_int_t)benchmark->seed));
	json_object_set_new(document, "warmup", json_integer((json_int_t)benchmark->n_warmups));
	json_object_set_new(document, "baseline", describe_baseline(benchmark));
	trial_describe(document, &benchmark->trial);
	add_runs(json_object_get(document, "results"), benchmark);
	json_object_set(document, "info", benchmark->info);
	text_add_document(out, document);
}

const struct format *const bench_formats[] = {
	&trial_text_format,
	&(const struct format){ "csv", "csv", "one row for each run", .report = write_csv },
	&(const struct format){ "json", "json", "every run, the statistics and the machine",
				.needs_info = true, .report = write_json },
	&trial_markdown_format,
	&trial_html_format,
	NULL,
};

static void add_method(struct text *out, const struct benchmark *benchmark)
{
	const char *lead = " Idle: ";

	text_add_format(out, "%zu run%s", benchmark->n_runs, benchmark->n_runs == 1 ? "" : "s");
	if (benchmark->settings.count > 1)
		text_add_format(out, " in shuffled order (--seed %" PRIu64 ")", benchmark->seed);
	if (benchmark->n_warmups)
		text_add_format(out, ", after %" PRIu64 " to warm up",
				benchmark->n_warmups * benchmark->settings.count);
	text_add_char(out, '.');
	for (size_t i = 0; i < benchmark->n_measures; i++) {
		const struct measure *measure = &benchmark->measures[i];

		if (!measure->idle_w.count)
			continue;
		text_add_format(out, "%s%s %.2f", lead, measure->column->name,
				measure->idle_w.mean);
		lead = ", ";
	}
	text_add(out, *lead == ',' ? "." : "");
}

static void end_line(struct names *lines, struct text *line)
{
	char *clean = ALLOC(char, line->length + 1);

	parse_one_line(clean, line->length + 1, text_string(line), line->length);
	if (*clean)
		names_add(lines, clean);
	free(clean);
	text_clear(line);
}

static void add_energy_source(struct text *out, const struct benchmark *benchmark)
{
	const struct trial *trial = &benchmark->trial;
	size_t energy = benchmark_best_energy(benchmark);

	if (energy == NO_FIGURE)
		return;
	if (benchmark->measures[energy].origin == FROM_POWER)
		text_add_format(out,
				"%s is an estimate: the battery's watts times the run's time. ",
				trial->figures[energy].name);
	if (trial_find(trial, "work_per_j") != NO_FIGURE)
		text_add_format(out, "Work/J is work over %s. ", trial->figures[energy].name);
}

/* At the lowest draw, and at the highest. */
static void add_time_left(struct text *out, const struct benchmark *benchmark)
{
	enum { JOULES_PER_WH = 3600 };
	const struct trial *trial = &benchmark->trial;
	size_t power = trial_find(trial, "battery_w"), ends[2] = { 0 };
	double left_j = benchmark->runs[benchmark->n_runs - 1].conditions.battery_j,
	       watts[2] = { INFINITY };

	for (size_t i = 0; power != NO_FIGURE && i < trial->n_candidates; i++) {
		double mean = trial_result(trial, i, power)->spread.mean;

		for (int end = 0; end < 2; end++) {
			if (end ? mean > watts[end] : mean < watts[end]) {
				watts[end] = mean;
				ends[end] = i;
			}
		}
	}
	if (!(left_j > 0 && watts[0] > 0 && watts[1] > 0))
		return;
	text_add_format(out, "Battery: the %.1f Wh that are left would last about ",
			left_j / JOULES_PER_WH);
	for (int end = 0; end <= (ends[0] != ends[1]); end++) {
		text_add(out, end ? ", and " : "");
		text_add_duration(out, left_j / watts[end]);
		text_add_format(out, " at the %.2f W of command %zu", watts[end], ends[end] + 1);
	}
	text_add_char(out, '.');
}

struct trial_report bench_report_make(const struct benchmark *benchmark,
				      const struct machine *machine)
{
	const struct names *commands = &benchmark->options->trial.shared.operands;
	struct trial_report report = { "pwrstat bench", "Command", &benchmark->trial, 1,
				       .source = benchmark };
	struct text line = { 0 };

	text_add_machine_summary(&line, machine);
	end_line(&report.facts, &line);
	if (benchmark->trial.parameters.count && commands->count == 1) {
		text_add_format(&line, "Command: %.400s", commands->items[0]);
		end_line(&report.facts, &line);
		report.kind = "Setting";
	}
	add_method(&line, benchmark);
	end_line(&report.facts, &line);
	add_time_left(&line, benchmark);
	end_line(&report.notes, &line);
	add_energy_source(&line, benchmark);
	text_add(&line, trial_energy_note(&benchmark->trial));
	end_line(&report.notes, &line);
	text_free(&line);
	warnings_find(&report.warnings, benchmark);
	return report;
}
