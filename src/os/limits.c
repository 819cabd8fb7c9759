#include "os/limits.h"

#include <sys/resource.h>

unsigned long process_open_file_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}
