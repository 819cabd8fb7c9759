/* The kernel's perf records, decoded, and the tracepoints that tell of wake-ups. The layouts are
 * those of perf_event_open(2). */
#include "usage/trace/trace.h"

#include "base/parse.h"
#include "text/phrase.h"

#include <stdio.h>

#define TRACEFS "/sys/kernel/tracing"

/* A tracepoint's data begins with its 16-bit id and a byte of these flags. */
enum { RAW_FLAGS_OFFSET = 2, IN_HARDIRQ = 0x08, IN_SOFTIRQ = 0x10, RAW_HEADER_BYTES = 8 };

/* Two ids in a word, then the time: at the start of a sample, and the end of any other record. */
enum { STAMP_WORDS = 2 };

static uint64_t number_at(const void *bytes, size_t offset, size_t size)
{
	union {
		uint16_t of_2;
		uint32_t of_4;
		uint64_t of_8;
	} number = { .of_8 = 0 };

	memcpy(&number, (const char *)bytes + offset, size);
	return size == 2 ? number.of_2 : size == 4 ? number.of_4 : number.of_8;
}

/* The nth of the 32-bit ids that the words begin with. */
static int id_at(const uint64_t *words, size_t n)
{
	return (int32_t)number_at(words, 4 * n, 4);
}

static enum trace_type decode_field(struct trace_event *event, const struct tracepoint *tracepoint,
				    const char *raw, size_t size)
{
	event->is_in_interrupt = raw[RAW_FLAGS_OFFSET] & (IN_HARDIRQ | IN_SOFTIRQ);
	if (tracepoint->label) {
		event->bytes = tracepoint->label;
		event->length = strlen(tracepoint->label);
		return tracepoint->type;
	}
	if ((size_t)tracepoint->offset + tracepoint->size > size)
		return TRACE_NONE;
	event->value = number_at(raw, tracepoint->offset, tracepoint->size);
	if (!tracepoint->is_dynamic)
		return tracepoint->type;
	size_t offset = event->value & 0xffff, length = event->value >> 16 & 0xffff;

	if (offset + length > size)
		return TRACE_NONE;
	event->bytes = raw + offset;
	event->length = length;
	return tracepoint->type;
}

static enum trace_type decode_sample(struct trace_event *event, const uint64_t *words,
				     size_t n_words, const struct record_layout *layout)
{
	if (layout->has_cgroup) {
		if (!n_words)
			return TRACE_NONE;
		event->cgroup_id = words[--n_words];
	}
	if (!layout->n_tracepoints)
		return TRACE_TICK;
	size_t size = n_words ? number_at(words, 0, 4) : 0;

	if (size + 4 > n_words * 8)
		return TRACE_NONE;
	/* The timer's sample has raw data too, but only four zero bytes. */
	if (size < RAW_HEADER_BYTES)
		return TRACE_TICK;
	const char *raw = (const char *)words + 4;
	const struct tracepoint *tracepoint =
		FIND(layout->tracepoints, layout->n_tracepoints, it->id == number_at(raw, 0, 2));

	return tracepoint ? decode_field(event, tracepoint, raw, size) : TRACE_NONE;
}

/* A thread's birth or name is not its process's. */
static enum trace_type decode_notice(struct trace_event *event,
				     const struct perf_event_header *record, const uint64_t *words,
				     size_t n_words)
{
	if (n_words < (record->type == PERF_RECORD_SWITCH_CPU_WIDE ? 1 : 2))
		return TRACE_NONE;
	event->bytes = (const char *)(words + 1);
	switch (record->type) {
	case PERF_RECORD_SWITCH_CPU_WIDE:
		event->other_pid = id_at(words, 0);
		event->other_tid = id_at(words, 1);
		return record->misc & PERF_RECORD_MISC_SWITCH_OUT ? TRACE_SWITCH : TRACE_NONE;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event->pid = id_at(words, 0);
		event->other_pid = id_at(words, 1);
		if (event->pid <= 0 ||
		    (record->type == PERF_RECORD_FORK && id_at(words, 2) != event->pid))
			return TRACE_NONE;
		event->other_tid = id_at(words, 2);
		return record->type == PERF_RECORD_FORK ? TRACE_FORK : TRACE_EXIT;
	case PERF_RECORD_COMM:
		event->pid = id_at(words, 0);
		event->length = strnlen(event->bytes, (n_words - 1) * 8);
		if (event->pid <= 0 || id_at(words, 1) != event->pid)
			return TRACE_NONE;
		return record->misc & PERF_RECORD_MISC_COMM_EXEC ? TRACE_EXEC : TRACE_RENAME;
	case PERF_RECORD_CGROUP:
		event->cgroup_id = words[0];
		event->length = strnlen(event->bytes, (n_words - 1) * 8);
		return event->length < (n_words - 1) * 8 ? TRACE_CGROUP : TRACE_NONE;
	default:
		return TRACE_NONE;
	}
}

