/*
 * Who ran and who woke the CPUs over some time, beside the energy used, as plain data. It travels
 * with its interval, as `interval->usage`, and is shown as a ranking.
 */
#pragma once

#include "sample/interval.h"
#include "usage/lookup.h"

/* Beyond this many rows the smaller half is pooled, so that memory stays bounded. */
enum { MAX_USAGE_ROWS = 8192, USAGE_NAME_BYTES = 256 };

#define OTHERS_NAME "(others)"
#define LOST_NAME "(lost)"
#define UNSEEN_NAME "(not seen)"
#define COMMAND_NAME "(command)"

enum usage_by {
	USAGE_BY_NAME,
	USAGE_BY_PROCESS,
	USAGE_BY_UNIT,
	USAGE_BY_CGROUP,
	USAGE_BY_USER,
	USAGE_BY_NAMESPACE,
	USAGE_BY_POD,
	USAGE_BY_CONTAINER,
	N_USAGE_BY
};

extern const char *const usage_by_names[N_USAGE_BY];

/* Whether a pod's row is named NAMESPACE/POD/CONTAINER, or by the start of that. */
static inline bool usage_names_pods(enum usage_by by)
{
	return by >= USAGE_BY_NAMESPACE;
}

/* What holds for the usage of a whole run. */
struct usage_plan {
	enum usage_place {
		USAGE_ALONE,    /* it is shown in place of the columns */
		USAGE_BESIDE,   /* the columns are shown, and metrics and recordings have both */
		USAGE_AT_TIMES, /* only some intervals have it, so only recordings keep it */
	} place;
	enum usage_by by;
	bool ranks_wakeups;
	bool traces_all;     /* every switch is followed, even where less would do */
	bool splits_command; /* into a row for each of its programs, or by process each process */
	uint64_t top;        /* 0 if it was not given */
	bool is_polled;      /* and not traced, so that sleeps stand in for wake-ups */
	int n_packages, n_gpus;
};

enum usage_kind {
	USAGE_IDLE,    /* what the machine would draw with nothing to do */
	USAGE_UNSPLIT, /* energy that has an unknown idle power in it */
	USAGE_COMMAND, /* the measured command and its descendants, or some of them */
	USAGE_PROCESS, /* one process, or all those of a name, unit, container, cgroup or user */
	USAGE_INTERRUPT,
	USAGE_TIMER,
	USAGE_WORK,
	USAGE_OTHERS,  /* the rows that there was no room for */
	USAGE_UNKNOWN, /* what was measured, but cannot be told apart */
	USAGE_LOST,    /* what the kernel's lost records would have told */
	N_USAGE_KINDS
};

/* "process", "interrupt", "timer", "work" and so on. */
extern const char *const usage_kind_names[N_USAGE_KINDS];

/* Whether the row is of one user of the machine among many, and not one of those in brackets. */
static inline bool usage_is_named(enum usage_kind kind, const char *name)
{
	return kind == USAGE_COMMAND ? strcmp(name, COMMAND_NAME) != 0
				     : kind >= USAGE_PROCESS && kind < USAGE_OTHERS;
}

/*
 * A row's part in one domain. In an interval it is the row's fraction of the work there, times the
 * domain's joules and times the seconds. Its own energy is then joules - idle watts * seconds, so
 * intervals can be added up before the idle power is known.
 */
struct share {
	double joules, seconds;
	double work; /* CPU time, weighed by the clock if that is known, until usage_share_out() */
	double presumed_s; /* until then too: CPU time that was probably spent there */
};

struct usage_row {
	enum usage_kind kind;
	int pid;
	char *name;
	double cpu_s, wakeups;         /* NAN if not known */
	uint64_t processes, newcomers; /* the latter were not counted in an earlier interval */
	struct share shares[];         /* by domain */
};

/* In rising order of trust. Only older recordings have one that is learned, in either way. */
enum idle_source {
	IDLE_UNKNOWN,
	IDLE_LEARNED,
	IDLE_FITTED,
	IDLE_MEASURED,
	IDLE_GIVEN,
	N_IDLE_SOURCES
};

extern const char *const idle_source_names[N_IDLE_SOURCES];

/* What a package or a GPU draws with nothing to do. A zeroed one is unknown. */
struct idle_power {
	enum idle_source source;
	double watts;
	bool is_remembered; /* from an earlier run */
};

/* A package or a GPU: something whose energy is split by itself. */
struct domain_usage {
	double joules;
	double work, busy_s;
	struct idle_power idle;
	double settled_w; /* in a long sum: the measured idle power of its latest shares, or 0 */
	bool has_a_gap;   /* one of its CPUs ran unwatched, so its energy cannot be split */
};

struct usage {
	double watched_s;      /* of the rows' CPU time, which is read a moment after the energy */
	double measured_s;     /* the time for which the energy of every package is known */
	double gpu_measured_s; /* and of every GPU */
	double idle_total_w;   /* NAN unless one figure was given for several packages */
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

/* Adds a later one, whose idle power becomes that of the sum, which may be zeroed. */
void usage_merge(struct usage *sum, const struct usage *later);

/* An interval and its usage, merged as one. It starts zeroed, and must not move. */
struct sample {
	struct interval interval;
	struct usage usage;
};

void sample_merge(struct sample *sum, const struct interval *later);
void sample_clear(struct sample *sample);
void sample_free(struct sample *sample);

/*
 * Sets the idle power from one figure for each package, or one for all.
 * Nothing but zeros asks that everything be billed, so that holds for the GPUs too.
 */
void usage_give_idle(struct usage *usage, const double *watts, size_t count);

/* A package that was offline at the start is counted with the last of the others. */
static inline int usage_package(const struct usage *usage, int index)
{
	return index < usage->n_packages ? index : usage->n_packages - 1;
}

static inline double usage_measured_s(const struct usage *usage, int domain)
{
	return domain < usage->n_packages ? usage->measured_s : usage->gpu_measured_s;
}

/* A row that is ready to be shown. A missing figure is NAN. */
struct ranked {
	const char *name; /* one line of valid UTF-8, which lasts as long as the usage */
	enum usage_kind kind;
	int pid;            /* 0 unless the row is one process */
	uint64_t processes; /* how many had that name; 0 if they were not counted */
	double joules, watts;
	double gpu_joules, gpu_watts;
	double cpu_s, cpu_pct; /* one busy CPU is 100% */
	double wakeups, wakeups_per_s;
	double ran_s, score; /* its time on CPUs and GPUs; and what it is ranked by */
};

/* A zeroed one is empty. */
struct ranking {
	struct ranked *rows; /* in the order of showing */
	size_t count;
	struct ranked total; /* its energy is as measured, and the rows add up to it */

	/* The least trusted among the packages, and among the GPUs; unknown without energy too. */
	enum idle_source idle, gpu_idle;
	bool idle_is_remembered;
};

/* For `top`: all rows, and also those of processes or groups that used nothing. */
#define WITH_THE_UNUSED (SIZE_MAX - 1)

enum ranking_order { RANK_BY_POWER, RANK_BY_CPU, RANK_BY_WAKEUPS };

/*
 * Ranks the processes, and under RANK_BY_WAKEUPS the interrupts, timers and work items too. Those
 * after the first `top` are pooled as "(others)", or if they are the command's as "(command)".
 * A row has no joules if it ran where the idle power is unknown, and then all are ranked by time.
 */
void ranking_make(struct ranking *ranking, const struct usage *usage, enum ranking_order order,
		  size_t top);
void ranking_free(struct ranking *ranking);
