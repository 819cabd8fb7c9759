/*
 * The documents of bench, of hyperfine and of a run's totals. jansson would take twenty times their
 * size, so their objects and lists are walked here, and it is given only the small parts.
 */
#include "compare/saved.h"

#include <stdio.h>
#include <sys/param.h>

enum { MAX_DOCUMENT_BYTES = 64 << 20, MAX_DEPTH = 32, MAX_VALUES = 1 << 22 };

/* A position in an object or a list. It starts zeroed. */
struct position {
	char closer;
	char key[MAX_COLUMN_NAME]; /* of the member that comes next */
};

#define FOR_EACH_MEMBER(at, text) for (struct position at = { 0 }; step(text, &(at));)

static bool refuse(struct lookahead *text, const char *cause)
{
	if (!saved_is_refused(text->saved))
		saved_refuse(text->saved, "line %zu: %s", lookahead_line(text), cause);
	return false;
}

/* The next character but for white space; 0 at the end, or after an error. */
static char peek(struct lookahead *text)
{
	for (size_t n_blanks; lookahead_fill(text); text->at += n_blanks)
		if (!(n_blanks = strspn(text->at, " \t\r\n")))
			return *text->at;
	return '\0';
}

static bool pass(struct lookahead *text, char character)
{
	bool is_next = peek(text) == character;

	text->at += is_next;
	return is_next;
}

/* The next value, or NULL after an error. */
static json_t *take(struct lookahead *text)
{
	json_error_t error = { .text = "it is cut short" };
	json_t *value = peek(text)
				? json_loadb(text->at, MIN(text->end - text->at, LOOKAHEAD_BYTES),
					     JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error)
				: NULL;

	text->at += error.position;
	if (!value)
		refuse(text,
		       error.position >= LOOKAHEAD_BYTES ? "a value of over 1 MB" : error.text);
	return value;
}

static double read_number(struct lookahead *text)
{
	json_auto_t *value = take(text);

	return json_number_or_nan(value);
}

/* Goes on to the next member or item. Any other kind of value has none, and is passed over. */
static bool step(struct lookahead *text, struct position *at)
{
	bool is_first = !at->closer;

	if (is_first)
		at->closer = (char)(pass(text, '{') ? '}' : pass(text, '[') ? ']' : '\0');
	if (!at->closer)
		read_number(text);
	if (!at->closer || pass(text, at->closer))
		return false;
	if (!is_first && !pass(text, ','))
		return refuse(text, peek(text) ? "a comma is missing" : "it is cut short");
	json_auto_t *key = at->closer == '}' ? take(text) : json_string("");
	bool is_valid = json_is_string(key) && (at->closer == ']' || pass(text, ':'));

	snprintf(at->key, sizeof(at->key), "%s", is_valid ? json_string_value(key) : "");
	return is_valid || refuse(text, "a key is missing");
}

