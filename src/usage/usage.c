#include "usage/usage.h"

/* Lets one order weigh rows that only run against rows that only wake a CPU. */
#define WAKEUP_WORTH_S 50e-6

const char *const usage_by_names[N_USAGE_BY] = {
	[USAGE_BY_NAME] = "name",     [USAGE_BY_PROCESS] = "process",
	[USAGE_BY_UNIT] = "unit",     [USAGE_BY_CONTAINER] = "container",
	[USAGE_BY_CGROUP] = "cgroup", [USAGE_BY_USER] = "user",
	[USAGE_BY_POD] = "pod",       [USAGE_BY_NAMESPACE] = "namespace",
};

const char *const usage_kind_names[N_USAGE_KINDS] = {
	[USAGE_IDLE] = "idle",           [USAGE_COMMAND] = "command", [USAGE_PROCESS] = "process",
	[USAGE_INTERRUPT] = "interrupt", [USAGE_TIMER] = "timer",     [USAGE_WORK] = "work",
	[USAGE_OTHERS] = "others",       [USAGE_UNKNOWN] = "unknown", [USAGE_LOST] = "lost",
	[USAGE_UNSPLIT] = "unsplit",
};

const char *const idle_source_names[N_IDLE_SOURCES] = {
	[IDLE_UNKNOWN] = "unknown",   [IDLE_LEARNED] = "learned", [IDLE_FITTED] = "fitted",
	[IDLE_MEASURED] = "measured", [IDLE_GIVEN] = "given",
};

void usage_init(struct usage *usage, int n_packages, int n_gpus)
{
	int n_domains = n_packages + n_gpus;

	*usage = (struct usage){ .domains = ALLOC(struct domain_usage, n_domains),
				 .n_packages = n_packages,
				 .n_domains = n_domains,
				 .idle_total_w = NAN };
}

static void free_row(void *row)
{
	free(((struct usage_row *)row)->name);
	free(row);
}

void usage_clear(struct usage *usage)
{
	lookup_free(&usage->index, free_row);
	usage->count = 0;
	for (int domain = 0; domain < usage->n_domains; domain++)
		usage->domains[domain] =
			(struct domain_usage){ .idle = usage->domains[domain].idle };
	usage->watched_s = usage->measured_s = usage->gpu_measured_s = 0;
}

void usage_free(struct usage *usage)
{
	usage_clear(usage);
	free(usage->rows);
	free(usage->domains);
	*usage = (struct usage){ 0 };
}

/* The key under which the row is, or else a free one. */
static uint64_t find_key(const struct usage *usage, enum usage_kind kind, int pid, const char *name)
{
	uint64_t key = text_hash(name, (uint64_t)pid * N_USAGE_KINDS + kind);

	for (const struct usage_row *row; (row = lookup_get(&usage->index, key)); key++)
		if (row->kind == kind && row->pid == pid && strcmp(row->name, name) == 0)
			break;
	return key;
}

static struct usage_row *find_or_add(struct usage *usage, enum usage_kind kind, int pid,
				     const char *name)
{
	uint64_t key = find_key(usage, kind, pid, name);
	struct usage_row *row = lookup_get(&usage->index, key);

	if (row)
		return row;
	row = alloc_zeroed(1, sizeof(*row) + usage->n_domains * sizeof(row->shares[0]));
	*row = (struct usage_row){ .kind = kind, .pid = pid, .name = alloc_string(name) };
	*APPEND(usage->rows, usage->count) = row;
	lookup_put(&usage->index, key, row);
	return row;
}

static void add_row(struct usage_row *sum, const struct usage_row *row, int n_domains)
{
	sum->cpu_s += row->cpu_s;
	sum->wakeups += row->wakeups;
	sum->processes += sum->processes ? row->newcomers : row->processes;
	sum->newcomers += row->newcomers;
	for (int domain = 0; domain < n_domains; domain++) {
		sum->shares[domain].joules += row->shares[domain].joules;
		sum->shares[domain].seconds += row->shares[domain].seconds;
		sum->shares[domain].work += row->shares[domain].work;
	}
}

static double size_of(const struct usage_row *row)
{
	if (!usage_is_named(row->kind, row->name))
		return INFINITY;
	return fmax(row->cpu_s, 0) + fmax(row->wakeups, 0) * WAKEUP_WORTH_S;
}

static int larger_first(const void *left, const void *right)
{
	double left_size = size_of(*(struct usage_row *const *)left);
	double right_size = size_of(*(struct usage_row *const *)right);

	return (left_size < right_size) - (left_size > right_size);
}

