/* Reads the settings that the rules look at, and weighs the load. */
#include "why/evidence/evidence.h"

#include <ctype.h>

enum { WORKING_PCT = 50, LOADED_PCT = 80 };

#define SLOW_SHARE 0.9
#define NEAR_LOWEST 1.25

struct phrase phrase_foreign(const char *bytes, size_t length)
{
	struct phrase clean;

	parse_one_line(clean.text, sizeof(clean.text), bytes, length);
	return clean;
}

struct phrase file_line(const struct root *root, const char *folder, const char *file)
{
	struct phrase line;

	root_read_line(root, line.text, sizeof(line.text), "%s/%s", folder, file);
	return phrase_foreign(line.text, strlen(line.text));
}

double file_number(const struct root *root, const char *folder, const char *file)
{
	int64_t value = UNKNOWN;

	root_read_i64(root, &value, "%s/%s", folder, file);
	return value < 0 ? NAN : (double)value;
}

bool file_says(const struct root *root, const char *folder, const char *file, const char *word)
{
	return strcmp(file_line(root, folder, file).text, word) == 0;
}

/*
 * With no base frequency to go by, a third of the highest is below that of nearly any part. And
 * intel_pstate's base is what the processor guarantees now, which sinks with whatever slows it.
 */
static bool is_slow(const struct seen_cpu *cpu)
{
	double highest_mhz = (double)cpu->settings->policy.hardware_max_khz / 1e3;

	return cpu->mhz < SLOW_SHARE * (isnan(cpu->base_mhz) ? highest_mhz / 3 : cpu->base_mhz) ||
	       (cpu->is_near_lowest && cpu->mhz < highest_mhz / 3);
}

static void place_cpu(struct evidence *evidence, int index)
{
	const struct cpu *place = &evidence->machine->topology.cpus[index];
	const struct policy *policy = &evidence->settings.cpus[index].policy;
	int64_t ceiling_khz =
		policy->table_max_khz > 0 ? policy->table_max_khz : policy->hardware_max_khz;
	struct seen_cpu *cpu = &evidence->cpus[index];

	cpu->number = place->number;
	cpu->core = place->unit[SCOPE_CORE];
	cpu->package = place->unit[SCOPE_PACKAGE];
	cpu->settings = &evidence->settings.cpus[index];
	cpu->offered = cpu->settings->states;
	cpu->n_states = cpu->settings->n_states;
	cpu->base_mhz = base_clock_mhz(place, &evidence->settings, cpu->tsc_mhz);
	cpu->ceiling_mhz = ceiling_khz > 0 ? (double)ceiling_khz / 1e3 : NAN;
	cpu->is_autonomous = strcmp(policy->driver, "intel_pstate") == 0 ||
			     strcmp(policy->driver, "amd-pstate-epp") == 0;
	cpu->is_near_lowest = cpu->mhz <= NEAR_LOWEST * (double)policy->hardware_min_khz / 1e3;
}

static void find_heat_limit(struct evidence *evidence, int index)
{
	const struct package_settings *registers = &evidence->settings.packages[index];
	struct package_figures *package = &evidence->packages[index];
	double tjmax_c =
		registers->tjmax_c > 0 ? (double)registers->tjmax_c : evidence->cooling.tjmax_c;

	package->offset_c = fmax((double)registers->tjmax_offset_c, evidence->cooling.tcc_offset_c);
	package->limit_c = tjmax_c > 0 ? tjmax_c - package->offset_c : NAN;
}

static double mean_mhz(const struct evidence *evidence)
{
	const struct cpuset *loaded = &evidence->load.loaded;
	bool has_load = cpuset_count(loaded);
	double sum = 0, weights = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		double weight = isnan(cpu->active_pct) ? 1 : cpu->active_pct;

		if (isnan(cpu->mhz) || (has_load && !cpuset_has(loaded, cpu->number)))
			continue;
		sum += weight * cpu->mhz;
		weights += weight;
	}
	return weights > 0 ? sum / weights : NAN;
}

void evidence_weigh_load(struct evidence *evidence)
{
	struct load *load = &evidence->load;
	double sum_pct = 0, highest_pct = 0;
	int count = 0;

	evidence->is_guest = machine_has(evidence->machine, FEATURE_GUEST) ||
			     strcmp(evidence->settings.idle_driver, "haltpoll") == 0;
	evidence->gaps[INPUT_REGISTERS] = evidence->settings.msr_why;
	evidence->gaps[INPUT_POWER_LIMITS] = evidence->settings.zones_why;
	evidence->gaps[INPUT_LATENCY] = evidence->settings.latency.why;
	*load = (struct load){ .temp_c = NAN };
	for (int i = 0; i < evidence->settings.n_cpus; i++)
		place_cpu(evidence, i);
	for (int i = 0; i < evidence->settings.n_packages; i++)
		find_heat_limit(evidence, i);
	FOR_EACH_SEEN_CPU(cpu, evidence) {
		load->temp_c = fmax(load->temp_c, evidence->packages[cpu->package].temp_c);
		if (isnan(cpu->load_pct))
			continue;
		sum_pct += cpu->load_pct;
		highest_pct = fmax(highest_pct, cpu->load_pct);
		count++;
		if (cpu->load_pct > WORKING_PCT)
			cpuset_add(&load->working, cpu->number);
		if (cpu->load_pct > LOADED_PCT)
			cpuset_add(&load->loaded, cpu->number);
		if (cpu->load_pct > LOADED_PCT && is_slow(cpu))
			cpuset_add(&load->slow, cpu->number);
	}
	load->mean_pct = count ? sum_pct / count : NAN;
	load->mhz = mean_mhz(evidence);
	load->is_quiet = is_quiet(load->mean_pct, highest_pct);
	load->is_busy = count && !load->is_quiet;
}

