#include "usage/processes.h"

#include "base/parse.h"
#include "text/phrase.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* One that has exited may still wait this long for a CPU, to finish. */
#define EXIT_GRACE_NS (250 * NS_PER_MS)

enum { FIRST_SWEEP = 1024, MAX_ANCESTORS = 256 };

/* The fixed inode number of the initial one (PROC_PID_INIT_INO in the kernel). */
#define INITIAL_PID_NAMESPACE "pid:[4026531836]"

/* The name may hold anything, brackets and newlines too, so the fields follow the last bracket. */
bool proc_stat_parse(struct proc_stat *stat, const char *text)
{
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	unsigned long long user, system, child_user, child_system;

	if (!open || !close || close < open ||
	    // NOLINTNEXTLINE(cert-err34-c): fields 3 to 22 of proc_pid_stat(5), from the kernel
	    sscanf(close,
		   ") %*c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %llu %llu %llu %llu %*s %*s %*s "
		   "%*s %" SCNu64,
		   &stat->parent_pid, &user, &system, &child_user, &child_system,
		   &stat->start_ticks) != 6)
		return false;
	stat->pid = (int)strtol(text, NULL, 10);
	stat->ticks = user + system;
	stat->child_ticks = child_user + child_system;
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(close - open - 1), open + 1);
	return true;
}

bool proc_stat_read(struct proc_stat *stat, const struct root *root, const char *pid)
{
	char text[2048] = "";
	int fd FREED_BY(file_close) = root_open(root, "/proc/%s/stat", pid);

	return read(fd, text, sizeof(text) - 1) > 0 && proc_stat_parse(stat, text);
}

void processes_init(struct processes *processes, const struct root *root, struct usage *usage,
		    enum usage_by by)
{
	struct proc_stat self;
	char namespace[64];
	int error = root_read_link(root, namespace, sizeof(namespace), "/proc/self/ns/pid");

	*processes = (struct processes){
		.root = root,
		.usage = usage,
		.groups = { .root = root, .by = by },
		.own_pid = proc_stat_read(&self, root, "self") ? self.pid : 0,
		.is_in_a_namespace = !error && strcmp(namespace, INITIAL_PID_NAMESPACE) != 0,
		.round = 1,
		.sweep_at = FIRST_SWEEP,
	};
}

static void free_process(void *process)
{
	free(((struct process *)process)->group);
	free(process);
}

void processes_free(struct processes *processes)
{
	lookup_free(&processes->by_pid, free_process);
	free(processes->all);
	groups_free(&processes->groups);
	text_free(&processes->text);
}

static struct process *add_process(struct processes *processes, int pid)
{
	struct process *process =
		alloc_zeroed(1, sizeof(*process) + processes->usage->n_domains * sizeof(double));

	process->pid = pid;
	*APPEND(processes->all, processes->count) = process;
	lookup_put(&processes->by_pid, pid, process);
	return process;
}

/* The kernel's workers come and go, and /proc adds their latest job to the name. */
bool process_rename(struct process *process, const char *name, size_t length)
{
	char clean[PROCESS_NAME_BYTES];

	parse_one_line(clean, sizeof(clean), name, length);
	if (parse_prefix(clean, "kworker/"))
		clean[strlen("kworker")] = '\0';
	if (!clean[0])
		memcpy(clean, "?", sizeof("?"));
	bool is_new = strcmp(clean, process->name) != 0;

	if (is_new)
		process->was_counted = process->was_counted_now = false;
	memcpy(process->name, clean, sizeof(clean));
	process->has_exited = process->has_parents_name = false;
	return is_new;
}

static struct usage_row *row_of(struct processes *processes, const struct process *process)
{
	const char *name = processes_are_grouped(processes) ? process->group : process->name;
	int pid = processes->groups.by == USAGE_BY_PROCESS ? process->pid : 0;

	if (process->is_command && processes->splits_command && process->name[0])
		return usage_row(processes->usage, USAGE_COMMAND, pid, process->name);
	if (process->is_command)
		return usage_row(processes->usage, USAGE_COMMAND, 0, COMMAND_NAME);
	if (!name || !name[0])
		return usage_row(processes->usage, USAGE_LOST, 0, LOST_NAME);
	return usage_row(processes->usage, USAGE_PROCESS, pid, name);
}

static bool is_helper(const struct processes *processes, int pid)
{
	return processes->meter && meter_has_helper(processes->meter, pid);
}

static void settle(struct processes *processes, struct process *process)
{
	if (processes->leaves_self_out &&
	    (process->pid == processes->own_pid || is_helper(processes, process->pid)))
		return;
	if (process->cpu_s == 0 && process->wakeups == 0 && !process->has_used_gpu)
		return;
	struct usage_row *row = row_of(processes, process);

	row->cpu_s += process->cpu_s;
	row->wakeups += process->wakeups;
	process->cpu_s = process->wakeups = 0;
	process->has_used_gpu = false;
	for (int domain = 0; domain < processes->usage->n_domains; domain++) {
		row->shares[domain].work += process->work[domain];
		process->work[domain] = 0;
	}
	if (usage_is_named(row->kind, row->name) && processes->groups.by == USAGE_BY_NAME) {
		row->processes += !process->was_counted_now;
		row->newcomers += !process->was_counted;
		process->was_counted = process->was_counted_now = true;
	}
}

