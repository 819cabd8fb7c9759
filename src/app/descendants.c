#include "app/descendants.h"

#include "os/perf.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * perf stops following a process that gains privilege, as through sudo, and only its time shows
 * that. It also misses a little at each process's start and end.
 */
#define LEAST_FOLLOWED_SHARE 0.8
#define UNFOLLOWED_S 0.002

/* These are the real machine's processes, whatever --sysroot says. */
#define REAL_ROOT (&(const struct root){ 0 })

/* They stay off in this process. The next child inherits them, and its exec turns them on. */
static int open_events(struct descendants *descendants)
{
	struct perf_event_attr attr = { PERF_TYPE_HARDWARE,
					sizeof(attr),
					.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
						       PERF_FORMAT_TOTAL_TIME_RUNNING,
					.disabled = 1,
					.inherit = 1,
					.enable_on_exec = 1 };
	int error = 0;

	for (size_t i = 0; i < descendants->n_events; i++) {
		attr.config = descendants->configs[i];
		privilege_use(descendants->privilege, true);
		descendants->fds[i] = perf_open_own(&attr);
		privilege_use(descendants->privilege, false);
		error = descendants->fds[i] < 0 ? descendants->fds[i] : error;
	}
	return error;
}

/* Only the PMUs of a hybrid's kinds of core, and Arm's, list their "cpus". */
int descendants_want_instructions(struct descendants *descendants, const struct options *options,
				  const struct privilege *privilege, struct reason *why)
{
	int64_t type;

	if (options->no_perf || options->sysroot)
		return reason_fail(why, "%s leaves perf out",
				   options->no_perf ? "--no-perf" : "--sysroot");
	FOR_EACH_IN_FOLDER(pmu, REAL_ROOT, "", PMU_DIR)
		if (descendants->n_events < MAX_CORE_PMUS &&
		    root_exists(REAL_ROOT, PMU_DIR "/%s/cpus", pmu) &&
		    root_read_i64(REAL_ROOT, &type, PMU_DIR "/%s/type", pmu) == 0)
			descendants->configs[descendants->n_events++] =
				PERF_COUNT_HW_INSTRUCTIONS | (uint64_t)type << 32;
	bool has_pmu = descendants->n_events || root_exists(REAL_ROOT, PMU_DIR "/cpu");

	if (descendants->n_events < 2) {
		descendants->configs[0] = PERF_COUNT_HW_INSTRUCTIONS;
		descendants->n_events = 1;
	}
	descendants->privilege = privilege;
	int error = open_events(descendants);

	for (EACH(fd, descendants->fds, descendants->n_events))
		file_close(fd);
	if (!error)
		return 0;
	descendants->n_events = 0;
	if (!has_pmu)
		return reason_fail(why, "this machine has no counter of instructions");
	return reason_fail(why, "perf refuses to count instructions: %s%s", strerror(-error),
			   error == -EACCES ? "; run pwrstat with sudo, or set "
					      "kernel.perf_event_paranoid to 1"
					    : "");
}

static bool has_children(void)
{
	siginfo_t child;

	return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Returns false if the kernel does not tell. */
static bool list_children(struct names *children, const char *pid)
{
	struct text list FREED_BY(text_free) = { 0 };
	bool is_told = false;

	FOR_EACH_IN_FOLDER(task, REAL_ROOT, "", "/proc/%s/task", pid) {
		if (root_read_all(REAL_ROOT, &list, "/proc/%s/task/%s/children", pid, task) < 0)
			continue;
		names_split(children, text_string(&list), " \n");
		is_told = true;
	}
	return is_told;
}

void descendants_begin(struct descendants *descendants, const struct meter *meter)
{
	descendants->user_s = descendants->system_s = 0;
	descendants->survivor = 0;
	descendants->meter = meter;
	if (has_children())
		list_children(&descendants->strangers, "self");
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	open_events(descendants);
}

/* A device's helper that is started again meanwhile is adopted too. */
static bool is_descendant(const struct descendants *descendants, const char *pid)
{
	return descendants->meter && !names_have(&descendants->strangers, pid) &&
	       !meter_has_helper(descendants->meter, (int)strtol(pid, NULL, 10));
}

void descendants_add(struct descendants *descendants, pid_t child, const struct rusage *usage)
{
	if (child == descendants->survivor)
		descendants->survivor = 0;
	if (!is_descendant(descendants, phrase("%d", child).text))
		return;
	descendants->user_s +=
		(double)usage->ru_utime.tv_sec + (double)usage->ru_utime.tv_usec / 1e6;
	descendants->system_s +=
		(double)usage->ru_stime.tv_sec + (double)usage->ru_stime.tv_usec / 1e6;
}

/* A process that outlives the command counts up to now, with the children that it has reaped. */
static bool add_survivor(struct descendants *descendants, const char *pid)
{
	double ticks[4], per_s = (double)sysconf(_SC_CLK_TCK);
	char stat[1024];

	root_read_line(REAL_ROOT, stat, sizeof(stat), "/proc/%s/stat", pid);
	const char *fields = strrchr(stat, ')');

	// NOLINTNEXTLINE(cert-err34-c): the kernel's own numbers
	if (!fields || sscanf(fields, "%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%lf%lf%lf%lf", ticks,
			      ticks + 1, ticks + 2, ticks + 3) != 4)
		return false;
	if (!descendants->survivor)
		descendants->survivor = (pid_t)strtol(pid, NULL, 10);
	descendants->user_s += (ticks[0] + ticks[2]) / per_s;
	descendants->system_s += (ticks[1] + ticks[3]) / per_s;
	return true;
}

/* A count that had to take turns for the hardware is not scaled up. */
static double read_instructions(const struct descendants *descendants)
{
	double sum = 0, cpu_s = descendants->user_s + descendants->system_s;
	int64_t enabled_ns = 0, running_ns = 0;

	for (size_t i = 0; i < descendants->n_events; i++) {
		struct {
			int64_t value, enabled_ns, running_ns;
		} count;

		if (perf_read(descendants->fds[i], &count, sizeof(count)) != sizeof(count))
			return NAN;
		sum += (double)count.value;
		running_ns += count.running_ns;
		enabled_ns = i ? enabled_ns : count.enabled_ns;
	}
	return sum > 0 && running_ns >= enabled_ns &&
			       to_seconds(running_ns) + UNFOLLOWED_S >= LEAST_FOLLOWED_SHARE * cpu_s
		       ? sum
		       : NAN;
}

void descendants_end(struct descendants *descendants)
{
	struct names pids FREED_BY(names_free) = { 0 };

	prctl(PR_SET_CHILD_SUBREAPER, 0);
	bool is_whole = !has_children() || list_children(&pids, "self");

	for (size_t i = 0; i < pids.count && is_whole; i++)
		if (is_descendant(descendants, pids.items[i]))
			is_whole = add_survivor(descendants, pids.items[i]) &&
				   list_children(&pids, pids.items[i]);
	if (!is_whole)
		descendants->user_s = descendants->system_s = NAN;
	descendants->instructions = read_instructions(descendants);
	descendants->meter = NULL;
	for (EACH(fd, descendants->fds, descendants->n_events))
		file_close(fd);
	names_free(&descendants->strangers);
}
