#include "who/recorded_users.h"

#include "who/output/recorded.h"

struct recorded_users {
	struct who_plan plan;
	struct usage part, sum;
	bool was_taken; /* so the sum begins afresh */
};

static void take_part(void *context, const struct interval *part, const json_t *line)
{
	struct recorded_users *users = context;
	struct usage *usage = &users->part;

	if (users->was_taken)
		usage_clear(&users->sum);
	users->was_taken = false;
	usage_clear(usage);
	usage->end_epoch_ns = part->end_epoch_ns;
	usage->end_ns = part->end_ns;
	if (!who_restore_usage(usage, line)) {
		usage_clear(usage);
		usage_lost_row(usage);
	}
	usage->length_ns = part->length_ns;
	usage_merge(&users->sum, usage);
}

struct recorded_users *recorded_users_open(struct producer *producer)
{
	struct who_plan plan;

	if (!producer->run_info.who || !who_restore_plan(&plan, producer->run_info.who))
		return NULL;
	struct recorded_users *users = ALLOC(struct recorded_users, 1);

	users->plan = plan;
	usage_init(&users->part, plan.n_packages, plan.n_gpus);
	usage_init(&users->sum, plan.n_packages, plan.n_gpus);
	producer->on_part = take_part;
	producer->part_context = users;
	return users;
}

void recorded_users_close(struct recorded_users *users)
{
	if (!users)
		return;
	usage_free(&users->part);
	usage_free(&users->sum);
	free(users);
}

enum ranking_order recorded_users_order(const struct recorded_users *users)
{
	return users->plan.ranks_wakeups ? RANK_BY_WAKEUPS : RANK_BY_POWER;
}

const struct usage *recorded_users_take(struct recorded_users *users)
{
	users->was_taken = true;
	return &users->sum;
}
