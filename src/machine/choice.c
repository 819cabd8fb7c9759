#include "machine/machine.h"

#include "base/parse.h"

#include <errno.h>
#include <strings.h>

typedef int chooser_fn(const struct topology *topology, const char *word, struct cpuset *chosen,
		       struct reason *why);

/* The id in a word such as "node1", or -1. */
static int64_t id_in(const char *word, enum grouping by)
{
	size_t length = strlen(grouping_name(by));
	int64_t id;

	for (id = CORE_PERFORMANCE; by == BY_TYPE && id < N_CORE_KINDS; id++)
		if (strcasecmp(word, core_kind_word(id)) == 0)
			return id;
	return by != BY_TYPE && !strncasecmp(word, grouping_name(by), length) &&
			       parse_i64(word + length, &id)
		       ? id
		       : -1;
}

static int add_cpus(const struct topology *topology, const char *word, struct cpuset *chosen,
		    struct reason *why)
{
	static const enum grouping groupings[] = { BY_TYPE, BY_NODE, BY_PACKAGE };
	const enum grouping *by = FIND_ROW(groupings, id_in(word, *it) >= 0);
	struct cpuset numbers = { 0 };
	int error = by ? 0 : cpuset_parse_list(&numbers, word);

	for (int cpu = 0; by && cpu < topology->count[SCOPE_CPU]; cpu++)
		if (topology_group_id(topology, cpu, *by) == id_in(word, *by))
			cpuset_add(&numbers, topology->cpus[cpu].number);
	if (by && *by == BY_TYPE && !topology_is_hybrid(topology))
		return reason_fail(why, "this machine has only one type of core");
	if (by && !cpuset_count(&numbers))
		return reason_fail(why, "no online CPU is known to be %s %.32s",
				   *by == BY_TYPE ? "of type" : "in", word);
	if (error == -ERANGE)
		return reason_fail(why, "expected CPU numbers below %d", MAX_CPUS);
	if (error)
		return reason_fail(
			why, "expected a list of CPUs such as 0-3,8, or P, E, node1 or package0");
	FOR_EACH_IN_CPUSET(number, &numbers)
		if (topology->index_of[number] < 0)
			return reason_fail(why, "CPU %d does not exist or is offline", number);
	cpuset_add_all(chosen, &numbers);
	return 0;
}

static int gather(const struct topology *topology, const char *list, chooser_fn *add,
		  struct cpuset *chosen, struct reason *why)
{
	struct names words FREED_BY(names_free) = { 0 };
	struct reason fault;

	*chosen = (struct cpuset){ 0 };
	names_split(&words, list, ",");
	if (FIND(words.items, words.count, add(topology, *it, chosen, &fault) < 0))
		return reason_fail(why, "'%.64s': %s", list, fault.cause);
	return words.count ? 0 : reason_fail(why, "'%.64s': the list is empty", list);
}

int choose_cpus(struct topology *topology, const char *list, struct reason *why)
{
	struct cpuset chosen;

	if (gather(topology, list, add_cpus, &chosen, why) < 0)
		return -1;
	topology_watch(topology, &chosen);
	return 0;
}

/* lspci leaves out a domain of 0, and nvidia-smi gives it eight digits. */
static bool is_address(const char *word, const char *bus)
{
	if (strchr(word, ':') == strrchr(word, ':') && parse_prefix(bus, "0000:"))
		return strcasecmp(word, bus + strlen("0000:")) == 0;
	return *bus && strcasecmp(word + strspn(word, "0"), bus + strspn(bus, "0")) == 0;
}

/* It chooses them by the numbers in their ids. */
static int add_gpus(const struct topology *topology, const char *word, struct cpuset *chosen,
		    struct reason *why)
{
	const struct device *devices = topology->devices;
	int n_gpus = (int)COUNT_IF(devices, topology->count[SCOPE_DEVICE], it->kind == DEVICE_GPU);
	const struct device *card = FIND(devices, n_gpus ? topology->count[SCOPE_DEVICE] : 0,
					 is_address(word, it->bus));
	size_t skipped = name_fits(word, "[gG][pP][uU]?*") ? strlen("gpu") : 0;
	struct cpuset numbers = { 0 };

	if (card)
		cpuset_add(&numbers, topology->units[SCOPE_DEVICE][card - devices].id);
	else if (!strchr(word, ':') && cpuset_parse_list(&numbers, word + skipped) < 0)
		return reason_fail(why, "expected a list of GPUs such as 0-3 or 0000:17:00.0");
	if (!n_gpus)
		return reason_fail(why, "this machine has no GPU that pwrstat can read");
	if (!card && strchr(word, ':'))
		return reason_fail(why, "no GPU has the address %.32s", word);
	if (cpuset_next(&numbers, n_gpus) >= 0)
		return reason_fail(why, "there is no gpu%d; the last is gpu%d",
				   cpuset_next(&numbers, n_gpus), n_gpus - 1);
	cpuset_add_all(chosen, &numbers);
	return 0;
}

int choose_gpus(struct topology *topology, const char *list, struct reason *why)
{
	struct cpuset chosen;

	if (gather(topology, list, add_gpus, &chosen, why) < 0)
		return -1;
	for (int i = 0; i < topology->count[SCOPE_DEVICE]; i++)
		if (topology->devices[i].kind == DEVICE_GPU)
			topology->units[SCOPE_DEVICE][i].watched &=
				cpuset_has(&chosen, topology->units[SCOPE_DEVICE][i].id);
	return 0;
}
