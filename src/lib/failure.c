#include "lib/failure.h"

#include "lib/pwrstat.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* In place of the core's advice to run the pwrstat program with sudo. */
#define PRIVILEGE_CURE                                                                   \
	"run as root, or allow it with: sudo sysctl kernel.perf_event_paranoid=0 (read " \
	"PRIVILEGE in pwrstat(3) first)"

static _Thread_local struct reason last;

int fail(int error, const char *cause_format, ...)
{
	va_list args;

	va_start(args, cause_format);
	vsnprintf(last.cause, sizeof(last.cause), cause_format, args);
	va_end(args);
	last.cure[0] = '\0';
	errno = error;
	return -1;
}

int fail_without_memory(void)
{
	return fail(ENOMEM, "out of memory");
}

int fail_to_measure(const char *key, const struct reason *why)
{
	bool is_denied = why->obstacle == OBSTACLE_DENIED;

	fail(is_denied ? EACCES : ENODATA, "%s cannot be measured: %s", key, why->cause);
	snprintf(last.cure, sizeof(last.cure), "%s",
		 is_denied && strstr(why->cure, "sudo") ? PRIVILEGE_CURE : why->cure);
	return -1;
}

const char *pwrstat_cause(void)
{
	return last.cause;
}

const char *pwrstat_cure(void)
{
	return last.cure;
}
