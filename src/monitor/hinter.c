#include "monitor/hinter.h"

#include "app/formats.h"
#include "app/say.h"
#include "app/userfile.h"
#include "why/verdict.h"

#include <unistd.h>

static void judge(struct hinter *hinter, const struct interval *interval)
{
	const struct run_info *run = hinter->run;
	const char *hint = hinter->may_hint ? hint_for(run->machine, interval) : NULL;

	if (hint) {
		notices_add(run->notices, "%s", hint);
		hinter->may_hint = false;
	}
}

static void sample(struct consumer *consumer, const struct interval *interval,
		   const struct totals *so_far)
{
	struct hinter *hinter = (struct hinter *)consumer;

	(void)so_far;
	if (!hinter->run->command)
		judge(hinter, interval);
}

/* A command is judged as a whole. */
static int end(struct consumer *consumer, const struct totals *totals)
{
	struct hinter *hinter = (struct hinter *)consumer;

	if (hinter->run->command && totals->n_intervals)
		judge(hinter, &totals->all);
	return STATUS_OK;
}

void hinter_plan(struct hinter *hinter, const struct producer *producer)
{
	const struct options *options = producer->options;

	*hinter = (struct hinter){ { .sample = sample, .end = end, .has_enough = true },
				   &producer->run_info };
	hinter->may_hint = !options->quiet && !options->out_paths.count &&
			   format_chosen(options, NULL) == options->formats[0] &&
			   terminal_of(STDERR_FILENO).columns &&
			   (options->command || terminal_of(STDOUT_FILENO).columns);
	if (hinter->may_hint)
		hint_want(hinter->run->columns->catalogue);
}
