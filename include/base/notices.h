/* Messages for the user from code that does not print. Adding one never allocates. */
#pragma once

#include "base/alloc.h"

#include <stdint.h>

enum { MAX_NOTICES = 16, NOTICE_BYTES = 512, MAX_REMEMBERED_NOTICES = 256 };

struct notices {
	char items[MAX_NOTICES][NOTICE_BYTES];
	int count; /* whoever passes them on sets it to 0 */
	uint64_t remembered[MAX_REMEMBERED_NOTICES];
	int n_remembered;
};

void notices_add(struct notices *notices, const char *format, ...) PRINTF_LIKE(2);

/* Adds it unless the very same words were added this way before. */
void notices_once(struct notices *notices, const char *format, ...) PRINTF_LIKE(2);
