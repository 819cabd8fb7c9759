/*
 * Prometheus counters. A name keeps its series while it is in use, so that the counter only rises.
 * Names that find no free series are counted as "(others)".
 */
#include "base/units.h"
#include "text/json.h"
#include "text/markup.h"
#include "who/output/report.h"

#include <math.h>

/* Long enough for the last rise to have been scraped. */
#define RETIRE_AFTER_NS (600 * NS_PER_S)

enum { DEFAULT_SERIES = 100, DECIMALS = 6 };

static const struct {
	const char *name, *help;
	size_t offset;
} counters[] = {
	{ "estimated_joules_total", "Package energy, shared out by estimate",
	  offsetof(struct ranked, joules) },
	{ "estimated_gpu_joules_total", "GPU energy, shared out by estimate",
	  offsetof(struct ranked, gpu_joules) },
	{ "cpu_seconds_total", "CPU time", offsetof(struct ranked, cpu_s) },
	{ "wakeups_total", "Wake-ups of sleeping CPUs", offsetof(struct ranked, wakeups) },
};

struct series {
	char name[USAGE_NAME_BYTES];
	enum usage_kind kind;
	int64_t used_ns;
	double values[ARRAY_SIZE(counters)]; /* NAN until one was measured */
};

struct metrics {
	const struct output_config *config;
	const struct who_report *report;
	struct ranking ranking;
	struct series *series;
	size_t count;
};

static bool takes_a_place(enum usage_kind kind)
{
	return kind >= USAGE_PROCESS && kind < USAGE_OTHERS;
}

/* NULL if there is no room. */
static struct series *find_series(struct metrics *metrics, enum usage_kind kind, const char *name)
{
	uint64_t top = metrics->report->plan.top, n_places = 0;

	for (size_t i = 0; i < metrics->count; i++) {
		if (metrics->series[i].kind == kind && strcmp(metrics->series[i].name, name) == 0)
			return &metrics->series[i];
		n_places += takes_a_place(metrics->series[i].kind);
	}
	if (takes_a_place(kind) && n_places >= (top ? top : DEFAULT_SERIES))
		return NULL;
	struct series *series = APPEND(metrics->series, metrics->count);

	series->kind = kind;
	strncpy(series->name, name, sizeof(series->name) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		series->values[i] = NAN;
	return series;
}

static void retire_series(struct metrics *metrics, int64_t now_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < metrics->count; i++)
		if (now_ns - metrics->series[i].used_ns < RETIRE_AFTER_NS ||
		    !takes_a_place(metrics->series[i].kind))
			metrics->series[kept++] = metrics->series[i];
	metrics->count = kept;
}

static void count_interval(struct metrics *metrics)
{
	struct who_plan all = metrics->report->plan;
	const struct usage *usage = &metrics->report->now;

	all.top = 0;
	who_rank(&metrics->ranking, &all, usage, SIZE_MAX);
	for (size_t at = 0; at < metrics->ranking.count; at++) {
		struct ranked *row = &metrics->ranking.rows[at];
		struct series *series = find_series(metrics, row->kind, row->name);

		if (!series)
			series = find_series(metrics, USAGE_OTHERS, OTHERS_NAME);
		series->used_ns = usage->end_ns;
		if (all.is_polled)
			row->wakeups = NAN;
		if (all.ranks_wakeups)
			row->cpu_s = NAN;
		for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
			if (!isnan(*figure_at(row, counters[i].offset)))
				series->values[i] = fmax(series->values[i], 0) +
						    *figure_at(row, counters[i].offset);
	}
	retire_series(metrics, usage->end_ns);
}

/* Names and labels have no control characters, and without those JSON's strings are Prometheus's.
 */
static void add_label(struct text *out, const char *key, const char *value)
{
	text_add_format(out, "%s%s=", out->bytes[out->length - 1] == '{' ? "" : ",", key);
	json_add_string(out, value);
}

static void add_line(struct text *out, const struct metrics *metrics, const char *name,
		     const struct series *series, double value)
{
	const struct run_info *run = metrics->config->run;

	text_add_format(out, "pwrstat_who_%s{", name);
	add_label(out, "by", who_by_names[metrics->report->plan.by]);
	if (series) {
		add_label(out, "name", series->name);
		add_label(out, "kind", usage_kind_name(series->kind));
	}
	for (size_t i = 0; i < run->n_labels; i++)
		add_label(out, run->labels[i].key, run->labels[i].value);
	text_add(out, "} ");
	text_add_trimmed(out, value, DECIMALS);
	text_add_char(out, '\n');
}

static void add_heading(struct text *out, const char *name, const char *help, const char *type)
{
	text_add_format(out, "# HELP pwrstat_who_%s %s.\n# TYPE pwrstat_who_%s %s\n", name, help,
			name, type);
}

static void add_gauge(struct text *out, const struct metrics *metrics, const char *name,
		      const char *help, double value)
{
	add_heading(out, name, help, "gauge");
	add_line(out, metrics, name, NULL, value);
}

static void add_all(struct text *out, const struct metrics *metrics)
{
	add_gauge(out, metrics, "last_sample_timestamp_seconds", "When the last interval ended",
		  to_seconds(metrics->report->now.end_epoch_ns));
	if (!isnan(metrics->ranking.total.joules))
		add_gauge(out, metrics, "idle_known",
			  "1 once the idle power is known; until then the other series include it",
			  metrics->ranking.idle != IDLE_UNKNOWN);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		bool has_heading = false;

		for (size_t at = 0; at < metrics->count; at++) {
			const struct series *series = &metrics->series[at];

			if (isnan(series->values[i]))
				continue;
			if (!has_heading)
				add_heading(out, counters[i].name, counters[i].help, "counter");
			has_heading = true;
			add_line(out, metrics, counters[i].name, series, series->values[i]);
		}
	}
}

static void open_metrics(void *state, const struct output_config *config)
{
	*(struct metrics *)state = (struct metrics){ config, config->settings };
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct metrics *metrics = state;

	(void)interval;
	(void)so_far;
	count_interval(metrics);
	if (!metrics->config->is_written_once)
		add_all(out, metrics);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	(void)totals;
	add_all(out, state);
}

static void close_metrics(void *state)
{
	struct metrics *metrics = state;

	ranking_free(&metrics->ranking);
	free(metrics->series);
}

const struct format who_prom_format = {
	.name = "prom",
	.extension = "prom",
	.help = "Prometheus counters, by unit unless --by says otherwise",
	.delivery = DELIVER_REPLACE,
	.has_own_columns = true,
	.state_size = sizeof(struct metrics),
	.open = open_metrics,
	.sample = sample,
	.end = end,
	.close = close_metrics,
};
