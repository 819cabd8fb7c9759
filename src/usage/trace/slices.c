/* Charges each stretch of each CPU's time, weighed by its clock, to the process that ran in it. */
#include "usage/trace/trace.h"

void slices_begin(struct slices *slices, int cpu, int package, int64_t now_ns)
{
	slices->cpus[cpu] = (struct cpu_slices){
		.package = package, .pid = PID_UNKNOWN, .since_ns = now_ns, .speed = 1
	};
}

void slices_count(struct cpu_slices *cpu, const uint64_t counts[N_COUNTS])
{
	double ticks = rise(cpu->counts[COUNT_BUSY_TICKS], counts[COUNT_BUSY_TICKS]);

	if (ticks > 0)
		cpu->speed = rise(cpu->counts[COUNT_CYCLES], counts[COUNT_CYCLES]) / ticks;
	memcpy(cpu->counts, counts, sizeof(cpu->counts));
}

/* Returns the process that was charged, or NULL. */
static struct process *close_slice(struct slices *slices, struct cpu_slices *cpu, int64_t now_ns,
				   uint64_t cgroup_id)
{
	double seconds = now_ns > cpu->since_ns ? to_seconds(now_ns - cpu->since_ns) : 0;
	bool is_lost = cpu->has_lost_records || cpu->pid == PID_REAPED;

	if (now_ns > cpu->since_ns)
		cpu->since_ns = now_ns;
	cpu->has_lost_records = false;
	if (is_lost)
		cpu->lost_s += seconds;
	if (is_lost || cpu->pid <= PID_IDLE)
		return NULL;
	struct process *process = processes_get(slices->processes, cpu->pid);

	processes_place(slices->processes, process, cgroup_id);
	process->cpu_s += seconds;
	process->work[cpu->package] += seconds * cpu->speed;
	process->wakeups += seconds * cpu->wakeups_per_busy_s;
	cpu->woken_for_processes += seconds * cpu->wakeups_per_busy_s;
	cpu->processes_s += seconds;
	cpu->processes_work += seconds * cpu->speed;
	cpu->recent.busy_s += seconds;
	return process;
}

/* A task runs on after it has been reaped, and by then has no id. */
static int or_last_exited(const struct cpu_slices *cpu, int pid)
{
	return pid == PID_REAPED && cpu->exited_pid ? cpu->exited_pid : pid;
}

static void take_ran(struct slices *slices, struct cpu_slices *cpu, const struct trace_event *event)
{
	if (event->pid != PID_REAPED || cpu->pid <= PID_IDLE)
		cpu->pid = or_last_exited(cpu, event->pid);
	struct process *process = close_slice(slices, cpu, event->time_ns, event->cgroup_id);

	if (process && process->has_exited) {
		process->is_running = false;
		process->exit_ns = event->time_ns;
	}
}

static void take_switch(struct slices *slices, struct cpu_slices *cpu,
			const struct trace_event *event)
{
	take_ran(slices, cpu, event);
	cpu->recent.switches++;
	cpu->pid = or_last_exited(cpu, event->other_pid);
	if (cpu->pid <= PID_IDLE)
		return;
	struct process *process = processes_get(slices->processes, cpu->pid);

	process->is_running = process->has_exited;
	if (slices->counts_wakeups && event->pid == PID_IDLE &&
	    (!slices->wakeups_of || slices->wakeups_of[event->cpu].watched)) {
		process->wakeups++;
		cpu->woken_for_processes++;
		cpu->recent.wakeups++;
	}
}

/* What a process has run so far is of the program and the user that it had. */
static struct process *before_change(struct slices *slices, struct cpu_slices *cpu,
				     const struct trace_event *event)
{
	if (cpu->pid == event->pid)
		close_slice(slices, cpu, event->time_ns, 0);
	return processes_get(slices->processes, event->pid);
}

static void take_exit(struct slices *slices, struct cpu_slices *cpu,
		      const struct trace_event *event)
{
	struct process *process = processes_get(slices->processes, event->pid);

	cpu->exited_pid = event->pid;
	if (event->other_tid == event->pid) {
		process->has_exited = true;
		process->is_running = !cpu->is_sampled;
		process->exit_ns = event->time_ns;
	}
}

