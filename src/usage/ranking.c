/* Splits each domain's energy between the idle machine and those who ran, and orders the rows. */
#include "usage/usage.h"

#include <sys/param.h>

/*
 * One idle figure for several packages is divided so that a cycle costs the same on each, as far as
 * that can be. Equal parts would hand the difference between the sockets to whoever runs.
 */
static double idle_joules(const struct usage *usage, int domain)
{
	double joules = 0, work = 0, own_j = 0, all_j = 0;
	double given_j = usage->idle_total_w * usage->measured_s;

	if (domain >= usage->n_packages || isnan(given_j))
		return usage->domains[domain].idle.watts * usage_measured_s(usage, domain);
	for (EACH(package, usage->domains, usage->n_packages)) {
		joules += package->joules;
		work += package->work;
	}
	for (int package = 0; package < usage->n_packages; package++) {
		double part = work > 0 ? usage->domains[package].work / work : 0;
		double idle_j =
			fmax(usage->domains[package].joules - part * fmax(joules - given_j, 0), 0);

		own_j += package == domain ? idle_j : 0;
		all_j += idle_j;
	}
	return all_j > given_j ? own_j * given_j / all_j : own_j;
}

static double *joules_in(struct ranked *row, const struct usage *usage, int domain)
{
	return domain < usage->n_packages ? &row->joules : &row->gpu_joules;
}

static double above_idle_j(const struct usage_row *row, int domain, double idle_w)
{
	return row->shares[domain].joules - idle_w * row->shares[domain].seconds;
}

/*
 * Gives the rows their part of one domain, and returns what is left for the idle machine. Time in
 * which nobody ran there, as while it was offline, bears on no row. Noise can put a row below the
 * idle power, and the others' claims are then scaled down to what there is.
 */
static double split_domain(struct ranked *rows, const struct usage *usage, int domain,
			   double idle_j)
{
	double idle_w = idle_j / usage_measured_s(usage, domain), active_j = 0, claimed_j = 0;

	for (size_t i = 0; i < usage->count; i++) {
		active_j += above_idle_j(usage->rows[i], domain, idle_w);
		claimed_j += fmax(above_idle_j(usage->rows[i], domain, idle_w), 0);
	}
	for (size_t i = 0; i < usage->count && active_j > 0; i++)
		*joules_in(&rows[i], usage, domain) +=
			fmax(above_idle_j(usage->rows[i], domain, idle_w), 0) * active_j /
			claimed_j;
	return fmax(usage->domains[domain].joules - fmax(active_j, 0), 0);
}

/*
 * Whoever ran in a domain whose idle power is unknown has no figure. What a GPU did for nobody in
 * sight keeps its part, since that is charged to no process.
 */
static void withhold(struct ranked *rows, const struct usage *usage, int domain, bool from_all)
{
	for (size_t i = 0; i < usage->count; i++) {
		const struct share *share = &usage->rows[i]->shares[domain];

		if (domain >= usage->n_packages && rows[i].kind == USAGE_UNKNOWN)
			rows[i].gpu_joules += share->joules;
		else if (from_all || share->seconds > 0 || share->joules > 0)
			*joules_in(&rows[i], usage, domain) = NAN;
	}
}

/* Splits the packages, or the GPUs. Returns the least trusted of their idle powers. */
static enum idle_source split_domains(struct ranking *ranking, struct ranked *idle,
				      const struct usage *usage, int first, int end)
{
	bool knows_none = !FIND(usage->domains + first, end - first, it->idle.source);
	enum idle_source least = IDLE_GIVEN;

	if (first == end || usage_measured_s(usage, first) == 0)
		return IDLE_UNKNOWN;
	for (int domain = first; domain < end; domain++) {
		const struct domain_usage *own = &usage->domains[domain];

		if (own->idle.source)
			*joules_in(idle, usage, first) += split_domain(ranking->rows, usage, domain,
								       idle_joules(usage, domain));
		else
			withhold(ranking->rows, usage, domain, knows_none);
		*joules_in(&ranking->total, usage, first) += own->joules;
		least = MIN(least, own->idle.source);
		ranking->idle_is_remembered |= own->idle.is_remembered;
	}
	if (knows_none)
		*joules_in(idle, usage, first) = NAN;
	return least;
}

/*
 * The ranking's rows are parallel to the usage's. This adds that of the idle machine, and returns
 * whether all could be split. If not it adds a row for the rest, which is filled in last.
 */
static bool split_energy(struct ranking *ranking, const struct usage *usage)
{
	struct ranked idle = { .name = "(idle machine)", .cpu_s = NAN, .wakeups = NAN };

	ranking->idle = split_domains(ranking, &idle, usage, 0, usage->n_packages);
	ranking->gpu_idle =
		split_domains(ranking, &idle, usage, usage->n_packages, usage->n_domains);
	ranking->rows[ranking->count++] = idle;
	if ((ranking->idle || usage->measured_s == 0) &&
	    (ranking->gpu_idle || usage->gpu_measured_s == 0))
		return true;
	ranking->rows[ranking->count++] =
		(struct ranked){ "(not split)", USAGE_UNSPLIT, .cpu_s = NAN, .wakeups = NAN };
	return false;
}

static void fill_unsplit(struct ranking *ranking)
{
	struct ranked *unsplit = FIND(ranking->rows, ranking->count, it->kind == USAGE_UNSPLIT);
	double joules = ranking->total.joules, gpu_joules = ranking->total.gpu_joules;

	if (!unsplit)
		return;
	for (size_t i = 0; i < ranking->count; i++) {
		joules -= fmax(ranking->rows[i].joules, 0);
		gpu_joules -= fmax(ranking->rows[i].gpu_joules, 0);
	}
	unsplit->joules = ranking->idle ? 0 : fmax(joules, 0);
	unsplit->gpu_joules = ranking->gpu_idle ? 0 : fmax(gpu_joules, 0);
}

