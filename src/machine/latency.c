#include "machine/latency.h"

#include <errno.h>

/* Only kernels with CONFIG_PM_QOS_CPU_SYSTEM_WAKEUP have it. Their idle governors obey both. */
#define WAKEUP_DEVICE "/dev/cpu_wakeup_latency"

/* While no one asks for a limit, the first device reads this, and the second INT32_MAX. */
enum { NO_REQUEST_US = 2000000000 };

/* Opening a device adds a request without a limit, which closing it takes back. */
static int read_device(struct latency_limit *limit, const struct root *root, const char *device)
{
	int32_t us = 0;
	int fd = root_open(root, "%s", device);
	int error = fd < 0 ? fd : file_read_at(fd, &us, sizeof(us), 0);

	file_close(&fd);
	if (error || us < 0)
		return error ? error : -EINVAL;
	if (us < NO_REQUEST_US && us < limit->us) {
		limit->us = us;
		limit->device = device;
	}
	return 0;
}

static void explain(struct latency_limit *limit, int error, const char *device)
{
	limit->us = UNKNOWN;
	if (error == -EACCES || error == -EPERM)
		reason_give(&limit->why, OBSTACLE_DENIED, "run pwrstat with sudo",
			    "only root may read %s", device);
	else if (error == -ENOENT)
		reason_give(&limit->why, OBSTACLE_ABSENT, "run pwrstat on the machine itself",
			    "there is no %s", device);
	else
		reason_give(&limit->why, OBSTACLE_FAULT, "", "cannot read %s: %s", device,
			    strerror(-error));
}

void latency_limit_load(struct latency_limit *limit, const struct root *root)
{
	*limit = (struct latency_limit){ .us = UNLIMITED, .device = LATENCY_DEVICE };
	int error = read_device(limit, root, LATENCY_DEVICE);

	if (error) {
		explain(limit, error, LATENCY_DEVICE);
		return;
	}
	error = read_device(limit, root, WAKEUP_DEVICE);
	if (error && error != -ENOENT)
		explain(limit, error, WAKEUP_DEVICE);
}
