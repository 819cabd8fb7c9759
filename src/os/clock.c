#include "os/clock.h"

#include "base/units.h"

#include <time.h>

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_boot_ns(void)
{
	return read_clock(CLOCK_BOOTTIME);
}

int64_t clock_epoch_ns(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t clock_raw_ns(void)
{
	return read_clock(CLOCK_MONOTONIC_RAW);
}

int64_t clock_own_cpu_ns(void)
{
	return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

bool clock_tsc(uint64_t *ticks)
{
#if defined(__x86_64__) || defined(__i386__)
	*ticks = __builtin_ia32_rdtsc();
	return true;
#else
	*ticks = 0;
	return false;
#endif
}
