#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For deadlines. It stands still during a suspend. */
int64_t clock_monotonic_ns(void);

/* Like the monotonic clock, plus the time spent suspended. */
int64_t clock_boot_ns(void);

/* The date. It may be stepped either way. */
int64_t clock_epoch_ns(void);

/* For timing counters: like perf's own clock, it is not slewed by NTP. */
int64_t clock_raw_ns(void);

/* The CPU time that this process has used, without its children's. */
int64_t clock_own_cpu_ns(void);

/* The time stamp counter of whichever CPU runs this; false where there is none. */
bool clock_tsc(uint64_t *ticks);
