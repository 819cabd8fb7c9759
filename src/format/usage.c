/* Ranks an interval's usage, and describes its rows for each kind of output. */
#include "format/usage.h"

#include <inttypes.h>

/* Long enough for a series' last rise to have been scraped. */
#define RETIRE_AFTER_NS (600 * NS_PER_S)

/* A name's weight is its use over about this time. One that has a series yields to twice its
 * weight. */
#define WEIGHED_OVER_S 60.0
#define HOLDERS_ADVANTAGE 2

#define IDLE_UNKNOWN_TEXT                                                                        \
	"idle power is not known yet, so the energy is (not split); let the load vary, or give " \
	"--idle-watts"
#define GPU_IDLE_UNKNOWN_TEXT "GPU's idle power is not known yet, so its energy is (not split)"

enum { MAX_HIDDEN_SERIES = 2048 };
enum { DEFAULT_TOP = 15, DEFAULT_SERIES = 100, WATT_DECIMALS = 3, JOULE_DECIMALS = 6 };

/* The fields of the logs, and the labels and counters of the metrics. */
static void add_row(struct records *records, const struct usage_plan *plan,
		    const struct ranking *ranking, const struct ranked *row)
{
	bool no_power = plan->ranks_wakeups, no_gpus = !plan->n_gpus;
	bool counts_sleeps = plan->ranks_wakeups && plan->is_polled;

	records_add_text(records, (struct field){ .label = "by" }, usage_by_names[plan->by]);
	records_add_text(records, (struct field){ "name", .label = "name" }, row->name);
	records_add_number(records,
			   (struct field){ "pid", .is_left_out = plan->by != USAGE_BY_PROCESS },
			   row->pid ? (double)row->pid : NAN);
	records_add_text(records, (struct field){ "kind", .label = "kind" },
			 usage_kind_names[row->kind]);
	records_add_number(records,
			   (struct field){ "processes", .is_left_out = plan->by != USAGE_BY_NAME },
			   row->processes ? (double)row->processes : NAN);
	records_add_number(records, (struct field){ "cpu_pct", 3, .is_left_out = no_power },
			   row->cpu_pct);
	records_add_number(records, (struct field){ "wakeups_per_s", 2 },
			   plan->is_polled ? NAN : row->wakeups_per_s);
	records_add_number(records,
			   (struct field){ "sleeps_per_s", 2, .is_left_out = !counts_sleeps },
			   row->wakeups_per_s);
	records_add_number(records,
			   (struct field){ "est_w", WATT_DECIMALS, .is_left_out = no_power },
			   row->watts);
	records_add_number(records,
			   (struct field){ "est_j", JOULE_DECIMALS,
					   .metric = "who_estimated_joules_total",
					   .help = "Package energy, shared out by estimate",
					   .is_left_out = no_power },
			   row->joules);
	records_add_number(records,
			   (struct field){ "est_gpu_w", WATT_DECIMALS, .is_left_out = no_gpus },
			   row->gpu_watts);
	records_add_number(records,
			   (struct field){ "est_gpu_j", JOULE_DECIMALS,
					   .metric = "who_estimated_gpu_joules_total",
					   .help = "GPU energy, shared out by estimate",
					   .is_left_out = no_gpus },
			   row->gpu_joules);
	records_add_number(records,
			   (struct field){ "pkg_j", JOULE_DECIMALS, .is_left_out = no_power },
			   ranking->total.joules);
	records_add_text(records, (struct field){ "idle_power", .is_left_out = no_power },
			 idle_source_names[ranking->idle]);
	records_add_number(records,
			   (struct field){ NULL, 6, .metric = "who_cpu_seconds_total",
					   .help = "CPU time", .is_left_out = no_power },
			   row->cpu_s);
	records_add_number(records,
			   (struct field){ NULL, 6, .metric = "who_wakeups_total",
					   .help = "Wake-ups of sleeping CPUs",
					   .is_left_out = plan->is_polled },
			   row->wakeups);
	records_end_row(records);
}

