/* Allocation that cannot fail: running out of memory aborts the program. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Zeroed room for `count` objects. */
#define ALLOC(type, count) ((type *)alloc_zeroed(count, sizeof(type)))

/* Grows an array made only by this macro by one zeroed element, and yields its address. */
#define APPEND(array, count) \
	((array) = alloc_one_more(array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++])

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *block, size_t size) __attribute__((returns_nonnull));
void *alloc_one_more(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *string) __attribute__((returns_nonnull));
char *alloc_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
