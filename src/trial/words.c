/* Puts a concluded trial into words: its verdicts, and the sentences that sum it up. */
#include "trial/words.h"

#include "format/summary.h"

enum { NAME_WIDTH = 48, MOST_ON_FRONT = 12 };

struct phrase words_name(const char *name)
{
	struct text cut FREED_BY(text_free) = { 0 };

	text_add_cut(&cut, name, NAME_WIDTH);
	return phrase("'%.250s'", text_string(&cut));
}

struct phrase words_value(const struct trial *trial, size_t figure, double value)
{
	return phrase_fixed(value, trial->figures[figure].shown_decimals);
}

struct phrase words_ratio(const struct comparison *comparison, double ratio)
{
	double width = comparison->high - comparison->low;

	return phrase_fixed(ratio, isnan(width) ? 2 : decimals_for(width, 2, 2, 4));
}

struct phrase words_interval(const struct comparison *comparison)
{
	if (isnan(comparison->low))
		return phrase(comparison->is_judged && !isnan(comparison->ratio) ? "unbounded"
										 : "-");
	return phrase("%s to %s", words_ratio(comparison, comparison->low).text,
		      words_ratio(comparison, comparison->high).text);
}

struct phrase words_evidence(const struct trial *trial, size_t figure,
			     const struct comparison *comparison)
{
	return phrase(isnan(comparison->ratio) ? "(%s)"
		      : isnan(comparison->low) ? "(%s ratio %s)"
					       : "(%s ratio %s, 95%% interval %s)",
		      trial->figures[figure].name, words_ratio(comparison, comparison->ratio).text,
		      words_interval(comparison).text);
}

// clang-format off
static const struct phrasing {
	const char *key; /* or NULL for any figure of the unit */
	enum column_unit unit;
	const char *verb, *noun, *more, *less, *times, *times_link;
} phrasings[] = {
	{ "work", UNIT_NUMBER, "does", "work", "more work", "less work", "the work", " of" },
	{ "work_per_s", UNIT_NUMBER, "does", "work per second", "more work per second",
	  "less work per second", "the work per second", " of" },
	{ "work_per_j", UNIT_NUMBER, "does", "work per joule", "more work per joule",
	  "less work per joule", "the work per joule", " of" },
	{ "cpu_s", UNIT_SECOND, "takes", "CPU time", "more CPU time", "less CPU time",
	  "the CPU time", " of" },
	{ "instructions", UNIT_COUNT, "runs", "instructions", "more instructions",
	  "fewer instructions", "the instructions", " of" },
	{ NULL, UNIT_SECOND, "takes", "time", "more time", "less time", "as long", " as" },
	{ NULL, UNIT_JOULE, "uses", "energy", "more energy", "less energy", "the energy", " of" },
	{ NULL, UNIT_WATT, "draws", "power", "more power", "less power", "the power", " of" },
	{ NULL, UNIT_NUMBER, "is", "value", "higher", "lower", "as high", " as" },
};
// clang-format on

static const struct phrasing *phrasing_of(const struct figure *figure)
{
	return FIND_ROW(phrasings, it->key ? !strcmp(it->key, figure->key)
					   : it->unit == figure->unit || it->unit == UNIT_NUMBER);
}

static struct phrase spell_digits(double value, int digits)
{
	return phrase_fixed(value, decimals_for(value, digits, 0, 6));
}

/* A ratio says little without an interval, or on a scale whose zero is arbitrary. */
struct phrase words_difference(const struct trial *trial, size_t figure, size_t candidate,
			       size_t reference, bool linked)
{
	const struct result *own = trial_result(trial, candidate, figure);
	const struct result *other = trial_result(trial, reference, figure);
	struct comparison comparison = compare(own->estimate, other->estimate, RISK);
	const struct phrasing *phrasing = phrasing_of(&trial->figures[figure]);
	enum column_unit unit = trial->figures[figure].unit;
	double excess = own->spread.mean - other->spread.mean, ratio = comparison.ratio;
	struct phrase size = words_value(trial, figure, fabs(excess));

	if (!isnan(comparison.low) && ratio > 0 && unit != UNIT_CELSIUS && unit != UNIT_PERCENT) {
		if (ratio >= 1.995)
			return phrase("%s %s times %s%s", phrasing->verb,
				      spell_digits(ratio, 3).text, phrasing->times,
				      linked ? phrasing->times_link : "");
		size = phrase("%s%%",
			      spell_digits(fabs(ratio - 1) * 100, ratio < 0.1 ? 3 : 2).text);
	} else if (unit != UNIT_COUNT && unit != UNIT_RATIO && unit != UNIT_NUMBER) {
		size = phrase("%s %s", size.text,
			      unit == UNIT_PERCENT ? "points" : unit_styles[unit].symbol);
	}
	return phrase("%s %s %s%s", phrasing->verb, size.text,
		      excess > 0 ? phrasing->more : phrasing->less, linked ? " than" : "");
}

