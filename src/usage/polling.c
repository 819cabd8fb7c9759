/*
 * What /proc tells without tracing: each process's CPU time so far. It does not tell where that was
 * spent, so every package is split in the same proportions.
 */
#include "usage/chargers.h"

#include "source/procfs.h"

#include <ctype.h>

double polling_read_packages(struct polling *polling)
{
	const struct topology *topology = polling->processes->topology;
	struct usage *usage = polling->processes->usage;
	struct cpu_times times;
	double all_s = NAN;

	root_read_all(polling->processes->root, &polling->processes->text, "/proc/stat");
	for (const char *at = text_string(&polling->processes->text);
	     (at = stat_next_cpu(at, &times));) {
		int cpu =
			times.cpu >= 0 && times.cpu < MAX_CPUS ? topology->index_of[times.cpu] : -1;

		if (cpu < 0)
			continue;
		struct domain_usage *package =
			&usage->domains[processes_package_of(polling->processes, cpu)];
		double busy_s = rise(polling->busy_ticks[cpu], times.busy) * SECONDS_PER_TICK;

		polling->busy_ticks[cpu] = times.busy;
		package->work = package->busy_s += busy_s;
		all_s = fmax(all_s, 0) + busy_s;
	}
	return all_s;
}

static uint64_t count_sleeps(struct processes *processes, int pid)
{
	static const char label[] = "\nvoluntary_ctxt_switches:";
	uint64_t sleeps = 0;

	FOR_EACH_IN_FOLDER(tid, processes->root, "", "/proc/%d/task", pid) {
		root_read_all(processes->root, &processes->text, "/proc/%d/task/%s/status", pid,
			      tid);
		const char *line = strstr(text_string(&processes->text), label);

		sleeps += line ? strtoull(line + strlen(label), NULL, 10) : 0;
	}
	return sleeps;
}

/*
 * Returns the CPU time that it charged. One that has a former process's pid starts from nothing.
 * Nothing tells how much of the time around an exec was which program's, so that is not seen.
 */
static double charge(struct polling *polling, const struct proc_stat *stat)
{
	struct processes *processes = polling->processes;
	struct process *process = lookup_get(&processes->by_pid, stat->pid);
	uint64_t all_sleeps = polling->counts_sleeps ? count_sleeps(processes, stat->pid) : 0;

	if (process && process->polled.is_known && process->polled.start_ticks != stat->start_ticks)
		processes_fork(processes, stat->pid, stat->parent_pid, 0);
	process = processes_get(processes, stat->pid);
	bool is_renamed =
		process_rename(process, stat->name, strlen(stat->name)) && process->polled.is_known;
	bool is_charged = process->is_command ? processes->splits_command && !is_renamed
					      : processes_are_grouped(processes) || !is_renamed;
	double cpu_s = is_charged ? rise(process->polled.ticks, stat->ticks) * SECONDS_PER_TICK : 0;
	double sleeps = rise(process->polled.sleeps, all_sleeps);

	process->polled = (struct polled){ true, stat->start_ticks, stat->ticks, all_sleeps };
	if (cpu_s > 0 || sleeps > 0)
		processes_place(processes, process, 0);
	process->cpu_s += cpu_s;
	process->wakeups += sleeps;
	for (int package = 0; package < processes->usage->n_packages; package++)
		process->work[package] += cpu_s;
	return cpu_s;
}

static void add_row(struct usage *usage, enum usage_kind kind, const char *name, double cpu_s)
{
	struct usage_row *row = usage_row(usage, kind, 0, name);

	row->cpu_s += cpu_s;
	for (int package = 0; package < usage->n_packages; package++)
		row->shares[package].work += cpu_s;
}

/*
 * A process that has ended leaves its time with the parent that waited for it. That gives the
 * command's whole time, and what of that was charged to no process by name is the command's row.
 */
bool polling_cut(struct polling *polling)
{
	struct processes *processes = polling->processes;
	uint64_t command_ticks = 0;
	double unseen_s = polling_read_packages(polling), unnamed_s = 0;
	struct proc_stat stat;

	for (size_t i = 0; i < processes->count; i++)
		processes->all[i]->has_exited = true;
	FOR_EACH_IN_FOLDER(name, processes->root, "", "/proc") {
		if (!isdigit((unsigned char)*name) ||
		    !proc_stat_read(&stat, processes->root, name) ||
		    stat.pid != strtol(name, NULL, 10))
			continue;
		double seen_s = charge(polling, &stat);
		bool is_command = processes_get(processes, stat.pid)->is_command;

		*(is_command ? &unnamed_s : &unseen_s) -= seen_s;
		if (is_command || stat.pid == processes->own_pid)
			command_ticks += stat.child_ticks + (is_command ? stat.ticks : 0);
	}
	double command_s = rise(polling->command_ticks, command_ticks) * SECONDS_PER_TICK;

	/* A child that is reaped during the look may be missed once. */
	if (command_s > 0)
		polling->command_ticks = command_ticks;
	if (processes->has_command) {
		add_row(processes->usage, USAGE_COMMAND, COMMAND_NAME,
			fmax(command_s + unnamed_s, 0));
		unseen_s -= command_s;
	}
	/* Less than half a tick is a rounding error. */
	if (unseen_s > SECONDS_PER_TICK / 2)
		add_row(processes->usage, USAGE_UNKNOWN, UNSEEN_NAME, unseen_s);
	return !isnan(unseen_s);
}
