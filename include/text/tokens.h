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
	size_t capacity;
	struct text strings;
	bool are_too_many;
};

/*
 * Returns the line's object or array, which lasts until the next call; or NULL if it is not JSON,
 * or has more than `most` tokens. A newline or a NUL must follow the line, after any white space.
 */
const struct token *tokens_read(struct tokens *tokens, const char *line, size_t length,
				size_t most);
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
const struct token *token_member(const struct token *object, const char *key);
