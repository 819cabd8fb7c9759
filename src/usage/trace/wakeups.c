/*
 * Credits each end of a CPU's sleep to one cause. A wake-up leaves several traces (an interrupt, a
 * timer, a switch), in an order that depends on the idle driver, so all those between two sleeps
 * are weighed, and the one that says most wins.
 */
#include "usage/trace/trace.h"

#include "base/parse.h"
#include "text/phrase.h"

#include <inttypes.h>
#include <limits.h>

enum { IRQ_NAME_BYTES = 64 };

/* In rising order of how much it says. On Arm, timers and calls arrive as devices' interrupts. */
enum cause {
	CAUSE_NONE,
	CAUSE_VECTOR,
	CAUSE_IRQ,
	CAUSE_CALLER,         /* a process on another CPU interrupted this one */
	CAUSE_HRTIMER,        /* the tick is one, and runs the coarse timers */
	CAUSE_TIMER,          /* a coarse one */
	CAUSE_TIMERS_PROCESS, /* the timer woke a process, perhaps on another CPU */
	CAUSE_TIMERS_WORK,    /* it queued a work item, likewise */
	CAUSE_PROCESS,        /* the CPU went on to run it */
	CAUSE_WORK,           /* and that was a worker */
};

struct episode {
	enum {
		ASLEEP,
		AWAKE,         /* in the idle task */
		FIRST_PROCESS, /* which has yet to show whether it is a worker */
		BUSY,          /* and any wake-up has been credited */
	} state;
	enum cause cause;
	int pid;
	uint64_t function;
	char name[IRQ_NAME_BYTES];
};

void wakeups_init(struct wakeups *wakeups, struct processes *processes)
{
	*wakeups = (struct wakeups){
		.processes = processes,
		.episodes = ALLOC(struct episode, processes->topology->capacity[SCOPE_CPU]),
	};
}

void wakeups_free(struct wakeups *wakeups)
{
	free(wakeups->episodes);
	lookup_free(&wakeups->names, free);
}

/* Until it is named, a function's row has its address as /proc/kallsyms spells it. */
static void credit(struct wakeups *wakeups, struct episode *episode)
{
	struct processes *processes = wakeups->processes;
	enum cause cause = episode->cause;
	bool is_process =
		cause == CAUSE_CALLER || cause == CAUSE_TIMERS_PROCESS || cause == CAUSE_PROCESS;

	if (is_process && episode->pid > 0) {
		struct process *process = processes_get(processes, episode->pid);

		if (!process->group)
			processes_place(processes, process, 0);
		process->wakeups++;
	} else if (is_process || cause == CAUSE_NONE) {
		usage_row(processes->usage, USAGE_UNKNOWN, 0,
			  is_process ? "(unnamed process)" : "(no cause seen)")
			->wakeups++;
	} else if (cause <= CAUSE_IRQ) {
		usage_row(processes->usage, USAGE_INTERRUPT, 0, episode->name)->wakeups++;
	} else {
		usage_row(processes->usage, cause <= CAUSE_TIMER ? USAGE_TIMER : USAGE_WORK, 0,
			  phrase("%" PRIx64, episode->function).text)
			->wakeups++;
	}
	*episode = (struct episode){ .state = BUSY };
}

/* Of two causes of one rank, the earlier ended the sleep. */
static bool outranks(struct episode *episode, enum cause cause)
{
	if (episode->state > AWAKE || cause <= episode->cause)
		return false;
	episode->cause = cause;
	return true;
}

/* Some idle drivers trace one sleep twice, the one within the other. */
static void take_idle(struct wakeups *wakeups, struct episode *episode, uint64_t state)
{
	if (state == IDLE_EXIT) {
		if (episode->state == ASLEEP)
			episode->state = AWAKE;
		return;
	}
	if (episode->state == AWAKE || episode->state == FIRST_PROCESS)
		credit(wakeups, episode);
	*episode = (struct episode){ .state = ASLEEP };
}

static void take_switch(struct wakeups *wakeups, struct episode *episode,
			const struct trace_event *event)
{
	wakeups->threads[(unsigned)event->other_tid % ARRAY_SIZE(wakeups->threads)] =
		(struct thread){ event->other_tid, event->other_pid };
	if (episode->state == FIRST_PROCESS)
		credit(wakeups, episode);
	if (episode->state == AWAKE)
		*episode = (struct episode){ FIRST_PROCESS, CAUSE_PROCESS, event->other_pid };
	else
		episode->state = BUSY;
}

/* 0 if it is not known. */
static int process_of(const struct wakeups *wakeups, int tid)
{
	const struct thread *thread =
		&wakeups->threads[(unsigned)tid % ARRAY_SIZE(wakeups->threads)];

	return thread->tid == tid                             ? thread->pid
	       : lookup_get(&wakeups->processes->by_pid, tid) ? tid
							      : 0;
}

