/* The calling thread's last failure. All of these set errno and return -1. */
#pragma once

#include "base/reason.h"

int fail(int error, const char *cause_format, ...) PRINTF_LIKE(2);
int fail_without_memory(void);

/* For a figure that cannot be had: EACCES if privilege would help, else ENODATA. */
int fail_to_measure(const char *key, const struct reason *why);