double package_time_pct(const struct package_figures *package, int depth)
{
	double sum_pct = NAN;

	for (int i = 0; i < N_PACKAGE_STATES; i++)
		if (package_state_depths[i] >= depth && !isnan(package->residency_pct[i]))
			sum_pct = fmax(sum_pct, 0) + package->residency_pct[i];
	return sum_pct;
}

/* Old kernels say "NHM-C3" and "C6-SKX"; arm64 has "WFI" and "cpu-sleep". */
int idle_state_depth(const char *name, size_t index)
{
	for (const char *at = name; (at = strchr(at, 'C')); at++)
		if (isdigit((unsigned char)at[1]))
			return (int)(strtol(at + 1, NULL, 10) % 100);
	return strcmp(name, "POLL") == 0 ? 0 : strstr(name, "haltpoll") ? 1 : (int)index + 1;
}

/* Fans are left alone: asking one for its state runs firmware. */
static void cooling_load(struct cooling *cooling, const struct root *root)
{
	*cooling = (struct cooling){ 0 };
	FOR_EACH_IN_FOLDER(name, root, "cooling_device", "/sys/class/thermal") {
		struct phrase folder = phrase("/sys/class/thermal/%s", name);
		struct phrase type = file_line(root, folder.text, "type");

		if (strcmp(type.text, "TCC Offset") == 0) {
			cooling->tcc_offset_c =
				fmax(file_number(root, folder.text, "cur_state"), 0);
		} else if (!(cooling->state > 0) && (strcmp(type.text, "Processor") == 0 ||
						     strcmp(type.text, "intel_powerclamp") == 0)) {
			cooling->device = phrase("%s (%s)", phrase_foreign(name, strlen(name)).text,
						 type.text);
			cooling->state = file_number(root, folder.text, "cur_state");
		}
	}
	FOR_EACH_IN_FOLDER(name, root, "hwmon", "/sys/class/hwmon") {
		struct phrase folder = phrase("/sys/class/hwmon/%s", name);

		/* Sensor 1 is the package's, which old processors lack. */
		for (int i = 1; i <= 2 && !(cooling->tjmax_c > 0) &&
				file_says(root, folder.text, "name", "coretemp");
		     i++)
			cooling->tjmax_c = floor(
				file_number(root, folder.text, phrase("temp%d_crit", i).text) /
				1e3);
	}
}

static bool holds_device(const struct root *root, const char *pid, const char *pattern)
{
	char target[64];

	FOR_EACH_IN_FOLDER(fd, root, "", "/proc/%s/fd", pid) {
		root_read_link(root, target, sizeof(target), "/proc/%s/fd/%s", pid, fd);
		if (name_fits(target, pattern))
			return true;
	}
	return false;
}

static void find_holders(struct holders *holders, const struct meter *meter, const char *pattern)
{
	const struct root *root = &meter->root;
	char own_pid[16];
	int64_t pid;

	root_read_link(root, own_pid, sizeof(own_pid), "/proc/self");
	FOR_EACH_IN_FOLDER(entry, root, "", "/proc")
		if (parse_i64(entry, &pid) && pid > 0 && pid <= INT32_MAX &&
		    strcmp(entry, own_pid) != 0 && !meter_has_helper(meter, (int)pid) &&
		    holds_device(root, entry, pattern))
			*APPEND(holders->items, holders->count) = (struct holder){
				(int)pid, file_line(root, "/proc", phrase("%s/comm", entry).text)
			};
}

/* A card's own node is no sign of use: the login manager holds that of every card. */
void evidence_find_holders(struct evidence *evidence, const struct meter *meter)
{
	struct second_gpu *gpu = &evidence->gpu;
	struct phrase nodes = phrase("/dev/@(dri/%s%s)", gpu->render_node.text,
				     gpu->is_nvidias ? "|nvidia+([0-9])" : "");

	if (evidence->settings.latency.us != UNKNOWN && evidence->settings.latency.us != UNLIMITED)
		find_holders(&evidence->latency_holders, meter, evidence->settings.latency.device);
	if (gpu->is_awake && !isnan(evidence->battery.watts))
		find_holders(&gpu->holders, meter, nodes.text);
}

void evidence_load_settings(struct evidence *evidence, struct settings_request request)
{
	bool is_roots = request.privilege->is_root && !getenv("SUDO_USER") && !getenv("PKEXEC_UID");

	evidence->machine = request.machine;
	evidence->is_copy = request.root->sysroot;
	/* A cure is pasted into the shell that started pwrstat, which need not be root's. */
	evidence->sudo = getenv("DOAS_USER") ? "doas " : is_roots ? "" : "sudo ";
	settings_free(&evidence->settings);
	cooling_load(&evidence->cooling, request.root);
	request.every_core = true;
	settings_load(&evidence->settings, &request);
}

void evidence_free(struct evidence *evidence)
{
	settings_free(&evidence->settings);
	rows_free(&evidence->rows);
	interval_free(&evidence->start);
	for (EACH(quota, evidence->cgroups.quotas, evidence->cgroups.count))
		free(quota->folder);
	free(evidence->cgroups.quotas);
	free(evidence->latency_holders.items);
	free(evidence->gpu.holders.items);
	free(evidence->devices.items);
	free(evidence->cpus);
	free(evidence->packages);
	free(evidence->zone_watts);
}
