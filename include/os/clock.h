#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

int64_t clock_read_ns(clockid_t clock);

/* For deadlines. It stands still during a suspend. */
#define clock_monotonic_ns() clock_read_ns(CLOCK_MONOTONIC)

/* Like the monotonic clock, plus the time spent suspended. */
#define clock_boot_ns() clock_read_ns(CLOCK_BOOTTIME)

/* The date. It may be stepped either way. */
#define clock_epoch_ns() clock_read_ns(CLOCK_REALTIME)

/* For timing counters: like perf's own clock, it is not slewed by NTP. */
#define clock_raw_ns() clock_read_ns(CLOCK_MONOTONIC_RAW)

/* The CPU time that this process has used, without its children's. */
#define clock_own_cpu_ns() clock_read_ns(CLOCK_PROCESS_CPUTIME_ID)

/* The time stamp counter of whichever CPU runs this; false where there is none. */
bool clock_tsc(uint64_t *ticks);
