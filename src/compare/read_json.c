/* Tells the kinds of file apart, and reads logs as JSON Lines. */
#include "base/parse.h"
#include "compare/saved.h"
#include "text/tokens.h"

enum { MAX_LOG_BYTES = 1 << 30 };

static void read_keys(struct log_rows *rows, const struct token *object)
{
	struct names keys FREED_BY(names_free) = { 0 };

	for (const struct token *key = object + 1; key < token_next(object);
	     key = token_next(key + 1))
		names_add(&keys, key->string);
	log_rows_begin(rows, &keys);
}

static void read_line(struct log_rows *rows, struct text *number, const struct token *object)
{
	const struct saved *saved = rows->saved;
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

	text_clear(number);
	text_add_fixed(number, isnan(token_number(id)) ? 0 : token_number(id), 0, 0);
	row.id = token_string(id) ? token_string(id) : text_string(number);
	for (size_t i = TIME_FIGURE + 1; i < saved->n_figures; i++)
		row.values[i] = rows->places[i] != NO_CELL
					? token_number(token_member(object, saved->figures[i].key))
					: NAN;
	log_rows_add(rows, &row);
}

static const struct token *read_object(struct tokens *tokens, const char *line, size_t length)
{
	return length < LOOKAHEAD_BYTES
		       ? tokens_read(tokens, line, length, LOOKAHEAD_BYTES, &(struct checksum){ 0 })
		       : NULL;
}

static void read_lines(struct lookahead *text)
{
	struct saved *saved = text->saved;
	struct log_rows rows = { saved };
	struct tokens tokens FREED_BY(tokens_free) = { 0 };
	struct text number FREED_BY(text_free) = { 0 };

	for (size_t line = 1; lookahead_fill(text); line++) {
		const char *at = text->at, *stop = memchr(at, '\n', text->end - at);
		size_t length = (stop ? stop : text->end) - at;
		const struct token *object = read_object(&tokens, at, length);

		saved->line = object ? line : 0;
		if (object && !saved->n_figures)
			read_keys(&rows, object);
		if (object)
			read_line(&rows, &number, object);
		else if (strspn(at, " \t\r") < length && (stop || !text->has_ended))
			saved_refuse(saved, "line %zu is not JSON", line);
		else if (strspn(at, " \t\r") < length)
			saved_warn(saved, "line %zu is cut short, and is left out", line);
		saved->line = 0;
		text->at += length + (stop != NULL);
	}
	log_rows_end(&rows);
}

/* Whether the first line is a whole object with that key. */
static bool first_line_has(const struct lookahead *text, const char *key)
{
	const char *line = text->at + strspn(text->at, " \t\r\n");
	struct tokens tokens FREED_BY(tokens_free) = { 0 };

	return token_member(read_object(&tokens, line, strcspn(line, "\n")), key);
}

/* The header of a large machine is too long to be parsed here. */
bool saved_is_recording(const struct lookahead *text)
{
	return parse_prefix(text->at, "{\"type\":\"header\"") || first_line_has(text, "counters");
}

void saved_read(struct lookahead *text)
{
	const char *start = text->at + strspn(text->at, " \t\r\n");

	/* That says more than that it is binary. */
	if (parse_prefix(text->at, "PK\3\4"))
		reason_fail(&text->saved->why, "it is a spreadsheet's own file; save it as CSV");
	lookahead_limit(text, MAX_LOG_BYTES);
	if (!*start)
		saved_refuse(text->saved, "it is empty");
	/* A title above a CSV header may start with a bracket too. */
	if (*start != '{' &&
	    !(*start == '[' && strchr("{]", start[1 + strspn(start + 1, " \t\r\n")])))
		csv_log_read(text);
	else if (first_line_has(text, "interval_s"))
		read_lines(text);
	else
		json_document_read(text);
	if (!text->saved->n_parts)
		saved_refuse(text->saved, "it holds no run or sample");
}