/* Whether it is traced and has GPUs is not known until the run starts. */
bool usage_owns_key(const struct usage_plan *plan, const char *key)
{
	struct usage_plan widest = *plan;
	struct records records = { 0 };
	bool is_owned = false;

	widest.is_polled = true;
	widest.n_gpus = 1;
	add_row(&records, &widest, &(struct ranking){ 0 }, &(struct ranked){ 0 });
	for (size_t i = 0; i < records.n_fields; i++) {
		const char *own =
			records.fields[i].key ? records.fields[i].key : records.fields[i].label;

		is_owned |= own && strcmp(own, key) == 0;
	}
	records_free(&records);
	return is_owned;
}

static struct ranking rank(const struct usage_plan *plan, const struct usage *usage, size_t top)
{
	struct ranking ranking = { 0 };

	ranking_make(&ranking, usage, plan->ranks_wakeups ? RANK_BY_WAKEUPS : RANK_BY_POWER, top);
	return ranking;
}

/* Rounds one figure so that the rows still add up. The largest takes up the difference. */
static void round_rows(struct ranking *ranking, size_t offset, int decimals)
{
	double scale = pow(10, decimals), *total = (double *)((char *)&ranking->total + offset);
	double left = round(*total * scale), *largest = NULL;

	*total = left / scale;
	for (size_t i = 0; i < ranking->count; i++) {
		double *figure = (double *)((char *)&ranking->rows[i] + offset);

		if (isnan(*figure))
			continue;
		left -= round(*figure * scale);
		*figure = round(*figure * scale) / scale;
		if (!largest || *figure > *largest)
			largest = figure;
	}
	if (largest)
		*largest = fmax(*largest + left / scale, 0);
}

static void tell_unsplit(struct notices *notices, const struct ranking *ranking)
{
	if (ranking->idle == IDLE_UNKNOWN && !isnan(ranking->total.joules))
		notices_once(notices, "the " IDLE_UNKNOWN_TEXT);
	if (ranking->gpu_idle == IDLE_UNKNOWN && !isnan(ranking->total.gpu_joules))
		notices_once(notices, "a " GPU_IDLE_UNKNOWN_TEXT);
}

void usage_add_rows(struct records *records, const struct run_info *run, const struct usage *usage)
{
	const struct usage_plan *plan = run->usage;

	if (!usage) {
		add_row(records, plan, &(struct ranking){ 0 }, &(struct ranked){ 0 });
		records_clear(records);
		return;
	}
	struct ranking ranking = rank(plan, usage, plan->top ? plan->top : SIZE_MAX);

	round_rows(&ranking, offsetof(struct ranked, watts), WATT_DECIMALS);
	round_rows(&ranking, offsetof(struct ranked, joules), JOULE_DECIMALS);
	tell_unsplit(run->notices, &ranking);
	for (size_t i = 0; i < ranking.count; i++)
		add_row(records, plan, &ranking, &ranking.rows[i]);
	ranking_free(&ranking);
}

struct view {
	const struct usage_plan *plan;
	struct ranking ranking;
	const struct topology *topology;
	bool has_watts, has_joules;
	int watt_decimals;
};

static void add_idle_remarks(struct text *out, const struct view *view)
{
	const struct ranking *ranking = &view->ranking;

	if (view->has_watts && ranking->idle == IDLE_UNKNOWN)
		text_add_format(out, " %s " IDLE_UNKNOWN_TEXT ".",
				isnan(ranking->rows[0].watts) ? "The" : "One package's");
	if (!isnan(ranking->total.gpu_watts) && ranking->gpu_idle == IDLE_UNKNOWN)
		text_add(out, " A " GPU_IDLE_UNKNOWN_TEXT ".");
	if (ranking->idle == IDLE_FITTED || ranking->gpu_idle == IDLE_FITTED)
		text_add(out,
			 " The idle power is fitted: it includes the cost of being awake, and a "
			 "row's watts are about what stopping it would save.");
	if (ranking->idle_is_remembered)
		text_add(out, " The idle power is remembered from an earlier run.");
}

