/* CSV, JSON Lines and the JSON of the totals, which all have the same rows. */
#include "base/units.h"
#include "text/csv.h"
#include "text/json.h"
#include "who/output/report.h"

#include <math.h>

enum key {
	KEY_NAME,
	KEY_PID,
	KEY_KIND,
	KEY_PROCESSES,
	KEY_CPU,
	KEY_WAKEUPS,
	KEY_SLEEPS,
	KEY_WATTS,
	KEY_JOULES,
	KEY_GPU_WATTS,
	KEY_GPU_JOULES,
	KEY_PACKAGE_JOULES,
	KEY_IDLE,
	N_KEYS
};

enum { WATT_DECIMALS = 3, JOULE_DECIMALS = 6, SECOND_DECIMALS = 6 };

static const struct {
	const char *name;
	int decimals;
} keys[N_KEYS] = {
	[KEY_NAME] = { "name" },
	[KEY_PID] = { "pid" },
	[KEY_KIND] = { "kind" },
	[KEY_PROCESSES] = { "processes" },
	[KEY_CPU] = { "cpu_pct", 3 },
	[KEY_WAKEUPS] = { "wakeups_per_s", 2 },
	[KEY_SLEEPS] = { "sleeps_per_s", 2 },
	[KEY_WATTS] = { "est_w", WATT_DECIMALS },
	[KEY_JOULES] = { "est_j", JOULE_DECIMALS },
	[KEY_GPU_WATTS] = { "est_gpu_w", WATT_DECIMALS },
	[KEY_GPU_JOULES] = { "est_gpu_j", JOULE_DECIMALS },
	[KEY_PACKAGE_JOULES] = { "pkg_j", JOULE_DECIMALS },
	[KEY_IDLE] = { "idle_power" },
};

struct log {
	const struct output_config *config;
	enum { CSV_HEADER, CSV_ROW, JSON_ROW } syntax;
	struct ranking ranking;
	bool has_a_field; /* in this line */
};

bool who_owns_key(const char *key)
{
	for (int own = 0; own < N_KEYS; own++)
		if (strcmp(key, keys[own].name) == 0)
			return true;
	return strcmp(key, "by") == 0;
}

static bool has_key(const struct who_plan *plan, enum key key)
{
	switch (key) {
	case KEY_NAME:
	case KEY_KIND:
	case KEY_WAKEUPS:
		return true;
	case KEY_PID:
		return plan->by == WHO_BY_PROCESS;
	case KEY_PROCESSES:
		return plan->by == WHO_BY_NAME;
	case KEY_SLEEPS:
		return plan->ranks_wakeups && plan->is_polled;
	case KEY_GPU_WATTS:
	case KEY_GPU_JOULES:
		return plan->n_gpus;
	default:
		return !plan->ranks_wakeups;
	}
}

/* The field is `string` unless that is NULL. */
static void add_field(struct text *out, struct log *log, const char *key, const char *string,
		      double number, int decimals)
{
	bool is_json = log->syntax == JSON_ROW;

	text_add(out, log->has_a_field ? "," : is_json ? "{" : "");
	log->has_a_field = true;
	if (is_json)
		text_add_format(out, "\"%s\":", key);
	if (log->syntax == CSV_HEADER)
		text_add(out, key);
	else if (string)
		(is_json ? json_add_string : csv_add_string)(out, string);
	else if (isfinite(number))
		text_add_fixed(out, number, decimals, 0);
	else if (is_json)
		text_add(out, "null");
}

static void add_own_fields(struct text *out, struct log *log, const struct ranked *row)
{
	static const char *const idle_words[] = {
		[IDLE_UNKNOWN] = "unknown", [IDLE_LEARNED] = "learned", [IDLE_GIVEN] = "given"
	};
	const struct who_plan *plan = &((const struct who_report *)log->config->settings)->plan;
	const char *const strings[N_KEYS] = { [KEY_NAME] = row->name,
					      [KEY_KIND] = usage_kind_name(row->kind),
					      [KEY_IDLE] = idle_words[log->ranking.idle] };
	const double numbers[N_KEYS] = {
		[KEY_PID] = row->pid ? (double)row->pid : NAN,
		[KEY_PROCESSES] = row->processes ? (double)row->processes : NAN,
		[KEY_CPU] = row->cpu_pct,
		[KEY_WAKEUPS] = plan->is_polled ? NAN : row->wakeups_per_s,
		[KEY_SLEEPS] = row->wakeups_per_s,
		[KEY_WATTS] = row->watts,
		[KEY_JOULES] = row->joules,
		[KEY_GPU_WATTS] = row->gpu_watts,
		[KEY_GPU_JOULES] = row->gpu_joules,
		[KEY_PACKAGE_JOULES] = log->ranking.total.joules,
	};

	for (int key = 0; key < N_KEYS; key++)
		if (has_key(plan, key))
			add_field(out, log, keys[key].name, strings[key], numbers[key],
				  keys[key].decimals);
}

