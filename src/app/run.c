#include "app/run.h"

#include "app/say.h"

#define RECORDS_LOST                                                                           \
	"some records were lost, as when pwrstat is held up or a CPU goes offline; what they " \
	"would have told is the row " LOST_NAME

static bool all_have_enough(struct consumer *const *consumers)
{
	while (*consumers && (*consumers)->has_enough)
		consumers++;
	return !*consumers;
}

int run_intervals(struct producer *producer, struct consumer *const *consumers)
{
	const struct run_info *run = &producer->run_info;
	int status = producer->start(producer);
	struct totals totals;
	struct usage usage = { 0 };
	bool needs_phases = false;

	if (status != STATUS_OK || producer->is_over)
		return status;
	for (struct consumer *const *each = consumers; *each && status == STATUS_OK; each++) {
		status = (*each)->open ? (*each)->open(*each) : STATUS_OK;
		needs_phases |= (*each)->needs_phases;
	}
	say_notices(run->notices, producer->options->quiet);
	if (status != STATUS_OK)
		return status;
	totals_init(&totals, run->columns->catalogue,
		    run->has_phases && needs_phases && !run_shows_usage(run));
	producer->totals = &totals;
	producer->has_given_enough = all_have_enough(consumers);
	for (const struct interval *interval; (interval = producer->next(producer));) {
		totals_add(&totals, interval);
		if (run_has_usage(run)) {
			usage_merge(&usage, interval->usage);
			totals.all.usage = &usage;
			if (FIND(interval->usage->rows, interval->usage->count,
				 (*it)->kind == USAGE_LOST))
				notices_once(run->notices, RECORDS_LOST);
		}
		for (struct consumer *const *each = consumers; *each; each++)
			if ((*each)->sample)
				(*each)->sample(*each, interval, &totals);
		say_notices(run->notices, producer->options->quiet);
		if (totals.n_intervals == producer->count || all_have_enough(consumers))
			producer->has_given_enough = true;
	}
	if (producer->loop->stop_signal)
		waiter_keep_stop_pending(&producer->loop->waiter);
	status = producer->finish(producer, &totals);
	for (; *consumers; consumers++) {
		int own = (*consumers)->end ? (*consumers)->end(*consumers, &totals) : STATUS_OK;

		status = status == STATUS_OK ? own : status;
	}
	say_notices(run->notices, producer->options->quiet);
	totals_free(&totals);
	usage_free(&usage);
	return status;
}
