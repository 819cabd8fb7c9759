#include "machine/machine.h"

#include "base/names.h"
#include "base/parse.h"

#include <errno.h>
#include <strings.h>

/* A word that stands for the CPUs of one group. */
struct place {
	enum grouping by;
	int64_t id;
};

typedef int chooser_fn(const struct topology *topology, const char *word, struct cpuset *chosen,
		       struct reason *why);

static bool parse_place(const char *word, struct place *place)
{
	static const enum grouping numbered[] = { BY_NODE, BY_PACKAGE };

	for (enum core_kind kind = CORE_PERFORMANCE; kind < N_CORE_KINDS; kind++) {
		*place = (struct place){ BY_TYPE, kind };
		if (strcasecmp(word, core_kind_word(kind)) == 0)
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++) {
		const char *name = grouping_name(place->by = numbered[i]);

		if (strncasecmp(word, name, strlen(name)) == 0 &&
		    parse_i64(word + strlen(name), &place->id) && place->id >= 0)
			return true;
	}
	return false;
}

static int add_place(const struct topology *topology, const char *word, struct place place,
		     struct cpuset *chosen, struct reason *why)
{
	bool found = false;

	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
		if (topology_group_id(topology, cpu, place.by) == place.id) {
			cpuset_add(chosen, topology->cpus[cpu].number);
			found = true;
		}
	}
	if (found)
		return 0;
	if (place.by == BY_TYPE && !topology_is_hybrid(topology))
		return reason_fail(why, "this machine has only one type of core");
	return reason_fail(why, "no online CPU is known to be %s %.32s",
			   place.by == BY_TYPE ? "of type" : "in", word);
}

static int add_cpus(const struct topology *topology, const char *word, struct cpuset *chosen,
		    struct reason *why)
{
	struct cpuset numbers;
	struct place place;
	int error = cpuset_parse_list(&numbers, word);

	if (parse_place(word, &place))
		return add_place(topology, word, place, chosen, why);
	if (error == -ERANGE)
		return reason_fail(why, "expected CPU numbers below %d", MAX_CPUS);
	if (error)
		return reason_fail(
			why, "expected a list of CPUs such as 0-3,8, or P, E, node1 or package0");
	FOR_EACH_IN_CPUSET(number, &numbers) {
		if (topology->index_of[number] < 0)
			return reason_fail(why, "CPU %d does not exist or is offline", number);
		cpuset_add(chosen, number);
	}
	return 0;
}

static int gather(const struct topology *topology, const char *list, chooser_fn *add,
		  struct cpuset *chosen, struct reason *why)
{
	struct names words = { 0 };
	struct reason fault;
	int result = 0;

	*chosen = (struct cpuset){ 0 };
	names_split(&words, list, ",");
	for (size_t i = 0; i < words.count && !result; i++)
		result = add(topology, words.items[i], chosen, &fault);
	if (!words.count)
		result = reason_fail(&fault, "the list is empty");
	names_free(&words);
	return result ? reason_fail(why, "'%.64s': %s", list, fault.cause) : 0;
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

static int add_gpu(const struct topology *topology, const char *word, int number,
		   struct cpuset *chosen, struct reason *why)
{
	int n_gpus = 0;

	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++) {
		if (topology->devices[unit].kind != DEVICE_GPU)
			continue;
		n_gpus++;
		if (number < 0 ? is_address(word, topology->devices[unit].bus)
			       : topology->units[SCOPE_DEVICE][unit].id == number) {
			cpuset_add(chosen, unit);
			return 0;
		}
	}
	if (!n_gpus)
		return reason_fail(why, "this machine has no GPU that pwrstat can read");
	if (number < 0)
		return reason_fail(why, "no GPU has the address %.32s", word);
	return reason_fail(why, "there is no gpu%d; the last is gpu%d", number, n_gpus - 1);
}

static int add_gpus(const struct topology *topology, const char *word, struct cpuset *chosen,
		    struct reason *why)
{
	struct cpuset numbers;

	if (strchr(word, ':'))
		return add_gpu(topology, word, -1, chosen, why);
	if (strncasecmp(word, "gpu", strlen("gpu")) == 0 && word[strlen("gpu")])
		word += strlen("gpu");
	if (cpuset_parse_list(&numbers, word) < 0)
		return reason_fail(why, "expected a list of GPUs such as 0-3 or 0000:17:00.0");
	FOR_EACH_IN_CPUSET(number, &numbers)
		if (add_gpu(topology, word, number, chosen, why) < 0)
			return -1;
	return 0;
}

int choose_gpus(struct topology *topology, const char *list, struct reason *why)
{
	struct cpuset chosen;

	if (gather(topology, list, add_gpus, &chosen, why) < 0)
		return -1;
	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
		if (topology->devices[unit].kind == DEVICE_GPU && !cpuset_has(&chosen, unit))
			topology->units[SCOPE_DEVICE][unit].watched = false;
	return 0;
}
