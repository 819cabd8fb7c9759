/*
 * The documents of bench, of hyperfine and of a run's totals. jansson would take twenty times their
 * size, so their objects and lists are walked here, and it is given only the small parts.
 */
#include "compare/saved.h"
#include "describe/describe.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum { MAX_DOCUMENT_BYTES = 64 << 20, MAX_DEPTH = 32, MAX_VALUES = 1 << 22 };

struct reader {
	struct saved *saved;
	struct window *window;
	struct reason *why;
	int error;
};

/* A position in an object or a list. It starts zeroed. */
struct position {
	char closer;
	char key[MAX_COLUMN_NAME]; /* of the member that comes next */
};

#define FOR_EACH_MEMBER(at, reader) for (struct position at = { 0 }; step(reader, &(at));)

static double json_number_or_nan(const json_t *value)
{
	return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool refuse(struct reader *reader, const char *cause)
{
	if (!reader->error)
		reader->error = reason_fail(reader->why, "line %zu: %s",
					    window_line(reader->window), cause);
	return false;
}

/* The next character but for white space; 0 at the end, or after an error. */
static char peek(struct reader *reader)
{
	struct window *window = reader->window;

	for (size_t n_blanks; !reader->error && window_fill(window); window->at += n_blanks)
		if (!(n_blanks = strspn(window->at, " \t\r\n")))
			return *window->at;
	return '\0';
}

static bool pass(struct reader *reader, char character)
{
	bool is_next = peek(reader) == character;

	reader->window->at += is_next;
	return is_next;
}

/* The next value, or NULL after an error. */
static json_t *take(struct reader *reader)
{
	struct window *window = reader->window;
	json_error_t error = { .text = "it is cut short" };
	json_t *value =
		peek(reader) ? json_loadb(window->at, MIN(window->end - window->at, WINDOW_BYTES),
					  JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error)
			     : NULL;

	window->at += error.position;
	if (!value)
		refuse(reader,
		       error.position >= WINDOW_BYTES ? "a value of over 1 MB" : error.text);
	return value;
}

static double read_number(struct reader *reader)
{
	json_t *value = take(reader);
	double number = json_number_or_nan(value);

	json_decref(value);
	return number;
}

/* Goes on to the next member or item. Any other kind of value has none, and is passed over. */
static bool step(struct reader *reader, struct position *at)
{
	bool is_first = !at->closer;

	if (is_first)
		at->closer = (char)(pass(reader, '{') ? '}' : pass(reader, '[') ? ']' : '\0');
	if (!at->closer)
		read_number(reader);
	if (!at->closer || pass(reader, at->closer))
		return false;
	if (!is_first && !pass(reader, ','))
		return refuse(reader, peek(reader) ? "a comma is missing" : "it is cut short");
	json_t *key = at->closer == '}' ? take(reader) : json_string("");
	bool is_valid = json_is_string(key) && (at->closer == ']' || pass(reader, ':'));

	snprintf(at->key, sizeof(at->key), "%s", is_valid ? json_string_value(key) : "");
	json_decref(key);
	return is_valid || refuse(reader, "a key is missing");
}

static bool is_at(const struct position *at, const char *key)
{
	return strcmp(at->key, key) == 0;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static void skip(struct reader *reader, int depth)
{
	if (depth > MAX_DEPTH)
		refuse(reader, "it is nested too deeply");
	FOR_EACH_MEMBER(at, reader) {
		if (depth == 1 && is_at(&at, KEY_OF_WHO))
			refuse(reader, ROWS_OF_WHO);
		skip(reader, depth + 1);
	}
}

/* The runs of one command, figure by figure. */
struct runs {
	double *values[MAX_FIGURES], status;
	size_t counts[MAX_FIGURES], n_values;
};

/* A run that lacks the figure gets NAN. */
static void add_value(struct reader *reader, struct runs *runs, const char *key, size_t run,
		      double value)
{
	size_t figure = saved_find_figure(reader->saved, key);

	if (strcmp(key, "exit_status") == 0 &&
	    run_has_failed(reader->saved->intake->options, value))
		runs->status = isnan(value) ? -1 : value;
	if (figure == NO_FIGURE && !run)
		figure = saved_add_figure(reader->saved, key);
	while (figure != NO_FIGURE && runs->counts[figure] <= run && !reader->error) {
		bool is_its_own = runs->counts[figure] == run;

		*APPEND(runs->values[figure], runs->counts[figure]) = is_its_own ? value : NAN;
		if (++runs->n_values > MAX_VALUES)
			refuse(reader, "a result has too many runs");
	}
}

/* bench's own shape has an object for each run. */
static void read_runs(struct reader *reader, struct runs *runs)
{
	size_t index = 0;
	const char *key;
	json_t *value;

	FOR_EACH_MEMBER(at, reader) {
		json_t *run = take(reader);

		add_value(reader, runs, "elapsed_s", index,
			  json_number_or_nan(json_object_get(run, "elapsed_s")));
		FOR_EACH_KEY(run, key, value)
			add_value(reader, runs, key, index, json_number_or_nan(value));
		json_decref(run);
		index++;
	}
}

/* hyperfine's has a list for each figure. */
static void read_list(struct reader *reader, struct runs *runs, const char *key)
{
	size_t index = 0;

	FOR_EACH_MEMBER(at, reader)
		add_value(reader, runs, key, index++, read_number(reader));
}

static void read_figures(struct reader *reader, struct runs *runs)
{
	FOR_EACH_MEMBER(figure, reader)
		FOR_EACH_MEMBER(at, reader)
			is_at(&at, "values") ? read_list(reader, runs, figure.key)
					     : skip(reader, 2);
}

static void add_runs(struct reader *reader, const struct runs *runs, const char *name,
		     size_t number)
{
	char *own = saved_name_command(reader->saved, name, phrase("%zu", number).text);
	double values[MAX_FIGURES];

	for (size_t run = 0; run < runs->counts[TIME_FIGURE] && !reader->error; run++) {
		for (size_t i = 0; i < MAX_FIGURES; i++)
			values[i] = run < runs->counts[i] ? runs->values[i][run] : NAN;
		reader->error = isnan(values[TIME_FIGURE])
					? reason_fail(reader->why,
						      "a run of result %zu has no time", number)
					: saved_add_run(reader->saved, own, values, runs->status,
							reader->why);
	}
	free(own);
}

static void read_result(struct reader *reader, size_t number)
{
	struct runs runs = { 0 };
	json_t *name = NULL;
	bool has_runs = false;

	reader->saved->has_commands = true;
	FOR_EACH_MEMBER(at, reader) {
		has_runs |= is_at(&at, "runs") || is_at(&at, "times");
		if (is_at(&at, "name") || (is_at(&at, "command") && !name)) {
			json_decref(name);
			name = take(reader);
		} else if (is_at(&at, "runs")) {
			read_runs(reader, &runs);
		} else if (is_at(&at, "times") || is_at(&at, "exit_codes")) {
			read_list(reader, &runs, is_at(&at, "times") ? "elapsed_s" : "exit_status");
		} else if (is_at(&at, "figures")) {
			read_figures(reader, &runs);
		} else {
			skip(reader, 2);
		}
	}
	if (json_is_string(name) && has_runs)
		add_runs(reader, &runs, json_string_value(name), number);
	else if (!reader->error)
		reader->error =
			reason_fail(reader->why, "result %zu lacks its name or its runs", number);
	for (size_t i = 0; i < MAX_FIGURES; i++)
		free(runs.values[i]);
	json_decref(name);
}

static void add_span(struct reader *reader, const json_t *span, const char *name)
{
	struct saved *saved = reader->saved;
	json_t *totals = json_object_get(span, "totals"), *value;
	double values[MAX_FIGURES];
	const char *key;

	FOR_EACH_KEY(totals, key, value)
		saved_add_figure(saved, key);
	/* The phases are added first, and lack these. */
	saved_add_figure(saved, "cpu_s");
	saved_add_figure(saved, "instructions");
	for (size_t i = 0; i < saved->n_figures; i++)
		values[i] = json_number_or_nan(
			json_object_get(i == TIME_FIGURE ? span : totals, saved->figures[i].key));
	reader->error = isnan(values[TIME_FIGURE])
				? reason_fail(reader->why, "its totals lack elapsed_s")
				: saved_add_run(saved, name, values, 0, reader->why);
}

/* Reads the document, or one of its phases, and returns those of its other members that matter. */
// NOLINTNEXTLINE(misc-no-recursion): a phase has no phases
static json_t *read_object(struct reader *reader, bool is_phase)
{
	static const char *const kept[] = { "name",     "elapsed_s",       "totals", "exit_status",
					    "info",     "caveat",          "labels", "covers",
					    "complete", "ended_by_failure" };
	json_t *object = json_object();
	size_t n_results = 0;

	FOR_EACH_MEMBER(at, reader) {
		if (!is_phase && is_at(&at, "results"))
			FOR_EACH_MEMBER(result, reader)
				read_result(reader, ++n_results);
		else if (!is_phase && is_at(&at, "phases"))
			FOR_EACH_MEMBER(phase, reader)
				json_decref(read_object(reader, true));
		else if (FIND_ROW(kept, is_at(&at, *it)))
			json_object_set_new(object, at.key, take(reader));
		else
			skip(reader, at.closer == ']' ? 1 : 2);
	}
	const char *name = is_phase ? json_string_value(json_object_get(object, "name")) : NULL;

	if (!reader->error && !n_results && json_is_object(json_object_get(object, "totals")))
		add_span(reader, object, !is_phase ? NULL : name && *name ? name : START_PHASE);
	return object;
}

int json_document_read(struct saved *saved, struct window *window, struct reason *why)
{
	struct reader reader = { saved, window, why };

	window_limit(window, MAX_DOCUMENT_BYTES);
	json_t *document = read_object(&reader, false);
	const char *caveat = json_string_value(json_object_get(document, "caveat"));

	if (peek(&reader))
		refuse(&reader, "there is more after the document's end");
	if (!reader.error && !saved->n_parts && !saved->has_commands)
		reader.error =
			reason_fail(why, "it is JSON, but has neither bench's results nor totals");
	if (json_is_false(json_object_get(document, "complete")))
		saved_warn(saved, "it says that it is incomplete%s%s", caveat ? ": " : "",
			   caveat ? caveat : "");
	saved_note_status(saved,
			  (double)json_integer_value(json_object_get(document, "exit_status")));
	if (json_is_true(json_object_get(document, "ended_by_failure")))
		saved->flaw = FLAW_FAILED_RUNS;
	saved_describe(saved, json_object_get(document, "info"),
		       json_object_get(document, "labels"));
	if (!reader.error)
		reader.error = saved_add_covers(
			saved, json_string_value(json_object_get(document, "covers")), why);
	json_decref(document);
	return reader.error;
}
