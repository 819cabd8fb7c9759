#include "fake_alloc.h"

#include "fake.h"

#include <errno.h>

FAKED(calloc);
FAKED(realloc);
FAKED(strdup);

static _Thread_local long allocations_left;

void fake_fail_allocation(long nth)
{
	allocations_left = nth;
}

bool fake_allocation_has_failed(void)
{
	return !allocations_left;
}

static bool fails(void)
{
	if (!allocations_left || --allocations_left)
		return false;
	errno = ENOMEM;
	return true;
}

void *__wrap_calloc(size_t count, size_t size)
{
	return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size)
{
	return fails() ? NULL : __real_realloc(block, size);
}

char *__wrap_strdup(const char *string)
{
	return fails() ? NULL : __real_strdup(string);
}
