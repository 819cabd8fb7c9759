/* The sentences that sum a trial up. */
#include "trial/words.h"

#include <math.h>

enum { MOST_ON_FRONT = 12 };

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

static void add_value(struct text *out, const struct trial *trial, size_t figure, double value)
{
	text_add_fixed(out, value, words_decimals(trial, figure), 0);
}

static void add_lone(struct text *out, const struct trial *trial, size_t candidate)
{
	const struct figure *figure = &trial->figures[trial->headline];
	const struct phrasing *phrasing = words_phrasing(figure);
	struct estimate estimate = trial_result(trial, candidate, trial->headline)->estimate;
	double margin = estimate_margin(estimate, RISK);

	words_add_name(out, trial->candidates[candidate].name);
	text_add_format(out, " %s ", phrasing->verb);
	add_value(out, trial, trial->headline, estimate.mean);
	text_add_format(out, " %s (%s",
			figure->more_is_better ? phrasing->noun : unit_styles[figure->unit].symbol,
			figure->name);
	if (!isnan(margin)) {
		text_add(out, ", 95% interval of the mean ");
		add_value(out, trial, trial->headline, fmax(estimate.mean - margin, 0));
		text_add(out, " to ");
		add_value(out, trial, trial->headline, estimate.mean + margin);
	}
	text_add_char(out, ')');
}

static void add_clear(struct text *out, const struct trial *trial, const struct pair *pair)
{
	words_add_name(out, trial->candidates[pair->candidate].name);
	text_add_char(out, ' ');
	const char *link =
		words_add_difference(out, trial, trial->headline, pair->candidate, pair->reference);

	text_add_format(out, " %s %s", link, trial->n_candidates > 2 ? "the next best, " : "");
	words_add_name(out, trial->candidates[pair->reference].name);
}

static void add_unclear(struct text *out, const struct trial *trial, const struct pair *pair)
{
	const struct phrasing *phrasing = words_phrasing(&trial->figures[trial->headline]);
	bool is_judged = pair->comparison.is_judged;

	text_add_format(out, "%shere is no %s %s between %s", trial->name ? "t" : "T",
			is_judged ? "clear difference in" : "verdict on", phrasing->noun,
			trial->n_candidates > 2 ? "the best two, " : "");
	words_add_name(out, trial->candidates[pair->candidate].name);
	text_add(out, " and ");
	words_add_name(out, trial->candidates[pair->reference].name);
	if (!is_judged)
		text_add_format(out, ": %s",
				words_why_unjudged(trial, trial->headline, pair->candidate,
						   pair->reference));
	else if (pair->comparison.is_significant)
		text_add(out, ", allowing for the number of comparisons");
}

/* A clear difference comes first, and then one that was at least judged. */
static double weight(const struct pair *pair)
{
	return pair->is_clear ? 2 + fabs(log(pair->comparison.ratio)) : pair->comparison.is_judged;
}

void words_add_bottom_line(struct text *out, const struct trial *trials, size_t n_trials)
{
	const struct trial *trial = trials;
	struct pair pair = choose_pair(trial);
	bool whole_is_clear = !trial->name && pair.is_clear;

	for (size_t i = 1; i < n_trials && !whole_is_clear; i++) {
		struct pair other = choose_pair(&trials[i]);

		if (weight(&other) > weight(&pair)) {
			pair = other;
			trial = &trials[i];
		}
	}
	words_add_place(out, "In ", trial);
	if (pair.reference >= trial->n_candidates) {
		add_lone(out, trial, pair.candidate);
	} else {
		(pair.is_clear ? add_clear : add_unclear)(out, trial, &pair);
		words_add_evidence(out, trial, trial->headline, &pair.comparison);
	}
	text_add_char(out, '.');
}

static void add_setting(struct names *lines, const char *lead, const struct trial *trial,
			size_t candidate)
{
	const size_t figures[] = { trial->speed, trial->headline };
	struct text line = { 0 };

	text_add(&line, lead);
	words_add_name(&line, trial->candidates[candidate].name);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		text_add_format(&line, "%s%s ", i ? ", " : " (", trial->figures[figures[i]].name);
		add_value(&line, trial, figures[i],
			  trial_result(trial, candidate, figures[i])->spread.mean);
	}
	text_add(&line, ").");
	names_add(lines, text_string(&line));
	text_free(&line);
}

void words_add_sweep(struct names *lines, const struct trial *trial)
{
	if (!trial_is_sweep(trial))
		return;
	size_t fastest = trial_best(trial, trial->speed, trial->n_candidates);
	size_t frugal = trial_best(trial, trial->headline, trial->n_candidates), n_between = 0;
	struct text line = { 0 };

	add_setting(lines, "Fastest: ", trial, fastest);
	add_setting(lines,
		    trial->figures[trial->headline].more_is_better ? "Most work per joule: "
								   : "Least energy: ",
		    trial, frugal);
	for (size_t i = 0; i < trial->n_candidates; i++) {
		if (i == fastest || i == frugal || !trial->candidates[i].is_on_front ||
		    ++n_between > MOST_ON_FRONT)
			continue;
		text_add(&line, n_between > 1 ? ", " : "On the front between them: ");
		words_add_name(&line, trial->candidates[i].name);
	}
	if (n_between > MOST_ON_FRONT)
		text_add_format(&line, " and %zu more", n_between - MOST_ON_FRONT);
	text_add(&line, n_between ? "." : "No other setting is on the front between them.");
	if (fastest != frugal)
		names_add(lines, text_string(&line));
	text_free(&line);
}
