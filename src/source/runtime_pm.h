/* Whether a device sleeps. The kernel answers that without waking it. */
#pragma once

#include "base/parse.h"
#include "os/root.h"

/* Its folder is `entry` in `folder`. "suspending" counts too, since a read would call that off. */
static inline bool runtime_pm_is_asleep(const struct root *root, const char *folder,
					const char *entry)
{
	char status[16];

	root_read_line(root, status, sizeof(status), "%s/%s/power/runtime_status", folder, entry);
	return parse_prefix(status, "suspend");
}
