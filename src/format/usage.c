/* Ranks an interval's usage, and describes its rows for each kind of output. */
#include "format/usage.h"

#include <inttypes.h>

/* Long enough for a series' last rise to have been scraped. */
#define RETIRE_AFTER_NS (600 * NS_PER_S)

/*
 * Prometheus counts only the rises that it sees. A series that appears therefore stands at its old
 * value for as long as a scrape may take to come, or all of a short pod's energy would be lost.
 */
#define ANNOUNCED_FOR_NS (60 * NS_PER_S)

/* A name's weight is its use over about this time. A series yields to twice its weight. */
#define WEIGHED_OVER_S 60.0
#define HOLDERS_ADVANTAGE 2

/* Energy that is known for less of the time than this is only a part. */
#define WHOLE_SHARE 0.999

#define IDLE_UNKNOWN_TEXT                                                                        \
	"idle power is not known yet, so the energy is (not split); let the load vary, or give " \
	"--idle-watts"
#define GPU_IDLE_UNKNOWN_TEXT "GPU's idle power is not known yet, so its energy is (not split)"

/* A node may have 250 pods of several containers each, besides those that have just ended. */
enum { DEFAULT_SERIES = 100, DEFAULT_POD_SERIES = 1000, MAX_HIDDEN_SERIES = 2048 };
enum { DEFAULT_TOP = 15, WATT_DECIMALS = 3, JOULE_DECIMALS = 6 };

static inline void add(struct records *records, bool is_given, const char *key, double value,
		       int decimals)
{
	records_add_number(records, (struct field){ key, decimals, .is_left_out = !is_given },
			   value);
}

/* The fields of the logs. */
static void add_row(struct records *records, const struct usage_plan *plan,
		    const struct ranking *ranking, const struct ranked *row)
{
	bool of_power = !plan->ranks_wakeups;

	records_add_text(records, (struct field){ "name" }, row->name);
	add(records, plan->by == USAGE_BY_PROCESS, "pid", row->pid ? (double)row->pid : NAN, 0);
	records_add_text(records, (struct field){ "kind" }, usage_kind_names[row->kind]);
	add(records, plan->by == USAGE_BY_NAME, "processes",
	    row->processes ? (double)row->processes : NAN, 0);
	add(records, of_power, "cpu_pct", row->cpu_pct, 3);
	add(records, true, "wakeups_per_s", plan->is_polled ? NAN : row->wakeups_per_s, 2);
	add(records, !of_power && plan->is_polled, "sleeps_per_s", row->wakeups_per_s, 2);
	add(records, of_power, "est_w", row->watts, WATT_DECIMALS);
	add(records, of_power, "est_j", row->joules, JOULE_DECIMALS);
	add(records, plan->n_gpus, "est_gpu_w", row->gpu_watts, WATT_DECIMALS);
	add(records, plan->n_gpus, "est_gpu_j", row->gpu_joules, JOULE_DECIMALS);
	add(records, of_power, "pkg_j", ranking->total.joules, JOULE_DECIMALS);
	records_add_text(records, (struct field){ "idle_power", .is_left_out = !of_power },
			 idle_source_names[ranking->idle]);
	records_end_row(records);
}

