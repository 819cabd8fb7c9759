#include "why/evidence/latency.h"

#include "base/parse.h"

#include <errno.h>

/* PM_QOS_CPU_LATENCY_DEFAULT_VALUE: what the device reads while no one asks for a limit. */
enum { NO_REQUEST_US = 2000000000 };

/* Opening the device adds a request without a limit, which closing it takes back. */
static int read_limit(const struct root *root, int32_t *limit_us)
{
	int fd = root_open(root, LATENCY_DEVICE);
	int error = fd < 0 ? fd : file_read_at(fd, limit_us, sizeof(*limit_us), 0);

	file_close(&fd);
	return error ? error : *limit_us < 0 ? -EINVAL : 0;
}

static bool holds_device(const struct root *root, const char *pid)
{
	char target[sizeof(LATENCY_DEVICE) + 1];
	struct names fds;
	bool holds = false;

	root_list(root, &fds, "", "/proc/%s/fd", pid);
	for (size_t i = 0; i < fds.count && !holds; i++) {
		root_read_link(root, target, sizeof(target), "/proc/%s/fd/%s", pid, fds.items[i]);
		holds = strcmp(target, LATENCY_DEVICE) == 0;
	}
	names_free(&fds);
	return holds;
}

static void find_holders(struct latency *latency, const struct root *root)
{
	char own_pid[16], name[32];
	struct names pids;
	int64_t pid;

	root_read_link(root, own_pid, sizeof(own_pid), "/proc/self");
	root_list(root, &pids, "", "/proc");
	for (size_t i = 0; i < pids.count; i++) {
		if (!parse_i64(pids.items[i], &pid) || pid <= 0 || pid > INT32_MAX ||
		    strcmp(pids.items[i], own_pid) == 0 || !holds_device(root, pids.items[i]))
			continue;
		struct holder *holder = APPEND(latency->holders, latency->n_holders);

		holder->pid = (int)pid;
		root_read_line(root, name, sizeof(name), "/proc/%d/comm", holder->pid);
		parse_one_line(holder->name, sizeof(holder->name), name, strlen(name));
	}
	names_free(&pids);
}

void latency_load(struct latency *latency, const struct root *root)
{
	int32_t limit_us = 0;
	int error = read_limit(root, &limit_us);

	*latency = (struct latency){ .limit_us = UNKNOWN };
	if (error == -EACCES || error == -EPERM) {
		reason_give(&latency->why, OBSTACLE_DENIED, "run pwrstat with sudo",
			    "only root may read " LATENCY_DEVICE);
	} else if (error == -ENOENT) {
		reason_give(&latency->why, OBSTACLE_ABSENT, "run pwrstat on the machine itself",
			    "there is no " LATENCY_DEVICE);
	} else if (error) {
		reason_give(&latency->why, OBSTACLE_FAULT, "", "cannot read " LATENCY_DEVICE ": %s",
			    strerror(-error));
	} else if (limit_us >= NO_REQUEST_US) {
		latency->limit_us = UNLIMITED;
	} else {
		latency->limit_us = limit_us;
		find_holders(latency, root);
	}
}

void latency_free(struct latency *latency)
{
	free(latency->holders);
	*latency = (struct latency){ 0 };
}
