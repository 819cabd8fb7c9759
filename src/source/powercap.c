/* Energy and power limits from the RAPL zones in /sys/class/powercap. */
#include "machine/powercap.h"
#include "machine/model.h"
#include "source/files.h"

#include <stdio.h>

#define NO_ZONES "there is no RAPL zone in " POWERCAP_DIR

static const char *const energy_counters[N_DOMAINS] = {
	[DOMAIN_PACKAGE] = "pkg_energy", [DOMAIN_CORES] = "cores_energy",
	[DOMAIN_GPU] = "gpu_energy",     [DOMAIN_RAM] = "ram_energy",
	[DOMAIN_PSYS] = "psys_energy",
};

/* AMD may list a zone for each die as well, but each of them shows the whole package. */
static enum scope scope_of(const struct zones *zones, enum domain domain, enum maker maker)
{
	if (domain == DOMAIN_PSYS)
		return SCOPE_SYSTEM;
	return maker != MAKER_AMD && FIND(zones->items, zones->count, it->die_id >= 0)
		       ? SCOPE_DIE
		       : SCOPE_PACKAGE;
}

static int unit_of(const struct zone *zone, const struct topology *topology, enum scope scope)
{
	const struct cpu *cpu =
		FIND(topology->cpus, topology->count[SCOPE_CPU],
		     topology_kernel_id(topology, it, SCOPE_PACKAGE) == zone->package_id &&
			     (scope != SCOPE_DIE ||
			      topology_kernel_id(topology, it, scope) == zone->die_id));

	return scope == SCOPE_SYSTEM ? 0 : cpu ? cpu->unit[scope] : -1;
}

static void add_file(struct search *search, const struct zone *zone, const char *file)
{
	const struct topology *topology = &search->source->context->machine->topology;

	search->guard = zone->guard;
	search_add(search, unit_of(zone, topology, search->scope), POWERCAP_DIR "/%s/%s",
		   zone->folder, file);
}

static void explain_absence(struct source *source, struct search *search, const struct zones *zones)
{
	if (zones->masked)
		reason_give(search->why, OBSTACLE_FAULT,
			    "let the container see /sys/devices/virtual/powercap",
			    "the links in " POWERCAP_DIR " lead nowhere, as in a container");
	else if (zones->count)
		reason_give(search->why, OBSTACLE_ABSENT, "", "this machine does not report %s",
			    search->counter->what);
	else if (source_blame_guest(source, search->why))
		return;
	else if (model_may_have_rapl(&source->context->machine->identity))
		source_advise_module(source, search->why, "try", "intel_rapl_msr", NO_ZONES);
	else if (source->context->machine->identity.family) /* only x86 has families, and RAPL */
		reason_give(search->why, OBSTACLE_ABSENT, "", NO_ZONES);
}

/* Takes one zone for each unit. An MMIO zone serves only where no other has the same energy. */
static void add_energy(struct source *source, struct search *search, const struct zones *zones,
		       enum domain domain)
{
	const struct topology *topology = &source->context->machine->topology;
	bool *taken = ALLOC(bool, topology->count[search->scope]);

	for (size_t i = 0; taken && i < 2 * zones->count; i++) {
		const struct zone *zone = &zones->items[i % zones->count];
		int unit = unit_of(zone, topology, search->scope);
		int64_t range_uj = 0;

		if (zone->domain != domain || zone->mmio != (i >= zones->count) || unit < 0 ||
		    taken[unit])
			continue;
		taken[unit] = true;
		root_read_i64(source->context->root, &range_uj,
			      POWERCAP_DIR "/%s/max_energy_range_uj", zone->folder);
		search->range = range_uj > 0 ? range_uj : 0;
		add_file(search, zone, "energy_uj");
	}
	/* The kernel makes no zone for a part that has used nothing, such as empty memory slots. */
	const struct zone *lacking = FIND(zones->items, taken && search->covered ? zones->count : 0,
					  unit_of(it, topology, search->scope) >= 0 &&
						  !taken[unit_of(it, topology, search->scope)]);

	if (lacking && search->counter->source == source->ops->name)
		notices_once(
			source->context->notices,
			"%s is missing for package %d, which has no such zone in " POWERCAP_DIR,
			search->counter->what, lacking->package_id);
	free(taken);
}