static bool competes(const struct ranked *row, enum ranking_order order)
{
	return row->kind == USAGE_PROCESS ||
	       (order == RANK_BY_WAKEUPS && row->kind >= USAGE_COMMAND && row->kind < USAGE_OTHERS);
}

/* The idle machine and the command lead; what has no single owner comes last. */
static int section_of(const struct ranked *row, enum ranking_order order)
{
	if (competes(row, order))
		return USAGE_PROCESS;
	return row->kind == USAGE_INTERRUPT ? USAGE_UNKNOWN : (int)row->kind;
}

static double score_of(const struct ranked *row, enum ranking_order order, bool is_split)
{
	if (order != RANK_BY_POWER)
		return fmax(order == RANK_BY_CPU ? row->cpu_s : row->wakeups, 0);
	return is_split ? row->joules + row->gpu_joules : row->ran_s;
}

static int compare_rows(const void *left_row, const void *right_row, void *by)
{
	const struct ranked *left = left_row, *right = right_row;
	enum ranking_order order = *(enum ranking_order *)by;
	double lead = section_of(right, order) - section_of(left, order);

	if (lead == 0)
		lead = left->score - right->score;
	if (lead == 0)
		lead = left->ran_s - right->ran_s;
	if (lead == 0 && strcmp(left->name, right->name) != 0)
		return strcmp(left->name, right->name);
	if (lead == 0)
		lead = right->pid - left->pid;
	return (lead < 0) - (lead > 0);
}

static bool is_shown(const struct ranked *row, enum ranking_order order)
{
	if (row->kind == USAGE_LOST ||
	    (row->kind == USAGE_COMMAND && !usage_is_named(row->kind, row->name)))
		return true;
	if (order != RANK_BY_POWER)
		return row->score > 0;
	return row->kind < USAGE_COMMAND || row->joules > 0 || row->gpu_joules > 0 ||
	       row->ran_s > 0 || row->wakeups > 0;
}

/* The rows are sorted, so the first that is pooled makes room for its pool. */
static void keep_top(struct ranking *ranking, enum ranking_order order, size_t top)
{
	struct ranked *pools[2] = { 0 };
	size_t kept = 0, places[2] = { 0 };

	for (size_t i = 0; i < ranking->count; i++) {
		struct ranked row = ranking->rows[i];
		bool is_command = row.kind == USAGE_COMMAND;
		bool has_place =
			is_command ? usage_is_named(row.kind, row.name) : row.kind != USAGE_OTHERS;

		if (!is_shown(&row, order) && !(top == WITH_THE_UNUSED && order == RANK_BY_POWER &&
						row.kind == USAGE_PROCESS))
			continue;
		if (has_place &&
		    (!(is_command || competes(&row, order)) || places[is_command]++ < top)) {
			ranking->rows[kept++] = row;
			continue;
		}
		if (!pools[is_command]) {
			pools[is_command] = &ranking->rows[kept++];
			*pools[is_command] =
				is_command ? (struct ranked){ COMMAND_NAME, USAGE_COMMAND }
					   : (struct ranked){ OTHERS_NAME, USAGE_OTHERS };
		}
		pools[is_command]->joules += row.joules;
		pools[is_command]->gpu_joules += row.gpu_joules;
		pools[is_command]->cpu_s += row.cpu_s;
		pools[is_command]->wakeups += row.wakeups;
	}
	ranking->count = kept;
}

static void add_rates(struct ranked *row, const struct usage *usage)
{
	double seconds = usage->watched_s > 0 ? usage->watched_s : NAN;

	if (usage->measured_s == 0)
		row->joules = NAN;
	if (usage->gpu_measured_s == 0)
		row->gpu_joules = NAN;
	row->watts = row->joules / usage->measured_s;
	row->gpu_watts = row->gpu_joules / usage->gpu_measured_s;
	row->cpu_pct = 100 * row->cpu_s / seconds;
	row->wakeups_per_s = row->wakeups / seconds;
}

void ranking_make(struct ranking *ranking, const struct usage *usage, enum ranking_order order,
		  size_t top)
{
	struct ranked *rows = alloc_resize(ranking->rows, (usage->count + 2) * sizeof(*rows));

	*ranking = (struct ranking){ .rows = rows };
	for (; ranking->count < usage->count; ranking->count++) {
		const struct usage_row *row = usage->rows[ranking->count];

		rows[ranking->count] = (struct ranked){ .name = row->name,
							.kind = row->kind,
							.pid = row->pid,
							.processes = row->processes,
							.cpu_s = row->cpu_s,
							.wakeups = row->wakeups,
							.ran_s = fmax(row->cpu_s, 0) };
		for (int gpu = usage->n_packages; gpu < usage->n_domains; gpu++)
			rows[ranking->count].ran_s += row->shares[gpu].seconds;
		ranking->total.cpu_s += fmax(row->cpu_s, 0);
		ranking->total.wakeups += fmax(row->wakeups, 0);
	}
	bool is_split = (usage->measured_s > 0 || usage->gpu_measured_s > 0) &&
			split_energy(ranking, usage);

	for (size_t i = 0; i < ranking->count; i++)
		rows[i].score = score_of(&rows[i], order, is_split);
	qsort_r(rows, ranking->count, sizeof(*rows), compare_rows, &order);
	keep_top(ranking, order, top);
	fill_unsplit(ranking);
	for (size_t i = 0; i < ranking->count; i++)
		add_rates(&rows[i], usage);
	add_rates(&ranking->total, usage);
}

void ranking_free(struct ranking *ranking)
{
	free(ranking->rows);
	*ranking = (struct ranking){ 0 };
}
