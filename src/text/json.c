#include "text/json.h"

#include "base/parse.h"

#include <math.h>

json_t *document_string(const char *bytes)
{
	json_t *string = bytes ? json_string(bytes) : json_null();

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

void text_add_document(struct text *out, json_t *document)
{
	char *encoded = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(15));

	text_add_format(out, "%s\n", encoded ? encoded : "null");
	free(encoded);
	json_decref(document);
}

json_t *document_number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

void json_add_string(struct text *out, const char *string)
{
	json_t *value = document_string(string);
	char *encoded = json_dumps(value, JSON_ENCODE_ANY);

	text_add(out, encoded ? encoded : "null");
	free(encoded);
	json_decref(value);
}
