/* Whether a device sleeps. The kernel answers that without waking it. */
#pragma once

#include "base/parse.h"
#include "os/root.h"

/* In the device's folder. */
#define RUNTIME_STATUS "power/runtime_status"

/* "suspending" counts too, since a read would call the suspend off. */
static inline bool runtime_pm_is_asleep(int status_fd)
{
	char status[16];

	return status_fd >= 0 && file_read_line(status_fd, status, sizeof(status)) == 0 &&
	       parse_prefix(status, "suspend");
}
