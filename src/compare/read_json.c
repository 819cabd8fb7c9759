/* Tells the kinds of file apart, and reads logs as JSON Lines. */
#include "base/parse.h"
#include "compare/saved.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum { MAX_LOG_BYTES = 1 << 30 };

static int add_to_log(struct log_rows *rows, struct log_row *row, const json_t *object,
		      struct reason *why)
{
	const json_t *id = rows->id_key ? json_object_get(object, rows->id_key) : NULL;

	if (json_is_string(id))
		snprintf(row->id, sizeof(row->id), "%s", json_string_value(id));
	else
		snprintf(row->id, sizeof(row->id), "%.0f", json_number_value(id));
	row->package = json_number_or_nan(json_object_get(object, "package"));
	row->n_left_out = json_number_or_nan(json_object_get(object, fixed_keys[KEY_LEFT_OUT]));
	row->status = json_number_or_nan(json_object_get(object, "exit_status"));
	row->values[TIME_FIGURE] = json_number_or_nan(json_object_get(object, "interval_s"));
	return log_rows_add(rows, row, why);
}

static int read_line(struct log_rows *rows, json_t *object, bool *is_taken, struct reason *why)
{
	struct saved *saved = rows->saved;
	struct log_row row = { json_number_or_nan(json_object_get(object, "elapsed_s")),
			       json_string_value(json_object_get(object, "phase")),
			       json_string_value(json_object_get(object, fixed_keys[KEY_COVERS])) };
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
	if (!row.phase && json_object_get(object, "phase"))
		row.phase = "";
	for (size_t i = 0; i < saved->n_figures; i++)
		row.values[i] =
			is_taken[i]
				? json_number_or_nan(json_object_get(object, saved->figures[i].key))
				: NAN;
	return add_to_log(rows, &row, object, why);
}

static int read_lines(struct saved *saved, struct window *window, struct reason *why)
{
	struct log_rows rows = { saved };
	bool is_taken[MAX_FIGURES] = { 0 };
	struct reason inner;
	int result = 0;

	for (size_t line = 1; window_fill(window) && !result; line++) {
		const char *at = window->at, *end = window->end;
		const char *stop = memchr(at, '\n', end - at);
		size_t length = (stop ? stop : end) - at;
		json_t *object = length < WINDOW_BYTES ? json_loadb(at, length, 0, NULL) : NULL;

		if (object && read_line(&rows, object, is_taken, &inner) < 0)
			result = reason_fail(why, "line %zu: %s", line, inner.cause);
		else if (!object && strspn(at, " \t\r") < length && (stop || !window->has_ended))
			result = reason_fail(why, "line %zu is not JSON", line);
		else if (!object && strspn(at, " \t\r") < length)
			saved_warn(saved, "line %zu is cut short, and is left out", line);
		json_decref(object);
		window->at += length + (stop != NULL);
	}
	return result | log_rows_end(&rows, result ? &inner : why);
}

/* Whether the first line is a whole object with that key. */
static bool first_line_has(const struct window *window, const char *key)
{
	const char *line = window->at + strspn(window->at, " \t\r\n");
	json_t *object = json_loadb(line, MIN(strcspn(line, "\n"), WINDOW_BYTES / 4), 0, NULL);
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

/* The header of a large machine is too long to be parsed here. */
bool saved_is_recording(const struct window *window)
{
	return parse_prefix(window->at, "{\"type\":\"header\"") ||
	       first_line_has(window, "counters");
}

int saved_read(struct saved *saved, struct window *window, struct reason *why)
{
	int result = 0;

	if (parse_prefix(window->at, "PK\3\4"))
		return reason_fail(why, "it is a spreadsheet's own file; save it as CSV");
	window_limit(window, MAX_LOG_BYTES);
	if (!window->at[strspn(window->at, " \t\r\n")])
		result = reason_fail(why, "it is empty");
	else if (!starts_as_json(window->at))
		result = csv_log_read(saved, window, why);
	else if (first_line_has(window, "interval_s"))
		result = read_lines(saved, window, why);
	else
		result = json_document_read(saved, window, why);
	if (*window->why.cause)
		return reason_fail(why, "%s", window->why.cause);
	return result || saved->n_parts ? result : reason_fail(why, "it holds no run or sample");
}
