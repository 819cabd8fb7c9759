/* What the writer and the reader of recordings share. man/pwrstat.5 describes the format. */
#pragma once

#include "base/reason.h"
#include "base/text.h"

#include <jansson.h>

#define PWR_FORMAT "pwrstat"

enum { PWR_VERSION = 1, PWR_MAX_LINE_BYTES = 16 << 20 };

/* The stored spellings of an enum's values, which never change. An unused value has NULL. */
struct pwr_words {
	const char *const *items;
	int count;
};

extern const struct pwr_words pwr_makers, pwr_features, pwr_core_kinds, pwr_counter_kinds,
	pwr_scopes, pwr_device_kinds, pwr_obstacles, pwr_reading_states;

/* The value that is spelled so, or -1. */
int pwr_word_value(const struct pwr_words *words, const char *word);

/* Times are strings of digits, since most readers of JSON would round such numbers. */
json_t *pwr_time(int64_t ns);

/* Returns false unless the object has that member, and it is a time from 0 up. */
bool pwr_take_time(const json_t *object, const char *key, int64_t *ns);

/* The string, made safe on one line of any output and cut at 4095 bytes; the caller frees it. */
char *pwr_clean(const char *string);

/* A reason as an object, and back. */
json_t *pwr_describe_reason(const struct reason *why);
void pwr_restore_reason(struct reason *why, const json_t *description);

/* Ends the object that begins at `start` in the text: adds its checksum, brace and newline. */
void pwr_seal_line(struct text *out, size_t start);

/* Adds the object as a sealed line, and releases it. */
void pwr_add_line(struct text *out, json_t *object);

/* Whether the line, without its ending, has a checksum that it does not match. */
bool pwr_seal_is_broken(const char *line, size_t length);
