/* hyperfine's exports. What pwrstat adds comes after all that hyperfine has. */
#include "base/parse.h"
#include "bench/report.h"
#include "text/json.h"

#include <math.h>

static const struct benchmark *benchmark_of(const void *report)
{
	return ((const struct trial_report *)report)->source;
}

static const char *name_of(const struct setting *setting)
{
	return setting->given_name ? setting->given_name : setting->command.line;
}

/* The means of a setting's runs. */
static struct conditions cpu_time(const struct benchmark *benchmark, size_t setting)
{
	double count = (double)trial_result(&benchmark->trial, setting, TIME_FIGURE)->n_values;
	struct conditions mean = { 0 };

	for (size_t i = 0; i < benchmark->n_runs; i++) {
		if (benchmark->runs[i].setting != setting)
			continue;
		mean.user_s += benchmark->runs[i].conditions.user_s / count;
		mean.system_s += benchmark->runs[i].conditions.system_s / count;
	}
	return mean;
}

/* hyperfine leaves out the commands that it did not get to. */
static bool has_run(const struct benchmark *benchmark, size_t setting)
{
	return trial_result(&benchmark->trial, setting, TIME_FIGURE)->n_values;
}

static json_t *describe_figure(const struct result *result, const char *list_key)
{
	const struct spread *spread = &result->spread;
	json_t *values = json_array();

	for (size_t i = 0; i < result->n_values; i++)
		json_array_append_new(values, document_number(result->values[i]));
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "mean", document_number(spread->mean),
			 "stddev", document_number(spread->stddev), "median",
			 document_number(spread->median), "min", document_number(spread->min),
			 "max", document_number(spread->max), list_key, values);
}

static json_t *describe_setting(const struct benchmark *benchmark, size_t setting)
{
	const struct trial *trial = &benchmark->trial;
	const struct candidate *candidate = &trial->candidates[setting];
	struct conditions used = cpu_time(benchmark, setting);
	json_t *object = json_pack("{s:o, s:f, s:f}", "command",
				   document_string(name_of(&benchmark->settings.items[setting])),
				   "user", used.user_s, "system", used.system_s);
	json_t *statuses = json_array(), *figures = json_object();

	json_object_update_new(object, describe_figure(&candidate->results[TIME_FIGURE], "times"));
	for (size_t i = 0; i < benchmark->n_runs; i++)
		if (benchmark->runs[i].setting == setting)
			json_array_append_new(statuses, json_integer(benchmark->runs[i].status));
	json_object_set_new(object, "exit_codes", statuses);
	if (trial->parameters.count)
		json_object_set_new(object, "parameters",
				    trial_describe_parameters(trial, candidate));
	for (size_t i = TIME_FIGURE + 1; i < trial->n_figures; i++)
		json_object_set_new(figures, trial->figures[i].key,
				    describe_figure(&candidate->results[i], "values"));
	json_object_set_new(object, "figures", figures);
	return object;
}

static TRIAL_WRITER(write_json)
{
	const struct benchmark *benchmark = benchmark_of(subject);
	json_t *results = json_array();

	for (size_t i = 0; i < benchmark->settings.count; i++)
		if (has_run(benchmark, i))
			json_array_append_new(results, describe_setting(benchmark, i));
	text_add_document(out, json_pack("{s:o}", "results", results));
}

static void add_csv_numbers(struct text *out, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		text_add_format(out, isnan(values[i]) ? "," : ",%.15g", values[i]);
}

/* hyperfine sorts the parameters by name. */
static struct names sorted_parameters(const struct trial *trial, const struct names *words)
{
	const struct names *names = &trial->parameters;
	struct names sorted = { 0 };

	for (size_t rank = 0; rank < names->count; rank++) {
		for (size_t i = 0; i < names->count; i++) {
			size_t n_before = 0;

			for (size_t other = 0; other < names->count; other++)
				n_before += strcmp(names->items[other], names->items[i]) < 0;
			if (n_before == rank)
				names_add(&sorted, words->items[i]);
		}
	}
	return sorted;
}

static void add_sorted(struct text *out, const char *prefix, const struct trial *trial,
		       const struct names *words)
{
	struct names sorted = sorted_parameters(trial, words);

	bench_add_csv_parameters(out, prefix, &sorted);
	names_free(&sorted);
}

static TRIAL_WRITER(write_csv)
{
	const struct benchmark *benchmark = benchmark_of(subject);
	const struct trial *trial = &benchmark->trial;

	text_add(out, "command,mean,stddev,median,user,system,min,max");
	add_sorted(out, "parameter_", trial, &trial->parameters);
	for (size_t i = TIME_FIGURE + 1; i < trial->n_figures; i++)
		text_add_format(out, ",%s_mean,%s_stddev", trial->figures[i].key,
				trial->figures[i].key);
	text_add_char(out, '\n');
	for (size_t setting = 0; setting < trial->n_candidates; setting++) {
		const struct result *results = trial->candidates[setting].results;
		const struct spread *time = &results[TIME_FIGURE].spread;
		struct conditions used = cpu_time(benchmark, setting);
		const double values[] = { time->mean,    time->stddev, time->median, used.user_s,
					  used.system_s, time->min,    time->max };

		if (!has_run(benchmark, setting))
			continue;
		bench_add_csv_text(out, name_of(&benchmark->settings.items[setting]));
		add_csv_numbers(out, values, ARRAY_SIZE(values));
		add_sorted(out, "", trial, &trial->candidates[setting].parameters);
		for (size_t i = TIME_FIGURE + 1; i < trial->n_figures; i++)
			add_csv_numbers(
				out, (double[]){ results[i].spread.mean, results[i].spread.stddev },
				2);
		text_add_char(out, '\n');
	}
}

