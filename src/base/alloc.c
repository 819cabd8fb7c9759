#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local bool has_failed;

__attribute__((weak)) void alloc_on_failure(void)
{
	has_failed = true;
}

bool alloc_failed(void)
{
	return has_failed;
}

void alloc_forget_failure(void)
{
	has_failed = false;
}

static void *checked(void *block)
{
	if (!block)
		alloc_on_failure();
	return block;
}

void *alloc_zeroed(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *alloc_resize(void *block, size_t size)
{
	return checked(realloc(block, size ? size : 1));
}

/* The capacity is implied: it is the count rounded up to a power of two. */
void *alloc_append(void *array_address, size_t *count, size_t size)
{
	char *array;

	memcpy(&array, array_address, sizeof(array));
	if (!array || (*count & (*count - 1)) == 0)
		array = alloc_resize(array, (*count ? 2 * *count : 1) * size);
	if (!array)
		return NULL;
	memcpy(array_address, &array, sizeof(array));
	return memset(array + (*count)++ * size, 0, size);
}

char *alloc_string(const char *string)
{
	return checked(strdup(string));
}

char *alloc_format(const char *format, ...)
{
	char *string;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&string, format, args);
	va_end(args);
	return checked(length < 0 ? NULL : string);
}
