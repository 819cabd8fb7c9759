#include "trial/tables.h"

#include "format/summary.h"
#include "trial/words.h"

#include <math.h>

/* With more candidates than this, the short report gives verdicts on the headline alone. */
enum { FEW_CANDIDATES = 3 };
enum { NAME_WIDTH = 30, NAME_WIDTH_BESIDE_VERDICT = 20 };

static void add_name_column(struct table *table, const char *name, int max_width)
{
	table_add_column(table, (struct table_column){ name, .align = TABLE_LEFT,
						       .max_width = max_width, .is_id = true });
}

static void add_candidate(struct table *table, const struct trial *trial, size_t candidate)
{
	table_add_format(table, "%zu: %s", candidate + 1, trial->candidates[candidate].name);
}

static void end_cell(struct table *table, struct text *cell)
{
	table_add(table, text_string(cell));
	text_clear(cell);
}

/* Whether it is the headline's energy less idle power, as pkg_above_idle_j is for pkg_j. */
static bool is_main_above_idle(const struct trial *trial, size_t figure)
{
	return trial->figures[figure].is_above_idle && figure - 1 == trial->energy;
}

static bool has_mean_shown(const struct trial *trial, size_t figure)
{
	return figure == TIME_FIGURE || figure == trial->energy || figure == trial->power ||
	       trial_is_main(trial, figure) || is_main_above_idle(trial, figure);
}

static void add_mean(struct text *out, const struct spread *spread, int decimals)
{
	if (!spread->count) {
		text_add(out, "-");
		return;
	}
	text_add_fixed(out, spread->mean, decimals, 0);
	if (!isnan(spread->stddev)) {
		text_add(out, " ± ");
		text_add_fixed(out, spread->stddev, decimals, 0);
	}
}

static int *all_decimals(const struct trial *trial)
{
	int *decimals = ALLOC(int, trial->n_figures);

	for (size_t i = 0; i < trial->n_figures; i++)
		decimals[i] = words_decimals(trial, i);
	return decimals;
}

void tables_fill_means(struct table *table, const struct trial *trial, const char *kind)
{
	int *decimals = all_decimals(trial);
	struct text cell = { 0 };

	add_name_column(table, kind, NAME_WIDTH);
	for (size_t i = 0; i < trial->n_figures; i++)
		if (has_mean_shown(trial, i))
			table_add_column(table, (struct table_column){
							trial->figures[i].name,
							"mean ± standard deviation of the runs",
							.drop_rank = i == trial->power &&
								     !trial_is_main(trial, i) });
	for (size_t candidate = 0; candidate < trial->n_candidates; candidate++) {
		add_candidate(table, trial, candidate);
		for (size_t i = 0; i < trial->n_figures; i++) {
			if (!has_mean_shown(trial, i))
				continue;
			add_mean(&cell, &trial_result(trial, candidate, i)->spread, decimals[i]);
			end_cell(table, &cell);
		}
	}
	text_free(&cell);
	free(decimals);
}

void tables_fill_spreads(struct table *table, const struct trial *trial, const char *kind)
{
	static const char *const headings[] = { "Runs", "Mean", "Std dev", "Min", "Max" };
	int *decimals = all_decimals(trial);

	add_name_column(table, kind, NAME_WIDTH_BESIDE_VERDICT);
	add_name_column(table, "Figure", 0);
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_add_column(table, (struct table_column){ headings[i] });
	for (size_t candidate = 0; candidate < trial->n_candidates; candidate++) {
		for (size_t i = 0; i < trial->n_figures; i++) {
			const struct spread *spread = &trial_result(trial, candidate, i)->spread;

			add_candidate(table, trial, candidate);
			table_add(table, trial->figures[i].name);
			table_add_format(table, "%zu", spread->count);
			table_add_number(table, spread->mean, decimals[i]);
			table_add_number(table, spread->stddev, decimals[i]);
			table_add_number(table, spread->min, decimals[i]);
			table_add_number(table, spread->max, decimals[i]);
		}
	}
	free(decimals);
}

static bool has_verdict_shown(const struct trial *trial, size_t figure)
{
	if (trial->n_candidates <= FEW_CANDIDATES)
		return trial_is_main(trial, figure);
	return figure == trial->headline || trial->figures[figure].is_asked_for;
}

void tables_fill_comparisons(struct table *table, const struct trial *trial, bool all)
{
	struct text cell = { 0 };

	add_name_column(table, "Against 1", NAME_WIDTH_BESIDE_VERDICT);
	add_name_column(table, "Figure", 0);
	table_add_column(table, (struct table_column){ "Ratio", "its mean over the first's" });
	table_add_column(table, (struct table_column){ "95% interval" });
	table_add_column(table, (struct table_column){ "Verdict", .align = TABLE_WRAP });
	for (size_t candidate = 1; candidate < trial->n_candidates; candidate++) {
		for (size_t i = 0; i < trial->n_figures; i++) {
			const struct result *result = trial_result(trial, candidate, i);

			if (!all && !has_verdict_shown(trial, i))
				continue;
			add_candidate(table, trial, candidate);
			table_add(table, trial->figures[i].name);
			words_add_ratio(&cell, &result->comparison);
			end_cell(table, &cell);
			words_add_interval(&cell, &result->comparison);
			end_cell(table, &cell);
			words_add_verdict(&cell, trial, i, candidate);
			end_cell(table, &cell);
		}
	}
	text_free(&cell);
}

const char *tables_heading(const struct trial_report *report, const struct trial *trial)
{
	return trial->name || report->n_trials == 1 ? trial->name : "Whole run";
}

struct names tables_facts(const struct trial_report *report)
{
	struct names lines = { 0 };
	struct text labels = { 0 };

	for (size_t i = 0; i < report->facts.count; i++)
		names_add(&lines, report->facts.items[i]);
	for (size_t i = 0; i < report->n_labels; i++)
		text_add_format(&labels, "%s%s=%s", i ? ", " : "Labels: ", report->labels[i].key,
				report->labels[i].value);
	if (labels.length)
		names_add(&lines, text_string(&labels));
	text_free(&labels);
	return lines;
}

struct names tables_conclusions(const struct trial_report *report)
{
	struct names lines = { 0 };

	words_add_sweep(&lines, report->trials);
	for (size_t i = 0; i < report->n_findings; i++)
		names_add(&lines, report->findings[i].sentence);
	return lines;
}

char *tables_bottom_line(const struct trial_report *report)
{
	struct text line = { 0 };

	words_add_bottom_line(&line, report->trials, report->n_trials);
	return text_string(&line);
}

char *trial_verdict(const struct trial *trial, size_t candidate, size_t figure)
{
	struct text verdict = { 0 };

	words_add_verdict(&verdict, trial, figure, candidate);
	return text_string(&verdict);
}

const char *trial_energy_note(const struct trial *trial)
{
	bool has_other = false;

	for (size_t i = TIME_FIGURE + 1; i < trial->n_figures; i++) {
		enum column_unit unit = trial->figures[i].unit;

		if (!trial_count_measured(trial, i))
			continue;
		if (unit == UNIT_JOULE || unit == UNIT_WATT)
			return ENERGY_CAVEAT;
		has_other = true;
	}
	return has_other ? "No energy was measured."
			 : "No energy was measured, so this compares time only.";
}

void trial_report_free(struct trial_report *report)
{
	for (size_t i = 0; i < report->n_findings; i++)
		gate_finding_free(&report->findings[i]);
	free(report->findings);
	names_free(&report->facts);
	names_free(&report->notes);
	names_free(&report->warnings);
	table_free(&report->differences);
}
