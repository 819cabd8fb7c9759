/* What the kernel's files hold, which under --sysroot may be anything. The first byte picks one. */
#include "fuzz.h"

#include "machine/powercap.h"
#include "source/perf/pmu.h"
#include "source/procfs.h"

#include <ftw.h>
#include <sys/stat.h>

#define ZONE POWERCAP_DIR "/intel-rapl:0"

static struct root tree;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void remove_tree(void)
{
	nftw(tree.sysroot, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	root_free(&tree);
}

static void put(const char *path, const char *contents)
{
	char folder[] = "/tmp/pwrstat-fuzz-XXXXXX";

	if (!tree.sysroot)
		REQUIRE(mkdtemp(folder) && !root_init(&tree, folder) && !atexit(remove_tree));
	char *full = alloc_format("%s%s", tree.sysroot, path);

	for (char *slash = full + strlen(tree.sysroot); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(full, 0700);
		*slash = '/';
	}
	remove(full);
	FILE *file = fopen(full, "w");

	REQUIRE(file && fputs(contents, file) >= 0 && fclose(file) == 0);
	free(full);
}

static void try_cpuinfo(char *text, const char *second)
{
	struct identity identity = { 0 };

	identity_parse_cpuinfo(&identity, text);
	REQUIRE(!strchr(identity.name, '\033') && identity.family >= 0 && identity.model >= 0);
	identity_set_name(&identity, second);
}

static void try_stat(char *text, const char *second)
{
	struct cpu_times times;

	(void)second;
	for (const char *at = text, *next; (next = stat_next_cpu(at, &times)); at = next)
		REQUIRE(next > at && times.cpu >= 0 && times.cpu < MAX_CPUS);
}

static void try_interrupts(char *earlier, const char *later)
{
	struct interrupt_tally *tally = ALLOC(struct interrupt_tally, 1);

	interrupts_add_rise(tally, earlier, later);
	FOR_EACH_IN_CPUSET(cpu, &tally->listed)
		REQUIRE(tally->nmi[cpu] <= tally->all[cpu]);
	interrupts_add_rise(tally, later, earlier);
	free(tally);
}

static void try_pmu_event(char *definition, const char *format)
{
	struct pmu_event event;
	struct reason why = { 0 };

	put(PMU_DIR "/cpu/type", "4");
	put(PMU_DIR "/cpu/format/event", format);
	put(PMU_DIR "/cpu/events/named", definition);
	REQUIRE(pmu_find_event(&event, &tree, "cpu", "named", &why) == PMU_FOUND || why.cause[0]);
}

static void try_zone_names(char *name, const char *subzone_name)
{
	struct machine machine = { 0 };
	struct zones zones;

	topology_init(&machine.topology, 1);
	put(ZONE "/name", name);
	put(ZONE ":0/name", subzone_name);
	zones_load(&zones, &machine, &tree);
	topology_free(&machine.topology);
	for (size_t i = 0; i < zones.count; i++)
		REQUIRE(zones.items[i].domain == DOMAIN_PSYS ||
			(zones.items[i].domain < N_DOMAINS && zones.items[i].package_id >= 0));
	free(zones.items);
}

/* The rest of the input is two texts, with a '|' between them. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const parsers[])(char *, const char *) = { try_cpuinfo, try_stat,
								 try_interrupts, try_pmu_event,
								 try_zone_names };

	if (!size || data[0] < '0' || data[0] >= '0' + ARRAY_SIZE(parsers))
		return -1;
	const uint8_t *bar = memchr(data, '|', size), *end = data + size;
	char *first = fuzz_string(data + 1, (bar ? bar : end) - data - 1);
	char *second = bar ? fuzz_string(bar + 1, end - bar - 1) : alloc_string("");

	parsers[data[0] - '0'](first, second);
	free(first);
	free(second);
	return 0;
}