static void add_heading(struct text *out, const struct view *view, const struct interval *interval)
{
	const struct usage *usage = interval->usage;
	const struct ranked *total = &view->ranking.total;
	double seconds = to_seconds(interval->length_ns);
	int decimals = seconds < 0.95 ? 3 : 1;
	bool has_lost = FIND(view->ranking.rows, view->ranking.count, it->kind == USAGE_LOST);
	const char *at_least = has_lost ? "at least " : "";

	if (view->plan->ranks_wakeups) {
		const struct cpuset *chosen = &view->topology->chosen;

		if (view->topology->watches_all) {
			text_add(out, view->plan->is_polled ? "Sleeps of processes"
							    : "Wake-ups of CPUs");
		} else {
			text_add(out, cpuset_count(chosen) == 1 ? "Wake-ups of CPU "
								: "Wake-ups of CPUs ");
			text_add_cpu_list(out, chosen);
		}
		text_add_format(out, " over %.*f s: %s%.1f a second.", decimals, seconds, at_least,
				total->wakeups_per_s);
	} else if (!view->has_watts)
		text_add_format(out, "CPU time over %.*f s: %s%.1f%% of one CPU.", decimals,
				seconds, at_least, total->cpu_pct);
	else if (view->has_joules)
		text_add_format(out, "Package energy over %.*f s: %.1f J, at %.*f W.", decimals,
				usage->measured_s, total->joules, view->watt_decimals,
				total->watts);
	else
		text_add_format(out, "Package power over %.*f s: %.*f W.", decimals,
				usage->measured_s, view->watt_decimals, total->watts);
	if (!isnan(total->gpu_watts))
		text_add_format(out, " GPUs: %.1f W.", total->gpu_watts);
	if (view->has_watts || view->plan->n_gpus)
		text_add(out, " Shares are estimates.");
	if (view->has_watts && usage->measured_s < seconds * 0.999)
		text_add_format(out, " Energy is missing for another %.*f s.", decimals,
				seconds - usage->measured_s);
	if (has_lost)
		text_add(out, " Records were lost, so each row is only the least that it used.");
	add_idle_remarks(out, view);
}

static void show(struct records *records, bool is_shown, struct table_column column, double value,
		 int decimals)
{
	if (is_shown)
		records_add_number(records, (struct field){ NULL, decimals, .shown = column },
				   value);
}

static void add_shown_row(struct records *records, const struct view *view,
			  const struct ranked *row)
{
	const struct usage_plan *plan = view->plan;
	const struct ranked *total = &view->ranking.total;
	struct table_column share = { "Share%", .drop_rank = 1 };
	struct table_column wakeups = { plan->is_polled ? "Sleeps/s" : "Wakeups/s",
					.drop_rank = plan->ranks_wakeups ? 0 : 2 };
	struct table_column kind = { "Kind", .align = TABLE_LEFT, .width = 9 };

	show(records, view->has_joules,
	     (struct table_column){ "Joules", .width = 8, .drop_rank = 3 }, row->joules, 1);
	show(records, view->has_watts, (struct table_column){ "Watt", .width = 7 }, row->watts,
	     view->watt_decimals);
	show(records, view->has_watts, share, 100 * row->watts / total->watts, 1);
	show(records, plan->n_gpus, (struct table_column){ "GPUWatt" }, row->gpu_watts, 1);
	show(records, !plan->ranks_wakeups, (struct table_column){ "CPU%", .width = 6 },
	     row->cpu_pct, 1);
	show(records, plan->ranks_wakeups || !plan->is_polled, wakeups, row->wakeups_per_s,
	     plan->ranks_wakeups ? 1 : 0);
	show(records, plan->ranks_wakeups, share, 100 * row->wakeups / total->wakeups, 1);
	show(records, plan->by == USAGE_BY_PROCESS, (struct table_column){ "PID", .width = 7 },
	     row->pid ? (double)row->pid : NAN, 0);
	if (plan->ranks_wakeups)
		records_add_text(records, (struct field){ .shown = kind },
				 row->kind < USAGE_OTHERS ? usage_kind_names[row->kind] : NULL);
	const char *name = row->name;

	if (row->kind == USAGE_COMMAND && usage_is_named(row->kind, name))
		name = records_keep(records, COMMAND_NAME " %s", name);
	if (row->processes > 1)
		name = records_keep(records, "%s (%" PRIu64 " processes)", name, row->processes);
	records_add_text(records, (struct field){ .shown = { "Name", .align = TABLE_CUT } }, name);
	records_end_row(records);
}

