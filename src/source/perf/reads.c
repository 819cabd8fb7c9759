#include "source/perf/reads.h"

#include "os/limits.h"
#include "source/perf/timer.h"
#include "source/prefetch.h"

#include <sys/param.h>

/* Those that were opened after the counters, such as logs. */
enum { OTHER_FDS = 64 };

struct group_read {
	struct group *group;
	int cpu; /* an index */
	int ticket;
	struct timer *_Atomic timer; /* or NULL; it is set while the threads run */
};

void reads_plan(struct reads *reads, struct collector *collectors, int n_cpus)
{
	reads->count = 0;
	for (enum turn turn = 0; turn < N_TURNS; turn++) {
		for (int cpu = 0; cpu < n_cpus; cpu++) {
			struct collector *collector = &collectors[cpu];

			for (size_t i = 0; i < collector->n_groups; i++) {
				struct group_read read = { &collector->groups[i], cpu, NO_TICKET };

				if (read.group->turn == turn)
					PUSH(reads->items, reads->count, read);
			}
		}
	}
}

void reads_free(struct reads *reads)
{
	free(reads->items);
}

static void fetch(const void *item, void *result)
{
	const struct group_read *read = item;
	const struct timer *timer = read->timer;
	struct timer_start *start = result;

	if (timer)
		timer_start(timer, start);
	else
		answer_read(&start->original, read->group->members[0].fd);
}

static void make_room_for_timers(const struct reads *reads)
{
	int last_fd = -1, n_fds = 0;

	for (size_t i = 0; i < reads->count; i++) {
		const struct group *group = reads->items[i].group;

		last_fd = MAX(last_fd, group->members[0].fd);
		n_fds += group->turn == TURN_ENERGY ? 0 : group->n_members + 1;
	}
	if (n_fds)
		process_make_room_for_fds(last_fd, last_fd + n_fds + OTHER_FDS);
}

void reads_list(struct reads *reads, struct prefetch *prefetch)
{
	make_room_for_timers(reads);
	for (size_t i = 0; i < reads->count; i++) {
		struct group_read *read = &reads->items[i];

		if (read->group->turn != TURN_ENERGY)
			read->ticket = prefetch_add(prefetch, read->cpu, fetch, read,
						    sizeof(struct timer_start));
	}
}

/* Where some read needs a thread in any case, timers would only wake its CPU a second time. */
static bool timers_can_do_all(const struct reads *reads, const struct prefetch *prefetch)
{
	size_t count = 0;

	for (size_t i = 0; i < reads->count; i++)
		count += reads->items[i].ticket != NO_TICKET &&
			 reads->items[i].group->lane == LANE_MAIN;
	return count == prefetch_count(prefetch);
}

static void offer_timer(struct group_read *read, const struct source *source)
{
	int number = source->context->machine->topology.cpus[read->cpu].number;

	if (!prefetch_has_thread(source->prefetch, read->ticket))
		return;
	read->timer = timer_open(read->group, number, source, prefetch_period_ns(source->prefetch));
	if (source->context->trace)
		text_add_format(source->context->trace, "opening a timer for %s on CPU %d: %s\n",
				read->group->members[0].event->label, number,
				read->timer ? "done" : "refused");
}

static void close_timers(struct reads *reads)
{
	for (size_t i = 0; i < reads->count; i++) {
		timer_close(reads->items[i].timer);
		reads->items[i].timer = NULL;
	}
	reads->n_offered = 0;
}

void reads_follow_prefetch(struct reads *reads, const struct source *source)
{
	const struct prefetch *prefetch = source->prefetch;

	if (!prefetch) {
		close_timers(reads);
		return;
	}
	if (reads->n_offered == reads->count || !prefetch_has_time(prefetch))
		return;
	if (!timers_can_do_all(reads, prefetch)) {
		reads->n_offered = reads->count;
		return;
	}
	privilege_use(source->context->privilege, true);
	while (reads->n_offered < reads->count && prefetch_has_time(prefetch))
		offer_timer(&reads->items[reads->n_offered++], source);
	privilege_use(source->context->privilege, false);
}

static const struct answer *answer_of(const struct group_read *read, struct prefetch *prefetch,
				      struct answer *own)
{
	const struct timer_start *fetched = prefetch_result(prefetch, read->ticket);
	struct timer *timer = read->timer;

	if (fetched && timer)
		timer_follow(timer, fetched);
	if (!fetched && !(timer && timer_read(timer, prefetch, own)))
		answer_read(own, read->group->members[0].fd);
	if (timer)
		prefetch_excuse(prefetch, read->ticket, timer_last_ns(timer));
	return fetched ? &fetched->original : own;
}

bool reads_make(const struct reads *reads, const struct source *source, struct raw *snapshot)
{
	struct answer own;
	bool intact = true;

	for (const struct group_read *read = reads->items; read < reads->items + reads->count;
	     read++)
		intact &= group_store(read->group, answer_of(read, source->prefetch, &own),
				      source->context->unread_ns, snapshot);
	return intact;
}
