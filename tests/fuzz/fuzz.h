/* What the fuzz targets share. Each defines LLVMFuzzerTestOneInput(). */
#pragma once

#include "base/alloc.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For what must hold whatever the input. */
#define REQUIRE(condition)                                                                      \
	do {                                                                                    \
		if (!(condition)) {                                                             \
			fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                                \
		}                                                                               \
	} while (0)

/* The input as a string with no byte to spare, so that ASan sees any overrun. Free it. */
static inline char *fuzz_string(const uint8_t *data, size_t size)
{
	char *string = ALLOC(char, size + 1);

	memcpy(string, data, size);
	return string;
}