void usage_add_table(struct text *out, const struct output_config *config,
		     const struct interval *interval, bool is_total)
{
	const struct usage_plan *plan = config->run->usage;
	struct view view = { plan, rank(plan, interval->usage, plan->top ? plan->top : DEFAULT_TOP),
			     &config->run->machine->topology };
	struct ranking *ranking = &view.ranking;
	struct records records = { 0 };
	struct table table = { 0 };
	struct text heading = { 0 };

	view.has_watts = !plan->ranks_wakeups && !isnan(ranking->total.joules);
	view.has_joules = view.has_watts && is_total;
	view.watt_decimals = ranking->total.watts < 100 ? 2 : 1;
	round_rows(ranking, offsetof(struct ranked, joules), 1);
	round_rows(ranking, offsetof(struct ranked, watts), view.watt_decimals);
	round_rows(ranking, offsetof(struct ranked, gpu_watts), 1);
	add_heading(&heading, &view, interval);
	if (ranking->count && ranking->rows[0].kind == USAGE_IDLE &&
	    isnan(ranking->rows[0].watts) && isnan(ranking->rows[0].gpu_watts))
		memmove(ranking->rows, ranking->rows + 1,
			--ranking->count * sizeof(*ranking->rows));
	text_add_styled(out, &config->terminal, NULL, text_string(&heading));
	text_add_char(out, '\n');
	add_shown_row(&records, &view, &(struct ranked){ 0 }); /* the header needs no row */
	records_clear(&records);
	for (size_t i = 0; i < ranking->count; i++)
		add_shown_row(&records, &view, &ranking->rows[i]);
	records_fill_table(&table, &records);
	for (size_t i = 0; i < ranking->count; i++)
		table.rows[i].style = ranking->rows[i].kind == USAGE_COMMAND ? STYLE_BOLD : NULL;
	table_write_text(out, &table, &config->terminal);
	table_free(&table);
	records_free(&records);
	text_free(&heading);
	ranking_free(ranking);
}

/* One that loses its place is hidden, and goes on from the same counts should it come back. */
struct named_series {
	char name[USAGE_NAME_BYTES];
	uint64_t key;
	struct ranked sum; /* a figure is NAN until it has been measured */
	double weight;
	int64_t used_ns;
	bool is_shown, was_shown;
};

static struct named_series *find_series(struct usage_series *series, enum usage_kind kind,
					const char *name)
{
	uint64_t key = lookup_key_of(name, kind);
	struct named_series *own =
		FIND(series->items, series->count,
		     it->key == key && it->sum.kind == kind && !strcmp(it->name, name));

	if (own)
		return own;
	own = APPEND(series->items, series->count);
	*own = (struct named_series){ .key = key,
				      .sum = { .kind = kind,
					       .joules = NAN,
					       .gpu_joules = NAN,
					       .cpu_s = NAN,
					       .wakeups = NAN } };
	strncpy(own->name, name, sizeof(own->name) - 1);
	return own;
}

static void count(double *sum, double rise)
{
	if (!isnan(rise))
		*sum = fmax(*sum, 0) + rise;
}

static double claim_of(const struct named_series *own)
{
	if (!usage_is_named(own->sum.kind, own->name))
		return INFINITY;
	return own->weight * (own->is_shown ? HOLDERS_ADVANTAGE : 1);
}