/* Whether it is traced and has GPUs is not known until the run starts. */
bool usage_owns_key(const struct usage_plan *plan, const char *key)
{
	struct usage_plan widest = *plan;
	struct records records FREED_BY(records_free) = { 0 };

	widest.is_polled = true;
	widest.n_gpus = 1;
	add_row(&records, &widest, &(struct ranking){ 0 }, &(struct ranked){ 0 });
	return FIND(records.fields, records.n_fields, it->key && !strcmp(it->key, key));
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
	for (EACH(row, ranking->rows, ranking->count)) {
		double *figure = (double *)((char *)row + offset);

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

void usage_add_rows(struct records *records, const struct run_info *run,
		    const struct interval *interval)
{
	const struct usage_plan *plan = run->usage;

	if (!interval) {
		add_row(records, plan, &(struct ranking){ 0 }, &(struct ranked){ 0 });
		records_clear(records);
		return;
	}
	struct ranking ranking FREED_BY(ranking_free) =
		rank(plan, interval->usage, plan->top ? plan->top : SIZE_MAX);
	double least_s = WHOLE_SHARE * to_seconds(interval->length_ns);

	round_rows(&ranking, offsetof(struct ranked, watts), WATT_DECIMALS);
	round_rows(&ranking, offsetof(struct ranked, joules), JOULE_DECIMALS);
	tell_unsplit(run->notices, &ranking);
	/* A row has no mark for joules that are only a part. */
	ranking.total.joules *= interval->usage->measured_s < least_s ? NAN : 1;
	for (EACH(row, ranking.rows, ranking.count)) {
		row->joules *= interval->usage->measured_s < least_s ? NAN : 1;
		row->gpu_joules *= interval->usage->gpu_measured_s < least_s ? NAN : 1;
		add_row(records, plan, &ranking, row);
	}
}

struct view {
	const struct usage_plan *plan;
	struct ranking ranking;
	const struct topology *topology;
	bool has_watts, has_joules;
	int watt_decimals;
};

static void add_heading(struct text *out, const struct view *view, const struct interval *interval)
{
	const struct usage *usage = interval->usage;
	const struct ranking *ranking = &view->ranking;
	const struct ranked *total = &ranking->total;
	double seconds = to_seconds(interval->length_ns);
	int decimals = seconds < 0.95 ? 3 : 1;
	bool has_lost = FIND(ranking->rows, ranking->count, it->kind == USAGE_LOST);
	const char *at_least = has_lost ? "at least " : "";

	if (!view->has_watts && isnan(total->cpu_pct)) {
		text_add_format(out, "Nothing is known of %.*f s.", decimals, seconds);
	} else if (view->plan->ranks_wakeups) {
		const struct topology *topology = view->topology;
		bool is_one = !topology->watches_all && cpuset_count(&topology->chosen) == 1;

		text_add(out, view->plan->is_polled ? "Sleeps of processes"
			      : is_one              ? "Wake-ups of CPU"
						    : "Wake-ups of CPUs");
		if (!topology->watches_all) {
			text_add_char(out, ' ');
			text_add_cpu_list(out, &topology->chosen);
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
	if (view->has_watts && usage->measured_s < seconds * WHOLE_SHARE)
		text_add_format(out, " Energy is missing for another %.*f s.", decimals,
				seconds - usage->measured_s);
	if (has_lost)
		text_add(out, " Records were lost, so each row is only the least that it used.");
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

static void show(struct table *table, bool is_shown, struct table_column column, double value,
		 int decimals)
{
	if (is_shown)
		table_add_number(table_under(table, column), isfinite(value) ? value : NAN,
				 decimals);
}

static void add_shown_row(struct table *table, const struct view *view, const struct ranked *row)
{
	const struct usage_plan *plan = view->plan;
	const struct ranked *total = &view->ranking.total;
	struct table_column share = { "Share%", .drop_rank = 1 };
	struct table_column wakeups = { plan->is_polled ? "Sleeps/s" : "Wakeups/s",
					.drop_rank = plan->ranks_wakeups ? 0 : 2 };
	struct text name FREED_BY(text_free) = { 0 };

	show(table, view->has_joules, (struct table_column){ "Joules", .width = 8, .drop_rank = 3 },
	     row->joules, 1);
	show(table, view->has_watts, (struct table_column){ "Watt", .width = 7 }, row->watts,
	     view->watt_decimals);
	show(table, view->has_watts, share, 100 * row->watts / total->watts, 1);
	show(table, plan->n_gpus, (struct table_column){ "GPUWatt" }, row->gpu_watts, 1);
	show(table, !plan->ranks_wakeups, (struct table_column){ "CPU%", .width = 6 }, row->cpu_pct,
	     1);
	show(table, plan->ranks_wakeups || !plan->is_polled, wakeups, row->wakeups_per_s,
	     plan->ranks_wakeups ? 1 : 0);
	show(table, plan->ranks_wakeups, share, 100 * row->wakeups / total->wakeups, 1);
	show(table, plan->by == USAGE_BY_PROCESS, (struct table_column){ "PID", .width = 7 },
	     row->pid ? (double)row->pid : NAN, 0);
	if (plan->ranks_wakeups)
		table_add(TABLE_UNDER(table, "Kind", .align = TABLE_LEFT, .width = 9),
			  row->kind < USAGE_OTHERS ? usage_kind_names[row->kind] : "-");
	if (row->kind == USAGE_COMMAND && usage_is_named(row->kind, row->name))
		text_add(&name, COMMAND_NAME " ");
	text_add(&name, row->name);
	if (row->processes > 1)
		text_add_format(&name, " (%" PRIu64 " processes)", row->processes);
	table_add(TABLE_UNDER(table, "Name", .align = TABLE_CUT), text_string(&name));
	table->styles[table->n_rows - 1] = row->kind == USAGE_COMMAND ? STYLE_BOLD : NULL;
}

void usage_add_table(struct doc *doc, const struct output_config *config,
		     const struct interval *interval, bool is_total)
{
	const struct usage_plan *plan = config->run->usage;
	struct view view = { plan, rank(plan, interval->usage, plan->top ? plan->top : DEFAULT_TOP),
			     &config->run->machine->topology };
	struct ranking *ranking = &view.ranking;
	struct table table FREED_BY(table_free) = { 0 };

	view.has_watts = !plan->ranks_wakeups && !isnan(ranking->total.joules);
	view.has_joules = view.has_watts && is_total;
	view.watt_decimals = ranking->total.watts < 100 ? 2 : 1;
	round_rows(ranking, offsetof(struct ranked, joules), 1);
	round_rows(ranking, offsetof(struct ranked, watts), view.watt_decimals);
	round_rows(ranking, offsetof(struct ranked, gpu_watts), 1);
	add_heading(&doc->words, &view, interval);
	if (ranking->count && ranking->rows[0].kind == USAGE_IDLE &&
	    isnan(ranking->rows[0].watts) && isnan(ranking->rows[0].gpu_watts))
		memmove(ranking->rows, ranking->rows + 1,
			--ranking->count * sizeof(*ranking->rows));
	doc_flush(doc, DOC_PLAIN);
	doc_gap(doc);
	for (EACH(row, ranking->rows, ranking->count))
		add_shown_row(&table, &view, row);
	doc_table(doc, &table, "shares");
	ranking_free(ranking);
}

enum { JOULES, GPU_JOULES, CPU_S, WAKEUPS, N_COUNTS };

static const struct field count_fields[N_COUNTS] = {
	{ NULL, 6, .metric = "who_estimated_joules_total",
	  .help = "Package energy, shared out by estimate" },
	{ NULL, 6, .metric = "who_estimated_gpu_joules_total",
	  .help = "GPU energy, shared out by estimate" },
	{ NULL, 6, .metric = "who_cpu_seconds_total", .help = "CPU time" },
	{ NULL, 6, .metric = "who_wakeups_total", .help = "Wake-ups of sleeping CPUs" },
};

/* Those after the first three are Kubernetes's own, for the parts of a pod's name. */
static const char *const labels[] = { "by", "name", "kind", "namespace", "pod", "container" };

enum { FIRST_POD_LABEL = 3 };

/* One that loses its place is hidden, and goes on from the same counts should it come back. */
struct named_series {
	char name[USAGE_NAME_BYTES];
	enum usage_kind kind;
	uint64_t key;
	double counts[N_COUNTS]; /* each is NAN until it has been measured */
	double announced[N_COUNTS];
	double weight;
	int64_t used_ns, announced_until_ns;
	bool is_shown, was_shown;
};

bool usage_has_label(const struct usage_plan *plan, const char *key)
{
	return FIND(labels, usage_names_pods(plan->by) ? ARRAY_SIZE(labels) : FIRST_POD_LABEL,
		    strcmp(*it, key) == 0);
}

static struct named_series *find_series(struct usage_series *series, enum usage_kind kind,
					const char *name)
{
	uint64_t key = text_hash(name, kind);
	struct named_series *own =
		FIND(series->items, series->count,
		     it->key == key && it->kind == kind && !strcmp(it->name, name));

	if (own)
		return own;
	own = APPEND(series->items, series->count);
	*own = (struct named_series){ "", kind, key, { NAN, NAN, NAN, NAN } };
	strncpy(own->name, name, sizeof(own->name) - 1);
	return own;
}

/* The run's own start is as abrupt as that of any counter. */
static void show_series(struct named_series *own, const struct interval *interval)
{
	if (!own->is_shown && interval->end_ns - interval->length_ns >= ANNOUNCED_FOR_NS) {
		memcpy(own->announced, own->counts, sizeof(own->counts));
		own->announced_until_ns = interval->end_ns + ANNOUNCED_FOR_NS;
	}
	own->is_shown = own->was_shown = true;
}

static double claim_of(const struct named_series *own)
{
	if (!usage_is_named(own->kind, own->name))
		return INFINITY;
	return own->weight * (own->is_shown ? HOLDERS_ADVANTAGE : 1);
}

static int stronger_first(const void *left, const void *right)
{
	return (claim_of(left) < claim_of(right)) - (claim_of(left) > claim_of(right));
}

/* Those that have never been shown have no counts to keep. */
static void give_places(struct usage_series *series, uint64_t n_places,
			const struct interval *interval)
{
	size_t kept = 0, n_hidden = 0;

	if (series->count)
		qsort(series->items, series->count, sizeof(*series->items), stronger_first);
	for (EACH(own, series->items, series->count)) {
		bool is_named = usage_is_named(own->kind, own->name);
		bool is_in_use = interval->end_ns - own->used_ns < RETIRE_AFTER_NS;

		if (!is_named || (is_in_use && n_places))
			show_series(own, interval);
		else
			own->is_shown = false;
		n_places -= is_named && own->is_shown;
		if (own->is_shown ||
		    ((is_in_use || own->was_shown) && n_hidden++ < MAX_HIDDEN_SERIES))
			series->items[kept++] = *own;
	}
	series->count = kept;
}

static void count(struct usage_series *series, const struct usage_plan *plan,
		  const struct ranked *row, const struct interval *interval)
{
	const double rises[N_COUNTS] = { row->joules, row->gpu_joules,
					 plan->ranks_wakeups ? NAN : row->cpu_s,
					 plan->is_polled ? NAN : row->wakeups };
	struct named_series *own = find_series(series, row->kind, row->name);

	if (!own->is_shown)
		own = row->kind == USAGE_COMMAND ? find_series(series, USAGE_COMMAND, COMMAND_NAME)
						 : find_series(series, USAGE_OTHERS, OTHERS_NAME);
	show_series(own, interval);
	for (int i = 0; i < N_COUNTS; i++)
		if (!isnan(rises[i]))
			own->counts[i] = fmax(own->counts[i], 0) + rises[i];
}

void usage_series_add(struct usage_series *series, const struct run_info *run,
		      const struct interval *interval)
{
	const struct usage_plan *plan = run->usage;
	struct ranking ranking FREED_BY(ranking_free) =
		rank(plan, interval->usage, WITH_THE_UNUSED);
	double fading = exp(-to_seconds(interval->length_ns) / WEIGHED_OVER_S);
	uint64_t n_places = usage_names_pods(plan->by) ? DEFAULT_POD_SERIES : DEFAULT_SERIES;

	for (size_t i = 0; i < series->count; i++)
		series->items[i].weight *= fading;
	for (EACH(row, ranking.rows, ranking.count)) {
		struct named_series *own = find_series(series, row->kind, row->name);

		own->weight += row->score;
		own->used_ns = interval->end_ns;
	}
	give_places(series, plan->top ? plan->top : n_places, interval);
	for (size_t i = 0; i < ranking.count; i++)
		count(series, plan, &ranking.rows[i], interval);
	series->has_energy = !isnan(ranking.total.joules);
	series->idle = ranking.idle;
	tell_unsplit(run->notices, &ranking);
}

static void add_series(struct records *records, const struct usage_plan *plan,
		       const struct named_series *own, int64_t now_ns)
{
	const char *values[] = { usage_by_names[plan->by], own->name, usage_kind_names[own->kind] };
	bool is_of_pod =
		own->kind == USAGE_PROCESS && usage_names_pods(plan->by) &&
		(plan->by == USAGE_BY_NAMESPACE ? own->name[0] != '(' : !!strchr(own->name, '/'));
	char *parts = is_of_pod ? (char *)records_keep(records, "%s", own->name) : NULL;
	/* Prometheus would fill in a label that is not there from pwrstat's own pod. */
	const char *none = plan->place == USAGE_BESIDE && usage_names_pods(plan->by) ? "" : NULL;

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		records_add_text(records, (struct field){ .label = labels[i] },
				 i < FIRST_POD_LABEL ? values[i]
				 : parts             ? strsep(&parts, "/")
						     : none);
	for (int i = 0; i < N_COUNTS; i++)
		records_add_number(records, count_fields[i],
				   now_ns < own->announced_until_ns && !isnan(own->counts[i])
					   ? fmax(own->announced[i], 0)
					   : own->counts[i]);
	records_end_row(records);
}

void usage_series_write(struct text *out, struct metrics_page *page,
			const struct usage_series *series, const struct usage_plan *plan,
			const struct interval *so_far, bool is_last)
{
	struct records gauges FREED_BY(records_free) = { 0 },
			      counters FREED_BY(records_free) = { 0 };

	records_add_text(&gauges, (struct field){ .label = "by" }, usage_by_names[plan->by]);
	records_add_metric(&gauges, "who_last_sample_timestamp_seconds",
			   "When the last interval ended", to_seconds(so_far->end_epoch_ns));
	records_add_metric(&gauges, "who_idle_known",
			   "1 once the idle power is known; until then the energy is (not split)",
			   series->has_energy ? (double)(series->idle != IDLE_UNKNOWN) : NAN);
	records_add_metric(&gauges, "who_idle_fitted",
			   "1 if the idle power is fitted, and so includes the cost of being awake",
			   series->idle ? (double)(series->idle == IDLE_FITTED) : NAN);
	records_end_row(&gauges);
	for (EACH(own, series->items, series->count))
		if (own->is_shown)
			add_series(&counters, plan, own, is_last ? INT64_MAX : so_far->end_ns);
	records_write_metrics(out, page, &gauges);
	records_write_metrics(out, page, &counters);
}
