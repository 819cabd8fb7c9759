/* Who ran and who woke the CPUs over some time, beside the energy used, as plain data. */
#pragma once

#include "who/lookup.h"
#include "who/ranking.h"

#include <stdbool.h>

/* Beyond this many rows the smaller half is pooled, so that memory stays bounded. */
enum { MAX_USAGE_ROWS = 8192, USAGE_NAME_BYTES = 256 };

#define OTHERS_NAME "(others)"
#define LOST_NAME "(lost)"
#define UNSEEN_NAME "(not seen)"
#define COMMAND_NAME "(command)"

/*
 * A row's part in one domain. In an interval it is the row's fraction of the work there, times the
 * domain's joules and times the seconds. Its own energy is then joules - idle watts * seconds, so
 * intervals can be added up before the idle power is known.
 */
struct share {
	double joules, seconds;
	double work; /* cycles, or else CPU time, until usage_share_out() */
};

struct usage_row {
	enum usage_kind kind;
	int pid;
	char *name;
	double cpu_s, wakeups;         /* NAN if not known */
	uint64_t processes, newcomers; /* the latter were not counted in an earlier interval */
	struct share shares[];         /* by domain */
};

/* A package or a GPU: something whose energy is split by itself. */
struct domain_usage {
	double joules;
	double work, busy_s;
	double idle_w;  /* NAN if it is not known */
	bool has_a_gap; /* one of its CPUs ran unwatched, so its energy cannot be split */
};

struct usage {
	int64_t end_epoch_ns, end_ns, length_ns;
	double watched_s;      /* of the rows' CPU time, which is read a moment after the energy */
	double measured_s;     /* the time for which the energy of every package is known */
	double gpu_measured_s; /* and of every GPU */
	bool idle_is_given;
	double idle_total_w;          /* NAN unless one figure was given for several packages */
	struct domain_usage *domains; /* the packages, then the GPUs */
	int n_packages, n_domains;
	struct usage_row **rows;
	size_t count;
	struct lookup index;
};

void usage_init(struct usage *usage, int n_packages, int n_gpus);
void usage_free(struct usage *usage);

/* Empties it, but keeps what is known of the idle power. */
void usage_clear(struct usage *usage);

/* Finds the row or adds it. The result lasts until the next call. */
struct usage_row *usage_row(struct usage *usage, enum usage_kind kind, int pid, const char *name);

/* Adds the row of what was lost, where not even its CPU time is known. */
struct usage_row *usage_lost_row(struct usage *usage);

/* Ends an interval that has its joules and measured times: turns each row's work into its share. */
void usage_share_out(struct usage *usage);

/* Adds the interval that follows, whose end and idle power become those of the sum. */
void usage_merge(struct usage *sum, const struct usage *later);

/* Sets the idle power from one figure for each package, or one for all. False for other counts. */
bool usage_give_idle(struct usage *usage, const double *watts, size_t count);

/* A package that was offline at the start is counted with the last of the others. */
static inline int usage_package(const struct usage *usage, int index)
{
	return index < usage->n_packages ? index : usage->n_packages - 1;
}

static inline double usage_measured_s(const struct usage *usage, int domain)
{
	return domain < usage->n_packages ? usage->measured_s : usage->gpu_measured_s;
}
