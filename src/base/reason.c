#include "base/reason.h"

#include "base/c_locale.h"
#include <stdarg.h>
#include <stdio.h>

void reason_give(struct reason *reason, enum obstacle obstacle, const char *cure,
		 const char *cause_format, ...)
{
	va_list args;

	if (obstacle <= reason->obstacle)
		return;
	reason->obstacle = obstacle;
	snprintf(reason->cure, sizeof(reason->cure), "%s", cure);
	va_start(args, cause_format);
	c_vsnprintf(reason->cause, sizeof(reason->cause), cause_format, args);
	va_end(args);
}

int reason_fail(struct reason *reason, const char *cause_format, ...)
{
	va_list args;

	*reason = (struct reason){ .obstacle = OBSTACLE_FAULT };
	va_start(args, cause_format);
	c_vsnprintf(reason->cause, sizeof(reason->cause), cause_format, args);
	va_end(args);
	return -1;
}