/* The kernel reads a zone on its first CPU. Returns such a CPU that is to be left alone, or -1. */
static int isolated_lead_cpu(const struct machine *machine, enum scope scope)
{
	const struct topology *topology = &machine->topology;
	const struct unit *unit =
		FIND(topology->units[scope], topology->count[scope],
		     it->watched && !topology->units[SCOPE_CPU][it->first_cpu].watched &&
			     cpuset_has(&machine->isolated, topology->cpus[it->first_cpu].number));

	return unit ? topology->cpus[unit->first_cpu].number : -1;
}

/* `enabled` reads 0 both for a limit that is off, and for one that is locked and binds. */
static bool may_be_off(const struct zone *zone, const struct root *root)
{
	int64_t enabled = 1;

	if (die_guard_check(&zone->guard) == DIE_STAYS)
		root_read_i64(root, &enabled, POWERCAP_DIR "/%s/enabled", zone->folder);
	return !enabled;
}

static int long_term_constraint(const struct zone *zone, const struct root *root)
{
	return zone->domain == DOMAIN_PACKAGE ? zone_constraint(zone, root, "long_term") : -1;
}

static void add_limit(struct search *search, const struct zone *zone)
{
	int constraint = long_term_constraint(zone, search->source->context->root);
	char file[48];

	snprintf(file, sizeof(file), "constraint_%d_power_limit_uw", constraint);
	if (constraint >= 0)
		add_file(search, zone, file);
}

/* What is left if a limit that may be off is off: the other zone's, or the 0 in `enabled`. */
static void add_enabled_limit(struct search *search, const struct zones *zones,
			      const struct zone *zone)
{
	const struct root *root = search->source->context->root;

	if (long_term_constraint(zone, root) < 0 || !may_be_off(zone, root))
		return;
	const struct zone *peer =
		FIND(zones->items, zones->count,
		     it->package_id == zone->package_id && it->die_id == zone->die_id &&
			     long_term_constraint(it, root) >= 0 && !may_be_off(it, root));

	if (peer)
		add_limit(search, peer);
	else
		add_file(search, zone, "enabled");
}

/* Of a unit's several limits the lowest counts. */
static void add_limits(struct source *source, struct search *search, const struct zones *zones)
{
	int isolated = isolated_lead_cpu(source->context->machine, search->scope);

	if (isolated >= 0) {
		reason_give(search->why, OBSTACLE_LEFT_OUT, "name it in the list of CPUs to watch",
			    "reading the power limit would wake CPU %d, which is isolated",
			    isolated);
	} else if (counter_is(search->counter, "pkg_enabled_limit")) {
		for (EACH(zone, zones->items, zones->count))
			add_enabled_limit(search, zones, zone);
	} else {
		search->is_set = zone_limit_is_set;
		for (EACH(zone, zones->items, zones->count))
			add_limit(search, zone);
		if (search->availability == FAILING)
			reason_give(search->why, OBSTACLE_ABSENT, "",
				    "no package power limit is set");
	}
}

static void find(struct source *source, struct search *search)
{
	enum maker maker = source->context->machine->identity.maker;
	bool is_limit = counter_is(search->counter, "pkg_limit") ||
			counter_is(search->counter, "pkg_enabled_limit");
	const char *const *name = FIND_ROW(energy_counters, counter_is(search->counter, *it));
	enum domain domain = name ? name - energy_counters : DOMAIN_PACKAGE;
	struct zones zones;

	/* AMD's "core" zone is one core's register, not the sum over all. */
	if ((!name && !is_limit) || (domain == DOMAIN_CORES && maker == MAKER_AMD))
		return;
	zones_load(&zones, source->context->machine, source->context->root);
	search->scope = scope_of(&zones, domain, maker);
	search->scale = 1e-6;
	if (is_limit)
		add_limits(source, search, &zones);
	else
		add_energy(source, search, &zones, domain);
	explain_absence(source, search, &zones);
	free(zones.items);
}

const struct source_ops powercap_source = {
	.name = "powercap",
	.needs = USE_POWERCAP,
	.list_reads = files_list_reads,
	FILE_SOURCE(find),
};
