#include "source/procfs.h"

enum availability procfs_probe(struct source *source, struct counter *counter, int read_error,
			       const struct cpuset *listed)
{
	const struct cpuset *online = &source->context->machine->online;
	const char *path = source->ops->name;

	counter->scope = SCOPE_CPU;
	if (read_error) {
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "cannot read %s: %s", path,
			    strerror(-read_error));
		return UNAVAILABLE;
	}
	if (memcmp(listed, online, sizeof(*online)) == 0)
		return AVAILABLE;
	notices_once(source->context->notices,
		     "%s and " CPU_DIR "/online disagree about which CPUs there are", path);
	FOR_EACH_IN_CPUSET(number, online) {
		if (!cpuset_has(listed, number)) {
			reason_give(&counter->why, OBSTACLE_FAULT, "",
				    "%s does not list the CPUs that are online", path);
			return UNAVAILABLE;
		}
	}
	return AVAILABLE;
}

bool procfs_read(const struct source *source, int fd, struct text *text, size_t pause_at,
		 struct raw *snapshot)
{
	int n_cpus = source->context->machine->topology.count[SCOPE_CPU];
	int error = file_read_all(fd, text, pause_at);

	for (size_t i = 0; error && i < source->n_counters; i++)
		for (int cpu = 0; cpu < n_cpus; cpu++)
			snapshot[source->counters[i]->slot + cpu].error = error;
	return !error;
}
