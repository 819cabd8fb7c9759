#include "trial/gate.h"

#include "base/parse.h"
#include "trial/words.h"

#include <math.h>
#include <stdio.h>

static bool parse_limit(struct gate *gate, char *limit)
{
	char *unit = strchr(limit, '%');
	double percent;

	if (!unit || *parse_trim(unit + 1))
		return false;
	*unit = '\0';
	if (!parse_double(limit, &percent))
		return false;
	gate->percent = fabs(percent);
	return percent * gate->direction >= 0 && percent > -100;
}

bool gate_parse(struct gate *gate, const char *text)
{
	char *copy = alloc_string(text), *sign = strpbrk(copy, "<>");
	bool is_valid = sign;

	if (sign) {
		gate->direction = *sign == '>' ? 1 : -1;
		*sign = '\0';
		const char *word = parse_trim(copy);

		snprintf(gate->word, sizeof(gate->word), "%s", word);
		is_valid = *word && strlen(word) < sizeof(gate->word) &&
			   parse_limit(gate, sign + 1 + (sign[1] == '='));
	}
	free(copy);
	return is_valid;
}

/* How far a ratio has moved in the gate's direction, in percent. */
static double movement(const struct gate *gate, double ratio)
{
	return (ratio - 1) * 100 * gate->direction;
}

enum gate_outcome gate_judge(const struct gate *gate, const struct trial *trial, size_t candidate)
{
	size_t figure = trial_find(trial, gate->word);

	if (figure == NO_FIGURE)
		return GATE_UNMEASURED;
	const struct result *result = trial_result(trial, candidate, figure);
	const struct result *first = trial_result(trial, 0, figure);
	double change = (result->spread.mean - first->spread.mean) * gate->direction;
	double worst = gate->direction > 0 ? result->comparison.high : result->comparison.low;

	if (!result->spread.count || !first->spread.count)
		return GATE_UNMEASURED;
	if (result->holds_among_all && change >= fabs(first->spread.mean) * gate->percent / 100)
		return GATE_FAILED;
	return movement(gate, worst) < gate->percent || (result->holds_among_all && change < 0)
		       ? GATE_PASSED
		       : GATE_UNDECIDED;
}

static void add_cause(struct text *out, const struct gate *gate, const struct trial *trial,
		      size_t candidate, enum gate_outcome outcome)
{
	size_t figure = trial_find(trial, gate->word);

	if (outcome == GATE_UNMEASURED) {
		bool is_first =
			figure == NO_FIGURE || !trial_result(trial, 0, figure)->spread.count;

		text_add_format(out, "%s was not measured for ", gate->word);
		words_add_name(out, trial->candidates[is_first ? 0 : candidate].name);
		return;
	}
	const struct result *result = trial_result(trial, candidate, figure);

	if (outcome == GATE_FAILED) {
		words_add_name(out, trial->candidates[candidate].name);
		text_add_char(out, ' ');
		words_add_difference(out, trial, figure, candidate, 0);
	} else {
		text_add(out, "such a difference cannot be ruled out for ");
		words_add_name(out, trial->candidates[candidate].name);
	}
	if (!result->comparison.is_judged)
		text_add_format(out, ": %s", words_why_unjudged(trial, figure, candidate, 0));
	words_add_evidence(out, trial, figure, &result->comparison);
}

struct gate_finding gate_apply(const struct gate *gate, const struct trial *trials, size_t n_trials)
{
	static const char *const words[] = { "passed", "undecided", "failed", "not checked" };
	struct gate_finding finding = { GATE_PASSED, alloc_format("%s%s%g%%", gate->word,
								  gate->direction > 0 ? ">+" : "<-",
								  gate->percent) };
	struct text cause = { 0 };
	size_t n_alike = 0;

	for (const struct trial *trial = trials; trial < trials + n_trials; trial++) {
		for (size_t i = 1; !trial->is_ungated && i < trial->n_candidates; i++) {
			enum gate_outcome outcome = gate_judge(gate, trial, i);

			n_alike += outcome && outcome == finding.outcome;
			if (outcome <= finding.outcome)
				continue;
			finding.outcome = outcome;
			n_alike = 0;
			text_clear(&cause);
			text_add(&cause, ": ");
			words_add_place(&cause, "in ", trial);
			add_cause(&cause, gate, trial, i, outcome);
		}
	}
	if (n_alike)
		text_add_format(&cause, ", and likewise in %zu more comparison%s", n_alike,
				n_alike == 1 ? "" : "s");
	finding.sentence = alloc_format("Gate %s %s%s.", finding.rule, words[finding.outcome],
					text_string(&cause));
	text_free(&cause);
	return finding;
}

void gate_finding_free(struct gate_finding *finding)
{
	free(finding->rule);
	free(finding->sentence);
}
