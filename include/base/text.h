/* A growing text buffer. A zeroed one is empty; clearing keeps its room. See base/alloc.h. */
#pragma once

#include "base/alloc.h"

#include <locale.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

struct text {
	char *bytes; /* not terminated: see text_string() */
	size_t length;
	size_t capacity;
};

bool text_grow(struct text *text, size_t more);
void text_free(struct text *text);

/* Makes room for `more` bytes and a terminator, and returns where they go, or NULL. */
static inline char *text_room(struct text *text, size_t more)
{
	if (text->capacity - text->length <= more && !text_grow(text, more))
		return NULL;
	return text->bytes + text->length;
}

static inline void text_clear(struct text *text)
{
	text->length = 0;
}

static inline void text_add_char(struct text *text, char character)
{
	char *end = text_room(text, 1);

	if (!end)
		return;
	text->length++;
	*end = character;
}

static inline void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
	char *end = text_room(text, length);

	if (!end)
		return;
	memcpy(end, bytes, length);
	text->length += length;
}

static inline void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

/* The contents as a C string, valid until the next change. */
static inline char *text_string(struct text *text)
{
	char *end = text_room(text, 0);

	if (!end)
		return (char *)"";
	*end = '\0';
	return text->bytes;
}

void text_add_format(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_add_vformat(struct text *text, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));
void text_add_spaces(struct text *text, int count);

/* Like printf's "%*.*f" for 0 to 9 decimals, but several times faster and never "-0". */
void text_add_fixed(struct text *text, double value, int decimals, int width);

/* FNV-1a. Different strings may get the same one. */
uint64_t text_hash(const char *string, uint64_t seed);

/* RFC 3339 in UTC, to the millisecond. */
void text_add_time(struct text *text, int64_t epoch_ns);

/* Numbers and letter case as the C locale has them, whatever locale the process has set. */

/* For this thread only. Hand the result to uselocale() to go back. */
locale_t c_locale_enter(void);

double c_strtod(const char *string, char **end);
int c_vsnprintf(char *buffer, size_t size, const char *format, va_list args)
	__attribute__((format(printf, 3, 0)));