static void take_call(struct wakeups *wakeups, uint64_t number, const struct trace_event *event)
{
	int target = number < MAX_CPUS ? wakeups->processes->topology->index_of[number] : -1;

	if (target >= 0 && event->pid > 0 && !event->is_in_interrupt &&
	    outranks(&wakeups->episodes[target], CAUSE_CALLER))
		wakeups->episodes[target].pid = event->pid;
}

static void take_calls(struct wakeups *wakeups, const struct trace_event *event)
{
	unsigned long word;

	for (size_t at = 0; at + sizeof(word) <= event->length; at += sizeof(word))
		for (memcpy(&word, event->bytes + at, sizeof(word)); word; word &= word - 1)
			take_call(wakeups, at * CHAR_BIT + __builtin_ctzl(word), event);
}

static void take_from_idle_task(struct wakeups *wakeups, struct episode *episode,
				const struct trace_event *event)
{
	static const enum cause causes[] = {
		[TRACE_VECTOR] = CAUSE_VECTOR,          [TRACE_IRQ] = CAUSE_IRQ,
		[TRACE_HRTIMER] = CAUSE_HRTIMER,        [TRACE_TIMER] = CAUSE_TIMER,
		[TRACE_QUEUE_WORK] = CAUSE_TIMERS_WORK, [TRACE_WAKE_THREAD] = CAUSE_TIMERS_PROCESS
	};
	enum cause cause = event->type < ARRAY_SIZE(causes) ? causes[event->type] : CAUSE_NONE;
	int pid = cause == CAUSE_TIMERS_PROCESS ? process_of(wakeups, (int)event->value) : 0;

	if ((cause > CAUSE_TIMER && episode->cause < CAUSE_HRTIMER) ||
	    (cause == CAUSE_TIMERS_PROCESS && pid <= 0) || !outranks(episode, cause))
		return;
	episode->pid = pid;
	episode->function = event->value;
	if (cause <= CAUSE_IRQ)
		parse_one_line(episode->name, sizeof(episode->name), event->bytes,
			       strnlen(event->bytes, event->length));
}

/* A CPU that is not watched is never seen to wake, but may be the one that wakes another. */
void wakeups_take(struct wakeups *wakeups, const struct trace_event *event)
{
	struct episode *episode = &wakeups->episodes[event->cpu];

	if (event->type == TRACE_IDLE) {
		if (wakeups->processes->topology->units[SCOPE_CPU][event->cpu].watched)
			take_idle(wakeups, episode, event->value);
	} else if (event->type == TRACE_SWITCH) {
		take_switch(wakeups, episode, event);
	} else if (event->type == TRACE_LOST) {
		*episode = (struct episode){ .state = BUSY };
	} else if (event->type == TRACE_CALL_CPU) {
		take_call(wakeups, event->value, event);
	} else if (event->type == TRACE_CALL_CPUS) {
		take_calls(wakeups, event);
	} else if (event->type == TRACE_WORK && episode->state == FIRST_PROCESS) {
		episode->cause = CAUSE_WORK;
		episode->function = event->value;
		credit(wakeups, episode);
	} else if (event->pid == 0) {
		take_from_idle_task(wakeups, episode, event);
	}
}

void wakeups_cut(struct wakeups *wakeups)
{
	for (int cpu = 0; cpu < wakeups->processes->topology->count[SCOPE_CPU]; cpu++)
		if (wakeups->episodes[cpu].state == FIRST_PROCESS)
			credit(wakeups, &wakeups->episodes[cpu]);
}

/* A line is "ADDRESS TYPE NAME", and for a module's function a tab and the module follow. */
static void load_functions(struct wakeups *wakeups)
{
	struct text all FREED_BY(text_free) = { 0 };

	root_read_all(wakeups->processes->root, &all, "/proc/kallsyms");
	for (char *rest = text_string(&all), *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(strsep(&line, " "), NULL, 16);
		const char *type = strsep(&line, " "), *name = strsep(&line, "\t");

		if (address && name && strchr("tTwW", *type) && !parse_prefix(name, "__pfx_") &&
		    !lookup_get(&wakeups->names, address))
			lookup_put(&wakeups->names, address, alloc_string(name));
	}
	wakeups->names_are_hidden = !wakeups->names.count;
}

/* Unpacking the list costs the kernel much, so it is read again only for a later module's sake. */
void wakeups_name_functions(struct wakeups *wakeups)
{
	struct usage *usage = wakeups->processes->usage;
	bool has_loaded = false;

	for (size_t i = 0; i < usage->count; i++) {
		struct usage_row *row = usage->rows[i];

		if (row->kind != USAGE_TIMER && row->kind != USAGE_WORK)
			continue;
		uint64_t address = strtoull(row->name, NULL, 16);

		if (!lookup_get(&wakeups->names, address) && !has_loaded &&
		    !wakeups->names_are_hidden) {
			load_functions(wakeups);
			has_loaded = true;
		}
		if (!lookup_get(&wakeups->names, address))
			lookup_put(&wakeups->names, address, alloc_string("(unnamed function)"));
		free(row->name);
		row->name = alloc_string(lookup_get(&wakeups->names, address));
	}
}
