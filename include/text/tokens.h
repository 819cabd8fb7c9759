/*
 * Reads a line of JSON into a flat list, for the lines that come by the thousand. It accepts what
 * jansson accepts, in a tenth of the time, and allocates only for a line longer than those before.
 */
#pragma once

#include "base/text.h"

#include <math.h>

enum token_type {
	TOKEN_NULL,
	TOKEN_FALSE,
	TOKEN_TRUE,
	TOKEN_INTEGER,
	TOKEN_REAL,
	TOKEN_STRING,
	TOKEN_ARRAY,
	TOKEN_OBJECT,
};

/* An array is followed by its items, and an object by each key and its value. */
struct token {
	enum token_type type;
	uint32_t count; /* of those items, or keys and values; or a string's length */
	union {
		int64_t integer;
		double real;
		const char *string;
		size_t span; /* of an array or an object: its tokens, with itself */
	};
};

/* A zeroed one is empty. */
struct tokens {
	struct token *items;
	size_t capacity, n_lists; /* the arrays and objects among them */
	struct text strings;
	bool are_too_many;
};

/* The 32-bit FNV-1a hash of some bytes, as far as it has come. A zeroed one has none to hash. */
struct checksum {
	const char *at, *end;
	uint32_t hash;
};

/* Adds that many of them, if so many are left. */
static inline void checksum_advance(struct checksum *sum, ptrdiff_t count)
{
	if (sum->end - sum->at < count)
		return;
#pragma GCC unroll 8
	for (ptrdiff_t i = 0; i < count; i++)
		sum->hash = (sum->hash ^ (unsigned char)*sum->at++) * 16777619U;
}

/*
 * Returns the line's object or array, which lasts until the next call; or NULL if it is not JSON,
 * or has more than `most` tokens. A newline or a NUL must follow the line, after any white space.
 * The checksum advances meanwhile: alone, it would take as long again, since each of its steps
 * waits for the last.
 */
const struct token *tokens_read(struct tokens *tokens, const char *line, size_t length, size_t most,
				struct checksum *checksum);
void tokens_free(struct tokens *tokens);

/* What follows the token and all that it holds. */
static inline const struct token *token_next(const struct token *token)
{
	return token + (token->type >= TOKEN_ARRAY ? token->span : 1);
}

/* The rest take NULL, or a token of another type, for a value that is missing. */
static inline bool token_is(const struct token *token, enum token_type type)
{
	return token && token->type == type;
}

static inline double token_number(const struct token *token)
{
	return token_is(token, TOKEN_INTEGER) ? (double)token->integer
	       : token_is(token, TOKEN_REAL)  ? token->real
					      : NAN;
}

static inline const char *token_string(const struct token *token)
{
	return token_is(token, TOKEN_STRING) ? token->string : NULL;
}

static inline size_t token_n_items(const struct token *array)
{
	return token_is(array, TOKEN_ARRAY) ? array->count : 0;
}

/* Of several members with that key, the last. */
static inline const struct token *token_member(const struct token *object, const char *key)
{
	const struct token *found = NULL;
	size_t length = strlen(key);

	if (!token_is(object, TOKEN_OBJECT))
		return NULL;
	for (const struct token *at = object + 1; at < token_next(object); at = token_next(at + 1))
		if (at->count == length && *at->string == *key && !memcmp(at->string, key, length))
			found = at + 1;
	return found;
}
