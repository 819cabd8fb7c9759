/* A job as it is read and added up. It is read one recording at a time, twice. */
#pragma once

#include "describe/describe.h"
#include "format/timeline.h"
#include "job/sum.h"

/* The energy of one host or several. A zeroed one is empty. */
struct amount {
	double joules[N_ENERGIES];
	double host_s;   /* the hosts' times, added up */
	double seconds;  /* in which any of them was measured; its owner sets it */
	bool is_partial; /* some of that time has no total */
};

/* Of the job, a run or a phase. Its seconds are those of the times, once these are merged. */
struct subtotal {
	struct amount amount;
	struct time_span {
		int64_t from_ns, to_ns;
	} * times;
	size_t n_times;
};

/* It begins where the one before ends. A NAN total was not measured. */
struct job_sample {
	int64_t end_ns;
	double joules[N_ENERGIES];
	int phase; /* an index into the job's */
	bool is_partial;
	bool is_blurred; /* by the service's steps, so that it may hold another phase's energy */
};

/* One recording. */
struct piece {
	const char *path;
	struct phrase host, boot_id;
	json_t *launch; /* NULL unless it was made with -o DIR/ */
	struct coverage coverage;
	struct names cards; /* the buses of the GPUs in its total */
	int64_t start_ns, end_ns, period_ns;
	size_t n_samples;
	struct job_sample *samples;
	bool is_kept; /* otherwise those are read again for each walk */
	bool has_energy, has_gpus, has_marks;
	int status;          /* of its ranks; -1 if that is not known */
	struct text trouble; /* why it is only a part, if it is */
	int64_t from_ns;     /* what lies before this is counted by another, or was not asked for */
	bool is_left_out;    /* of the sum */
	bool was_named;      /* for its trouble */
	size_t run;          /* an index into the job's */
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
	int64_t start_ns;
	struct subtotal sum;
	struct job_sample *marks; /* the ends of the phases of its first host that has marks */
	size_t n_marks;
};

struct job_phase {
	char *name;
	struct subtotal sum;
};

struct job {
	const struct playback_options *options;
	struct names paths;
	int64_t service_step_ns; /* 0 unless a host has its energy from the service */
	struct piece *pieces;
	struct host *hosts;
	struct job_run *runs;
	struct job_phase *phases; /* the first is the time before any mark */
	struct amount *slots;     /* from start_ns on, each step_ns long */
	size_t n_pieces, n_hosts, n_runs, n_phases, n_slots, n_hosts_in_sum, kept_bytes;
	int64_t origin_ns, start_ns, end_ns, step_ns; /* the origin is that of --from */
	struct subtotal sum;

	struct coverage coverage; /* of most hosts */
	json_t *command, *labels;
	struct names troubles, missing, notes; /* sentences; names of hosts; sentences */
	struct text caveat;                    /* all the troubles */
	struct timeline map;                   /* of each host, if a page is wanted */
	int64_t shown_ns; /* when the progress last was, by the monotonic clock */
	int status;       /* of the ranks; -1 if that is not known */
	int failure;      /* the exit status, if a file could not be read again */
	bool has_gpus, is_secret;
};

/* Adds a piece to the job, whatever the file holds. */
struct piece *piece_read(struct job *job, const char *path);

/* A part of a piece that counts. A walk through them all starts with a zeroed one. */
struct piece_part {
	struct amount amount;
	int64_t from_ns, to_ns;
	int phase;
	const struct job_sample *sample, *mark;
};

bool piece_walk(struct job *job, struct piece *piece, struct piece_part *part);

/* The job starts zeroed but for its options. Free it either way. */
int job_add_up(struct job *job, bool wants_map);
void job_free(struct job *job);

/* Adds that share of the part, but for its seconds. */
void amount_add(struct amount *sum, const struct amount *part, double share);
