/* Judges the rules of --fail-if. */
#include "base/parse.h"
#include "trial/words.h"

#include <math.h>
#include <stdio.h>

bool parse_percent(const char *text, double *percent)
{
	size_t length = strcspn(text, "%");

	return text[length] && !text[length + 1 + strspn(text + length + 1, " \t\r\n")] &&
	       parse_double(phrase("%.*s", (int)length, text).text, percent);
}

bool gate_parse(struct gate *gate, const char *text)
{
	char *copy = alloc_string(text), *sign = strpbrk(copy, "<>");
	bool is_valid = sign;
	double percent = 0;

	if (sign) {
		gate->direction = *sign == '>' ? 1 : -1;
		*sign = '\0';
		const char *word = parse_trim(copy);

		snprintf(gate->word, sizeof(gate->word), "%s", word);
		is_valid = *word && strlen(word) < sizeof(gate->word) &&
			   parse_percent(sign + 1 + (sign[1] == '='), &percent) &&
			   percent * gate->direction >= 0 && percent > -100;
		gate->percent = fabs(percent);
	}
	free(copy);
	return is_valid;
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
	return (worst - 1) * 100 * gate->direction < gate->percent ||
			       (result->holds_among_all && change < 0)
		       ? GATE_PASSED
		       : GATE_UNDECIDED;
}

struct phrase gate_rule(const struct gate *gate)
{
	return phrase("%s%s%g%%", gate->word, gate->direction > 0 ? ">+" : "<-", gate->percent);
}

static void add_cause(struct text *out, const struct gate *gate, const struct trial *trial,
		      size_t candidate, enum gate_outcome outcome)
{
	size_t figure = trial_find(trial, gate->word);
	bool blames_first = outcome == GATE_UNMEASURED &&
			    (figure == NO_FIGURE || !trial_result(trial, 0, figure)->spread.count);
	struct phrase name = words_name(trial->candidates[blames_first ? 0 : candidate].name);

	text_add_format(out, trial->name ? ": in %s, " : ": ",
			words_name(trial->name ? trial->name : "").text);
	if (outcome == GATE_UNMEASURED) {
		text_add_format(out, "%s was not measured for %s", gate->word, name.text);
		return;
	}
	const struct comparison *comparison = &trial_result(trial, candidate, figure)->comparison;

	if (outcome == GATE_FAILED)
		text_add_format(out, "%s %s", name.text,
				words_difference(trial, figure, candidate, 0, false).text);
	else
		text_add_format(out, "such a difference cannot be ruled out for %s", name.text);
	if (!comparison->is_judged)
		text_add_format(out, ": %s", words_why_unjudged(trial, figure, candidate, 0));
	text_add_format(out, " %s", words_evidence(trial, figure, comparison).text);
}

enum gate_outcome gate_apply(struct text *out, const struct gate *gate,
			     const struct trial_report *report)
{
	static const char *const words[] = { "passed", "undecided", "failed", "not checked" };
	enum gate_outcome worst = GATE_PASSED;
	size_t start = out->length, n_alike = 0;

	text_add_format(out, "Gate %s %s", gate_rule(gate).text, words[worst]);
	for (const struct trial *trial = report->trials; trial < report->trials + report->n_trials;
	     trial++) {
		for (size_t i = 1; !trial->is_ungated && i < trial->n_candidates; i++) {
			enum gate_outcome outcome = gate_judge(gate, trial, i);

			n_alike += outcome && outcome == worst;
			if (outcome <= worst)
				continue;
			worst = outcome;
			n_alike = 0;
			out->length = start;
			text_add_format(out, "Gate %s %s", gate_rule(gate).text, words[worst]);
			add_cause(out, gate, trial, i, worst);
		}
	}
	if (n_alike)
		text_add_format(out, ", and likewise in %zu more comparison%s", n_alike,
				n_alike == 1 ? "" : "s");
	text_add_char(out, '.');
	return worst;
}
