/* Replaces the core's hook, so that the rest of the program never sees an allocation fail. */
#include "base/alloc.h"

#include <stdio.h>
#include <unistd.h>

void alloc_on_failure(void)
{
	fputs("pwrstat: out of memory\n", stderr);
	_exit(EXIT_FAILURE);
}
