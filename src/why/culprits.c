#include "why/culprits.h"

#include "text/json.h"
#include "why/report.h"

/* The machine counts as asleep below both: of one CPU, and of all together. */
#define AWAKE_CPU_PCT 5.0
#define AWAKE_WAKEUPS_PER_S 100.0

/* The watch itself wakes each CPU a few times, to read its counters. */
enum { OWN_WAKEUPS_PER_CPU = 4 };

enum { N_NAMED = 3, INDENT = 2 };

static enum event drain(void *who)
{
	who_drain(who);
	return EVENT_NONE;
}

void culprits_begin(struct culprits *culprits, struct session *session)
{
	const struct options *options = session->options;

	if (options->sysroot || options->cpu_list)
		return;
	culprits->who =
		who_open(&session->meter, &(struct who_config){ .finds_wakeups = true,
								.leaves_self_out = true,
								.no_perf = options->no_perf,
								.privilege = &session->privilege });
	culprits->n_cpus = cpuset_count(&session->meter.machine.online);
	culprits->counts_sleeps = who_limits(culprits->who)->tracing.obstacle;
	culprits->rings = (struct watch){ who_fd(culprits->who), POLLIN, drain, culprits->who };
	loop_watch(&session->loop, &culprits->rings);
	who_begin(culprits->who);
}

/* Rows that name somebody come first. */
static void rank(struct ranking *ranking, const struct usage *usage, enum ranking_order order)
{
	ranking_make(ranking, usage, order, N_NAMED);
	while (ranking->count && ranking->rows[ranking->count - 1].kind >= USAGE_OTHERS)
		ranking->count--;
}

static bool has_function(const struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->count; i++)
		if (ranking->rows[i].kind == USAGE_TIMER || ranking->rows[i].kind == USAGE_WORK)
			return true;
	return false;
}

void culprits_end(struct culprits *culprits, const struct interval *interval)
{
	if (!culprits->who)
		return;
	const struct usage *usage = who_take(culprits->who, interval);
	double awake_wakeups = AWAKE_WAKEUPS_PER_S * to_seconds(interval->length_ns) +
			       OWN_WAKEUPS_PER_CPU * culprits->n_cpus;

	culprits->rings.fd = -1;
	rank(&culprits->running, usage, RANK_BY_CPU);
	rank(&culprits->waking, usage, RANK_BY_WAKEUPS);
	if (culprits->running.total.cpu_pct < AWAKE_CPU_PCT &&
	    culprits->waking.total.wakeups < awake_wakeups) {
		culprits->running.count = culprits->waking.count = 0;
	} else if (has_function(&culprits->waking)) {
		who_name_functions(culprits->who);
		rank(&culprits->waking, usage, RANK_BY_WAKEUPS);
	}
}

void culprits_free(struct culprits *culprits)
{
	ranking_free(&culprits->running);
	ranking_free(&culprits->waking);
	who_close(culprits->who);
}

static void add_list(struct text *out, const char *label, const struct ranking *ranking,
		     bool is_of_wakeups, const struct terminal *terminal)
{
	struct text list = { 0 };

	for (const struct ranked *row = ranking->rows; row < ranking->rows + ranking->count;
	     row++) {
		text_add_format(&list, "%s%s", list.length ? ", " : "", row->name);
		if (row->kind != USAGE_PROCESS)
			text_add_format(&list, " (%s)", usage_kind_name(row->kind));
		if (is_of_wakeups)
			text_add_format(&list, " %.0f/s", row->wakeups_per_s);
		else
			text_add_format(&list, " %.1f%%", row->cpu_pct);
	}
	if (list.length)
		why_add_paragraph(out, terminal, INDENT, "%s: %s", label, text_string(&list));
	text_free(&list);
}

void culprits_add_text(struct text *out, const struct culprits *culprits,
		       const struct terminal *terminal)
{
	if (!culprits_were_found(culprits))
		return;
	why_add_paragraph(out, terminal, 0, "Kept awake by (pwrstat who has more):");
	add_list(out, "CPU time", &culprits->running, false, terminal);
	add_list(out, culprits->counts_sleeps ? "sleeping and waking" : "wake-ups",
		 &culprits->waking, true, terminal);
}

static json_t *describe(const struct ranking *ranking, const char *key, bool is_of_wakeups)
{
	json_t *list = json_array();

	for (size_t i = 0; i < ranking->count; i++) {
		const struct ranked *row = &ranking->rows[i];
		double figure = is_of_wakeups ? row->wakeups_per_s : row->cpu_pct;

		json_array_append_new(list, json_pack("{s:s, s:s, s:o}", "name", row->name, "kind",
						      usage_kind_name(row->kind), key,
						      document_number(round(100 * figure) / 100)));
	}
	return list;
}

void culprits_add_json(json_t *document, const struct culprits *culprits)
{
	if (!culprits_were_found(culprits))
		return;
	json_object_set_new(document, "top_processes",
			    describe(&culprits->running, "cpu_pct", false));
	json_object_set_new(document, "top_wakeups",
			    describe(&culprits->waking,
				     culprits->counts_sleeps ? "sleeps_per_s" : "wakeups_per_s",
				     true));
}