static bool is_at(const struct position *at, const char *key)
{
	return strcmp(at->key, key) == 0;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static void skip(struct lookahead *text, int depth)
{
	if (depth > MAX_DEPTH)
		refuse(text, "it is nested too deeply");
	FOR_EACH_MEMBER(at, text) {
		if (depth == 1 && is_at(&at, KEY_OF_WHO))
			refuse(text, ROWS_OF_WHO);
		skip(text, depth + 1);
	}
}

/* The runs of one command, figure by figure. */
struct runs {
	double *values[MAX_FIGURES], status;
	size_t counts[MAX_FIGURES], n_values;
};

/* A run that lacks the figure gets NAN. */
static void add_value(struct lookahead *text, struct runs *runs, const char *key, size_t run,
		      double value)
{
	size_t figure = saved_find_figure(text->saved, key);

	if (strcmp(key, "exit_status") == 0 &&
	    run_has_failed(text->saved->matching->report.options, value))
		runs->status = isnan(value) ? -1 : value;
	if (figure == NO_FIGURE && !run)
		figure = saved_add_figure(text->saved, key);
	while (figure != NO_FIGURE && runs->counts[figure] <= run && runs->n_values <= MAX_VALUES) {
		bool is_its_own = runs->counts[figure] == run;

		*APPEND(runs->values[figure], runs->counts[figure]) = is_its_own ? value : NAN;
		if (++runs->n_values > MAX_VALUES)
			refuse(text, "a result has too many runs");
	}
}

/* bench's own shape has an object for each run. */
static void read_runs(struct lookahead *text, struct runs *runs)
{
	size_t index = 0;

	FOR_EACH_MEMBER(at, text) {
		json_auto_t *run = take(text);

		add_value(text, runs, "elapsed_s", index,
			  json_number_or_nan(json_object_get(run, "elapsed_s")));
		FOR_EACH_KEY(run, key, value)
			add_value(text, runs, key, index, json_number_or_nan(value));
		index++;
	}
}

/* hyperfine's has a list for each figure. */
static void read_list(struct lookahead *text, struct runs *runs, const char *key)
{
	size_t index = 0;

	FOR_EACH_MEMBER(at, text)
		add_value(text, runs, key, index++, read_number(text));
}

static void add_runs(struct saved *saved, const struct runs *runs, const char *name, size_t number)
{
	char *own FREED = saved_name_command(saved, name, phrase("%zu", number).text);
	double values[MAX_FIGURES];

	for (size_t run = 0; run < runs->counts[TIME_FIGURE] && !saved_is_refused(saved); run++) {
		for (size_t i = 0; i < MAX_FIGURES; i++)
			values[i] = run < runs->counts[i] ? runs->values[i][run] : NAN;
		if (isnan(values[TIME_FIGURE]))
			saved_refuse(saved, "a run of result %zu has no time", number);
		saved_add_run(saved, own, values, runs->status);
	}
}

static void read_result(struct lookahead *text, size_t number)
{
	struct runs runs = { 0 };
	json_auto_t *name = NULL;
	bool has_runs = false;

	text->saved->has_commands = true;
	FOR_EACH_MEMBER(at, text) {
		has_runs |= is_at(&at, "runs") || is_at(&at, "times");
		if (is_at(&at, "name") || (is_at(&at, "command") && !name)) {
			json_decref(name);
			name = take(text);
		} else if (is_at(&at, "runs")) {
			read_runs(text, &runs);
		} else if (is_at(&at, "times") || is_at(&at, "exit_codes")) {
			read_list(text, &runs, is_at(&at, "times") ? "elapsed_s" : "exit_status");
		} else if (is_at(&at, "figures")) {
			FOR_EACH_MEMBER(figure, text)
				FOR_EACH_MEMBER(in, text)
					is_at(&in, "values") ? read_list(text, &runs, figure.key)
							     : skip(text, 2);
		} else {
			skip(text, 2);
		}
	}
	if (json_is_string(name) && has_runs)
		add_runs(text->saved, &runs, json_string_value(name), number);
	else
		saved_refuse(text->saved, "result %zu lacks its name or its runs", number);
	for (size_t i = 0; i < MAX_FIGURES; i++)
		free(runs.values[i]);
}

static void add_span(struct saved *saved, const json_t *span, const char *name)
{
	json_t *totals = json_object_get(span, "totals");
	double values[MAX_FIGURES] = { 0 };

	FOR_EACH_KEY(totals, key, value)
		saved_add_figure(saved, key);
	/* The phases are added first, and lack these. */
	saved_add_figure(saved, "cpu_s");
	saved_add_figure(saved, "instructions");
	for (size_t i = 0; i < saved->n_figures; i++)
		values[i] = json_number_or_nan(
			json_object_get(i == TIME_FIGURE ? span : totals, saved->figures[i].key));
	if (isnan(values[TIME_FIGURE]))
		saved_refuse(saved, "its totals lack elapsed_s");
	saved_add_run(saved, name, values, 0);
	saved->parts[saved->n_parts - 1].is_incomplete =
		json_is_false(json_object_get(span, "complete"));
}

/* Reads the document, or one of its phases, and returns those of its other members that matter. */
// NOLINTNEXTLINE(misc-no-recursion): a phase has no phases
static json_t *read_object(struct lookahead *text, bool is_phase)
{
	static const char *const kept[] = { "name",     "elapsed_s",       "totals", "exit_status",
					    "info",     "caveat",          "labels", "covers",
					    "complete", "ended_by_failure" };
	json_t *object = json_object();
	size_t n_results = 0;

	FOR_EACH_MEMBER(at, text) {
		if (!is_phase && is_at(&at, "results"))
			FOR_EACH_MEMBER(result, text)
				read_result(text, ++n_results);
		else if (!is_phase && is_at(&at, "phases"))
			FOR_EACH_MEMBER(phase, text)
				json_decref(read_object(text, true));
		else if (FIND_ROW(kept, is_at(&at, *it)))
			json_object_set_new(object, at.key, take(text));
		else
			skip(text, at.closer == ']' ? 1 : 2);
	}
	const char *name = is_phase ? json_string_value(json_object_get(object, "name")) : NULL;

	if (!n_results && json_is_object(json_object_get(object, "totals")))
		add_span(text->saved, object, is_phase ? phase_shown(name ? name : "") : NULL);
	return object;
}

void json_document_read(struct lookahead *text)
{
	struct saved *saved = text->saved;

	lookahead_limit(text, MAX_DOCUMENT_BYTES);
	json_auto_t *document = read_object(text, false);
	const char *caveat = json_string_value(json_object_get(document, "caveat"));

	if (peek(text))
		refuse(text, "there is more after the document's end");
	if (!saved->n_parts && !saved->has_commands)
		saved_refuse(saved, "it is JSON, but has neither bench's results nor totals");
	if (json_is_false(json_object_get(document, "complete")))
		saved_warn(saved, "it says that it is incomplete%s%s", caveat ? ": " : "",
			   caveat ? caveat : "");
	saved_note_status(saved, json_number_or_nan(json_object_get(document, "exit_status")));
	if (json_is_true(json_object_get(document, "ended_by_failure")))
		saved->flaw = FLAW_FAILED_RUNS;
	saved_describe(saved, json_object_get(document, "info"),
		       json_object_get(document, "labels"));
	saved_add_covers(saved, json_string_value(json_object_get(document, "covers")));
}
