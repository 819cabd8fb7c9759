#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_abort(void *block)
{
	if (!block) {
		fputs("pwrstat: out of memory\n", stderr);
		abort();
	}
	return block;
}

void *alloc_zeroed(size_t count, size_t size)
{
	return or_abort(calloc(count ? count : 1, size));
}

void *alloc_resize(void *block, size_t size)
{
	return or_abort(realloc(block, size ? size : 1));
}

/* The capacity is implied: it is the count rounded up to a power of two. */
void *alloc_one_more(void *array, size_t count, size_t size)
{
	if (!array || (count & (count - 1)) == 0)
		array = alloc_resize(array, (count ? 2 * count : 1) * size);
	memset((char *)array + count * size, 0, size);
	return array;
}

char *alloc_string(const char *string)
{
	return or_abort(strdup(string));
}

char *alloc_format(const char *format, ...)
{
	char *string;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&string, format, args);
	va_end(args);
	return or_abort(length < 0 ? NULL : string);
}
