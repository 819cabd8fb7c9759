#include "trial/words.h"

#include "text/terminal.h"

#include <math.h>

enum { NAME_WIDTH = 48 };

static int decimals_for(double magnitude, int digits, int least, int most)
{
	return (int)fmin(fmax(digits - 1 - floor(log10(magnitude)), least), most);
}

int words_decimals(const struct trial *trial, size_t index)
{
	const struct figure *figure = &trial->figures[index];
	int least = figure->more_is_better ? 0 : unit_styles[figure->unit].table_decimals;
	double smallest = INFINITY;

	for (size_t i = 0; i < trial->n_candidates; i++)
		if (trial_result(trial, i, index)->spread.mean != 0)
			smallest = fmin(smallest, fabs(trial_result(trial, i, index)->spread.mean));
	return decimals_for(smallest, 4, least, figure->decimals ? figure->decimals : 1);
}

void words_add_name(struct text *out, const char *name)
{
	text_add_char(out, '\'');
	text_add_cut(out, name, NAME_WIDTH);
	text_add_char(out, '\'');
}

void words_add_place(struct text *out, const char *lead, const struct trial *trial)
{
	if (!trial->name)
		return;
	text_add(out, lead);
	words_add_name(out, trial->name);
	text_add(out, ", ");
}

static int ratio_decimals(const struct comparison *comparison)
{
	return isnan(comparison->low) ? 2
				      : decimals_for(comparison->high - comparison->low, 2, 2, 4);
}

void words_add_ratio(struct text *out, const struct comparison *comparison)
{
	if (isnan(comparison->ratio))
		text_add(out, "-");
	else
		text_add_fixed(out, comparison->ratio, ratio_decimals(comparison), 0);
}

void words_add_interval(struct text *out, const struct comparison *comparison)
{
	if (isnan(comparison->low)) {
		text_add(out,
			 comparison->is_judged && !isnan(comparison->ratio) ? "unbounded" : "-");
		return;
	}
	text_add_fixed(out, comparison->low, ratio_decimals(comparison), 0);
	text_add(out, " to ");
	text_add_fixed(out, comparison->high, ratio_decimals(comparison), 0);
}

void words_add_evidence(struct text *out, const struct trial *trial, size_t figure,
			const struct comparison *comparison)
{
	text_add_format(out, " (%s", trial->figures[figure].name);
	if (!isnan(comparison->ratio)) {
		text_add(out, " ratio ");
		words_add_ratio(out, comparison);
	}
	if (!isnan(comparison->low)) {
		text_add(out, ", 95% interval ");
		words_add_interval(out, comparison);
	}
	text_add_char(out, ')');
}

const struct phrasing *words_phrasing(const struct figure *figure)
{
	// clang-format off
	static const struct phrasing phrasings[] = {
		{ "work", UNIT_NUMBER, "does", "more work", "less work", "times the work", "work" },
		{ "work_per_s", UNIT_NUMBER, "does", "more work per second", "less work per second",
		  "times the work per second", "work per second" },
		{ "work_per_j", UNIT_NUMBER, "does", "more work per joule", "less work per joule",
		  "times the work per joule", "work per joule" },
		{ NULL, UNIT_SECOND, "takes", "more time", "less time", "times as long", "time" },
		{ NULL, UNIT_JOULE, "uses", "more energy", "less energy", "times the energy", "energy" },
		{ NULL, UNIT_WATT, "draws", "more power", "less power", "times the power", "power" },
		{ NULL, UNIT_NUMBER, "is", "higher", "lower", "times as high", "value" },
	};
	// clang-format on
	const struct phrasing *phrasing = phrasings;

	while (phrasing < phrasings + ARRAY_SIZE(phrasings) - 1 &&
	       (phrasing->key ? strcmp(phrasing->key, figure->key) != 0
			      : phrasing->unit != figure->unit))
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

	text_add_fixed(out, fabs(excess), words_decimals(trial, figure), 0);
	if (unit == UNIT_PERCENT)
		text_add(out, " points");
	else if (unit != UNIT_COUNT && unit != UNIT_RATIO && unit != UNIT_NUMBER)
		text_add_format(out, " %s", unit_styles[unit].symbol);
}

/* A ratio says little without an interval, or on a scale whose zero is arbitrary. */
const char *words_add_difference(struct text *out, const struct trial *trial, size_t figure,
				 size_t candidate, size_t reference)
{
	const struct result *own = trial_result(trial, candidate, figure);
	const struct result *other = trial_result(trial, reference, figure);
	struct comparison comparison = compare(own->estimate, other->estimate, RISK);
	const struct phrasing *phrasing = words_phrasing(&trial->figures[figure]);
	enum column_unit unit = trial->figures[figure].unit;
	double excess = own->spread.mean - other->spread.mean, ratio = comparison.ratio;
	const char *words = excess > 0 ? phrasing->more : phrasing->less;

	text_add_format(out, "%s ", phrasing->verb);
	if (isnan(comparison.low) || ratio <= 0 || unit == UNIT_CELSIUS || unit == UNIT_PERCENT) {
		add_excess(out, trial, figure, excess);
	} else if (ratio < 1.995) {
		add_digits(out, fabs(ratio - 1) * 100, ratio < 0.1 ? 3 : 2);
		text_add_char(out, '%');
	} else {
		add_digits(out, ratio, 3);
		words = phrasing->times;
	}
	text_add_format(out, " %s", words);
	return words != phrasing->times ? "than" : strstr(words, " as ") ? "as" : "of";
}

const char *words_why_unjudged(const struct trial *trial, size_t figure, size_t candidate,
			       size_t reference)
{
	const struct result *own = trial_result(trial, candidate, figure);
	const struct result *other = trial_result(trial, reference, figure);
	const struct result *lacking = own->estimate.freedom >= 1 ? other : own;

	if (!own->spread.count || !other->spread.count)
		return "not measured";
	return lacking->why_unjudged ? lacking->why_unjudged : "too few runs to tell";
}

void words_add_verdict(struct text *out, const struct trial *trial, size_t figure, size_t candidate)
{
	const struct result *result = trial_result(trial, candidate, figure);

	if (!result->comparison.is_judged)
		text_add(out, words_why_unjudged(trial, figure, candidate, 0));
	else if (!result->comparison.is_significant)
		text_add(out, "no clear difference");
	else
		words_add_difference(out, trial, figure, candidate, 0);
	if (result->comparison.is_significant && !result->holds_among_all)
		text_add_format(out, " (may be chance, among %zu comparisons)",
				trial->n_comparisons);
}