static void pool_smaller_half(struct usage *usage)
{
	struct usage_row *others = find_or_add(usage, USAGE_OTHERS, 0, OTHERS_NAME);
	struct usage_row *command = FIND(usage->rows, usage->count, (*it)->kind == USAGE_COMMAND)
					    ? find_or_add(usage, USAGE_COMMAND, 0, COMMAND_NAME)
					    : others;

	qsort(usage->rows, usage->count, sizeof(struct usage_row *), larger_first);
	while (usage->count > MAX_USAGE_ROWS / 2) {
		struct usage_row *row = usage->rows[usage->count - 1];

		if (row == others || row == command)
			break;
		add_row(row->kind == USAGE_COMMAND ? command : others, row, usage->n_domains);
		free_row(usage->rows[--usage->count]);
	}
	others->processes = others->newcomers = command->processes = command->newcomers = 0;
	lookup_free(&usage->index, NULL);
	for (EACH(row, usage->rows, usage->count))
		lookup_put(&usage->index, find_key(usage, (*row)->kind, (*row)->pid, (*row)->name),
			   *row);
}

struct usage_row *usage_row(struct usage *usage, enum usage_kind kind, int pid, const char *name)
{
	if (usage->count >= MAX_USAGE_ROWS)
		pool_smaller_half(usage);
	return find_or_add(usage, kind, pid, name);
}

struct usage_row *usage_lost_row(struct usage *usage)
{
	struct usage_row *row = usage_row(usage, USAGE_LOST, 0, LOST_NAME);

	row->cpu_s = row->wakeups = NAN;
	return row;
}

void usage_share_out(struct usage *usage)
{
	for (int domain = 0; domain < usage->n_domains; domain++) {
		struct domain_usage *whole = &usage->domains[domain];
		double seconds = usage_measured_s(usage, domain), work = 0;

		if (seconds == 0)
			whole->joules = whole->work = 0;
		struct usage_row *lost = whole->has_a_gap ? usage_lost_row(usage) : NULL;

		for (size_t i = 0; i < usage->count; i++)
			work += usage->rows[i]->shares[domain].work;
		for (size_t i = 0; i < usage->count; i++) {
			struct share *share = &usage->rows[i]->shares[domain];
			double fraction = lost       ? usage->rows[i] == lost
					  : work > 0 ? share->work / work
						     : 0;

			*share = (struct share){ fraction * whole->joules, fraction * seconds };
		}
	}
}

/*
 * Shares are split by the sum's last idle power, which is the best known. But one that was measured
 * over a minute was true then, so if it changes, the shares so far keep what was above it.
 */
static void follow_idle(struct usage *sum, int index, struct idle_power later)
{
	struct domain_usage *domain = &sum->domains[index];
	bool is_measured = later.source == IDLE_MEASURED;

	if (domain->settled_w &&
	    !(is_measured && fabs(later.watts / domain->settled_w - 1) < 0.05)) {
		for (EACH(row, sum->rows, sum->count)) {
			struct share *share = &(*row)->shares[index];

			*share = (struct share){ fmax(
				share->joules - domain->settled_w * share->seconds, 0) };
		}
		domain->settled_w = 0;
	}
	if (!domain->settled_w && is_measured && usage_measured_s(sum, index) >= 60)
		domain->settled_w = later.watts;
	domain->idle = later;
}

void usage_merge(struct usage *sum, const struct usage *later)
{
	if (!sum->domains)
		usage_init(sum, later->n_packages, later->n_domains - later->n_packages);
	sum->watched_s += later->watched_s;
	sum->measured_s += later->measured_s;
	sum->gpu_measured_s += later->gpu_measured_s;
	sum->idle_total_w = later->idle_total_w;
	for (int domain = 0; domain < sum->n_domains; domain++) {
		sum->domains[domain].joules += later->domains[domain].joules;
		sum->domains[domain].work += later->domains[domain].work;
		follow_idle(sum, domain, later->domains[domain].idle);
	}
	for (EACH(row, later->rows, later->count))
		add_row(usage_row(sum, (*row)->kind, (*row)->pid, (*row)->name), *row,
			sum->n_domains);
}

void sample_merge(struct sample *sum, const struct interval *later)
{
	if (!sum->interval.readings)
		interval_init(&sum->interval, later->catalogue);
	interval_merge(&sum->interval, later, later->catalogue);
	if (later->usage) {
		usage_merge(&sum->usage, later->usage);
		sum->interval.usage = &sum->usage;
	}
}

void sample_clear(struct sample *sample)
{
	if (sample->interval.readings)
		interval_clear(&sample->interval, sample->interval.catalogue);
	usage_clear(&sample->usage);
}

void sample_free(struct sample *sample)
{
	interval_free(&sample->interval);
	usage_free(&sample->usage);
}

void usage_give_idle(struct usage *usage, const double *watts, size_t count)
{
	int end = FIND(watts, count, *it > 0) ? usage->n_packages : usage->n_domains;

	usage->idle_total_w = count == 1 && usage->n_packages > 1 ? watts[0] : NAN;
	for (int domain = 0; domain < end; domain++)
		usage->domains[domain].idle =
			(struct idle_power){ IDLE_GIVEN,
					     (size_t)domain < count ? watts[domain] : 0 };
}
