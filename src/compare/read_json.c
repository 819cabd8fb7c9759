/* Tells the kinds of file apart, and reads logs as JSON Lines. */
#include "base/parse.h"
#include "compare/saved.h"
#include "text/tokens.h"

#include <math.h>

enum { MAX_LOG_BYTES = 1 << 30 };

/* It starts zeroed, but for the rows' first member. */
struct reader {
	struct log_rows rows;
	struct tokens tokens;
	bool is_taken[MAX_FIGURES];
	struct text id;
};

static int read_keys(struct reader *reader, const struct token *object, struct reason *why)
{
	const struct token *end = object->type == TOKEN_OBJECT ? token_next(object) : object;

	saved_add_figure(reader->rows.saved, "elapsed_s");
	for (const struct token *key = object + 1; key < end; key = token_next(key + 1))
		if (log_rows_note_key(&reader->rows, key->string, why) < 0)
			return -1;
	for (const struct token *key = object + 1; key < end; key = token_next(key + 1)) {
		size_t figure = log_rows_add_figure(&reader->rows, key->string);

		if (figure != NO_FIGURE)
			reader->is_taken[figure] = true;
	}
	return 0;
}

static int read_line(struct reader *reader, const struct token *object, struct reason *why)
{
	struct log_rows *rows = &reader->rows;
	struct saved *saved = rows->saved;

	if (!saved->n_figures && read_keys(reader, object, why) < 0)
		return -1;
	const struct token *phase = token_member(object, "phase");
	const struct token *id = rows->id_key ? token_member(object, rows->id_key) : NULL;
	struct log_row row = {
		.elapsed_s = token_number(token_member(object, "elapsed_s")),
		.phase = phase && !token_string(phase) ? "" : token_string(phase),
		.covers = token_string(token_member(object, fixed_keys[KEY_COVERS])),
		.package = token_number(token_member(object, "package")),
		.n_left_out = token_number(token_member(object, fixed_keys[KEY_LEFT_OUT])),
		.status = token_number(token_member(object, "exit_status")),
		.values[TIME_FIGURE] = token_number(token_member(object, "interval_s")),
	};

	text_clear(&reader->id);
	text_add_fixed(&reader->id, isnan(token_number(id)) ? 0 : token_number(id), 0, 0);
	row.id = token_string(id) ? token_string(id) : text_string(&reader->id);
	for (size_t i = TIME_FIGURE + 1; i < saved->n_figures; i++)
		row.values[i] = reader->is_taken[i]
					? token_number(token_member(object, saved->figures[i].key))
					: NAN;
	return log_rows_add(rows, &row, why);
}

static const struct token *read_object(struct tokens *tokens, const char *line, size_t length)
{
	return length < WINDOW_BYTES
		       ? tokens_read(tokens, line, length, WINDOW_BYTES, &(struct checksum){ 0 })
		       : NULL;
}

static int read_lines(struct saved *saved, struct window *window, struct reason *why)
{
	struct reader reader = { { saved } };
	struct reason inner;
	int result = 0;

	for (size_t line = 1; window_fill(window) && !result; line++) {
		const char *at = window->at, *end = window->end;
		const char *stop = memchr(at, '\n', end - at);
		size_t length = (stop ? stop : end) - at;
		const struct token *object = read_object(&reader.tokens, at, length);

		if (object && read_line(&reader, object, &inner) < 0)
			result = reason_fail(why, "line %zu: %s", line, inner.cause);
		else if (!object && strspn(at, " \t\r") < length && (stop || !window->has_ended))
			result = reason_fail(why, "line %zu is not JSON", line);
		else if (!object && strspn(at, " \t\r") < length)
			saved_warn(saved, "line %zu is cut short, and is left out", line);
		window->at += length + (stop != NULL);
	}
	tokens_free(&reader.tokens);
	text_free(&reader.id);
	return result | log_rows_end(&reader.rows, result ? &inner : why);
}

/* Whether the first line is a whole object with that key. */
static bool first_line_has(const struct window *window, const char *key)
{
	const char *line = window->at + strspn(window->at, " \t\r\n");
	struct tokens tokens = { 0 };
	bool has = token_member(read_object(&tokens, line, strcspn(line, "\n")), key);

	tokens_free(&tokens);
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
