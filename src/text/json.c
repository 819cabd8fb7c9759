#include "text/json.h"

#include "base/parse.h"

#include <math.h>

json_t *document_string(const char *bytes)
{
	if (!bytes)
		return json_null();
	json_t *string = json_string(bytes);

	if (string)
		return string;
	size_t length = strlen(bytes);
	char *clean = ALLOC(char, length + 1);

	parse_one_line(clean, length + 1, bytes, length);
	string = json_string(clean);
	free(clean);
	return string;
}

json_t *document_strings(char *const *list)
{
	json_t *array = list ? json_array() : json_null();

	for (; list && *list; list++)
		json_array_append_new(array, document_string(*list));
	return array;
}

/* jansson leaves DEL and the control characters from U+0080 to U+009F as they are. */
void text_add_json(struct text *out, const json_t *value, size_t flags)
{
	char *encoded = json_dumps(value, flags | JSON_ENCODE_ANY);

	for (const unsigned char *at = (const void *)(encoded ? encoded : "null"); *at; at++)
		if (*at == 0x7f || (*at == 0xc2 && at[1] < 0xa0 && ++at))
			text_add_format(out, "\\u%04x", *at);
		else
			text_add_char(out, (char)*at);
	free(encoded);
}

void text_add_document(struct text *out, json_t *document)
{
	text_add_json(out, document, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	text_add_char(out, '\n');
	json_decref(document);
}

json_t *document_number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

void json_add_string(struct text *out, const char *string)
{
	json_t *value = document_string(string);

	text_add_json(out, value, 0);
	json_decref(value);
}