void event_decode(struct trace_event *event, const struct perf_event_header *record,
		  const struct record_layout *layout)
{
	const uint64_t *words = (const uint64_t *)(record + 1);
	bool is_sample = record->type == PERF_RECORD_SAMPLE;

	*event = (struct trace_event){ record->type == PERF_RECORD_LOST ? TRACE_LOST : TRACE_NONE };
	if (event->type || record->size < sizeof(*record) + STAMP_WORDS * sizeof(*words))
		return;
	size_t n_words = (record->size - sizeof(*record)) / 8 - STAMP_WORDS;
	const uint64_t *stamp = is_sample ? words : words + n_words;

	*event = (struct trace_event){ .pid = id_at(stamp, 0), .time_ns = (int64_t)stamp[1] };
	event->type = is_sample ? decode_sample(event, words + STAMP_WORDS, n_words, layout)
				: decode_notice(event, record, words, n_words);
}

/* A field's line is such as "field:__data_loc char[] name;  offset:12;  size:4;  signed:0;". */
bool tracepoint_parse(struct tracepoint *tracepoint, const char *format, const char *field)
{
	const char *id = strstr(format, "\nID: ");
	const char *at = id && field ? strstr(id, phrase(" %s;\toffset:", field).text) : NULL;

	tracepoint->id = id ? (unsigned)strtoul(id + strlen("\nID: "), NULL, 10) : 0;
	if (!at)
		return id && !field;
	tracepoint->is_dynamic = parse_prefix(memrchr(id, '\n', at - id), "\n\tfield:__data_loc");
	// NOLINTNEXTLINE(cert-err34-c): both are checked before they are used
	return sscanf(at, "%*s offset:%u; size:%u", &tracepoint->offset, &tracepoint->size) == 2 &&
	       (tracepoint->size == 4 || tracepoint->size == 8);
}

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

size_t tracepoints_find(struct tracepoint **list, const struct root *root, bool all,
			struct reason *why)
{
	struct text format FREED_BY(text_free) = { 0 };
	size_t count = 0;
	int error = 0;

	*list = ALLOC(struct tracepoint, ARRAY_SIZE(wanted));
	for (size_t i = 0; i < (all && count ? ARRAY_SIZE(wanted) : 1); i++) {
		error = root_read_all(root, &format, TRACEFS "/events/%s/format", wanted[i].path);
		(*list)[count] = (struct tracepoint){ wanted[i].type, .label = wanted[i].label };
		count += !error &&
			 tracepoint_parse(&(*list)[count], text_string(&format), wanted[i].field);
	}
	if (count)
		return count;
	if (error == -EACCES || error == -EPERM)
		reason_give(why, OBSTACLE_DENIED, "run pwrstat with sudo",
			    "only root may read " TRACEFS);
	else if (root_exists(root, TRACEFS) && !root_exists(root, TRACEFS "/events"))
		reason_give(why, OBSTACLE_FAULT, "sudo mount -t tracefs tracefs " TRACEFS,
			    "tracefs is not mounted");
	else
		reason_give(why, OBSTACLE_ABSENT, "",
			    "this kernel has no tracepoint for idle CPUs");
	return 0;
}
