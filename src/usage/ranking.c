/* Splits each domain's energy between the idle machine and those who ran, and orders the rows. */
#include "usage/usage.h"

/*
 * A domain's idle energy, or NAN. One figure for several packages is divided so that a cycle costs
 * the same on each, since equal parts would hand the difference between the sockets to whoever
 * runs.
 */
static double idle_joules(const struct usage *usage, int domain)
{
	const struct domain_usage *own = &usage->domains[domain];
	double joules = 0, work = 0;

	if (domain >= usage->n_packages || isnan(usage->idle_total_w))
		return own->idle_w * usage_measured_s(usage, domain);
	for (int package = 0; package < usage->n_packages; package++) {
		joules += usage->domains[package].joules;
		work += usage->domains[package].work;
	}
	double active_joules = fmax(joules - usage->idle_total_w * usage->measured_s, 0);

	return fmax(own->joules - (work > 0 ? active_joules * own->work / work : 0), 0);
}

static double *joules_in(struct ranked *row, const struct usage *usage, int domain)
{
	return domain < usage->n_packages ? &row->joules : &row->gpu_joules;
}

static double claim_of(const struct usage_row *row, int domain, double idle_w)
{
	return fmax(row->shares[domain].joules - idle_w * row->shares[domain].seconds, 0);
}

/* Gives the rows their part of one domain, and returns what is left for the idle machine. */
static double split_domain(struct ranked *rows, const struct usage *usage, int domain,
			   double idle_j)
{
	double idle_w = idle_j / usage_measured_s(usage, domain);
	double joules = usage->domains[domain].joules;
	double active_j = joules - idle_j, claimed_j = 0;

	for (size_t i = 0; i < usage->count; i++)
		claimed_j += claim_of(usage->rows[i], domain, idle_w);
	if (active_j <= 0 || claimed_j <= 0)
		return joules;
	/*
	 * What was drawn while nobody ran stays with the idle machine. Noise can also put an
	 * interval below the idle power, and the claims are then scaled down to what there is.
	 */
	if (claimed_j < active_j * (1 - 1e-9))
		active_j = claimed_j;
	for (size_t i = 0; i < usage->count; i++)
		*joules_in(&rows[i], usage, domain) +=
			claim_of(usage->rows[i], domain, idle_w) * active_j / claimed_j;
	return joules - active_j;
}

/* Splits the packages, or the GPUs. Returns whether the idle power of each is known. */
static bool split_domains(struct ranking *ranking, struct ranked *idle, const struct usage *usage,
			  int first, int end)
{
	int n_known = 0;

	if (usage_measured_s(usage, first) == 0)
		return false;
	for (int domain = first; domain < end; domain++) {
		double idle_j = idle_joules(usage, domain);

		n_known += !isnan(idle_j);
		*joules_in(idle, usage, first) +=
			split_domain(ranking->rows, usage, domain, fmax(idle_j, 0));
		*joules_in(&ranking->total, usage, first) += usage->domains[domain].joules;
	}
	if (!n_known && *joules_in(idle, usage, first) == 0)
		*joules_in(idle, usage, first) = NAN;
	return n_known == end - first;
}

/* The ranking's rows are parallel to the usage's. This adds that of the idle machine. */
static void split_energy(struct ranking *ranking, const struct usage *usage)
{
	struct ranked idle = { .name = "(idle machine)", .cpu_s = NAN, .wakeups = NAN };

	if (split_domains(ranking, &idle, usage, 0, usage->n_packages))
		ranking->idle = usage->idle_is_given ? IDLE_GIVEN : IDLE_LEARNED;
	if (split_domains(ranking, &idle, usage, usage->n_packages, usage->n_domains))
		ranking->gpu_idle = IDLE_LEARNED;
	ranking->rows[ranking->count++] = idle;
}

static bool competes(const struct ranked *row, enum ranking_order order)
{
	return row->kind == USAGE_PROCESS ||
	       (order == RANK_BY_WAKEUPS && row->kind > USAGE_IDLE && row->kind < USAGE_OTHERS);
}

