/* JSON: values, of which a new reference is returned, and the one writer of documents. */
#pragma once

#include "base/names.h"
#include "base/text.h"

#include <jansson.h>

/* Any bytes as a string, and a NULL-terminated list of them as an array; null for NULL. */
json_t *document_string(const char *bytes);
json_t *document_strings(char *const *list);
json_t *document_names(const struct names *names);

/* Its text; see column/total.h. */
struct coverage;
json_t *document_coverage(const struct coverage *coverage);

struct label {
	char *key, *value;
};

/* An object of their values. */
json_t *document_labels(const struct label *labels, size_t count);

/* null for a value that is not finite. */
json_t *document_number(double value);

/*
 * Writes a document piece by piece, so that no tree need hold it whole. Start with only `out` set.
 * The text may be sent and cleared between calls. It has no character that a terminal would act on.
 * A key is NULL for the document itself, and for an item of an array.
 */
struct json_writer {
	struct text *out;
	bool is_compact; /* on one line; otherwise it is indented */

	/* Private. */
	int depth;
	uint64_t arrays; /* a bit for each depth */
	bool needs_comma;
};

void json_open(struct json_writer *json, const char *key, bool is_array);
#define json_open_object(json, key) json_open(json, key, false)
#define json_open_array(json, key) json_open(json, key, true)

/* Closes the innermost of those. The outermost is followed by a newline. */
void json_close(struct json_writer *json);

/* Both release the value. The second writes an object's members into the one that is open. */
void json_write(struct json_writer *json, const char *key, json_t *value);
void json_write_members(struct json_writer *json, json_t *object);

/* As a log spells it. */
void json_write_date(struct json_writer *json, const char *key, int64_t epoch_ns);

/* Begins a member or an item, and returns the text to which the caller adds its value. */
struct text *json_write_key(struct json_writer *json, const char *key);

/* Adds a whole document, and releases it. */
void text_add_document(struct text *out, json_t *document);

/* Any bytes as a string, and as a key with its colon. One line of UTF-8 takes no allocation. */
void json_add_string(struct text *out, const char *string);
void json_add_key(struct text *out, const char *key);

/* Adds the text as one line, to stand between quotes. Returns false if it had to be changed. */
bool text_add_escaped(struct text *out, const char *text);

/* A new list of the values that the expression makes of `it`, each item's address, but for NULL. */
#define JSON_LIST(items, count, ...)                               \
	({                                                         \
		json_t *list_ = json_array();                      \
		for (EACH(it, items, count))                       \
			json_array_append_new(list_, __VA_ARGS__); \
		list_;                                             \
	})

/* It declares `key` and `value`. */
#define FOR_EACH_KEY(object, key, value)                                       \
	for (const char *key, *key##_once = ""; key##_once; key##_once = NULL) \
		for (json_t * value; key##_once; key##_once = NULL)            \
	json_object_foreach(object, key, value)

/* It declares `entry` and `entry_index`. */
#define FOR_EACH_ENTRY(entry, array)                                                   \
	for (size_t entry##_index = 0, entry##_once = 1; entry##_once--;)              \
		for (json_t * entry; ((entry) = json_array_get(array, entry##_index)); \
		     entry##_index++)
