#include "why/evidence/latency.h"

#include "base/parse.h"

static bool holds_device(const struct root *root, const char *pid, const char *device)
{
	char target[64];
	struct names fds;
	bool holds = false;

	root_list(root, &fds, "", "/proc/%s/fd", pid);
	for (size_t i = 0; i < fds.count && !holds; i++) {
		root_read_link(root, target, sizeof(target), "/proc/%s/fd/%s", pid, fds.items[i]);
		holds = strcmp(target, device) == 0;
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
		    strcmp(pids.items[i], own_pid) == 0 ||
		    !holds_device(root, pids.items[i], latency->limit.device))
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
	*latency = (struct latency){ 0 };
	latency_limit_load(&latency->limit, root);
	if (latency->limit.us != UNKNOWN && latency->limit.us != UNLIMITED)
		find_holders(latency, root);
}

void latency_free(struct latency *latency)
{
	free(latency->holders);
	*latency = (struct latency){ 0 };
}