/* What goes around the cells of a table in one kind of markup. */
struct table_syntax {
	const char *start, *more_start, *end_start; /* before the table */
	const char *cell, *between, *row_end;
	const char *rule, *more_rule, *end_rule; /* under the header */
	const char *end;
	const char *bar; /* in a command */
	char code;       /* around a command */
};

static void add_code(struct text *out, const struct table_syntax *syntax, const char *name)
{
	size_t length = strlen(name);
	char *line = ALLOC(char, length + 1);

	parse_one_line(line, length + 1, name, length);
	text_add_char(out, syntax->code);
	for (const char *at = line; *at; at++) {
		if (*at == '|')
			text_add(out, syntax->bar);
		else
			text_add_char(out, (char)(*at == '`' ? '\'' : *at));
	}
	text_add_char(out, syntax->code);
	free(line);
}

static void add_mean(struct text *out, const struct spread *spread, double scale, int decimals)
{
	if (spread->count)
		text_add_format(out, "%.*f", decimals, spread->mean * scale);
	if (!isnan(spread->stddev))
		text_add_format(out, " ± %.*f", decimals, spread->stddev * scale);
}

/* Against the best, with the standard deviations carried through the quotient. */
static void add_relative(struct text *out, const struct trial *trial, size_t setting, size_t figure)
{
	size_t best = trial_best(trial, figure, trial->n_candidates);
	const struct spread *own = &trial_result(trial, setting, figure)->spread;
	const struct spread *base = &trial_result(trial, best, figure)->spread;
	struct spread relative = { own->count && base->mean > 0, own->mean / base->mean, NAN };

	if (relative.count && setting != best)
		relative.stddev =
			relative.mean * hypot(own->stddev / own->mean, base->stddev / base->mean);
	add_mean(out, &relative, 1, 2);
}

static void add_row(struct text *out, const struct table_syntax *syntax,
		    const struct benchmark *benchmark, size_t setting, double per_s)
{
	const struct trial *trial = &benchmark->trial;
	const struct spread *time = &trial_result(trial, setting, TIME_FIGURE)->spread;
	int decimals = per_s > 1 ? 1 : 3;

	text_add(out, syntax->cell);
	add_code(out, syntax, benchmark->settings.items[setting].full_name);
	text_add(out, syntax->between);
	add_mean(out, time, per_s, decimals);
	text_add_format(out, "%s%.*f%s%.*f%s", syntax->between, decimals, time->min * per_s,
			syntax->between, decimals, time->max * per_s, syntax->between);
	add_relative(out, trial, setting, TIME_FIGURE);
	if (trial->energy != NO_FIGURE) {
		text_add(out, syntax->between);
		add_mean(out, &trial_result(trial, setting, trial->energy)->spread, 1, 3);
		text_add(out, syntax->between);
		add_relative(out, trial, setting, trial->energy);
	}
	text_add(out, syntax->row_end);
}

static void add_table(struct text *out, const struct benchmark *benchmark,
		      const struct table_syntax *syntax)
{
	const struct trial *trial = &benchmark->trial;
	bool has_energy = trial->energy != NO_FIGURE;
	double per_s = benchmark->options->units_per_s;

	if (!per_s)
		per_s = trial_result(trial, 0, TIME_FIGURE)->spread.mean < 1 ? 1e3 : 1;
	const char *unit = per_s > 1e3 ? "µs" : per_s > 1 ? "ms" : "s", *between = syntax->between;

	text_add_format(out, "%s%s%s%sCommand%sMean [%s]%sMin [%s]%sMax [%s]%sRelative",
			syntax->start, has_energy ? syntax->more_start : "", syntax->end_start,
			syntax->cell, between, unit, between, unit, between, unit, between);
	if (has_energy)
		text_add_format(out, "%s%s [J]%sRelative energy", between,
				trial->figures[trial->energy].name, between);
	text_add_format(out, "%s%s%s%s", syntax->row_end, syntax->rule,
			has_energy ? syntax->more_rule : "", syntax->end_rule);
	for (size_t i = 0; i < trial->n_candidates; i++)
		if (has_run(benchmark, i))
			add_row(out, syntax, benchmark, i, per_s);
	text_add(out, syntax->end);
}

static TRIAL_WRITER(write_markdown)
{
	add_table(out, benchmark_of(subject),
		  &(struct table_syntax){ "", "", "", "| ", " | ", " |\n",
					  "|:---|---:|---:|---:|---:|", "---:|---:|", "\n", "",
					  "\\|", '`' });
}

static TRIAL_WRITER(write_asciidoc)
{
	add_table(out, benchmark_of(subject),
		  &(struct table_syntax){ "[cols=\"<,>,>,>,>", ",>,>", "\"]\n|===", "\n| ", " \n| ",
					  " \n", "", "", "", "|===\n", "\\|", '`' });
}

static TRIAL_WRITER(write_org)
{
	add_table(out, benchmark_of(subject),
		  &(struct table_syntax){ "", "", "", "| ", "  |  ", " |\n", "|--+--+--+--+--",
					  "+--+--", "|\n", "", "\\vert{}", '=' });
}

const struct format export_formats[N_EXPORTS] = {
	[EXPORT_JSON] = { .report = write_json },
	[EXPORT_CSV] = { .report = write_csv },
	[EXPORT_MARKDOWN] = { .report = write_markdown },
	[EXPORT_ASCIIDOC] = { .report = write_asciidoc },
	[EXPORT_ORG] = { .report = write_org },
};
