#include "text/json.h"

#include "base/parse.h"
#include "column/total.h"
#include "text/markup.h"

#include <ctype.h>

json_t *document_string(const char *bytes)
{
	json_t *string = bytes ? json_string(bytes) : json_null();
	struct text clean FREED_BY(text_free) = { 0 };

	return string ? string : json_string(text_add_one_line(&clean, bytes));
}

json_t *document_strings(char *const *list)
{
	json_t *array = list ? json_array() : json_null();

	for (; list && *list; list++)
		json_array_append_new(array, document_string(*list));
	return array;
}

json_t *document_coverage(const struct coverage *coverage)
{
	struct text text FREED_BY(text_free) = { 0 };

	text_add_coverage(&text, coverage);
	return json_string(text_string(&text));
}

json_t *document_names(const struct names *names)
{
	return JSON_LIST(names->items, names->count, document_string(*it));
}

json_t *document_labels(const struct label *labels, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++)
		json_object_set_new(object, labels[i].key, document_string(labels[i].value));
	return object;
}

json_t *document_number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

/*
 * Releases the value. jansson leaves DEL and the control characters from U+0080 to U+009F as they
 * are. Compact lines are for programs, and so lose no digit.
 */
static void add_tree(const struct json_writer *json, json_t *value)
{
	size_t flags = json->is_compact ? JSON_COMPACT : JSON_INDENT(2) | JSON_REAL_PRECISION(15);
	char *encoded FREED = json_dumps(value, flags | JSON_ENCODE_ANY);

	for (const unsigned char *at = (const void *)(encoded ? encoded : "null"); *at; at++) {
		if (*at == 0x7f || (*at == 0xc2 && at[1] < 0xa0 && ++at))
			text_add_format(json->out, "\\u%04x", *at);
		else
			text_add_char(json->out, (char)*at);
		if (*at == '\n')
			text_add_spaces(json->out, 2 * json->depth);
	}
	json_decref(value);
}

/* The clean copy lies in the room behind the text, beyond the most that its escapes can take. */
bool text_add_escaped(struct text *out, const char *text)
{
	size_t length = strlen(text);
	char *to = text_room(out, 3 * length), *clean = to + 2 * length;

	parse_one_line(clean, length + 1, text, length);
	for (const char *at = clean; *at; at++) {
		if (*at == '"' || *at == '\\')
			*to++ = '\\';
		*to++ = *at;
	}
	out->length = to - out->bytes;
	return strcmp(clean, text) == 0;
}

void json_add_string(struct text *out, const char *string)
{
	size_t start = out->length;

	text_add_char(out, '"');
	if (text_add_escaped(out, string)) {
		text_add_char(out, '"');
		return;
	}
	out->length = start;
	add_tree(&(struct json_writer){ out }, document_string(string));
}

/* Nearly all keys are our own, and have nothing to escape. */
void json_add_key(struct text *out, const char *key)
{
	size_t length = 0;

	while (key[length] == '_' || isalnum((unsigned char)key[length]))
		length++;
	if (key[length]) {
		json_add_string(out, key);
	} else {
		text_add_char(out, '"');
		text_add_bytes(out, key, length);
		text_add_char(out, '"');
	}
	text_add_char(out, ':');
}

static void break_line(const struct json_writer *json)
{
	if (json->is_compact)
		return;
	text_add_char(json->out, '\n');
	text_add_spaces(json->out, 2 * json->depth);
}

struct text *json_write_key(struct json_writer *json, const char *key)
{
	if (json->needs_comma)
		text_add_char(json->out, ',');
	json->needs_comma = true;
	if (json->depth)
		break_line(json);
	if (key)
		json_add_key(json->out, key);
	if (key && !json->is_compact)
		text_add_char(json->out, ' ');
	return json->out;
}

void json_open(struct json_writer *json, const char *key, bool is_array)
{
	text_add_char(json_write_key(json, key), is_array ? '[' : '{');
	json->arrays = json->arrays << 1 | is_array;
	json->depth++;
	json->needs_comma = false;
}

void json_close(struct json_writer *json)
{
	json->depth--;
	if (json->needs_comma)
		break_line(json);
	text_add_char(json->out, json->arrays & 1 ? ']' : '}');
	json->arrays >>= 1;
	json->needs_comma = json->depth;
	if (!json->depth)
		text_add_char(json->out, '\n');
}

void json_write(struct json_writer *json, const char *key, json_t *value)
{
	json_write_key(json, key);
	add_tree(json, value);
}

void json_write_date(struct json_writer *json, const char *key, int64_t epoch_ns)
{
	text_add_char(json_write_key(json, key), '"');
	text_add_time(json->out, epoch_ns);
	text_add_char(json->out, '"');
}

void json_write_members(struct json_writer *json, json_t *object)
{
	FOR_EACH_KEY(object, key, value)
		json_write(json, key, json_incref(value));
	json_decref(object);
}

void text_add_document(struct text *out, json_t *document)
{
	add_tree(&(struct json_writer){ out }, document);
	text_add_char(out, '\n');
}
