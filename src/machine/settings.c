/* Reads how the machine is set up from sysfs and /dev: its clocks, idle states and limits. */
#include "machine/settings.h"

#include "base/parse.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

struct folder {
	const struct root *root; /* NULL: nothing is read, so all is unknown */
	char path[128];
	struct die_guard guard; /* for its numbers */
};

PRINTF_LIKE(2) static struct folder folder_at(const struct root *root, const char *path, ...)
{
	struct folder folder = { .root = root };
	va_list args;

	va_start(args, path);
	vsnprintf(folder.path, sizeof(folder.path), path, args);
	va_end(args);
	return folder;
}

static int64_t number_in(const struct folder *folder, const char *file)
{
	int64_t number = UNKNOWN;

	if (folder->root && die_guard_check(&folder->guard) == DIE_STAYS)
		root_read_i64(folder->root, &number, "%s%s", folder->path, file);
	return number < 0 ? UNKNOWN : number;
}

static int64_t switch_in(const struct folder *folder, const char *file)
{
	int64_t number = number_in(folder, file);

	return number == UNKNOWN ? UNKNOWN : number != 0;
}

static int64_t khz_in(const struct folder *folder, const char *file)
{
	int64_t khz = number_in(folder, file);

	return khz ? khz : UNKNOWN;
}

static void read_words(const struct folder *folder, const char *file, char *words, size_t size)
{
	char line[128] = "";

	if (folder->root)
		root_read_line(folder->root, line, sizeof(line), "%s%s", folder->path, file);
	parse_one_line(words, size, line, strlen(line));
}

#define READ_WORDS(folder, file, array) read_words(folder, file, array, sizeof(array))

/* Some drivers list their steps rising, and some falling. */
static void load_steps(struct policy *policy, const struct folder *cpu)
{
	char list[4096] = "";
	int64_t first_khz = 0, second_khz = 0, khz;

	policy->table_max_khz = UNKNOWN;
	if (cpu->root)
		root_read_line(cpu->root, list, sizeof(list),
			       "%scpufreq/scaling_available_frequencies", cpu->path);
	for (char *at = list; (khz = strtoll(at, &at, 10)) > 0;) {
		policy->table_max_khz = MAX(policy->table_max_khz, khz);
		second_khz = second_khz || !first_khz ? second_khz : khz;
		first_khz = first_khz ? first_khz : khz;
	}
	/* ACPI's list starts with the base frequency, or with 1 MHz more, which means turbo. */
	if (first_khz && policy->base_khz == UNKNOWN && strcmp(policy->driver, "acpi-cpufreq") == 0)
		policy->base_khz =
			second_khz && second_khz == first_khz - 1000 ? second_khz : first_khz;
}

static void load_policy(struct policy *policy, const struct folder *cpu)
{
	READ_WORDS(cpu, "cpufreq/scaling_driver", policy->driver);
	READ_WORDS(cpu, "cpufreq/scaling_governor", policy->governor);
	READ_WORDS(cpu, "cpufreq/energy_performance_preference", policy->preference);
	policy->min_khz = khz_in(cpu, "cpufreq/scaling_min_freq");
	policy->max_khz = khz_in(cpu, "cpufreq/scaling_max_freq");
	policy->hardware_min_khz = khz_in(cpu, "cpufreq/cpuinfo_min_freq");
	policy->hardware_max_khz = khz_in(cpu, "cpufreq/cpuinfo_max_freq");
	policy->base_khz = khz_in(cpu, "cpufreq/base_frequency");
	load_steps(policy, cpu);
	policy->bios_limit_khz = khz_in(cpu, "cpufreq/bios_limit");
	policy->boost = switch_in(cpu, "cpufreq/boost");
	policy->bias = number_in(cpu, "power/energy_perf_bias");
}

