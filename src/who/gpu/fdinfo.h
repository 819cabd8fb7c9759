/* What a DRM driver says of one client, as the kernel's drm-usage-stats.rst describes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct drm_client {
	char bus[16]; /* the GPU's PCI address */
	uint64_t id;
	uint64_t use; /* so far, on all engines: nanoseconds, or cycles if the driver gives no time
		       */
	bool use_is_time;
};

/* Takes the text of /proc/PID/fdinfo/FD, and cuts it. False unless it has a bus and an id. */
bool fdinfo_parse(struct drm_client *client, char *text);
