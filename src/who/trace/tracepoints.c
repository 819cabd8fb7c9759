#include "who/trace/tracepoints.h"

#include <errno.h>

#define TRACEFS "/sys/kernel/tracing"

static const struct {
	const char *path;
	enum trace_type type;
	const char *field, *label;
} wanted[] = {
	{ "power/cpu_idle", TRACE_IDLE, "state" },
	{ "irq/irq_handler_entry", TRACE_IRQ, "name" },
	{ "irq_vectors/local_timer_entry", TRACE_VECTOR, .label = "local timer" },
	{ "irq_vectors/reschedule_entry", TRACE_VECTOR, .label = "rescheduling" },
	{ "irq_vectors/call_function_entry", TRACE_VECTOR, .label = "call from another CPU" },
	{ "irq_vectors/call_function_single_entry", TRACE_VECTOR,
	  .label = "call from another CPU" },
	{ "timer/hrtimer_expire_entry", TRACE_HRTIMER, "function" },
	{ "timer/timer_expire_entry", TRACE_TIMER, "function" },
	{ "workqueue/workqueue_queue_work", TRACE_QUEUE_WORK, "function" },
	{ "workqueue/workqueue_execute_start", TRACE_WORK, "function" },
	{ "sched/sched_waking", TRACE_WAKE_THREAD, "pid" },
	{ "sched/sched_wake_idle_without_ipi", TRACE_CALL_CPU, "cpu" },
	{ "ipi/ipi_send_cpu", TRACE_CALL_CPU, "cpu" },
	{ "ipi/ipi_send_cpumask", TRACE_CALL_CPUS, "cpumask" },
};

static void explain(struct reason *why, const struct root *root, int error)
{
	if (error == -EACCES || error == -EPERM)
		reason_give(why, OBSTACLE_DENIED, "run pwrstat with sudo",
			    "only root may read " TRACEFS);
	else if (root_exists(root, TRACEFS) && !root_exists(root, TRACEFS "/events"))
		reason_give(why, OBSTACLE_FAULT, "sudo mount -t tracefs tracefs " TRACEFS,
			    "tracefs is not mounted");
	else
		reason_give(why, OBSTACLE_ABSENT, "",
			    "this kernel has no tracepoint for idle CPUs");
}

size_t tracepoints_find(struct tracepoint **list, const struct root *root, bool all,
			struct reason *why)
{
	struct text format = { 0 };
	size_t count = 0;

	*list = ALLOC(struct tracepoint, ARRAY_SIZE(wanted));
	for (size_t i = 0; i < (all ? ARRAY_SIZE(wanted) : 1); i++) {
		int error =
			root_read_all(root, &format, TRACEFS "/events/%s/format", wanted[i].path);

		(*list)[count] = (struct tracepoint){ wanted[i].type, .label = wanted[i].label };
		if (!error &&
		    tracepoint_parse(&(*list)[count], text_string(&format), wanted[i].field))
			count++;
		if (!count) {
			explain(why, root, error);
			break;
		}
	}
	text_free(&format);
	return count;
}
