/*
 * hyperfine's exports. As there, a command that had no run is left out. What pwrstat adds comes
 * after all that hyperfine has.
 */
#include "bench/benchmark.h"

static json_t *describe_figure(const struct result *result, const char *list_key)
{
	const struct spread *spread = &result->spread;
	json_t *values = JSON_LIST(result->values, result->n_values, document_number(*it));

	return json_pack("{so so so so so so}", "mean", document_number(spread->mean), "stddev",
			 document_number(spread->stddev), "median", document_number(spread->median),
			 "min", document_number(spread->min), "max", document_number(spread->max),
			 list_key, values);
}

static json_t *describe_variant(const struct benchmark *benchmark, size_t variant)
{
	const struct trial *trial = &benchmark->trial;
	const struct result *results = trial->candidates[variant].results;
	const struct run_tally *sums = &benchmark->variants.items[variant].tally;
	json_t *object =
		json_pack("{so so so}", "command",
			  document_string(benchmark->variants.items[variant].export_name), "user",
			  document_number(sums->user_s / (double)sums->n_runs), "system",
			  document_number(sums->system_s / (double)sums->n_runs));
	json_t *statuses = JSON_LIST(benchmark->runs, benchmark->n_runs,
				     it->variant == variant ? json_integer(it->status) : NULL);
	json_t *figures = json_object();

	for (size_t i = TIME_FIGURE + 1; i < trial->n_figures; i++)
		json_object_set_new(figures, trial->figures[i].key,
				    describe_figure(&results[i], "values"));
	json_object_update_new(object, describe_figure(&results[TIME_FIGURE], "times"));
	json_object_update_new(
		object, json_pack("{so so* so}", "exit_codes", statuses, "parameters",
				  trial_describe_parameters(trial, variant), "figures", figures));
	return object;
}

static void write_json(struct text *out, const void *subject)
{
	const struct benchmark *benchmark = subject;
	const struct variant *variants = benchmark->variants.items;
	json_t *results =
		JSON_LIST(variants, benchmark->variants.count,
			  it->tally.n_runs ? describe_variant(benchmark, it - variants) : NULL);
	json_t *document = json_pack("{s:o}", "results", results);

	json_object_update_new(document, bench_describe_extent(benchmark));
	text_add_document(out, document);
}

void bench_add_parameter(struct records *rows, const struct trial *trial, size_t candidate,
			 size_t parameter)
{
	const char *name = trial->parameters.items[parameter];

	records_add_text(
		rows,
		(struct field){ rows->n_rows ? name : records_keep(rows, "parameter_%s", name) },
		trial->candidates[candidate].parameters.items[parameter]);
}

/* hyperfine sorts the parameters by name. */
static void add_parameters(struct records *rows, const struct trial *trial, size_t variant)
{
	const struct names *names = &trial->parameters;
	size_t *order FREED = ALLOC(size_t, names->count);

	for (size_t i = 0; i < names->count; i++)
		order[COUNT_IF(names->items, names->count, strcmp(*it, names->items[i]) < 0)] = i;
	for (EACH(parameter, order, names->count))
		bench_add_parameter(rows, trial, variant, *parameter);
}

static void add_number(struct records *rows, const char *key, const char *ending, double value)
{
	records_add_number(rows,
			   (struct field){ records_keep(rows, "%s%s", key, ending), .digits = 15 },
			   value);
}

static void write_csv(struct text *out, const void *subject)
{
	static const char *const keys[] = { "mean",   "stddev", "median", "user",
					    "system", "min",    "max" };
	const struct benchmark *benchmark = subject;
	const struct trial *trial = &benchmark->trial;
	struct records rows = { 0 };

	for (size_t variant = 0; variant < trial->n_candidates; variant++) {
		const struct result *results = trial->candidates[variant].results;
		json_auto_t *object = describe_variant(benchmark, variant);

		if (!results->n_values)
			continue;
		records_add_text(&rows, (struct field){ "command" },
				 benchmark->variants.items[variant].export_name);
		for (EACH(key, keys, ARRAY_SIZE(keys)))
			add_number(&rows, *key, "",
				   json_number_or_nan(json_object_get(object, *key)));
		add_parameters(&rows, trial, variant);
		for (size_t i = TIME_FIGURE + 1; i < trial->n_figures; i++) {
			add_number(&rows, trial->figures[i].key, "_mean", results[i].spread.mean);
			add_number(&rows, trial->figures[i].key, "_stddev",
				   results[i].spread.stddev);
		}
		records_end_row(&rows);
	}
	trial_write_csv(out, &rows, true);
}

