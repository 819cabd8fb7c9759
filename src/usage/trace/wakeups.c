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

enum { N_THREADS = 4096, IRQ_NAME_BYTES = 64 };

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

struct thread {
	int tid, pid;
};

void wakeups_init(struct wakeups *wakeups, struct processes *processes)
{
	*wakeups = (struct wakeups){
		.processes = processes,
		.episodes = ALLOC(struct episode, processes->topology->capacity[SCOPE_CPU]),
		.threads = ALLOC(struct thread, N_THREADS),
	};
}

void wakeups_free(struct wakeups *wakeups)
{
	free(wakeups->episodes);
	free(wakeups->threads);
	text_free(&wakeups->functions);
	lookup_free(&wakeups->names, free);
}

static void credit_process(struct processes *processes, int pid)
{
	if (pid <= 0) {
		usage_row(processes->usage, USAGE_UNKNOWN, 0, "(unnamed process)")->wakeups++;
		return;
	}
	struct process *process = processes_get(processes, pid);

	if (!process->group)
		processes_place(processes, process, 0);
	process->wakeups++;
}

static void credit(struct wakeups *wakeups, struct episode *episode)
{
	struct usage *usage = wakeups->processes->usage;

	/* Until it is named, a function's row has its address as /proc/kallsyms spells it. */
	switch (episode->cause) {
	case CAUSE_NONE:
		usage_row(usage, USAGE_UNKNOWN, 0, "(no cause seen)")->wakeups++;
		break;
	case CAUSE_VECTOR:
	case CAUSE_IRQ:
		usage_row(usage, USAGE_INTERRUPT, 0, episode->name)->wakeups++;
		break;
	case CAUSE_HRTIMER:
	case CAUSE_TIMER:
	case CAUSE_TIMERS_WORK:
	case CAUSE_WORK:
		usage_row(usage, episode->cause <= CAUSE_TIMER ? USAGE_TIMER : USAGE_WORK, 0,
			  phrase("%" PRIx64, episode->function).text)
			->wakeups++;
		break;
	default:
		credit_process(wakeups->processes, episode->pid);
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
	wakeups->threads[(unsigned)event->other_tid % N_THREADS] =
		(struct thread){ event->other_tid, event->other_pid };
	if (episode->state == FIRST_PROCESS)
		credit(wakeups, episode);
	if (episode->state == AWAKE)
		*episode = (struct episode){ FIRST_PROCESS, CAUSE_PROCESS, event->other_pid };
	else
		episode->state = BUSY;
}

static void take_woken(struct wakeups *wakeups, struct episode *episode, int tid)
{
	const struct thread *thread = &wakeups->threads[(unsigned)tid % N_THREADS];
	int pid = thread->tid == tid                             ? thread->pid
		  : lookup_get(&wakeups->processes->by_pid, tid) ? tid
								 : 0;

	if (pid > 0 && episode->cause >= CAUSE_HRTIMER && outranks(episode, CAUSE_TIMERS_PROCESS))
		episode->pid = pid;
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
	switch (event->type) {
	case TRACE_VECTOR:
	case TRACE_IRQ:
		if (outranks(episode, event->type == TRACE_IRQ ? CAUSE_IRQ : CAUSE_VECTOR))
			parse_one_line(episode->name, sizeof(episode->name), event->bytes,
				       strnlen(event->bytes, event->length));
		break;
	case TRACE_HRTIMER:
	case TRACE_TIMER:
		if (outranks(episode, event->type == TRACE_TIMER ? CAUSE_TIMER : CAUSE_HRTIMER))
			episode->function = event->value;
		break;
	case TRACE_QUEUE_WORK:
		if (episode->cause >= CAUSE_HRTIMER && outranks(episode, CAUSE_TIMERS_WORK))
			episode->function = event->value;
		break;
	case TRACE_WAKE_THREAD:
		take_woken(wakeups, episode, (int)event->value);
		break;
	default:
		break;
	}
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
	text_clear(&wakeups->functions);
	for (char *rest = text_string(&all), *line; (line = strsep(&rest, "\n"));) {
		const char *address = line + strspn(line, "0"), *type = strchr(address, ' ');

		if (!type || type == address || !type[1] || !strchr("tTwW", type[1]) || !type[2] ||
		    parse_prefix(type + 3, "__pfx_"))
			continue;
		text_add_char(&wakeups->functions, '\n');
		text_add_bytes(&wakeups->functions, address, type + 1 - address);
		text_add_bytes(&wakeups->functions, type + 3, strcspn(type + 3, "\t"));
	}
}

static const char *find_function(struct wakeups *wakeups, const char *address)
{
	const char *line = strstr(text_string(&wakeups->functions), phrase("\n%s ", address).text);

	return line ? strchr(line, ' ') + 1 : NULL;
}

/* Unpacking the list costs the kernel much, so it is read again only for a later module's sake. */
static char *make_name(struct wakeups *wakeups, const char *address, bool *has_loaded)
{
	char name[USAGE_NAME_BYTES] = "(unnamed function)";

	if (!find_function(wakeups, address) && !*has_loaded && !wakeups->names_are_hidden) {
		load_functions(wakeups);
		*has_loaded = true;
		wakeups->names_are_hidden = !wakeups->functions.length;
	}
	const char *found = find_function(wakeups, address);

	if (found)
		parse_one_line(name, sizeof(name), found, strcspn(found, "\n"));
	return alloc_string(name);
}

void wakeups_name_functions(struct wakeups *wakeups)
{
	struct usage *usage = wakeups->processes->usage;
	bool has_loaded = false;

	for (size_t i = 0; i < usage->count; i++) {
		struct usage_row *row = usage->rows[i];

		if (row->kind != USAGE_TIMER && row->kind != USAGE_WORK)
			continue;
		uint64_t address = strtoull(row->name, NULL, 16);

		if (!lookup_get(&wakeups->names, address))
			lookup_put(&wakeups->names, address,
				   make_name(wakeups, row->name, &has_loaded));
		free(row->name);
		row->name = alloc_string(lookup_get(&wakeups->names, address));
	}
}
