/* Judges the rules of --fail-if. */
#include "base/parse.h"
#include "trial/words.h"

#include <stdio.h>
#include <sys/param.h>

enum { MOST_RUNS_ADVISED = 10000 };

double parse_percent(const char *text)
{
	size_t length = strcspn(text, "%");
	double percent;

	if (!text[length] || text[length + 1 + strspn(text + length + 1, " \t\r\n")])
		return NAN;
	return parse_double(phrase("%.*s", (int)length, text).text, &percent) ? percent : NAN;
}

bool gate_parse(struct gate *gate, const char *text)
{
	char *copy FREED = alloc_string(text), *sign = strpbrk(copy, "<>");
	double percent = sign ? parse_percent(sign + 1 + (sign[1] == '=')) : NAN;

	if (!sign)
		return false;
	*gate = (struct gate){ .percent = fabs(percent), .direction = *sign == '>' ? 1 : -1 };
	*sign = '\0';
	const char *word = parse_trim(copy);

	snprintf(gate->word, sizeof(gate->word), "%s", word);
	gate->rule = phrase("%s%s%g%%", word, gate->direction > 0 ? ">+" : "<-", gate->percent);
	return *word && strlen(word) < MAX_COLUMN_NAME && percent * gate->direction >= 0 &&
	       percent > -100;
}

/* The runs that lost the figure may be just those that drew the most. */
static bool is_known(const struct result *result)
{
	return result->spread.count && !result->flaw &&
	       10 * result->spread.count >= 9 * result->n_values;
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

	if (!is_known(result) || !is_known(first))
		return GATE_UNMEASURED;
	if (result->holds_among_all && change >= fabs(first->spread.mean) * gate->percent / 100)
		return GATE_FAILED;
	return (worst - 1) * 100 * gate->direction < gate->percent ||
			       (result->holds_among_all && change < 0)
		       ? GATE_PASSED
		       : GATE_UNDECIDED;
}

/* The runs that would narrow the interval enough, if the ratio stayed as it is. */
static struct phrase find_cure(const struct gate *gate, const struct trial *trial, size_t candidate,
			       size_t figure)
{
	const struct result *own = trial_result(trial, candidate, figure);
	const struct result *first = trial_result(trial, 0, figure);
	const struct comparison *seen = &own->comparison;
	double change = log(seen->ratio) * gate->direction, drift = own->estimate.drift;
	double limit = fabs(log1p(gate->percent / 100 * gate->direction));
	double room = change < limit ? limit - change : change;
	double margin = fmax(fabs(log(seen->high / seen->ratio)), room);
	double n_runs = (double)MIN(own->spread.count, first->spread.count) *
			(margin * margin - drift * drift) / (room * room - drift * drift);

	if (seen->is_judged && room <= drift)
		return phrase(
			"Separate sittings may differ by %g%% (--drift), so more runs will not "
			"decide it; run both commands in one pwrstat bench",
			drift * 100);
	if (trial->candidates[candidate].is_one_run || trial->candidates->is_one_run)
		return phrase("To decide it, measure several runs of each with pwrstat bench or "
			      "--append%s",
			      trial->rests_on_samples && figure_is_amount(&trial->figures[figure])
				      ? ", or gate on power"
				      : "");
	if (isnan(seen->high))
		return phrase(seen->is_judged
				      ? "To decide it, the first's mean must be clearly above 0"
				      : "To decide it, make at least 5 runs of each");
	if (!(n_runs < MOST_RUNS_ADVISED))
		return phrase("The difference is too near the limit for more runs to decide it");
	return phrase("About %.0f runs of each would decide it", ceil(1.2 * n_runs + 1));
}

static void add_cause(struct gate_result *result, const struct gate *gate,
		      const struct trial *trial, size_t candidate)
{
	size_t figure = trial_find(trial, gate->word);
	size_t blamed =
		figure != NO_FIGURE && is_known(trial_result(trial, 0, figure)) ? candidate : 0;
	struct phrase name = words_name(trial->candidates[blamed].name);
	const struct result *own = figure == NO_FIGURE ? NULL : trial_result(trial, blamed, figure);
	struct text *out = &result->words;

	text_add_format(out, trial->name ? ": in %s, " : ": ",
			words_name(trial->name ? trial->name : "").text);
	if (own && own->flaw) {
		text_add_format(out, "%s cannot be judged: %s", name.text, own->flaw);
	} else if (!own || !own->spread.count) {
		size_t cpu = trial_find(trial, "cpu_s");

		text_add_format(out, "%s was not measured for %s", gate->word, name.text);
		if (cpu != NO_FIGURE && trial->energy == NO_FIGURE &&
		    trial_result(trial, blamed, cpu)->spread.count)
			result->cure = phrase("%s", GATE_STAND_IN);
	} else if (!is_known(own)) {
		text_add_format(out, "%s was measured in only %zu of the %zu runs of %s",
				gate->word, own->spread.count, own->n_values, name.text);
	} else if (result->outcome == GATE_FAILED) {
		text_add_format(out, "%s %s %s", name.text,
				words_difference(trial, figure, candidate, 0, false).text,
				words_evidence(trial, figure, &own->comparison).text);
	} else {
		text_add_format(out, "such a difference cannot be ruled out for %s", name.text);
		if (!own->comparison.is_judged)
			text_add_format(out, ": %s",
					words_why_unjudged(trial, figure, candidate, 0));
		text_add_format(out, " %s", words_evidence(trial, figure, &own->comparison).text);
		result->cure = find_cure(gate, trial, candidate, figure);
	}
}

void gate_offer(struct gate_result *result, const struct gate *gate, const struct trial *trial)
{
	static const char *const words[] = { "passed", "undecided", "failed", "not checked" };
	bool applies = !(trial->is_phase && figure_named(gate->word).is_of_command);

	for (size_t i = 1; applies && i < trial->n_candidates; i++) {
		enum gate_outcome outcome = gate_judge(gate, trial, i);

		result->n_alike += outcome && outcome == result->outcome;
		if (outcome <= result->outcome && result->words.length)
			continue;
		text_clear(&result->words);
		*result = (struct gate_result){ outcome, .words = result->words };
		text_add_format(&result->words, "Gate %s %s", gate->rule.text, words[outcome]);
		if (outcome)
			add_cause(result, gate, trial, i);
	}
}
