/* pwrstat who is a live run that shows its usage in place of its columns. */
#include "who/who.h"

#include "app/formats.h"
#include "app/live.h"
#include "app/outputs.h"
#include "app/say.h"
#include "base/parse.h"

#include <strings.h>

#define ONE_LOOK_NS (5 * NS_PER_S)
#define MAX_IDLE_W 1e6

enum { MAX_IDLE_FIGURES = 64 };

struct who_options {
	struct options shared;
	struct usage_plan plan; /* its `by` is N_USAGE_BY if that was not given */
	double idle_w[MAX_IDLE_FIGURES];
	size_t n_idle;
};

static OPTION_TAKER(take_by)
{
	enum usage_by *by = field;
	char *word = alloc_string(value);
	const char *trimmed = parse_trim(word);

	for (*by = 0; *by < N_USAGE_BY && strcasecmp(trimmed, usage_by_names[*by]) != 0;)
		++*by;
	free(word);
	return *by < N_USAGE_BY ? NULL
				: "name, process, unit, container, pod, namespace, cgroup or user";
}

static OPTION_TAKER(take_idle_watts)
{
	struct who_options *own = options;
	struct names figures = { 0 };

	names_split(&figures, value, ",");
	bool is_valid = figures.count && figures.count <= MAX_IDLE_FIGURES;

	for (own->n_idle = 0; is_valid && own->n_idle < figures.count; own->n_idle++) {
		char *figure = figures.items[own->n_idle], *last = figure + strlen(figure) - 1;
		double *watts = &own->idle_w[own->n_idle];

		if (*last == 'W' || *last == 'w')
			*last = '\0';
		is_valid = parse_double(figure, watts) && *watts >= 0 && *watts <= MAX_IDLE_W;
	}
	names_free(&figures);
	return is_valid ? NULL : "watts, such as 220, or one figure for each package: 80,140";
}

static OPTION_TAKER(take_csv)
{
	((struct options *)options)->format = format_by_name(usage_formats, "csv");
	return NULL;
}

#define AT(field) offsetof(struct who_options, field)

// clang-format off
static const struct option_row who_option_rows[] = {
	{ "by", 0, "WHAT", take_by, AT(plan.by),
	  "one row for each name, process, unit, container, pod, namespace, cgroup or user" },
	{ "wakeups", 0, NULL, take_flag, AT(plan.ranks_wakeups), "rank what ends the CPUs' sleep, not power" },
	{ "top", 0, "N", take_positive, AT(plan.top), "show the first N, and the rest as (others)" },
	{ "split", 0, NULL, take_flag, AT(plan.splits_command), "give each program of the command a row" },
	{ "trace", 0, NULL, take_flag, AT(plan.traces_all),
	  "follow every context switch, even where less would do" },
	{ "idle-watts", 0, "W", take_idle_watts, 0,
	  "what the idle packages draw: in all, or each, as in 80,140" },
	{ "csv", 0, NULL, take_csv, 0, "short for --format csv" },
	{ 0 }
};
// clang-format on

static int run(struct who_options *own, struct session *session)
{
	const struct options *options = &own->shared;
	struct live live;

	live_init(&live, session);
	if (!options->period_ns && !options->count && !options->duration_ns && !options->command)
		live.producer.run_info.period_ns = ONE_LOOK_NS;
	int status = live_add_usage(&live, &own->plan, own->idle_w, own->n_idle);

	if (status == STATUS_OK)
		status = outputs_run(&live.producer, NULL);
	live_free(&live);
	return status;
}

static int who_main(void *parsed)
{
	struct who_options *own = parsed;
	struct options *options = &own->shared;

	if (options->cpu_list && !own->plan.ranks_wakeups)
		return say_bad_usage("--cpu needs --wakeups: a package's power is not that of some "
				     "of its CPUs");
	if (own->plan.splits_command && !options->command)
		return say_bad_usage("--split needs a command, as in: pwrstat who --split -- make");
	struct session *session = ALLOC(struct session, 1);

	if (own->plan.by == N_USAGE_BY)
		own->plan.by =
			format_is_chosen(options, FORMAT_METRICS) ? USAGE_BY_UNIT : USAGE_BY_NAME;
	/* A recording then has no counter that would wake a CPU. */
	options->column_request.has_no_defaults = true;
	if (!own->plan.ranks_wakeups)
		names_add(&options->column_request.show, "pkg_w");
	options->shows_only_rows = true;
	int status = session_open(session, options);

	if (status == STATUS_OK)
		status = run(own, session);
	session_close(session);
	names_free(&options->column_request.show);
	free(session);
	return status;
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
	.options_size = sizeof(struct who_options),
	.defaults = &(const struct who_options){ .plan.by = N_USAGE_BY },
	.main = who_main,
};