/* A child that only forked in order to exec is not counted as one more of its parent's name. */
void processes_exec(struct processes *processes, struct process *process, const char *name,
		    size_t length)
{
	if (process->has_parents_name)
		process->was_counted = process->was_counted_now = true;
	settle(processes, process);
	if (process->has_parents_name)
		process->was_counted = process->was_counted_now = false;
	process_rename(process, name, length);
}

static void set_group(struct processes *processes, struct process *process, const char *group)
{
	if (!group || (process->group && strcmp(group, process->group) == 0))
		return;
	if (process->group)
		settle(processes, process);
	free(process->group);
	process->group = alloc_string(group);
}

void processes_set_user(struct processes *processes, struct process *process, uint64_t uid)
{
	set_group(processes, process,
		  groups_name_of(&processes->groups, phrase("%" PRIu64, uid).text));
}

/* Where neither the id nor /proc tells, it stays in the group that it had, or its parent had. */
void processes_place(struct processes *processes, struct process *process, uint64_t cgroup_id)
{
	if (!processes_are_grouped(processes) || (cgroup_id && cgroup_id == process->cgroup_id) ||
	    (processes->users_are_told && process->group && !processes->has_missed_news))
		return;
	const char *path = cgroup_id ? lookup_get(&processes->groups.paths, cgroup_id) : NULL;
	const char *group = path ? groups_name_of(&processes->groups, path) : NULL;

	process->cgroup_id = group ? cgroup_id : 0;
	if (!group && process->group_read_in_round != processes->round) {
		process->group_read_in_round = processes->round;
		group = groups_name_by_pid(&processes->groups, process->pid);
	}
	set_group(processes, process, group);
}

void processes_scan(struct processes *processes)
{
	int64_t pid;

	FOR_EACH_IN_FOLDER(entry, processes->root, "", "/proc")
		if (parse_i64(entry, &pid))
			processes_place(processes, processes_get(processes, (int)pid), 0);
}

static bool descends_from_us(const struct processes *processes, int parent_pid)
{
	struct proc_stat stat;

	for (int step = 0; step < MAX_ANCESTORS && parent_pid > 0; step++) {
		const struct process *known = lookup_get(&processes->by_pid, parent_pid);

		if (parent_pid == processes->own_pid || known)
			return parent_pid == processes->own_pid || known->is_command;
		parent_pid = proc_stat_read(&stat, processes->root, phrase("%d", parent_pid).text)
				     ? stat.parent_pid
				     : 0;
	}
	return false;
}

struct process *processes_get(struct processes *processes, int pid)
{
	struct process *process = lookup_get(&processes->by_pid, pid);
	struct proc_stat stat;

	if (process)
		return process;
	process = add_process(processes, pid);
	process->has_exited = !proc_stat_read(&stat, processes->root, phrase("%d", pid).text);
	if (!process->has_exited) {
		process_rename(process, stat.name, strlen(stat.name));
		process->is_command = processes->has_command && !is_helper(processes, pid) &&
				      descends_from_us(processes, stat.parent_pid);
	}
	return process;
}

static void sweep(struct processes *processes, int64_t now_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < processes->count; i++) {
		struct process *process = processes->all[i];

		if (process->has_exited && !process->is_running &&
		    process->exit_ns + EXIT_GRACE_NS <= now_ns) {
			settle(processes, process);
			free_process(process);
		} else {
			processes->all[kept++] = process;
		}
	}
	if (kept < processes->count) {
		lookup_free(&processes->by_pid, NULL);
		for (size_t i = 0; i < kept; i++)
			lookup_put(&processes->by_pid, processes->all[i]->pid, processes->all[i]);
	}
	processes->count = kept;
	processes->sweep_at = 2 * kept + FIRST_SWEEP;
}

void processes_fork(struct processes *processes, int pid, int parent_pid, int64_t now_ns)
{
	if (processes->count >= processes->sweep_at)
		sweep(processes, now_ns);
	struct process *child = lookup_get(&processes->by_pid, pid);

	if (child) {
		settle(processes, child);
		free(child->group);
		*child = (struct process){ .pid = pid };
	} else {
		child = add_process(processes, pid);
	}
	if (parent_pid <= 0 || parent_pid == pid)
		return;
	struct process *parent = processes_get(processes, parent_pid);

	if (!parent->cgroup_id)
		processes_place(processes, parent, 0);
	memcpy(child->name, parent->name, sizeof(child->name));
	child->has_parents_name = true;
	child->is_command = (parent->is_command ||
			     (processes->has_command && parent_pid == processes->own_pid)) &&
			    !is_helper(processes, pid);
	child->group = parent->group ? alloc_string(parent->group) : NULL;
}

void processes_flush(struct processes *processes, int64_t now_ns)
{
	for (size_t i = 0; i < processes->count; i++) {
		struct process *process = processes->all[i];

		settle(processes, process);
		process->was_counted_now = false;
		process->cgroup_id = 0;
		if (!processes->has_missed_news)
			continue;
		process->is_running = false;
		if (processes->users_are_told)
			processes_place(processes, process, 0);
		if (!process->has_exited &&
		    !root_exists(processes->root, "/proc/%d", process->pid)) {
			process->has_exited = true;
			process->exit_ns = now_ns;
		}
	}
	processes->has_missed_news = false;
	processes->round++;
	sweep(processes, now_ns);
	groups_cut(&processes->groups, processes->usage);
}
