#include "bench/report_words.h"

#include "format/summary.h"

#include <inttypes.h>
#include <math.h>

static int decimals_for(double magnitude, int digits, int least, int most)
{
	return (int)fmin(fmax(digits - 1 - floor(log10(magnitude)), least), most);
}

/* The same for every command: enough to give the smallest mean four digits. */
static int figure_decimals(const struct trial *trial, size_t figure)
{
	const struct unit_style *style = &unit_styles[trial->figures[figure].unit];
	double smallest = INFINITY;

	for (size_t i = 0; i < trial->n_commands; i++)
		if (trial->commands[i].results[figure].spread.mean != 0)
			smallest = fmin(smallest,
					fabs(trial->commands[i].results[figure].spread.mean));
	return decimals_for(smallest, 4, style->table_decimals,
			    style->log_decimals ? style->log_decimals : 1);
}

static void add_number(struct text *out, double value, int decimals)
{
	if (isnan(value))
		text_add(out, "-");
	else
		text_add_fixed(out, value, decimals, 0);
}

static void add_id_columns(struct table *table, const char *heading)
{
	if (heading)
		table_add_column(table, (struct table_column){ heading, .align = TABLE_LEFT });
	table_add_column(table,
			 (struct table_column){ "Figure", .align = TABLE_LEFT, .is_id = true });
}

static void add_ids(struct table *table, const struct trial *trial, size_t command, size_t figure,
		    bool with_command)
{
	if (with_command)
		table_add_format(table, "%zu: %s", command + 1, trial->commands[command].name);
	table_add(table, trial->figures[figure].name);
}

void bench_fill_spreads(struct table *table, const struct trial *trial, const char *heading)
{
	static const char *const names[] = { "Mean", "Std dev", "Min", "Max" };

	add_id_columns(table, heading);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		table_add_column(table, (struct table_column){ names[i] });
	for (size_t command = 0; command < trial->n_commands; command++) {
		for (size_t figure = 0; figure < trial->n_figures; figure++) {
			const struct spread *spread =
				&trial->commands[command].results[figure].spread;
			const double values[] = { spread->mean, spread->stddev, spread->min,
						  spread->max };

			add_ids(table, trial, command, figure, heading);
			for (size_t i = 0; i < ARRAY_SIZE(values); i++)
				table_add_number(table, values[i], figure_decimals(trial, figure));
		}
	}
}

struct phrasing {
	enum column_unit unit;
	const char *verb, *more, *less, *times;
};

static const struct phrasing *phrasing_of(enum column_unit unit)
{
	static const struct phrasing phrasings[] = {
		{ UNIT_SECOND, "takes", "more time", "less time", "times as long" },
		{ UNIT_JOULE, "uses", "more energy", "less energy", "times the energy" },
		{ UNIT_WATT, "draws", "more power", "less power", "times the power" },
		{ UNIT_NUMBER, "is", "higher", "lower", "times as high" },
	};
	const struct phrasing *phrasing = phrasings;

	while (phrasing->unit != unit && phrasing->unit != UNIT_NUMBER)
		phrasing++;
	return phrasing;
}

static void add_digits(struct text *out, double value, int digits)
{
	text_add_fixed(out, value, decimals_for(value, digits, 0, 6), 0);
}

static void add_excess(struct text *out, const struct trial *trial, size_t figure, double excess)
{
	enum column_unit unit = trial->figures[figure].unit;

	text_add_fixed(out, fabs(excess), figure_decimals(trial, figure), 0);
	if (unit == UNIT_PERCENT)
		text_add(out, " points");
	else if (unit != UNIT_COUNT && unit != UNIT_RATIO && unit != UNIT_NUMBER)
		text_add_format(out, " %s", unit_styles[unit].symbol);
}

