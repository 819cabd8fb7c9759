/* What srun, Open MPI and MPICH tell a rank through its environment. */
#pragma once

#include "base/names.h"

#include <jansson.h>
#include <stdint.h>
#include <sys/types.h>

struct launcher {
	const struct launcher_def *def; /* NULL if there is none */
	int rank, n_ranks, n_local;     /* without one: 0, 0 and 1 */
	const char *node;               /* the launcher's own name for this host, or NULL */
};

struct launcher launcher_find(void);

/* The member "job" of a recording; see pwrstat(5). */
json_t *launcher_describe(const struct launcher *launcher);

/* Whether the command is itself a launcher, in an allocation of several nodes. */
bool launcher_lies_within(char *const *command);

/* A bit for each of NVIDIA's cards that this process may open. None is opened, and so woken. */
uint64_t launcher_cards(const char *sysroot);

/* Whether it is one of the launcher's processes, whose signals reach all that a rank started. */
bool launcher_owns(const struct launcher *launcher, pid_t pid);

/* Entry `index` of a list such as "2(x3),1", or 0. */
int slurm_count_at(const char *list, int index);

/* Adds the names of a list such as "a[08-10,12],b". Returns false if it is none, or is too long. */
bool slurm_expand_hosts(struct names *hosts, const char *list);