static void load_idle_states(struct cpu_settings *cpu, const struct folder *parent)
{
	char status[WORD_BYTES];
	struct idle_state state;

	do {
		struct folder folder =
			folder_at(parent->root, "%scpuidle/state%zu/", parent->path, cpu->n_states);

		READ_WORDS(&folder, "name", state.name);
		if (!state.name[0])
			return;
		READ_WORDS(&folder, "desc", state.description);
		state.latency_us = number_in(&folder, "latency");
		state.residency_us = number_in(&folder, "residency");
		state.disabled = switch_in(&folder, "disable");
		READ_WORDS(&folder, "default_status", status);
		state.disabled_by_default = status[0] ? strcmp(status, "disabled") == 0 : UNKNOWN;
	} while (PUSH(cpu->states, cpu->n_states, state) && cpu->n_states < MAX_IDLE_STATES);
}

/* In this file "0" stands for no limit, and "n/a" for a limit of 0. */
static int64_t latency_limit_us(const struct folder *cpu)
{
	char word[WORD_BYTES];
	int64_t limit_us;

	READ_WORDS(cpu, "power/pm_qos_resume_latency_us", word);
	if (strcmp(word, "n/a") == 0)
		return 0;
	if (!parse_i64(word, &limit_us) || limit_us < 0)
		return UNKNOWN;
	return limit_us ? limit_us : UNLIMITED;
}

static void load_cpu(struct cpu_settings *cpu, const struct settings_request *request, int index)
{
	const struct machine *machine = request->machine;

	cpu->is_read = machine->topology.units[SCOPE_CPU][index].watched &&
		       machine_cpu_online(machine, index);
	struct folder folder = folder_at(cpu->is_read ? request->root : NULL, CPU_DIR "/cpu%d/",
					 machine->topology.cpus[index].number);

	load_policy(&cpu->policy, &folder);
	/* amd-pstate gives no base frequency, but the firmware does, in MHz. */
	int64_t nominal_mhz =
		machine->identity.maker == MAKER_AMD && cpu->policy.base_khz == UNKNOWN
			? number_in(&folder, "acpi_cppc/nominal_freq")
			: 0;

	if (nominal_mhz > 0 && nominal_mhz <= UINT16_MAX)
		cpu->policy.base_khz = nominal_mhz * 1000;
	cpu->latency_limit_us = latency_limit_us(&folder);
	load_idle_states(cpu, &folder);
}

static void load_zone(struct zone_settings *zone, const struct settings_request *request,
		      struct reason *why)
{
	struct folder folder = folder_at(request->root, POWERCAP_DIR "/%s/", zone->zone.folder);
	/* Some systems keep a zone's limits from ordinary users, and even their names. */
	int fd FREED_BY(file_close) =
		root_open(request->root, "%sconstraint_0_power_limit_uw", folder.path);

	folder.guard = zone->zone.guard;
	zone->enabled = switch_in(&folder, "enabled");
	for (int index = 0; index < MAX_CONSTRAINTS; index++) {
		struct power_limit limit = { .index = index };

		snprintf(folder.path, sizeof(folder.path), POWERCAP_DIR "/%s/constraint_%d_",
			 zone->zone.folder, index);
		READ_WORDS(&folder, "name", limit.name);
		if (!limit.name[0])
			continue;
		limit.limit_uw = number_in(&folder, "power_limit_uw");
		limit.window_us = number_in(&folder, "time_window_us");
		limit.max_uw = number_in(&folder, "max_power_uw");
		zone->limits[zone->n_limits++] = limit;
	}
	if (fd == -EACCES || fd == -EPERM)
		reason_deny(why, request->privilege->is_root,
			    "permission to read the limits in " POWERCAP_DIR " is denied");
	if (die_guard_check(&folder.guard) == DIE_HAS_ONE_CPU)
		reason_give(why, OBSTACLE_FAULT, "",
			    "a package has only one CPU online, and " LAST_CPU_HAZARD);
}

