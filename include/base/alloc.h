/*
 * Allocation. One that fails calls alloc_on_failure() and returns NULL.
 *
 * The program replaces that hook with one that exits, so code outside the core never sees NULL. The
 * core's own hook only notes the failure, for the calling thread. Code in the core therefore has to
 * bail out safely, without a crash or a leak, but need not report anything: the functions of
 * meter/meter.h check alloc_failed() and return the error. Texts and lists drop what they cannot
 * hold, and stay valid.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The address of the first of `count` elements for which the test of `it`, its address, holds; or
 * NULL. */
#define FIND(array, count, ...)                                                \
	({                                                                     \
		__typeof__((array)[0]) *found_ = NULL, *it;                    \
		for (size_t i_ = 0; !found_ && i_ < (size_t)(count); i_++)     \
			found_ = (it = &(array)[i_], __VA_ARGS__) ? it : NULL; \
		found_;                                                        \
	})
#define FIND_ROW(table, ...) FIND(table, ARRAY_SIZE(table), __VA_ARGS__)

/* As in for (EACH(item, array, count)), where `item` is each element's address. */
#define EACH(item, array, count)                \
	__typeof__((array)[0]) *item = (array); \
	(item) && (item) < (array) + (count);   \
	(item)++

/* The number of elements for which the test of `it` holds. */
#define COUNT_IF(array, count, ...)            \
	({                                     \
		size_t n_ = 0;                 \
		for (EACH(it, array, count))   \
			n_ += !!(__VA_ARGS__); \
		n_;                            \
	})

/* Zeroed room for `count` objects. */
#define ALLOC(type, count) ((type *)alloc_zeroed(count, sizeof(type)))

/*
 * Grows an array made only by these two macros by one zeroed element, and yields its address. After
 * a failure the array and its count, a size_t, are as they were.
 */
#define APPEND(array, count) \
	((__typeof__(*(array)) *)alloc_append(&(array), &(count), sizeof(__typeof__(*(array)))))

/* Appends a value, which may be a compound literal. Yields false if it was dropped. */
#define PUSH(array, count, ...)                                \
	({                                                     \
		__typeof__(*(array)) pushed_ = __VA_ARGS__;    \
		__typeof__(array) end_ = APPEND(array, count); \
		if (end_)                                      \
			*end_ = pushed_;                       \
		end_ != NULL;                                  \
	})

/* After a variable's name: the function gets its address, however its block is left. */
#define FREED_BY(function) __attribute__((cleanup(function)))

/* The same for a pointer that free() takes. */
#define FREED FREED_BY(pointer_free)

static inline void pointer_free(void *address)
{
	free(*(void **)address);
}

static inline void string_free(char **string)
{
	free(*string);
}

void *alloc_zeroed(size_t count, size_t size);
void *alloc_resize(void *block, size_t size); /* after a failure the block is as it was */
void *alloc_append(void *array_address, size_t *count, size_t size);
char *alloc_string(const char *string);
char *alloc_format(const char *format, ...) PRINTF_LIKE(1);

/* The hook. Call it too when a library says that it has run out of memory. */
void alloc_on_failure(void);

/* Whether an allocation has failed in this thread since alloc_forget_failure(). */
bool alloc_failed(void);
void alloc_forget_failure(void);
