#include "who/output/recorded.h"

#include "base/parse.h"
#include "text/json.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>

/* Far above any real figure, and low enough that no sum of them overflows. */
#define MAX_FIGURE 1e24

enum { MAX_DOMAINS = 256 };

json_t *who_describe_plan(const struct who_plan *plan)
{
	return json_pack("{s:s, s:b, s:b, s:i, s:i, s:I}", "by", who_by_names[plan->by], "wakeups",
			 plan->ranks_wakeups, "polled", plan->is_polled, "gpus", plan->n_gpus,
			 "packages", plan->n_packages, "top", (json_int_t)plan->top);
}

bool who_restore_plan(struct who_plan *plan, const json_t *object)
{
	int wakeups, polled;
	json_int_t gpus, packages, top;
	const char *by;

	if (json_unpack((json_t *)object, "{s:s, s:b, s:b, s:I, s:I, s:I}", "by", &by, "wakeups",
			&wakeups, "polled", &polled, "gpus", &gpus, "packages", &packages, "top",
			&top) < 0 ||
	    packages < 1 || packages > MAX_DOMAINS || gpus < 0 || gpus > MAX_DOMAINS || top < 0)
		return false;
	*plan = (struct who_plan){ 0, wakeups, polled, (int)packages, (int)gpus, top };
	while (plan->by < N_WHO_BY && strcmp(by, who_by_names[plan->by]) != 0)
		plan->by++;
	return plan->by < N_WHO_BY;
}

static json_t *describe_row(const struct usage_row *row, int n_domains)
{
	json_t *shares = json_array();

	for (int domain = 0; domain < n_domains; domain++)
		json_array_append_new(shares, json_pack("[f, f]", row->shares[domain].joules,
							row->shares[domain].seconds));
	return json_pack("[s, s, i, I, I, o, o, o]", usage_kind_name(row->kind), row->name,
			 row->pid, (json_int_t)row->processes, (json_int_t)row->newcomers,
			 document_number(row->cpu_s), document_number(row->wakeups), shares);
}

json_t *who_describe_usage(const struct usage *usage)
{
	json_t *domains = json_array(), *rows = json_array();

	for (int index = 0; index < usage->n_domains; index++) {
		const struct domain_usage *domain = &usage->domains[index];

		json_array_append_new(domains, json_pack("[f, f, o]", domain->joules, domain->work,
							 document_number(domain->idle_w)));
	}
	for (size_t i = 0; i < usage->count; i++)
		json_array_append_new(rows, describe_row(usage->rows[i], usage->n_domains));
	return json_pack("{s:s, s:o, s:f, s:f, s:b, s:o, s:f, s:o, s:o}", "type", "who", "end_ns",
			 json_sprintf("%" PRId64, usage->end_ns), "watched_s", usage->watched_s,
			 "measured_s", usage->measured_s, "idle_given", usage->idle_is_given,
			 "idle_total_w", document_number(usage->idle_total_w), "gpu_measured_s",
			 usage->gpu_measured_s, "domains", domains, "rows", rows);
}

static bool take_figure(double *figure, const json_t *value)
{
	*figure = json_number_value(value);
	return json_is_number(value) && *figure >= 0 && *figure <= MAX_FIGURE;
}

static bool take_optional(double *figure, const json_t *value)
{
	*figure = NAN;
	return json_is_null(value) || take_figure(figure, value);
}

/* A kind that a later release adds still has its part of the energy. */
static enum usage_kind kind_by_name(const char *name)
{
	for (enum usage_kind kind = USAGE_COMMAND; kind < N_USAGE_KINDS; kind++)
		if (strcmp(name, usage_kind_name(kind)) == 0)
			return kind;
	return USAGE_UNKNOWN;
}

static bool restore_row(struct usage *usage, json_t *list)
{
	json_t *cpu_s, *wakeups, *shares;
	json_int_t pid, processes, newcomers;
	char clean[USAGE_NAME_BYTES];
	const char *kind, *name;

	if (json_unpack(list, "[s, s, I, I, I, o, o, o]", &kind, &name, &pid, &processes,
			&newcomers, &cpu_s, &wakeups, &shares) < 0 ||
	    pid < 0 || pid > INT_MAX || processes < 0 || newcomers < 0)
		return false;
	parse_one_line(clean, sizeof(clean), name, strlen(name));
	struct usage_row *row = usage_row(usage, kind_by_name(kind), (int)pid, clean);
	bool is_valid = take_optional(&row->cpu_s, cpu_s) && take_optional(&row->wakeups, wakeups);

	for (int domain = 0; domain < usage->n_domains && is_valid; domain++) {
		const json_t *share = json_array_get(shares, domain);

		is_valid = take_figure(&row->shares[domain].joules, json_array_get(share, 0)) &&
			   take_figure(&row->shares[domain].seconds, json_array_get(share, 1));
	}
	row->processes = processes;
	row->newcomers = newcomers;
	return is_valid;
}

bool who_restore_usage(struct usage *usage, const json_t *line)
{
	const json_t *domains = json_object_get(line, "domains");
	const json_t *rows = json_object_get(line, "rows");
	const char *end = json_string_value(json_object_get(line, "end_ns"));
	int64_t end_ns;
	bool is_valid =
		end && parse_i64(end, &end_ns) && end_ns == usage->end_ns && json_is_array(rows) &&
		take_figure(&usage->watched_s, json_object_get(line, "watched_s")) &&
		take_figure(&usage->measured_s, json_object_get(line, "measured_s")) &&
		take_optional(&usage->idle_total_w, json_object_get(line, "idle_total_w")) &&

		take_figure(&usage->gpu_measured_s, json_object_get(line, "gpu_measured_s"));

	if (is_valid)
		usage->idle_is_given = json_is_true(json_object_get(line, "idle_given"));
	for (int index = 0; index < usage->n_domains && is_valid; index++) {
		struct domain_usage *domain = &usage->domains[index];
		const json_t *figures = json_array_get(domains, index);

		is_valid = take_figure(&domain->joules, json_array_get(figures, 0)) &&
			   take_figure(&domain->work, json_array_get(figures, 1)) &&
			   take_optional(&domain->idle_w, json_array_get(figures, 2));
	}
	for (size_t i = 0; i < json_array_size(rows) && is_valid; i++)
		is_valid = restore_row(usage, json_array_get(rows, i));
	return is_valid;
}