void slices_take(struct slices *slices, const struct trace_event *event)
{
	struct processes *processes = slices->processes;
	struct cpu_slices *cpu = &slices->cpus[event->cpu];

	switch (event->type) {
	case TRACE_TICK:
		take_ran(slices, cpu, event);
		break;
	case TRACE_SWITCH:
		take_switch(slices, cpu, event);
		break;
	case TRACE_FORK:
		processes_fork(processes, event->pid, event->other_pid, event->time_ns);
		break;
	case TRACE_EXIT:
		take_exit(slices, cpu, event);
		break;
	case TRACE_RENAME:
		process_rename(processes_get(processes, event->pid), event->bytes, event->length);
		break;
	case TRACE_EXEC:
		processes_exec(processes, before_change(slices, cpu, event), event->bytes,
			       event->length);
		break;
	case TRACE_USER:
		processes_set_user(processes, before_change(slices, cpu, event), event->value);
		break;
	case TRACE_CGROUP:
		groups_add_cgroup(&processes->groups, event->cgroup_id, event->bytes);
		break;
	case TRACE_LOST:
		cpu->pid = PID_UNKNOWN;
		cpu->has_lost_records = processes->has_missed_news = true;
		break;
	default:
		break;
	}
}

/*
 * What a CPU does while no process runs is the handling of interrupts, unless records were lost.
 * Without the CPU's counts nothing tells how much of the lost time it was busy: all of it may be.
 */
static void add_rest(const struct slices *slices, const struct cpu_slices *cpu, double busy_s)
{
	const bool *has_count = slices->layout->has_count;
	struct usage *usage = slices->processes->usage;
	/* The kernel traces both the entry to a sleep and the exit. */
	double wakeups =
		rise(cpu->counts_at_cut[COUNT_IDLE_EVENTS], cpu->counts[COUNT_IDLE_EVENTS]) / 2;

	if (!cpu->lost_s && !has_count[COUNT_CYCLES] && !has_count[COUNT_IDLE_EVENTS])
		return;
	struct usage_row *row = cpu->lost_s ? usage_row(usage, USAGE_LOST, 0, LOST_NAME)
				: slices->processes->is_in_a_namespace
					? usage_row(usage, USAGE_UNKNOWN, 0, "(outside)")
					: usage_row(usage, USAGE_INTERRUPT, 0, "(interrupts)");

	row->cpu_s += has_count[COUNT_BUSY_TICKS] ? busy_s : NAN;
	row->shares[cpu->package].work += busy_s * cpu->speed;
	row->wakeups += has_count[COUNT_IDLE_EVENTS] && !cpu->lost_s
				? fmax(wakeups - cpu->woken_for_processes, 0)
				: NAN;
}

void slices_cut(struct slices *slices, int index, int64_t now_ns, bool was_read, double tick_s)
{
	struct cpu_slices *cpu = &slices->cpus[index];
	struct processes *processes = slices->processes;
	struct domain_usage *package = &processes->usage->domains[cpu->package];

	if (was_read && cpu->pid <= PID_IDLE && slices->counts_wakeups && processes->own_pid) {
		processes_get(processes, processes->own_pid)->wakeups++;
		cpu->woken_for_processes++;
	}
	close_slice(slices, cpu, now_ns, 0);
	double busy_s =
		rise(cpu->counts_at_cut[COUNT_BUSY_TICKS], cpu->counts[COUNT_BUSY_TICKS]) * tick_s;
	double rest_s = slices->layout->has_count[COUNT_BUSY_TICKS]
				? fmax(busy_s - cpu->processes_s, 0)
				: cpu->lost_s;

	add_rest(slices, cpu, rest_s);
	package->work += cpu->processes_work + rest_s * cpu->speed;
	package->busy_s += cpu->processes_s + rest_s;
	cpu->processes_s = cpu->processes_work = cpu->lost_s = cpu->woken_for_processes = 0;
	memcpy(cpu->counts_at_cut, cpu->counts, sizeof(cpu->counts));
}
