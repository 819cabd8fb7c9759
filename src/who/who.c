/* pwrstat who is a live run that shows its usage in place of its columns. */
#include "app/live.h"
#include "app/say.h"
#include "app/subcommand.h"

#define ONE_LOOK_NS (5 * NS_PER_S)

#define AT(field) offsetof(struct options, field)

// clang-format off
static const struct option_row who_option_rows[] = {
	{ "by", 0, "WHAT", take_who, 0,
	  "one row for each name, process, unit, container, pod, namespace, cgroup or user" },
	{ "wakeups", 0, NULL, take_flag, AT(plan.ranks_wakeups), "rank what ends the CPUs' sleep, not power" },
	{ "top", 0, "N", take_positive, AT(plan.top), "show the first N, and the rest as (others)" },
	{ "split", 0, NULL, take_flag, AT(plan.splits_command), "give each program of the command a row" },
	{ "trace", 0, NULL, take_flag, AT(plan.traces_all),
	  "follow every context switch, even where less would do" },
	{ "idle-watts", 0, "W", take_idle_watts, 0,
	  "what the idle packages draw: in all, or each, as in 80,140" },
	{ "csv", 0, NULL, take_format, 0, "short for --format csv", .implies = "csv" },
	{ 0 }
};
// clang-format on

static int who_main(void *parsed)
{
	struct options *options = parsed;

	if (options->cpu_list && !options->plan.ranks_wakeups)
		return say_bad_usage("--cpu needs --wakeups: a package's power is not that of some "
				     "of its CPUs");
	if (options->plan.splits_command && !options->command)
		return say_bad_usage("--split needs a command, as in: pwrstat who --split -- make");
	if (!options->asks_who && format_is_chosen(options, FORMAT_METRICS))
		options->plan.by = USAGE_BY_UNIT;
	/* A recording then has no counter that would wake a CPU. */
	options->column_request.has_no_defaults = options->shows_only_rows = true;
	struct names shown FREED_BY(names_free) = { 0 };
	struct session session FREED_BY(session_close);

	if (!options->plan.ranks_wakeups)
		names_add(&shown, "pkg_w");
	options->column_request.show = shown;
	int status = session_open(&session, options);

	if (status != STATUS_OK)
		return status;
	struct live live FREED_BY(live_free);

	live_init(&live, &session);
	if (!options->period_ns && !options->count && !options->duration_ns && !options->command)
		live.producer.run_info.period_ns = ONE_LOOK_NS;
	status = live_add_usage(&live, &options->plan);
	return status == STATUS_OK ? outputs_run(&live.producer, NULL) : status;
}

const struct subcommand who_subcommand = {
	.name = "who",
	.operands = " [-- COMMAND]",
	.help = "Show which processes, services or containers use the power, or wake the CPUs.",
	.examples = { { "", "who uses the power, over 5 s" },
		      { "--by unit -i 10", "each service, every 10 s" },
		      { "--wakeups", "what ends the CPUs' sleep" },
		      { "--split -- make -j8", "which part of a build costs most" } },
	.tables = { who_option_rows, interval_option, count_options, cpu_option, output_options,
		    label_option, user_option, machine_options, common_options },
	.formats = usage_formats,
	.takes_command = true,
	.options_size = sizeof(struct options),
	.main = who_main,
};
