/* Charges each stretch of each CPU's time, and its cycles, to the process that ran in it. */
#include "usage/trace/trace.h"

#include "base/units.h"

#include <math.h>

void slices_begin(struct slices *slices, int cpu, int package, int64_t now_ns)
{
	slices->cpus[cpu] =
		(struct cpu_slices){ .package = package, .pid = PID_UNKNOWN, .since_ns = now_ns };
}

/* Counts are read a moment before an interval's end, so a record can be ahead of them. */
static double advance(uint64_t *count, uint64_t later)
{
	uint64_t rise = later > *count ? later - *count : 0;

	*count += rise;
	return (double)rise;
}

static double work_of(const struct slices *slices, const struct amount *amount)
{
	return slices->layout->has_count[COUNT_CYCLES] ? amount->cycles : amount->seconds;
}

static void add_amount(struct amount *sum, const struct amount *amount)
{
	sum->seconds += amount->seconds;
	sum->cycles += amount->cycles;
	sum->ticks += amount->ticks;
}

/* Returns the process that was charged, or NULL. */
static struct process *close_slice(struct slices *slices, struct cpu_slices *cpu, int64_t now_ns,
				   const uint64_t *counts, uint64_t cgroup_id)
{
	struct amount amount = { .seconds = now_ns > cpu->since_ns
						    ? to_seconds(now_ns - cpu->since_ns)
						    : 0 };
	bool is_lost = cpu->has_lost_records || cpu->pid == PID_REAPED;

	if (counts) {
		amount.cycles = advance(&cpu->counts[COUNT_CYCLES], counts[COUNT_CYCLES]);
		amount.ticks = advance(&cpu->counts[COUNT_BUSY_TICKS], counts[COUNT_BUSY_TICKS]);
		cpu->idle_events +=
			advance(&cpu->counts[COUNT_IDLE_EVENTS], counts[COUNT_IDLE_EVENTS]);
	}
	if (now_ns > cpu->since_ns)
		cpu->since_ns = now_ns;
	cpu->has_lost_records = false;
	if (is_lost || cpu->pid <= PID_IDLE) {
		add_amount(is_lost ? &cpu->lost : &cpu->in_idle, &amount);
		return NULL;
	}
	struct process *process = processes_get(slices->processes, cpu->pid);

	processes_place(slices->processes, process, cgroup_id);
	process->cpu_s += amount.seconds;
	process->work[cpu->package] += work_of(slices, &amount);
	add_amount(&cpu->in_processes, &amount);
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
	struct process *process =
		close_slice(slices, cpu, event->time_ns, event->counts, event->cgroup_id);

	if (process && process->has_exited) {
		process->is_running = false;
		process->exit_ns = event->time_ns;
	}
}

static void take_switch(struct slices *slices, struct cpu_slices *cpu,
			const struct trace_event *event)
{
	cpu->pid = or_last_exited(cpu, event->other_pid);
	if (cpu->pid <= PID_IDLE)
		return;
	struct process *process = processes_get(slices->processes, cpu->pid);

	process->is_running = process->has_exited;
	if (slices->counts_wakeups && event->pid == PID_IDLE) {
		process->wakeups++;
		cpu->woken_for_processes++;
	}
}

static void take_exit(struct slices *slices, struct cpu_slices *cpu,
		      const struct trace_event *event)
{
	struct process *process = processes_get(slices->processes, event->pid);

	cpu->exited_pid = event->pid;
	if (event->other_tid == event->pid) {
		process->has_exited = process->is_running = true;
		process->exit_ns = event->time_ns;
	}
}

void slices_take(struct slices *slices, const struct trace_event *event)
{
	struct processes *processes = slices->processes;
	struct cpu_slices *cpu = &slices->cpus[event->cpu];

	switch (event->type) {
	case TRACE_RAN:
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

/* What a CPU does while the idle task is its current one is the handling of interrupts. */
static void add_interrupts(const struct slices *slices, const struct cpu_slices *cpu, double tick_s)
{
	const bool *has_count = slices->layout->has_count;
	struct usage *usage = slices->processes->usage;

	if (!has_count[COUNT_CYCLES] && !has_count[COUNT_IDLE_EVENTS])
		return;
	struct usage_row *row = slices->processes->is_in_a_namespace
					? usage_row(usage, USAGE_UNKNOWN, 0, "(outside)")
					: usage_row(usage, USAGE_INTERRUPT, 0, "(interrupts)");

	row->cpu_s += has_count[COUNT_BUSY_TICKS] ? cpu->in_idle.ticks * tick_s : NAN;
	row->shares[cpu->package].work += cpu->in_idle.cycles;
	/* The kernel traces both the entry to a sleep and the exit. */
	row->wakeups += has_count[COUNT_IDLE_EVENTS] && cpu->lost.seconds == 0
				? fmax(cpu->idle_events / 2 - cpu->woken_for_processes, 0)
				: NAN;
}

/* Without the CPU's counts nothing tells how much of that time it was busy: all of it may be. */
static void add_lost(const struct slices *slices, const struct cpu_slices *cpu, double tick_s)
{
	struct usage_row *row = usage_row(slices->processes->usage, USAGE_LOST, 0, LOST_NAME);

	row->cpu_s += slices->layout->has_count[COUNT_BUSY_TICKS] ? cpu->lost.ticks * tick_s : NAN;
	row->wakeups = NAN;
	row->shares[cpu->package].work += work_of(slices, &cpu->lost);
}

void slices_cut(struct slices *slices, int index, int64_t now_ns, const uint64_t *counts,
		double tick_s)
{
	struct cpu_slices *cpu = &slices->cpus[index];
	struct processes *processes = slices->processes;
	struct domain_usage *package = &processes->usage->domains[cpu->package];
	bool has_cycles = slices->layout->has_count[COUNT_CYCLES];

	if (counts && cpu->pid <= PID_IDLE && slices->counts_wakeups && processes->own_pid) {
		processes_get(processes, processes->own_pid)->wakeups++;
		cpu->woken_for_processes++;
	}
	close_slice(slices, cpu, now_ns, counts, 0);
	add_interrupts(slices, cpu, tick_s);
	if (cpu->lost.seconds > 0)
		add_lost(slices, cpu, tick_s);
	package->work += work_of(slices, &cpu->in_processes) + work_of(slices, &cpu->lost) +
			 cpu->in_idle.cycles;
	package->busy_s +=
		cpu->in_processes.seconds +
		(has_cycles ? (cpu->in_idle.ticks + cpu->lost.ticks) * tick_s : cpu->lost.seconds);
	cpu->in_processes = cpu->in_idle = cpu->lost = (struct amount){ 0 };
	cpu->idle_events = cpu->woken_for_processes = 0;
}