static int stronger_first(const void *left, const void *right)
{
	return (claim_of(left) < claim_of(right)) - (claim_of(left) > claim_of(right));
}

/* Those that have never been shown have no counts to keep. */
static void give_places(struct usage_series *series, uint64_t n_places, int64_t now_ns)
{
	size_t kept = 0, n_hidden = 0;

	if (series->count)
		qsort(series->items, series->count, sizeof(*series->items), stronger_first);
	for (size_t i = 0; i < series->count; i++) {
		struct named_series *own = &series->items[i];
		bool is_named = usage_is_named(own->sum.kind, own->name);
		bool is_in_use = now_ns - own->used_ns < RETIRE_AFTER_NS;

		own->is_shown = !is_named || (is_in_use && n_places);
		own->was_shown |= own->is_shown;
		n_places -= is_named && own->is_shown;
		if (own->is_shown ||
		    ((is_in_use || own->was_shown) && n_hidden++ < MAX_HIDDEN_SERIES))
			series->items[kept++] = *own;
	}
	series->count = kept;
}

void usage_series_add(struct usage_series *series, const struct run_info *run,
		      const struct interval *interval)
{
	struct ranking ranking = rank(run->usage, interval->usage, SIZE_MAX);
	double fading = exp(-to_seconds(interval->length_ns) / WEIGHED_OVER_S);

	for (size_t i = 0; i < series->count; i++)
		series->items[i].weight *= fading;
	for (size_t i = 0; i < ranking.count; i++) {
		struct named_series *own =
			find_series(series, ranking.rows[i].kind, ranking.rows[i].name);

		own->weight += ranking.rows[i].score;
		own->used_ns = interval->end_ns;
	}
	give_places(series, run->usage->top ? run->usage->top : DEFAULT_SERIES, interval->end_ns);
	for (size_t i = 0; i < ranking.count; i++) {
		const struct ranked *row = &ranking.rows[i];
		struct named_series *own = find_series(series, row->kind, row->name);

		if (!own->is_shown)
			own = row->kind == USAGE_COMMAND
				      ? find_series(series, USAGE_COMMAND, COMMAND_NAME)
				      : find_series(series, USAGE_OTHERS, OTHERS_NAME);
		own->is_shown = true;
		count(&own->sum.joules, row->joules);
		count(&own->sum.gpu_joules, row->gpu_joules);
		count(&own->sum.cpu_s, row->cpu_s);
		count(&own->sum.wakeups, row->wakeups);
	}
	series->has_energy = !isnan(ranking.total.joules);
	series->idle = ranking.idle;
	tell_unsplit(run->notices, &ranking);
	ranking_free(&ranking);
}

void usage_series_write(struct text *out, struct metrics_page *page,
			const struct usage_series *series, const struct usage_plan *plan,
			int64_t epoch_ns)
{
	struct records gauges = { 0 }, counters = { 0 };

	records_add_text(&gauges, (struct field){ .label = "by" }, usage_by_names[plan->by]);
	records_add_metric(&gauges, "who_last_sample_timestamp_seconds",
			   "When the last interval ended", to_seconds(epoch_ns));
	records_add_metric(&gauges, "who_idle_known",
			   "1 once the idle power is known; until then the energy is (not split)",
			   series->has_energy ? (double)(series->idle != IDLE_UNKNOWN) : NAN);
	records_add_metric(&gauges, "who_idle_fitted",
			   "1 if the idle power is fitted, and so includes the cost of being awake",
			   series->idle ? (double)(series->idle == IDLE_FITTED) : NAN);
	records_end_row(&gauges);
	for (size_t i = 0; i < series->count; i++) {
		struct ranked row = series->items[i].sum;

		row.name = series->items[i].name;
		if (series->items[i].is_shown)
			add_row(&counters, plan, &(struct ranking){ 0 }, &row);
	}
	records_write_metrics(out, page, &gauges);
	records_write_metrics(out, page, &counters);
	records_free(&gauges);
	records_free(&counters);
}
