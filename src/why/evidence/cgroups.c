/* The files are those of the kernel's admin-guide/cgroup-v2 and scheduler/sched-bwc. */
#include "why/evidence/evidence.h"

#include <inttypes.h>

#define CGROUP_DIR "/sys/fs/cgroup"

static double find_count(struct text *text, const char *key)
{
	const char *at = strstr(text_string(text), key);

	return at ? (double)strtoull(at + strlen(key), NULL, 10) : NAN;
}

/*
 * Cuts up lines of "ID:CONTROLLERS:GROUP". Returns the group that the cpu controller goes by, and
 * gives its hierarchy's controllers: none in version 2.
 */
static char *find_group(char *lines, const char **controllers)
{
	char *unified = NULL;

	for (char *line; (line = strsep(&lines, "\n"));) {
		strsep(&line, ":");
		*controllers = strsep(&line, ":");
		if (!line || *line != '/')
			continue;
		if (strstr(phrase(",%s,", *controllers).text, ",cpu,"))
			return line;
		if (!**controllers)
			unified = line;
	}
	*controllers = "";
	return unified;
}

/* "max 100000" in version 2, and -1 in version 1, stand for no quota. */
static int read_quota(struct quota *quota, const struct root *root, bool is_version_1)
{
	char line[64], *period = line;

	if (is_version_1) {
		root_read_i64(root, &quota->period_us, "%s/cpu.cfs_period_us", quota->folder);
		return root_read_i64(root, &quota->quota_us, "%s/cpu.cfs_quota_us", quota->folder);
	}
	int error = root_read_line(root, line, sizeof(line), "%s/cpu.max", quota->folder);

	if (parse_i64(strsep(&period, " "), &quota->quota_us) && period)
		parse_i64(period, &quota->period_us);
	return error;
}

/* The first call leaves the counts, and the second their rise. A restart begins them afresh. */
static void read_throttling(struct quota *quota, const struct root *root)
{
	struct text stat FREED_BY(text_free) = { 0 };

	root_read_all(root, &stat, "%s/cpu.stat", quota->folder);
	double periods = find_count(&stat, "nr_periods ");

	if (periods < quota->periods)
		quota->periods = quota->throttled_periods = 0;
	quota->periods = periods - quota->periods;
	quota->throttled_periods = find_count(&stat, "nr_throttled ") - quota->throttled_periods;
}

/* In a container the mount's top may be the own group, whatever its name is outside. */
static void add_groups(struct cgroups *cgroups, const struct root *root, const char *mount,
		       const char *own)
{
	struct names groups FREED_BY(names_free) = { 0 };

	names_add(&groups, "");
	for (size_t i = 0; i < groups.count; i++) {
		const char *group = groups.items[i], *below = parse_prefix(own, group);
		struct quota quota = { .is_own = below && (!*below || *below == '/') };

		if (cgroups->pid && !quota.is_own)
			continue;
		quota.folder = alloc_format("%s%s", mount, group);
		struct names children FREED_BY(names_free);
		int error = root_list(root, &children, ONLY_FOLDERS, "%s", quota.folder);

		if (read_quota(&quota, root, cgroups->is_version_1) == -EACCES || error == -EACCES)
			reason_give(&cgroups->why, OBSTACLE_DENIED, "run pwrstat with sudo",
				    "a control group's files may not be read");
		for (EACH(child, children.items, children.count))
			*APPEND(groups.items, groups.count) = alloc_format("%s/%s", group, *child);
		if (quota.quota_us <= 0 || quota.period_us <= 0) {
			free(quota.folder);
			continue;
		}
		quota.group = *group ? quota.folder + strlen(mount) : "/";
		read_throttling(&quota, root);
		if (isnan(quota.periods) && root_exists(root, "%s", quota.folder))
			reason_give(&cgroups->why, OBSTACLE_FAULT, "",
				    "a control group's cpu.stat does not count its periods");
		*APPEND(cgroups->quotas, cgroups->count) = quota;
	}
}

int cgroups_load(struct cgroups *cgroups, const struct root *root)
{
	uint64_t pid = cgroups->pid;
	struct phrase process = phrase(pid ? "/proc/%" PRIu64 : "/proc/self", pid);
	struct text lines FREED_BY(text_free) = { 0 };
	struct cpuset allowed;
	const char *controllers;

	if (pid && !root_exists(root, "%s", process.text))
		return -ESRCH;
	int error = root_read_all(root, &lines, "%s/cgroup", process.text);
	char *group = find_group(text_string(&lines), &controllers);
	struct phrase mount = phrase(CGROUP_DIR "%s%s", *controllers ? "/" : "", controllers);

	if (error == -EACCES || error == -EPERM)
		reason_give(&cgroups->why, OBSTACLE_DENIED, "run pwrstat with sudo",
			    "%s/cgroup may not be read", process.text);
	else if (!group)
		reason_give(&cgroups->why, OBSTACLE_ABSENT, "", "%s/cgroup names no control group",
			    process.text);
	else if (parse_prefix(group, "/../") || strcmp(group, "/..") == 0)
		reason_give(&cgroups->why, OBSTACLE_ABSENT, "run pwrstat on the host",
			    "the control group lies outside this container");
	else if (!root_exists(root, "%s%s", mount.text, group))
		reason_give(&cgroups->why, OBSTACLE_ABSENT, "",
			    "the control group is not under " CGROUP_DIR);
	cgroups->is_version_1 = *controllers;
	add_groups(cgroups, root, mount.text, group ? group : "");
	root_read_all(root, &lines, "%s/status", process.text);
	char *list = strstr(text_string(&lines), "Cpus_allowed_list:");

	if (strsep(&list, ":") && cpuset_parse_list(&allowed, parse_trim(strsep(&list, "\n"))) == 0)
		cgroups->n_allowed_cpus = cpuset_count(&allowed);
	return 0;
}

void cgroups_end(struct cgroups *cgroups, const struct root *root)
{
	for (size_t i = 0; i < cgroups->count; i++)
		read_throttling(&cgroups->quotas[i], root);
}
