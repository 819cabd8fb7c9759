#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

#define SECONDS_PER_TICK 0.01 /* in /proc; USER_HZ is part of the kernel's interface */

static inline double to_seconds(int64_t ns)
{
	return (double)ns / 1e9;
}

static inline struct timespec to_timespec(int64_t ns)
{
	return (struct timespec){ ns / NS_PER_S, ns % NS_PER_S };
}