static void load_zones(struct settings *settings, const struct settings_request *request)
{
	struct zones zones = { 0 };
	struct reason *why = &settings->zones_why;

	if (request->no_powercap)
		reason_give(why, OBSTACLE_LEFT_OUT, "", "reading powercap is turned off");
	else
		zones_load(&zones, request->machine, request->root);
	for (EACH(zone, zones.items, zones.count))
		if (PUSH(settings->zones, settings->n_zones, { *zone }))
			load_zone(&settings->zones[settings->n_zones - 1], request, why);
	if (!zones.count && zones.masked)
		reason_give(why, OBSTACLE_DENIED, "run pwrstat on the host",
			    "the container hides the powercap zones");
	else if (!zones.count)
		reason_give(why, OBSTACLE_ABSENT, "", "the kernel has no powercap zones");
	free(zones.items);
}

/* The folders of TPMI are not named for a die, and outlive their CPUs. Their package is -1. */
struct die_guard uncore_guard(const struct machine *machine, const struct root *root,
			      const char *folder)
{
	const char *package = parse_prefix(folder, "package_"), *die = strstr(folder, "_die_");

	if (!package || !die)
		return (struct die_guard){ .package_id = -1 };
	return die_guard_for(machine, root, (int)strtol(package, NULL, 10),
			     (int)strtol(die + strlen("_die_"), NULL, 10));
}

static void load_uncores(struct settings *settings, const struct settings_request *request,
			 const char *prefix)
{
	FOR_EACH_IN_FOLDER(name, request->root, prefix, UNCORE_DIR) {
		struct folder folder = folder_at(request->root, UNCORE_DIR "/%s/", name);
		struct uncore_settings uncore;

		folder.guard = uncore_guard(request->machine, request->root, name);
		bool is_of_die = folder.guard.package_id >= 0;

		uncore.package_id =
			is_of_die ? folder.guard.package_id : number_in(&folder, "package_id");
		uncore.domain_id =
			is_of_die ? folder.guard.die_id : number_in(&folder, "domain_id");
		uncore.min_khz = khz_in(&folder, "min_freq_khz");
		uncore.max_khz = khz_in(&folder, "max_freq_khz");
		uncore.initial_min_khz = khz_in(&folder, "initial_min_freq_khz");
		uncore.initial_max_khz = khz_in(&folder, "initial_max_freq_khz");
		PUSH(settings->uncores, settings->n_uncores, uncore);
	}
}

/* Only the start of /proc/cpuinfo is read: the kernel makes it one CPU at a time. */
static void load_microcode(struct settings *settings, const struct root *root)
{
	char start[512] = "";
	int fd FREED_BY(file_close) = root_open(root, "/proc/cpuinfo");

	if (fd >= 0)
		file_read_at(fd, start, sizeof(start) - 1, 0);
	for (char *rest = start, *field, *value; cpuinfo_next(&rest, &field, &value) && rest;)
		if (strcmp(field, "microcode") == 0 && !settings->microcode[0])
			COPY_LINE(settings->microcode, value);
}

/* Only kernels with CONFIG_PM_QOS_CPU_SYSTEM_WAKEUP have the second. Their governors obey both. */
static const char *const latency_devices[] = { LATENCY_DEVICE, "/dev/cpu_wakeup_latency" };

/* While no one asks for a limit, the first device reads this, and the second INT32_MAX. */
enum { NO_REQUEST_US = 2000000000 };

/* Opening a device adds a request without a limit, which closing it takes back. */
static void load_latency(struct latency_limit *limit, const struct root *root)
{
	*limit = (struct latency_limit){ UNLIMITED, LATENCY_DEVICE };
	for (size_t i = 0; i < ARRAY_SIZE(latency_devices) && !limit->why.obstacle; i++) {
		const char *device = latency_devices[i];
		int32_t us = NO_REQUEST_US;
		int fd FREED_BY(file_close) = root_open(root, "%s", device);
		int error = fd < 0 ? fd : file_read_at(fd, &us, sizeof(us), 0);

		if (error == -EACCES || error == -EPERM)
			reason_deny(&limit->why, false, "only root may read %s", device);
		else if (error == -ENOENT && i == 0)
			reason_give(&limit->why, OBSTACLE_ABSENT,
				    "run pwrstat on the machine itself", "there is no %s", device);
		else if (error ? error != -ENOENT : us < 0)
			reason_fail(&limit->why, "cannot read %s: %s", device,
				    strerror(error ? -error : EINVAL));
		else if (us < NO_REQUEST_US && us < limit->us)
			*limit = (struct latency_limit){ us, device };
	}
	if (limit->why.obstacle)
		limit->us = UNKNOWN;
}