static void add_line(struct text *out, struct log *log, const struct usage *usage, const char *time,
		     const struct ranked *row)
{
	const struct run_info *run = log->config->run;

	log->has_a_field = false;
	add_field(out, log, "time", time, 0, 0);
	add_field(out, log, "elapsed_s", NULL, to_seconds(usage->end_ns), SECOND_DECIMALS);
	add_field(out, log, "interval_s", NULL, to_seconds(usage->length_ns), SECOND_DECIMALS);
	for (size_t i = 0; i < run->n_labels; i++)
		add_field(out, log, run->labels[i].key, run->labels[i].value, 0, 0);
	add_own_fields(out, log, row);
	text_add(out, log->syntax == JSON_ROW ? "}" : "");
}

static void add_lines(struct text *out, struct log *log, const struct usage *usage,
		      const char *between)
{
	const struct who_report *report = log->config->settings;
	struct ranking *ranking = &log->ranking;
	struct text time = { 0 };

	who_rank(ranking, &report->plan, usage, SIZE_MAX);
	who_round(ranking, offsetof(struct ranked, watts), WATT_DECIMALS);
	who_round(ranking, offsetof(struct ranked, joules), JOULE_DECIMALS);
	if (ranking->idle == IDLE_UNKNOWN && !isnan(ranking->total.joules))
		notices_once(log->config->run->notices, "the " IDLE_UNKNOWN_TEXT);
	if (ranking->gpu_idle == IDLE_UNKNOWN && !isnan(ranking->total.gpu_joules))
		notices_once(log->config->run->notices, "a " GPU_IDLE_UNKNOWN_TEXT);
	text_add_time(&time, usage->end_epoch_ns);
	for (size_t i = 0; i < ranking->count; i++) {
		add_line(out, log, usage, text_string(&time), &ranking->rows[i]);
		text_add(out, i + 1 < ranking->count ? between : "\n");
	}
	text_free(&time);
}

static void open_json(void *state, const struct output_config *config)
{
	*(struct log *)state = (struct log){ config, JSON_ROW };
}

static void open_csv(void *state, const struct output_config *config)
{
	*(struct log *)state = (struct log){ config, CSV_ROW };
}

static void begin_csv(void *state, struct text *out)
{
	struct log header = { ((struct log *)state)->config, CSV_HEADER };

	add_line(out, &header, &(struct usage){ 0 }, "", &(struct ranked){ 0 });
	text_add_char(out, '\n');
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct log *log = state;

	(void)interval;
	(void)so_far;
	add_lines(out, log, &((const struct who_report *)log->config->settings)->now, "\n");
}

static void end_log(void *state, const struct totals *totals, struct text *out)
{
	struct log *log = state;

	(void)totals;
	if (!log->config->totals_only)
		return;
	if (log->syntax == CSV_ROW)
		begin_csv(log, out);
	add_lines(out, log, &((const struct who_report *)log->config->settings)->total, "\n");
}

static void end_json(void *state, const struct totals *totals, struct text *out)
{
	struct log *log = state;

	(void)totals;
	text_add(out, "[\n");
	add_lines(out, log, &((const struct who_report *)log->config->settings)->total, ",\n");
	text_add(out, "]\n");
}

static void close_log(void *state)
{
	ranking_free(&((struct log *)state)->ranking);
}

const struct format who_csv_format = {
	.name = "csv",
	.extension = "csv",
	.help = "one row for each name in each interval",
	.has_own_columns = true,
	.state_size = sizeof(struct log),
	.open = open_csv,
	.begin = begin_csv,
	.sample = sample,
	.end = end_log,
	.close = close_log,
};

const struct format who_jsonl_format = {
	.name = "jsonl",
	.extension = "jsonl",
	.help = "the same rows as JSON Lines",
	.has_own_columns = true,
	.state_size = sizeof(struct log),
	.open = open_json,
	.sample = sample,
	.end = end_log,
	.close = close_log,
};

const struct format who_json_format = {
	.name = "json",
	.extension = "json",
	.help = "an array of such rows for the whole run, at its end",
	.delivery = DELIVER_AT_END,
	.has_own_columns = true,
	.state_size = sizeof(struct log),
	.open = open_json,
	.end = end_json,
	.close = close_log,
};
