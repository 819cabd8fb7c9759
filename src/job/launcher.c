#include "job/launcher.h"

#include "base/parse.h"
#include "os/root.h"
#include "text/json.h"
#include "text/phrase.h"

#include <fnmatch.h>
#include <unistd.h>

enum { MAX_HOSTS = 1 << 17, MAX_RANGES_IN_NAME = 8 };

/* The ranks of mpirun inherit Slurm's variables from a batch script or a step, so it comes last. */
static const struct launcher_def {
	const char *name;
	const char *rank, *n_ranks, *n_local, *id;  /* variables */
	const char *node, *node_index, *node_names; /* likewise; "" for one that it lacks */
	const char *programs;
} defs[] = {
	{ "Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
	  "PMIX_NAMESPACE", "", "", "",
	  " mpirun mpirun.openmpi mpiexec mpiexec.openmpi orterun orted prterun prted " },
	{ "MPICH", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "", "", "", "", " hydra_pmi_proxy " },
	{ "Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE",
	  "SLURM_STEP_ID", "SLURMD_NODENAME", "SLURM_NODEID", "SLURM_STEP_NODELIST",
	  " slurmstepd " },
};

/* Reads up to nine digits, and moves on behind them. Returns -1 if there are none, or more. */
static int take_digits(const char **at)
{
	size_t length = strspn(*at, "0123456789");
	long number = length && length <= 9 ? strtol(*at, NULL, 10) : -1;

	*at += length;
	return (int)number;
}

int slurm_count_at(const char *list, int index)
{
	for (;; list++) {
		int count = take_digits(&list), repeats = 1;

		if (parse_prefix(list, "(x")) {
			list += strlen("(x");
			repeats = take_digits(&list);
			list += *list == ')';
		}
		if (count < 0 || repeats < 1 || (index >= repeats && *list != ','))
			return 0;
		if (index < repeats)
			return count;
		index -= repeats;
	}
}

/* Adds the names that begin with `start` and go on as the list's item. Returns its end, or NULL. */
// NOLINTNEXTLINE(misc-no-recursion)
static const char *expand(struct names *hosts, const char *start, const char *at, int depth)
{
	int length = (int)strcspn(at, "[,");
	struct phrase name = phrase("%s%.*s", start, length, at);
	const char *rest = strchr(at, ']'), *end = NULL;

	at += length;
	if (*at != '[')
		return *name.text && hosts->count < MAX_HOSTS && names_add(hosts, name.text) ? at
											     : NULL;
	while (*at == '[' || *at == ',') {
		const char *digits = ++at;
		int first = take_digits(&at), width = (int)(at - digits);
		int last = *at == '-' ? (at++, take_digits(&at)) : first;

		if (first < 0 || last < first || rest < at || depth == MAX_RANGES_IN_NAME)
			return NULL;
		for (int number = first; number <= last; number++)
			if (!(end = expand(hosts, phrase("%s%0*d", name.text, width, number).text,
					   rest + 1, depth + 1)))
				return NULL;
	}
	return at == rest ? end : NULL;
}

bool slurm_expand_hosts(struct names *hosts, const char *list)
{
	while ((list = expand(hosts, "", list, 0)) && *list)
		list++;
	return list;
}

/* Entry `index` of the variable's list, or 0. */
static int number_in(const char *variable, int index)
{
	const char *list = getenv(variable);

	return list ? slurm_count_at(list, index) : 0;
}

struct launcher launcher_find(void)
{
	const struct launcher_def *def = FIND_ROW(defs, getenv(it->rank) && getenv(it->n_local));

	if (!def)
		return (struct launcher){ .n_local = 1 };
	return (struct launcher){ def, number_in(def->rank, 0), number_in(def->n_ranks, 0),
				  number_in(def->n_local, number_in(def->node_index, 0)),
				  getenv(def->node) };
}

json_t *launcher_describe(const struct launcher *launcher)
{
	const struct launcher_def *def = launcher->def;

	return json_pack("{s:s?, s:o, s:i, s:o, s:i, s:i, s:o}", "launcher", def ? def->name : NULL,
			 "allocation", document_string(getenv("SLURM_JOB_ID")), "restarts",
			 number_in("SLURM_RESTART_COUNT", 0), "step",
			 document_string(def ? getenv(def->id) : NULL), "ranks", launcher->n_ranks,
			 "local_ranks", launcher->n_local, "nodes",
			 document_string(def ? getenv(def->node_names) : NULL));
}

bool launcher_lies_within(char *const *command)
{
	return number_in("SLURM_JOB_NUM_NODES", 0) > 1 &&
	       fnmatch("@(srun|mpirun|mpiexec)?(.*)", basename(*command), FNM_EXTMATCH) == 0;
}

/* The kernel asks the cgroup of devices also for access(). */
uint64_t launcher_cards(const char *sysroot)
{
	uint64_t cards = 0;

	for (int card = 0; card < 64; card++)
		if (access(phrase("%s/dev/nvidia%d", sysroot ? sysroot : "", card).text, R_OK) == 0)
			cards |= UINT64_C(1) << card;
	return cards;
}

bool launcher_owns(const struct launcher *launcher, pid_t pid)
{
	char name[32];

	root_read_line(&(struct root){ 0 }, name, sizeof(name), "/proc/%d/comm", (int)pid);
	return launcher->def && strstr(launcher->def->programs, phrase(" %s ", name).text);
}