const char *words_why_unjudged(const struct trial *trial, size_t figure, size_t candidate,
			       size_t reference)
{
	const struct result *own = trial_result(trial, candidate, figure);
	const struct result *other = trial_result(trial, reference, figure);
	size_t lacking = own->estimate.freedom >= 1 ? reference : candidate;

	if (!own->spread.count || !other->spread.count)
		return "not measured";
	if (own->flaw || other->flaw)
		return own->flaw ? own->flaw : other->flaw;
	if (trial_result(trial, lacking, figure)->n_samples)
		return "only one sample";
	return trial->candidates[lacking].is_one_run ? "only one total of each run"
						     : "too few runs to tell";
}

struct phrase trial_verdict(const struct trial *trial, size_t candidate, size_t figure)
{
	const struct result *result = trial_result(trial, candidate, figure);

	if (!result->comparison.is_judged)
		return phrase("%s", words_why_unjudged(trial, figure, candidate, 0));
	if (!result->comparison.is_significant)
		return phrase("no clear difference");
	return phrase(result->holds_among_all ? "%s" : "%s (may be chance, among %zu comparisons)",
		      words_difference(trial, figure, candidate, 0, false).text,
		      trial->n_comparisons);
}

const char *trial_energy_note(const struct trial *trial)
{
	bool has_meter = FIND(trial->figures, trial->n_figures, !strcmp(it->key, "meter_w"));
	bool has_other = false;

	for (size_t i = TIME_FIGURE + 1; i < trial->n_figures; i++) {
		enum column_unit unit = trial->figures[i].unit;

		if (!trial_count_measured(trial, i))
			continue;
		if (unit == UNIT_JOULE || unit == UNIT_WATT)
			return has_meter ? ENERGY_IS_SHARED "." : ENERGY_CAVEAT;
		has_other |= unit != UNIT_SECOND;
	}
	return has_other ? "No energy was measured."
			 : "No energy was measured, so this compares time only.";
}

/* Two candidates are compared in their order, and of more, the best with the next best. */
struct pair {
	size_t candidate, reference;
	struct comparison comparison;
	bool is_clear;
};

/* The best two were picked after the fact, so the risk is shared among all possible pairs. */
static struct pair choose_pair(const struct trial *trial)
{
	size_t count = trial->n_candidates, figure = trial->headline;
	struct pair pair = { 1, 0 };

	if (count > 2) {
		pair.candidate = trial_best(trial, figure, count);
		pair.reference = trial_best(trial, figure, pair.candidate);
	}
	if (pair.candidate >= count || pair.reference >= count)
		return (struct pair){ pair.candidate >= count ? 0 : pair.candidate, count };
	struct estimate own = trial_result(trial, pair.candidate, figure)->estimate;
	struct estimate other = trial_result(trial, pair.reference, figure)->estimate;

	pair.comparison = compare(own, other, RISK);
	pair.is_clear = compare(own, other, RISK / ((double)(trial->n_comparisons * count) / 2))
				.is_significant;
	return pair;
}

