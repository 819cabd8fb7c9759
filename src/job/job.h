/* A job as it is read and added up. It is read one recording at a time, twice. */
#pragma once

#include "format/answer.h"
#include "format/timeline.h"
#include "job/sum.h"

/* The energy of one host or several. A zeroed one is empty. */
struct amount {
	double joules[N_ENERGIES];
	double host_s;   /* the hosts' times, added up */
	double seconds;  /* in which any of them was measured; its owner sets it */
	bool is_partial; /* some of that time has no total */
	bool is_blurred; /* by the service's steps, so that it may hold another phase's energy */
};

/* It begins where the one before ends. A NAN total was not measured. */
struct job_sample {
	int64_t end_ns;
	double joules[N_ENERGIES];
	int phase;                   /* an index into the job's */
	bool is_partial, is_blurred; /* as in an amount */
};

/* One recording. */
struct piece {
	const char *path;
	char *host, *boot_id;
	json_t *launch; /* NULL unless it was made with -o DIR/ */
	struct coverage coverage;
	int64_t start_ns, end_ns, period_ns;
	size_t n_samples;
	struct job_sample *samples; /* NULL if they are to be read again */
	bool has_energy, has_gpus, has_marks;
	int status;       /* of its ranks; -1 if that is not known */
	char *trouble;    /* why it is only a part, or NULL */
	int64_t from_ns;  /* what lies before this is counted by another, or was not asked for */
	bool is_left_out; /* of the sum */
	size_t run;       /* an index into the job's */
};

struct host {
	struct piece *pieces; /* oldest first */
	size_t n_pieces;
	struct amount amount;
	double peak_w;
};

/* One launch: a step, or an mpirun. */
struct job_run {
	json_t *launch, *hosts; /* the names of those are its keys */
	json_int_t n_ranks_seen;
	int64_t start_ns, end_ns;
	struct amount amount;
	struct job_sample *marks; /* the ends of the phases of its first host that has marks */
	size_t n_marks;
	int64_t marked_ns;
};

struct job_phase {
	char *name;
	struct amount amount;  /* its time is that of the host that spent longest in it */
	double earlier_host_s; /* before the host that is being added */
};

enum { MAP_SLOTS = 360 };

struct job {
	const struct playback_options *options;
	struct names paths;
	int64_t service_step_ns; /* 0 unless a host has its energy from the service */
	struct piece *pieces;
	struct host *hosts;
	struct job_run *runs;
	struct job_phase *phases;
	struct amount *slots; /* from start_ns on, each step_ns long */
	size_t n_pieces, n_hosts, n_runs, n_phases, n_slots, n_hosts_in_sum, kept_bytes;
	int64_t origin_ns, from_ns, start_ns, end_ns, step_ns; /* the origin is that of --from */
	struct amount amount;

	struct coverage coverage; /* of most hosts */
	json_t *command, *labels;
	struct names troubles, missing, notes; /* sentences; names of hosts; sentences */
	struct text caveat;                    /* all the troubles */
	struct timeline map;                   /* of each host, if a page is wanted */
	int64_t shown_ns; /* when the progress last was, by the monotonic clock */
	int status;       /* of the ranks; -1 if that is not known */
	bool has_gpus, is_secret;
};

/* Reads the piece's file. The second time, only as far as the first. */
int piece_read(struct job *job, struct piece *piece);

void piece_add_trouble(struct piece *piece, const char *words);

/* The job starts zeroed but for its options. Free it either way. */
int job_add_up(struct job *job, bool wants_map);
void job_free(struct job *job);

/* Calls `take` with each part of the piece that counts, and that part's end and phase. */
typedef void span_taker(void *context, const struct amount *amount, int64_t end_ns, int phase);
int piece_walk(struct job *job, struct piece *piece, span_taker *take, void *context);

/* Adds that share of the part, but for its seconds. */
void amount_add(struct amount *sum, const struct amount *part, double share);

static inline bool job_has_phases(const struct job *job)
{
	return job->n_phases > 1;
}
