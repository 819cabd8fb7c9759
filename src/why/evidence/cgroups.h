/* The quotas of CPU time on a process's control group and on its ancestors, in either version. */
#pragma once

#include "machine/settings.h"

struct cgroup_throttling {
	int64_t periods, throttled_periods;
};

struct quota {
	char *group;  /* such as "/system.slice/a.service" */
	char *folder; /* where its files are */
	int64_t quota_us, period_us;
	struct cgroup_throttling start, rise; /* UNKNOWN if they could not be read */
};

struct cgroups {
	uint64_t pid; /* 0 for pwrstat itself */
	bool is_version_1;
	struct quota *quotas; /* innermost first */
	size_t count;
	int n_allowed_cpus; /* 0 if unknown */
	struct reason why;  /* why there may be quotas that were not seen */
};

/* Returns 0, or -ESRCH if a process was named and there is none. Free the groups either way. */
int cgroups_load(struct cgroups *cgroups, const struct root *root, uint64_t pid);
void cgroups_free(struct cgroups *cgroups);

/* Call these at the two ends of the interval. */
void cgroups_begin(struct cgroups *cgroups, const struct root *root);
void cgroups_end(struct cgroups *cgroups, const struct root *root);
