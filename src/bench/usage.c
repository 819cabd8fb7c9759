#include "bench/usage.h"

#include "base/units.h"
#include "os/clock.h"

#include <sys/resource.h>

int64_t usage_family_cpu_ns(void)
{
	struct rusage children = { 0 };

	getrusage(RUSAGE_CHILDREN, &children);
	return clock_own_cpu_ns() +
	       (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * NS_PER_S +
	       (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * NS_PER_US;
}
