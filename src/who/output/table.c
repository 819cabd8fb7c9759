/* The table for people. */
#include "text/table.h"

#include "base/units.h"
#include "who/output/report.h"

#include <inttypes.h>
#include <math.h>

enum { DEFAULT_TOP = 15 };

enum figure { JOULES, WATTS, SHARE, GPU_WATTS, CPU, WAKEUPS, WAKEUP_SHARE, N_FIGURES };

struct layout {
	const struct who_plan *plan;
	struct ranking ranking;
	bool shows[N_FIGURES];
	int watt_decimals;
};

static void choose_figures(struct layout *layout, bool is_total)
{
	const struct who_plan *plan = layout->plan;
	const struct ranked *total = &layout->ranking.total;
	bool has_energy = !plan->ranks_wakeups && !isnan(total->joules);

	layout->shows[JOULES] = has_energy && is_total;
	layout->shows[WATTS] = layout->shows[SHARE] = has_energy;
	layout->shows[GPU_WATTS] = plan->n_gpus;
	layout->shows[CPU] = !plan->ranks_wakeups;
	layout->shows[WAKEUPS] = plan->ranks_wakeups || !plan->is_polled;
	layout->shows[WAKEUP_SHARE] = plan->ranks_wakeups;
	layout->watt_decimals = total->watts < 100 ? 2 : 1;
	who_round(&layout->ranking, offsetof(struct ranked, joules), 1);
	who_round(&layout->ranking, offsetof(struct ranked, watts), layout->watt_decimals);
	who_round(&layout->ranking, offsetof(struct ranked, gpu_watts), 1);
}

static void add_heading(struct text *out, const struct layout *layout, const struct usage *usage)
{
	const struct ranked *total = &layout->ranking.total;
	double seconds = to_seconds(usage->length_ns);
	int decimals = seconds < 0.95 ? 3 : 1;

	if (layout->plan->ranks_wakeups)
		text_add_format(out, "%s over %.*f s: %.1f a second.",
				layout->plan->is_polled ? "Sleeps of processes"
							: "Wake-ups of CPUs",
				decimals, seconds, total->wakeups_per_s);
	else if (!layout->shows[WATTS])
		text_add_format(out, "CPU time over %.*f s: %.1f%% of one CPU.", decimals, seconds,
				total->cpu_pct);
	else if (layout->shows[JOULES])
		text_add_format(out, "Package energy over %.*f s: %.1f J, at %.*f W.", decimals,
				usage->measured_s, total->joules, layout->watt_decimals,
				total->watts);
	else
		text_add_format(out, "Package power over %.*f s: %.*f W.", decimals,
				usage->measured_s, layout->watt_decimals, total->watts);
	if (!isnan(total->gpu_watts))
		text_add_format(out, " GPUs: %.1f W.", total->gpu_watts);
	if (layout->shows[WATTS] || layout->shows[GPU_WATTS])
		text_add(out, " Shares are estimates.");
	if (layout->shows[WATTS] && usage->measured_s < seconds * 0.999)
		text_add_format(out, " Energy is missing for another %.*f s.", decimals,
				seconds - usage->measured_s);
}

static void add_columns(struct table *table, const struct layout *layout)
{
	const struct table_column columns[N_FIGURES] = {
		[JOULES] = { "Joules", .width = 8, .drop_rank = 3 },
		[WATTS] = { "Watt", .width = 7 },
		[SHARE] = { "Share%", .drop_rank = 1 },
		[GPU_WATTS] = { "GPUWatt" },
		[CPU] = { "CPU%", .width = 6 },
		[WAKEUPS] = { layout->plan->is_polled ? "Sleeps/s" : "Wakeups/s",
			      .drop_rank = layout->plan->ranks_wakeups ? 0 : 2 },
		[WAKEUP_SHARE] = { "Share%", .drop_rank = 1 },
	};

	for (int figure = 0; figure < N_FIGURES; figure++)
		if (layout->shows[figure])
			table_add_column(table, columns[figure]);
	if (layout->plan->by == WHO_BY_PROCESS)
		table_add_column(table, (struct table_column){ "PID", .width = 7 });
	if (layout->plan->ranks_wakeups)
		table_add_column(table,
				 (struct table_column){ "Kind", .align = TABLE_LEFT, .width = 9 });
	table_add_column(table, (struct table_column){ "Name", .align = TABLE_CUT });
}

