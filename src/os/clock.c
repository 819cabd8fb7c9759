#include "os/clock.h"

#include "base/units.h"

int64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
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
