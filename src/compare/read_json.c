/* The documents of bench, of hyperfine and of a run's totals, and logs as JSON Lines. */
#include "compare/saved.h"
#include "text/phrase.h"

#include <math.h>
#include <stdio.h>

/* The library takes some twenty times as much memory. */
enum { MAX_DOCUMENT_BYTES = 64 << 20 };

static double number_of(const json_t *value)
{
	return json_is_number(value) ? json_number_value(value) : NAN;
}

static void add_figures(struct saved *saved, json_t *object)
{
	const char *key;
	json_t *value;

	saved_add_figure(saved, "elapsed_s");
	json_object_foreach(object, key, value) saved_add_figure(saved, key);
}

static void take_values(const struct saved *saved, double *values, const json_t *object)
{
	for (size_t i = 0; i < saved->n_figures; i++)
		values[i] = number_of(json_object_get(object, saved->figures[i].key));
}

/* hyperfine's shape has a list for each figure, where bench's own has an object for each run. */
static void take_exported(const struct saved *saved, double *values, const json_t *result,
			  size_t run)
{
	const json_t *figures = json_object_get(result, "figures");

	for (size_t i = 0; i < saved->n_figures; i++) {
		const json_t *list =
			json_object_get(json_object_get(figures, saved->figures[i].key), "values");

		values[i] = number_of(json_array_get(
			i == TIME_FIGURE ? json_object_get(result, "times") : list, run));
	}
}

static int read_result(struct saved *saved, const json_t *result, size_t index, struct reason *why)
{
	const json_t *runs = json_object_get(result, "runs"),
		     *times = json_object_get(result, "times");
	const char *given = json_string_value(json_object_get(result, runs ? "name" : "command"));
	double values[MAX_FIGURES];
	int error = 0;

	if (!given || !json_is_array(runs ? runs : times))
		return reason_fail(why, "result %zu lacks its name or its runs", index + 1);
	char *name = saved_name_command(saved, given, phrase("%zu", index + 1).text);

	for (size_t i = 0; i < json_array_size(runs ? runs : times) && !error; i++) {
		const json_t *run = json_array_get(runs, i);

		if (runs)
			take_values(saved, values, run);
		else
			take_exported(saved, values, result, i);
		if (json_integer_value(json_object_get(run, "exit_status")) ||
		    json_integer_value(json_array_get(json_object_get(result, "exit_codes"), i)))
			saved_warn(saved, "some runs failed, and count like the others");
		error = isnan(values[TIME_FIGURE])
				? reason_fail(why, "a run of result %zu has no time", index + 1)
				: saved_add_run(saved, name, values, why);
	}
	free(name);
	return error;
}

static int read_benchmark(struct saved *saved, const json_t *results, struct reason *why)
{
	const json_t *first = json_array_get(results, 0);

	saved->has_commands = true;
	add_figures(saved,
		    json_object_get(first, json_object_get(first, "runs") ? "mean" : "figures"));
	for (size_t i = 0; i < json_array_size(results); i++)
		if (read_result(saved, json_array_get(results, i), i, why) < 0)
			return -1;
	return 0;
}

static int read_span(struct saved *saved, const char *name, const json_t *span, struct reason *why)
{
	double values[MAX_FIGURES];

	take_values(saved, values, json_object_get(span, "totals"));
	values[TIME_FIGURE] = number_of(json_object_get(span, "elapsed_s"));
	if (isnan(values[TIME_FIGURE]))
		return reason_fail(why, "its totals lack elapsed_s");
	return saved_add_run(saved, name, values, why);
}

static int read_totals(struct saved *saved, const json_t *document, struct reason *why)
{
	const json_t *phases = json_object_get(document, "phases");

	add_figures(saved, json_object_get(document, "totals"));
	int error = read_span(saved, NULL, document, why);

	for (size_t i = 0; i < json_array_size(phases) && !error; i++) {
		const json_t *phase = json_array_get(phases, i);
		const char *name = json_string_value(json_object_get(phase, "name"));

		if (name && *name)
			error = read_span(saved, name, phase, why);
	}
	if (json_integer_value(json_object_get(document, "exit_status")))
		saved_warn(saved, "its command failed");
	return error;
}

static int read_document(struct saved *saved, const char *bytes, size_t length, struct reason *why)
{
	json_error_t error;

	if (length > MAX_DOCUMENT_BYTES)
		return reason_fail(why, "it is a JSON document of more than 64 MB");
	json_t *document = json_loadb(bytes, length, 0, &error);
	const json_t *results = json_object_get(document, "results");
	int result;

	if (!document)
		return reason_fail(why, "line %d: %s", error.line, error.text);
	if (json_is_array(results))
		result = read_benchmark(saved, results, why);
	else if (json_is_object(json_object_get(document, "totals")))
		result = read_totals(saved, document, why);
	else if (json_object_get(json_array_get(document, 0), KEY_OF_WHO))
		result = reason_fail(why, ROWS_OF_WHO);
	else
		result = reason_fail(why, "it is JSON, but has neither bench's results nor totals");
	if (json_is_false(json_object_get(document, "complete")))
		saved_warn(saved, "it says that it is incomplete");
	saved->info = json_incref(json_object_get(document, "info"));
	saved->labels = json_incref(json_object_get(document, "labels"));
	json_decref(document);
	return result;
}

