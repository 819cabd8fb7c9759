#include "app/formats.h"
#include "app/say.h"
#include "who/output/outputs.h"
#include "who/output/recorded.h"
#include "who/recorded_users.h"
#include "who/who.h"

struct replay {
	struct consumer consumer;
	struct producer *producer;
	struct who_report report;
	struct recorded_users *users;
};

static void sample(struct consumer *consumer, const struct interval *interval,
		   const struct totals *so_far)
{
	struct replay *replay = (struct replay *)consumer;

	(void)interval;
	(void)so_far;
	usage_clear(&replay->report.now);
	usage_merge(&replay->report.now, recorded_users_take(replay->users));
	who_report_interval(&replay->report, replay->producer);
}

static int choose_formats(struct options *options, const struct who_plan *plan)
{
	const struct format *asked = options->format;

	options->formats = who_formats;
	options->format = asked ? format_by_name(who_formats, asked->name) : NULL;
	if ((asked && !options->format) || options->append || options->cpu_list ||
	    options->by != N_GROUPINGS || options->column_request.sort)
		return say_bad_usage(
			"this is a recording of who, by %s, which takes no --by, --cpu, "
			"--sort, --append or format that who lacks; --show PkgWatt gives "
			"its power as for any other",
			who_by_names[plan->by]);
	return who_check_outputs(options, plan);
}

int who_replay(struct producer *producer, struct options *options, uint64_t top)
{
	struct replay replay = { { .sample = sample, .has_enough = true }, producer };
	struct who_plan *plan = &replay.report.plan;

	if (!who_restore_plan(plan, producer->run_info.who))
		return say_failure("cannot replay who's rows: the recording's header is not valid");
	if (top)
		plan->top = top;
	for (size_t i = 0; i < producer->run_info.n_labels; i++)
		if (who_owns_key(producer->run_info.labels[i].key))
			return say_bad_usage("who's rows have the key '%s' already",
					     producer->run_info.labels[i].key);
	int status = choose_formats(options, plan);

	if (status != STATUS_OK)
		return status;
	who_report_init(&replay.report);
	replay.users = recorded_users_open(producer);
	status = who_show(&replay.report, producer, &replay.consumer);
	recorded_users_close(replay.users);
	who_report_free(&replay.report);
	return status;
}
