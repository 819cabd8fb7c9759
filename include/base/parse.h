/* Values as people type them and kernels print them. White space around a value is ignored. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Cuts white space from both ends, in place. */
char *parse_trim(char *string);

/* What follows `prefix` in `string`, or NULL if it starts otherwise. */
const char *parse_prefix(const char *string, const char *prefix);

/* Where a shell's word ends: at the first of the enders that is neither quoted nor escaped. */
const char *parse_shell_word(const char *at, const char *enders);

/* By a shell's extended pattern, such as "@(soc|cpu)*". */
bool name_fits(const char *name, const char *pattern);

bool parse_i64(const char *string, int64_t *value);

/* Decimal, or hexadecimal after 0x. */
bool parse_u64(const char *string, uint64_t *value);

/* Finite numbers only. */
bool parse_double(const char *string, double *value);

/* Seconds from 0 to a year, or a number with one of the units us, ms, s, m, min, h, d. */
bool parse_duration(const char *string, int64_t *duration_ns);

/*
 * Copies foreign text so that it is safe on one line of any output: at most `size` - 1 bytes of
 * whole UTF-8 characters, with spaces for control characters and '?' for invalid bytes.
 */
#define parse_one_line(clean, size, bytes, length) parse_clean(clean, size, bytes, length, false)
#define COPY_LINE(array, string) parse_one_line(array, sizeof(array), string, strlen(string))

/* The same, but an invalid byte is spelt as in \xe9, so that names which differ stay apart. */
#define parse_one_line_spelt(...) parse_clean(__VA_ARGS__, true)
void parse_clean(char *clean, size_t size, const char *bytes, size_t length, bool spells);

/* Finds the name that is most like a typed one. Set only `typed`, and offer each name. */
struct nearest {
	const char *typed;
	const char *name; /* the first of the nearest so far */
	int distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

/* NULL unless it is near enough to have been meant. */
const char *nearest_if_near(const struct nearest *nearest);
