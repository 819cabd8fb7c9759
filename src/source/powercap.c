/* Energy and power limits from the RAPL zones in /sys/class/powercap. */
#include "machine/powercap.h"
#include "machine/model.h"
#include "source/files.h"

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
	for (size_t i = 0; i < zones->count && maker != MAKER_AMD; i++)
		if (zones->items[i].die_id >= 0)
			return SCOPE_DIE;
	return SCOPE_PACKAGE;
}

static int unit_of(const struct zone *zone, const struct topology *topology, enum scope scope)
{
	if (scope == SCOPE_SYSTEM)
		return 0;
	for (int unit = 0; unit < topology->count[scope]; unit++) {
		int package = topology_parent(topology, scope, unit, SCOPE_PACKAGE);

		if (topology->units[SCOPE_PACKAGE][package].kernel_id == zone->package_id &&
		    (scope == SCOPE_PACKAGE ||
		     topology->units[scope][unit].kernel_id == zone->die_id))
			return unit;
	}
	return -1;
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
	else if (!source_blame_guest(source, search->why))
		reason_give(search->why, OBSTACLE_ABSENT,
			    model_may_have_rapl(&source->context->machine->identity)
				    ? "try: sudo modprobe intel_rapl_msr"
				    : "",
			    "there is no RAPL zone in " POWERCAP_DIR);
}

/* Takes one zone for each unit. An MMIO zone serves only where no other zone has the same energy.
 */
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
		search_add(search, unit, POWERCAP_DIR "/%s/energy_uj", zone->folder);
	}
	free(taken);
}

/* The kernel reads a zone's registers on its first CPU. Returns one that is to be left alone, or
 * -1. */
static int isolated_lead_cpu(const struct machine *machine, enum scope scope)
{
	const struct topology *topology = &machine->topology;

	for (const struct unit *unit = topology->units[scope];
	     unit < topology->units[scope] + topology->count[scope]; unit++) {
		int number = topology->cpus[unit->first_cpu].number;

		if (unit->watched && !topology->units[SCOPE_CPU][unit->first_cpu].watched &&
		    cpuset_has(&machine->isolated, number))
			return number;
	}
	return -1;
}

/* The lowest limit binds, whatever a zone's `enabled` says: a locked limit reads as disabled. */
static void add_limits(struct source *source, struct search *search, const struct zones *zones)
{
	int isolated = isolated_lead_cpu(source->context->machine, search->scope);

	if (isolated >= 0) {
		reason_give(search->why, OBSTACLE_LEFT_OUT, "add it to --cpu",
			    "reading the power limit would wake CPU %d, which is isolated",
			    isolated);
		return;
	}
	search->is_set = zone_limit_is_set;
	for (size_t i = 0; i < zones->count; i++) {
		const struct zone *zone = &zones->items[i];
		int constraint = zone->domain == DOMAIN_PACKAGE
					 ? zone_constraint(zone, source->context->root, "long_term")
					 : -1;

		if (constraint >= 0)
			search_add(
				search,
				unit_of(zone, &source->context->machine->topology, search->scope),
				POWERCAP_DIR "/%s/constraint_%d_power_limit_uw", zone->folder,
				constraint);
	}
	if (search->availability == FAILING)
		reason_give(search->why, OBSTACLE_ABSENT, "", "no package power limit is set");
}

static void find(struct source *source, struct search *search)
{
	enum maker maker = source->context->machine->identity.maker;
	bool is_limit = counter_is(search->counter, "pkg_limit");
	enum domain domain = DOMAIN_PACKAGE;
	struct zones zones;

	while (!is_limit && domain < N_DOMAINS &&
	       !counter_is(search->counter, energy_counters[domain]))
		domain++;
	/* AMD's "core" zone is one core's register, not the sum over all. */
	if (domain == N_DOMAINS || (domain == DOMAIN_CORES && maker == MAKER_AMD))
		return;
	zones_load(&zones, source->context->root);
	search->scope = scope_of(&zones, domain, maker);
	search->scale = 1e-6;
	if (is_limit)
		add_limits(source, search, &zones);
	else
		add_energy(source, search, &zones, domain);
	explain_absence(source, search, &zones);
	zones_free(&zones);
}

const struct source_ops powercap_source = {
	.name = "powercap",
	.needs = USE_POWERCAP,
	FILE_SOURCE(find),
};