static int add_to_log(struct log_rows *rows, struct log_row *row, const json_t *object,
		      struct reason *why)
{
	const json_t *id = rows->id_key ? json_object_get(object, rows->id_key) : NULL;

	if (json_is_string(id))
		snprintf(row->id, sizeof(row->id), "%s", json_string_value(id));
	else
		snprintf(row->id, sizeof(row->id), "%.0f", json_number_value(id));
	row->package = number_of(json_object_get(object, "package"));
	row->n_left_out = number_of(json_object_get(object, fixed_keys[KEY_LEFT_OUT]));
	row->values[TIME_FIGURE] = number_of(json_object_get(object, "interval_s"));
	return log_rows_add(rows, row, why);
}

static int read_line(struct log_rows *rows, json_t *object, bool *is_taken, struct reason *why)
{
	struct saved *saved = rows->saved;
	struct log_row row = { number_of(json_object_get(object, "elapsed_s")),
			       json_string_value(json_object_get(object, "phase")) };
	const char *key;
	json_t *value;

	if (!saved->n_figures) {
		saved_add_figure(saved, "elapsed_s");
		json_object_foreach(object, key, value)
		{
			if (log_rows_note_key(rows, key, why) < 0)
				return -1;
		}
		json_object_foreach(object, key, value)
		{
			size_t figure = log_rows_add_figure(rows, key);

			if (figure != NO_FIGURE)
				is_taken[figure] = true;
		}
	}
	take_values(saved, row.values, object);
	for (size_t i = 0; i < saved->n_figures; i++)
		row.values[i] = is_taken[i] ? row.values[i] : NAN;
	return add_to_log(rows, &row, object, why);
}

static int read_lines(struct saved *saved, const char *at, const char *end, struct reason *why)
{
	struct log_rows rows = { saved };
	bool is_taken[MAX_FIGURES] = { 0 };
	struct reason inner;
	int result = 0;

	for (size_t line = 1; at < end && !result; line++) {
		const char *stop = memchr(at, '\n', end - at);
		size_t length = (stop ? stop : end) - at;
		json_t *object = length < 1 << 20 ? json_loadb(at, length, 0, NULL) : NULL;

		if (object && read_line(&rows, object, is_taken, &inner) < 0)
			result = reason_fail(why, "line %zu: %s", line, inner.cause);
		else if (!object && strspn(at, " \t\r") < length && stop)
			result = reason_fail(why, "line %zu is not JSON", line);
		else if (!object && strspn(at, " \t\r") < length)
			saved_warn(saved, "line %zu is cut short, and is left out", line);
		json_decref(object);
		at += length + 1;
	}
	return result | log_rows_end(&rows, result ? &inner : why);
}

/* Whether the first line is a whole object with that key. */
static bool first_line_has(const char *bytes, size_t length, const char *key)
{
	size_t blanks = strspn(bytes, " \t\r\n"), line = strcspn(bytes + blanks, "\n");
	json_t *object = blanks < length && line < MAX_DOCUMENT_BYTES
				 ? json_loadb(bytes + blanks, line, 0, NULL)
				 : NULL;
	bool has = json_object_get(object, key);

	json_decref(object);
	return has;
}

/* A title above a CSV header may start with a bracket too. */
static bool starts_as_json(const char *bytes)
{
	bytes += strspn(bytes, " \t\r\n");
	return *bytes == '{' ||
	       (*bytes == '[' && strchr("{]", bytes[1 + strspn(bytes + 1, " \t\r\n")]));
}

bool saved_is_recording(const char *bytes, size_t length)
{
	return first_line_has(bytes, length, "counters");
}

int saved_read(struct saved *saved, const char *bytes, size_t length, struct reason *why)
{
	size_t mark = strncmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	int result;

	bytes += mark;
	length -= mark;
	if (strncmp(bytes, "PK\3\4", 4) == 0)
		return reason_fail(why, "it is a spreadsheet's own file; save it as CSV");
	if (strlen(bytes) < length)
		return reason_fail(why,
				   "it is compressed, binary or in UTF-16; save it as UTF-8 text");
	if (!bytes[strspn(bytes, " \t\r\n")])
		return reason_fail(why, "it is empty");
	if (!starts_as_json(bytes))
		result = csv_log_read(saved, bytes, length, why);
	else if (first_line_has(bytes, length, "interval_s"))
		result = read_lines(saved, bytes, bytes + length, why);
	else
		result = read_document(saved, bytes, length, why);
	return result || saved->n_parts ? result : reason_fail(why, "it holds no run or sample");
}