/* hyperfine's tables, byte for byte. */
static const struct table_syntax {
	const char *start[2], *rule[2]; /* above and under the header, without and with energy */
	const char *row_start, *between, *row_end, *end;
	const char *code, *bar; /* around a command, and for a | in it */
} syntaxes[N_EXPORTS] = {
	// clang-format off
	[EXPORT_MARKDOWN] = { .start = { "", "" },
		.rule = { "|:---|---:|---:|---:|---:|\n", "|:---|---:|---:|---:|---:|---:|---:|\n" },
		.row_start = "| ", .between = " | ", .row_end = " |\n", .end = "",
		.code = "`", .bar = "\\|" },
	[EXPORT_ASCIIDOC] = { .rule = { "", "" },
		.start = { "[cols=\"<,>,>,>,>\"]\n|===", "[cols=\"<,>,>,>,>,>,>\"]\n|===" },
		.row_start = "\n| ", .between = " \n| ", .row_end = " \n", .end = "|===\n",
		.code = "`", .bar = "\\|" },
	[EXPORT_ORG] = { .start = { "", "" },
		.rule = { "|--+--+--+--+--|\n", "|--+--+--+--+--+--+--|\n" },
		.row_start = "| ", .between = "  |  ", .row_end = " |\n", .end = "",
		.code = "=", .bar = "\\vert{}" },
	// clang-format on
};

static void add_cell(struct text *out, const struct table_syntax *syntax, double mean,
		     double stddev, int decimals)
{
	text_add(out, syntax->between);
	if (isfinite(mean))
		text_add_format(out, isnan(stddev) ? "%.*f" : "%.*f ± %.*f", decimals, mean,
				decimals, stddev);
}

/* Against the best, with the standard deviations carried through the quotient. */
static void add_relative(struct text *out, const struct table_syntax *syntax,
			 const struct trial *trial, size_t variant, size_t figure)
{
	size_t best = trial_best(trial, figure, trial->n_candidates);
	const struct spread *own = &trial_result(trial, variant, figure)->spread;
	const struct spread *base = &trial_result(trial, best, figure)->spread;
	double ratio = base->mean > 0 ? own->mean / base->mean : NAN;
	double error = ratio * hypot(own->stddev / own->mean, base->stddev / base->mean);

	add_cell(out, syntax, ratio, variant == best ? NAN : error, 2);
}

static void add_row(struct text *out, const struct table_syntax *syntax,
		    const struct benchmark *benchmark, size_t variant, double per_s)
{
	const struct trial *trial = &benchmark->trial;
	const struct spread *time = &trial_result(trial, variant, TIME_FIGURE)->spread;
	struct text name FREED_BY(text_free) = { 0 };
	int decimals = per_s > 1 ? 1 : 3;

	text_add_format(out, "%s%s", syntax->row_start, syntax->code);
	for (const char *at =
		     text_add_one_line(&name, benchmark->variants.items[variant].full_name);
	     *at; at++)
		text_add(out, *at == '|' ? syntax->bar : *at == '`' ? "'" : (char[]){ *at, '\0' });
	text_add(out, syntax->code);
	add_cell(out, syntax, time->mean * per_s, time->stddev * per_s, decimals);
	add_cell(out, syntax, time->min * per_s, NAN, decimals);
	add_cell(out, syntax, time->max * per_s, NAN, decimals);
	add_relative(out, syntax, trial, variant, TIME_FIGURE);
	if (trial->energy != NO_FIGURE) {
		const struct spread *energy = &trial_result(trial, variant, trial->energy)->spread;

		add_cell(out, syntax, energy->mean, energy->stddev, 3);
		add_relative(out, syntax, trial, variant, trial->energy);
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
		per_s = trial_mean(trial, 0, TIME_FIGURE) < 1 ? 1e3 : 1;
	const char *unit = per_s > 1e3 ? "µs" : per_s > 1 ? "ms" : "s", *between = syntax->between;

	text_add(out, syntax->start[has_energy]);
	text_add_format(out, "%sCommand%sMean [%s]%sMin [%s]%sMax [%s]%sRelative",
			syntax->row_start, between, unit, between, unit, between, unit, between);
	if (has_energy)
		text_add_format(out, "%s%s [J]%sRelative energy", between,
				trial->figures[trial->energy].name, between);
	text_add_format(out, "%s%s", syntax->row_end, syntax->rule[has_energy]);
	for (size_t i = 0; i < trial->n_candidates; i++)
		if (benchmark->variants.items[i].tally.n_runs)
			add_row(out, syntax, benchmark, i, per_s);
	text_add(out, syntax->end);
}

static void write_markdown(struct text *out, const void *subject)
{
	add_table(out, subject, &syntaxes[EXPORT_MARKDOWN]);
}

static void write_asciidoc(struct text *out, const void *subject)
{
	add_table(out, subject, &syntaxes[EXPORT_ASCIIDOC]);
}

static void write_org(struct text *out, const void *subject)
{
	add_table(out, subject, &syntaxes[EXPORT_ORG]);
}

const struct format export_formats[N_EXPORTS] = {
	[EXPORT_JSON] = { .report = write_json },
	[EXPORT_CSV] = { .report = write_csv },
	[EXPORT_MARKDOWN] = { .report = write_markdown },
	[EXPORT_ASCIIDOC] = { .report = write_asciidoc },
	[EXPORT_ORG] = { .report = write_org },
};