static void add_row(struct table *table, const struct layout *layout, const struct ranked *row)
{
	const struct ranked *total = &layout->ranking.total;
	const struct {
		double value;
		int decimals;
	} cells[N_FIGURES] = {
		[JOULES] = { row->joules, 1 },
		[WATTS] = { row->watts, layout->watt_decimals },
		[SHARE] = { 100 * row->watts / total->watts, 1 },
		[GPU_WATTS] = { row->gpu_watts, 1 },
		[CPU] = { row->cpu_pct, 1 },
		[WAKEUPS] = { row->wakeups_per_s, layout->plan->ranks_wakeups ? 1 : 0 },
		[WAKEUP_SHARE] = { 100 * row->wakeups / total->wakeups, 1 },
	};

	for (int figure = 0; figure < N_FIGURES; figure++)
		if (layout->shows[figure])
			table_add_number(table, cells[figure].value, cells[figure].decimals);
	if (layout->plan->by == WHO_BY_PROCESS)
		table_add_number(table, row->pid ? (double)row->pid : NAN, 0);
	if (layout->plan->ranks_wakeups)
		table_add(table, row->kind < USAGE_OTHERS ? usage_kind_name(row->kind) : "-");
	if (row->processes > 1)
		table_add_format(table, "%s (%" PRIu64 " processes)", row->name, row->processes);
	else
		table_add(table, row->name);
	if (row->kind == USAGE_COMMAND)
		table_last_row(table)->style = STYLE_BOLD;
}

void who_add_table(struct text *out, const struct who_plan *plan, const struct usage *usage,
		   bool is_total, const struct terminal *terminal)
{
	struct layout layout = { .plan = plan };
	struct table table = { 0 };
	struct text heading = { 0 };

	who_rank(&layout.ranking, plan, usage, DEFAULT_TOP);
	choose_figures(&layout, is_total);
	add_heading(&heading, &layout, usage);
	if (layout.shows[WATTS] && layout.ranking.idle == IDLE_UNKNOWN)
		text_add_format(&heading, " %s " IDLE_UNKNOWN_TEXT ".",
				isnan(layout.ranking.rows[0].watts) ? "The" : "One package's");
	if (!isnan(layout.ranking.total.gpu_watts) && layout.ranking.gpu_idle == IDLE_UNKNOWN)
		text_add(&heading, " A " GPU_IDLE_UNKNOWN_TEXT ".");
	text_add_wrapped(out, text_string(&heading), terminal->columns, 0);
	text_add_char(out, '\n');
	add_columns(&table, &layout);
	for (size_t i = 0; i < layout.ranking.count; i++)
		add_row(&table, &layout, &layout.ranking.rows[i]);
	table_write_text(out, &table, terminal);
	table_free(&table);
	text_free(&heading);
	ranking_free(&layout.ranking);
}

static void open_table(void *state, const struct output_config *config)
{
	*(const struct output_config **)state = config;
}

/* A command that is not sampled by the clock gets only its totals. */
static bool shows_intervals(const struct output_config *config)
{
	return !config->run->command || config->run->period_ns;
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	const struct output_config *config = *(const struct output_config **)state;
	const struct who_report *report = config->settings;

	(void)so_far;
	if (!shows_intervals(config) && !interval->on_demand)
		return;
	if (report->n_intervals > 1)
		text_add_char(out, '\n');
	who_add_table(out, &report->plan, &report->now, false, &config->terminal);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	const struct output_config *config = *(const struct output_config **)state;
	const struct who_report *report = config->settings;

	if (totals->n_intervals == 1 && !config->run->command)
		return;
	if (shows_intervals(config) || totals->n_intervals > 1)
		text_add_char(out, '\n');
	who_add_table(out, &report->plan, &report->total, true, &config->terminal);
	if (totals->caveat)
		text_add_format(out, "These are not the run's own totals: %s.\n", totals->caveat);
}

const struct format who_table_format = {
	.name = "table",
	.extension = "txt",
	.help = "for people, with the totals at the end",
	.has_own_columns = true,
	.state_size = sizeof(struct output_config *),
	.open = open_table,
	.sample = sample,
	.end = end,
};