/* A ratio says little without an interval, or on a scale whose zero is arbitrary. */
static void add_difference(struct text *out, const struct trial *trial, size_t command,
			   size_t figure)
{
	const struct result *result = &trial->commands[command].results[figure];
	enum column_unit unit = trial->figures[figure].unit;
	const struct phrasing *phrasing = phrasing_of(unit);
	double excess = result->spread.mean - trial->commands[0].results[figure].spread.mean;
	double ratio = result->comparison.ratio;
	const char *words = excess > 0 ? phrasing->more : phrasing->less;

	text_add_format(out, "%s ", phrasing->verb);
	if (isnan(result->comparison.low) || ratio <= 0 || unit == UNIT_CELSIUS ||
	    unit == UNIT_PERCENT) {
		add_excess(out, trial, figure, excess);
	} else if (ratio < 1.995) {
		add_digits(out, fabs(ratio - 1) * 100, ratio < 0.1 ? 3 : 2);
		text_add_char(out, '%');
	} else {
		add_digits(out, ratio, 3);
		words = phrasing->times;
	}
	text_add_format(out, " %s", words);
}

void bench_add_verdict(struct text *out, const struct trial *trial, size_t command, size_t figure)
{
	const struct result *result = &trial->commands[command].results[figure];

	if (!result->spread.count || !trial->commands[0].results[figure].spread.count)
		text_add(out, "not measured");
	else if (!result->comparison.is_judged)
		text_add(out, "too few runs to tell");
	else if (!result->comparison.is_significant)
		text_add(out, "no clear difference");
	else
		add_difference(out, trial, command, figure);
	if (result->comparison.is_significant && !result->holds_among_all)
		text_add_format(out, " (may be chance, among %zu comparisons)",
				trial->n_commands - 1);
}

static void add_comparison(struct table *table, const struct trial *trial, size_t command,
			   size_t figure)
{
	const struct comparison *comparison = &trial->commands[command].results[figure].comparison;
	bool is_bounded = !isnan(comparison->low);
	int decimals = is_bounded ? decimals_for(comparison->high - comparison->low, 2, 2, 4) : 2;
	struct text cell = { 0 };

	table_add_number(table, comparison->ratio, decimals);
	if (is_bounded) {
		add_number(&cell, comparison->low, decimals);
		text_add(&cell, " to ");
		add_number(&cell, comparison->high, decimals);
	} else {
		text_add(&cell,
			 comparison->is_judged && !isnan(comparison->ratio) ? "unbounded" : "-");
	}
	table_add(table, text_string(&cell));
	text_clear(&cell);
	bench_add_verdict(&cell, trial, command, figure);
	table_add(table, text_string(&cell));
	text_free(&cell);
}

void bench_fill_comparisons(struct table *table, const struct trial *trial, const char *heading)
{
	add_id_columns(table, heading);
	table_add_column(table, (struct table_column){ "Ratio" });
	table_add_column(table, (struct table_column){ "95% interval" });
	table_add_column(table, (struct table_column){ "Verdict", .align = TABLE_WRAP });
	for (size_t command = 1; command < trial->n_commands; command++) {
		for (size_t figure = 0; figure < trial->n_figures; figure++) {
			add_ids(table, trial, command, figure, heading);
			add_comparison(table, trial, command, figure);
		}
	}
}

static void add_idle_power(struct text *out, const struct trial *trial)
{
	const char *lead = " Idle: ";

	for (const struct figure *figure = trial->figures;
	     figure < trial->figures + trial->n_figures; figure++) {
		if (!figure->power)
			continue;
		text_add_format(out, "%s%s ", lead, figure->power->name);
		add_number(out, figure->idle_w.mean, unit_styles[UNIT_WATT].table_decimals);
		lead = ", ";
	}
	if (*lead == ',')
		text_add_char(out, '.');
}

void bench_add_method(struct text *out, const struct trial *trial)
{
	text_add_format(out, "%zu run%s", trial->n_runs, trial->n_runs == 1 ? "" : "s");
	if (trial->n_commands > 1)
		text_add_format(out, " in shuffled order (--seed %" PRIu64 ")", trial->seed);
	if (trial->n_warmups)
		text_add_format(out, ", after %" PRIu64 " to warm up",
				trial->n_warmups * trial->n_commands);
	text_add_char(out, '.');
	add_idle_power(out, trial);
}

const char *bench_energy_note(const struct trial *trial)
{
	if (trial_find_measured(trial, UNIT_JOULE) || trial_find_measured(trial, UNIT_WATT))
		return ENERGY_CAVEAT;
	for (size_t i = TIME_FIGURE + 1; i < trial->n_figures; i++)
		if (trial_count_measured(trial, i))
			return "No energy was measured.";
	return "No energy was measured, so this compares time only.";
}