/* The idle machine and the command lead; what has no single owner comes last. */
static int section_of(const struct ranked *row, enum ranking_order order)
{
	if (competes(row, order))
		return USAGE_PROCESS;
	return row->kind == USAGE_INTERRUPT ? USAGE_UNKNOWN : (int)row->kind;
}

static double score_of(const struct ranked *row, enum ranking_order order)
{
	if (order == RANK_BY_POWER)
		return fmax(row->joules, 0) + fmax(row->gpu_joules, 0);
	return fmax(order == RANK_BY_CPU ? row->cpu_s : row->wakeups, 0);
}

static int compare_rows(const void *left_row, const void *right_row, void *by)
{
	const struct ranked *left = left_row, *right = right_row;
	enum ranking_order order = *(enum ranking_order *)by;
	double lead = section_of(right, order) - section_of(left, order);

	if (lead == 0)
		lead = score_of(left, order) - score_of(right, order);
	if (lead == 0)
		lead = score_of(left, RANK_BY_CPU) - score_of(right, RANK_BY_CPU);
	if (lead == 0 && strcmp(left->name, right->name) != 0)
		return strcmp(left->name, right->name);
	if (lead == 0)
		lead = right->pid - left->pid;
	return (lead < 0) - (lead > 0);
}

static bool is_shown(const struct ranked *row, enum ranking_order order)
{
	if (row->kind == USAGE_LOST || row->kind == USAGE_COMMAND)
		return true;
	if (order == RANK_BY_WAKEUPS)
		return row->wakeups > 0;
	if (order == RANK_BY_CPU)
		return row->cpu_s > 0;
	return row->kind == USAGE_IDLE || row->joules > 0 || row->gpu_joules > 0 ||
	       row->cpu_s > 0 || row->wakeups > 0;
}

/* The rows are sorted, so the first that is pooled makes room for the pool. */
static void keep_top(struct ranking *ranking, enum ranking_order order, size_t top)
{
	struct ranked *others = NULL;
	size_t kept = 0, place = 0;

	for (size_t i = 0; i < ranking->count; i++) {
		struct ranked row = ranking->rows[i];

		if (!is_shown(&row, order))
			continue;
		if (row.kind != USAGE_OTHERS && (!competes(&row, order) || place++ < top)) {
			ranking->rows[kept++] = row;
			continue;
		}
		if (!others) {
			others = &ranking->rows[kept++];
			*others = (struct ranked){ .name = OTHERS_NAME, .kind = USAGE_OTHERS };
		}
		others->joules += row.joules;
		others->gpu_joules += row.gpu_joules;
		others->cpu_s += row.cpu_s;
		others->wakeups += row.wakeups;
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
	struct ranked *rows = alloc_resize(ranking->rows, (usage->count + 1) * sizeof(*rows));

	*ranking = (struct ranking){ .rows = rows };
	for (; ranking->count < usage->count; ranking->count++) {
		const struct usage_row *row = usage->rows[ranking->count];

		rows[ranking->count] = (struct ranked){ .name = row->name,
							.kind = row->kind,
							.pid = row->pid,
							.processes = row->processes,
							.cpu_s = row->cpu_s,
							.wakeups = row->wakeups };
		ranking->total.cpu_s += fmax(row->cpu_s, 0);
		ranking->total.wakeups += fmax(row->wakeups, 0);
	}
	if (usage->measured_s > 0 || usage->gpu_measured_s > 0)
		split_energy(ranking, usage);
	qsort_r(rows, ranking->count, sizeof(*rows), compare_rows, &order);
	keep_top(ranking, order, top);
	for (size_t i = 0; i < ranking->count; i++)
		add_rates(&rows[i], usage);
	add_rates(&ranking->total, usage);
}

void ranking_free(struct ranking *ranking)
{
	free(ranking->rows);
	*ranking = (struct ranking){ 0 };
}
