#pragma once

#include <stdint.h>

/* The CPU time used by this process, and by those of its descendants that have been waited for. */
int64_t usage_family_cpu_ns(void);