static void add_lone(struct text *out, const struct trial *trial, size_t candidate)
{
	const struct figure *figure = &trial->figures[trial->headline];
	const struct phrasing *phrasing = phrasing_of(figure);
	struct estimate estimate = trial_result(trial, candidate, trial->headline)->estimate;
	double margin = estimate_margin(estimate, RISK);

	text_add_format(out, "%s %s %s %s (%s", words_name(trial->candidates[candidate].name).text,
			phrasing->verb, words_value(trial, trial->headline, estimate.mean).text,
			figure->more_is_better ? phrasing->noun : unit_styles[figure->unit].symbol,
			figure->name);
	if (!isnan(margin))
		text_add_format(
			out, ", 95%% interval of the mean %s to %s",
			words_value(trial, trial->headline, fmax(estimate.mean - margin, 0)).text,
			words_value(trial, trial->headline, estimate.mean + margin).text);
	text_add_char(out, ')');
}

static void add_pair(struct text *out, const struct trial *trial, const struct pair *pair)
{
	struct phrase own = words_name(trial->candidates[pair->candidate].name);
	struct phrase other = words_name(trial->candidates[pair->reference].name);
	bool is_judged = pair->comparison.is_judged, are_best = trial->n_candidates > 2;
	size_t figure = trial->headline;

	if (pair->is_clear)
		text_add_format(
			out, "%s %s %s%s", own.text,
			words_difference(trial, figure, pair->candidate, pair->reference, true)
				.text,
			are_best ? "the next best, " : "", other.text);
	else
		text_add_format(out, "%shere is no %s %s between %s%s and %s",
				trial->name ? "t" : "T",
				is_judged ? "clear difference in" : "verdict on",
				phrasing_of(&trial->figures[figure])->noun,
				are_best ? "the best two, " : "", own.text, other.text);
	if (!is_judged)
		text_add_format(
			out, ": %s",
			words_why_unjudged(trial, figure, pair->candidate, pair->reference));
	else if (!pair->is_clear && pair->comparison.is_significant)
		text_add(out, ", allowing for the number of comparisons");
	text_add_format(out, " %s", words_evidence(trial, figure, &pair->comparison).text);
}

void words_offer_bottom_line(struct trial_report *report, const struct trial *trial)
{
	struct pair pair = choose_pair(trial);
	struct text *out = &report->bottom_line;
	/* A clear difference comes first, and then one that was at least judged. */
	double weight =
		pair.is_clear ? 2 + fabs(log(pair.comparison.ratio)) : pair.comparison.is_judged;

	if (out->length && !(weight > report->weight))
		return;
	report->weight = !trial->name && pair.is_clear ? INFINITY : weight;
	text_clear(out);
	if (trial->name)
		text_add_format(out, "In %s, ", words_name(trial->name).text);
	if (pair.reference >= trial->n_candidates)
		add_lone(out, trial, pair.candidate);
	else
		add_pair(out, trial, &pair);
	text_add_char(out, '.');
	text_string(out);
}

static void add_best(struct doc *doc, const char *lead, const struct trial *trial, size_t candidate)
{
	size_t speed = trial->speed, headline = trial->headline;

	doc_say(doc, DOC_PLAIN, "%s: %s (%s %s, %s %s).", lead,
		words_name(trial->candidates[candidate].name).text, trial->figures[speed].name,
		words_value(trial, speed, trial_mean(trial, candidate, speed)).text,
		trial->figures[headline].name,
		words_value(trial, headline, trial_mean(trial, candidate, headline)).text);
}

void words_add_sweep(struct doc *doc, const struct trial *trial)
{
	size_t fastest = trial_best(trial, trial->speed, trial->n_candidates);
	size_t frugal = trial_best(trial, trial->headline, trial->n_candidates), n_between = 0;

	add_best(doc, "Fastest", trial, fastest);
	add_best(doc,
		 trial->figures[trial->headline].more_is_better ? "Most work per joule"
								: "Least energy",
		 trial, frugal);
	if (fastest == frugal)
		return;
	for (size_t i = 0; i < trial->n_candidates; i++)
		if (i != fastest && i != frugal && trial->candidates[i].is_on_front &&
		    ++n_between <= MOST_ON_FRONT)
			text_add_format(&doc->words, "%s%s",
					n_between > 1 ? ", " : "On the front between them: ",
					words_name(trial->candidates[i].name).text);
	if (n_between > MOST_ON_FRONT)
		text_add_format(&doc->words, " and %zu more", n_between - MOST_ON_FRONT);
	doc_say(doc, DOC_PLAIN, n_between ? "." : "No other setting is on the front between them.");
}