static void load_system(struct settings *settings, const struct root *root)
{
	struct folder top = folder_at(root, "/");
	struct folder cpu = folder_at(root, CPU_DIR "/");
	struct text line FREED_BY(text_free) = { 0 };

	READ_WORDS(&top, "proc/sys/kernel/osrelease", settings->kernel);
	READ_WORDS(&top, "sys/firmware/acpi/platform_profile", settings->platform_profile);
	load_microcode(settings, root);
	load_latency(&settings->latency, root);
	if (root_read_all(root, &line, "/proc/cmdline") == 0)
		settings->command_line = alloc_string(parse_trim(text_string(&line)));
	settings->boost = switch_in(&cpu, "cpufreq/boost");
	settings->no_turbo = switch_in(&cpu, "intel_pstate/no_turbo");
	settings->min_perf_pct = number_in(&cpu, "intel_pstate/min_perf_pct");
	settings->max_perf_pct = number_in(&cpu, "intel_pstate/max_perf_pct");
	settings->c1_demotion = switch_in(&cpu, "cpuidle/intel_c1_demotion");
	READ_WORDS(&cpu, "cpuidle/current_driver", settings->idle_driver);
	READ_WORDS(&cpu, "cpuidle/current_governor", settings->idle_governor);
	if (!settings->idle_governor[0])
		READ_WORDS(&cpu, "cpuidle/current_governor_ro", settings->idle_governor);
}

void settings_load(struct settings *settings, const struct settings_request *request)
{
	int n_cpus = request->machine->topology.count[SCOPE_CPU];

	*settings =
		(struct settings){ request->machine, .cpus = ALLOC(struct cpu_settings, n_cpus) };
	settings->n_cpus = settings->cpus ? n_cpus : 0;
	load_system(settings, request->root);
	for (int cpu = 0; cpu < settings->n_cpus; cpu++)
		load_cpu(&settings->cpus[cpu], request, cpu);
	load_zones(settings, request);
	/* With TPMI the package_* folders only sum up the uncore* ones. */
	load_uncores(settings, request, "uncore");
	if (!settings->n_uncores)
		load_uncores(settings, request, "package_");
	settings_load_msrs(settings, request);
}

void settings_free(struct settings *settings)
{
	for (int cpu = 0; cpu < settings->n_cpus; cpu++)
		free(settings->cpus[cpu].states);
	free(settings->command_line);
	free(settings->cpus);
	free(settings->zones);
	free(settings->uncores);
	free(settings->packages);
	free(settings->cores);
}

const struct power_limit *settings_limit(const struct zone_settings *zone, const char *name)
{
	return FIND(zone->limits, zone->n_limits, strcmp(it->name, name) == 0);
}

/* On a hybrid, the TSC runs at the large cores' base, and CPUID speaks for whichever was asked. */
double base_clock_mhz(const struct cpu *cpu, const struct settings *settings, double tsc_mhz)
{
	int base_mhz = settings->machine->identity.base_mhz;
	const struct policy *policy = &settings->cpus[cpu->unit[SCOPE_CPU]].policy;
	const struct package_settings *package = &settings->packages[cpu->unit[SCOPE_PACKAGE]];

	if (policy->base_khz > 0)
		return (double)policy->base_khz / 1e3;
	if (!cpu_is_small(cpu) && package->base_ratio > 0 && package->bus_khz > 0)
		return (double)(package->base_ratio * package->bus_khz) / 1e3;
	if (policy->table_max_khz > 0)
		return (double)policy->table_max_khz / 1e3;
	if (cpu_is_small(cpu))
		return NAN;
	return base_mhz && cpu->kind == CORE_PLAIN ? fmin(tsc_mhz, base_mhz) : tsc_mhz;
}
