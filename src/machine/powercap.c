#include "machine/powercap.h"

#include "base/parse.h"

#include <stdio.h>

/* The number after the word in a zone's name, or -1. */
static int id_after(const char *name, const char *word)
{
	const char *at = strstr(name, word);
	long id = at && name_fits(at + strlen(word), "[0-9]*") ? strtol(at + strlen(word), NULL, 10)
							       : -1;

	return id <= INT32_MAX ? (int)id : -1;
}

/* "package-N", "package-N-die-M", "psys" or "psys-N". */
static bool identify_top_level(struct zone *zone, const char *name)
{
	zone->domain = parse_prefix(name, "package-") ? DOMAIN_PACKAGE : DOMAIN_PSYS;
	zone->package_id = id_after(name, "package-");
	zone->die_id = id_after(name, "-die-");
	return zone->domain == DOMAIN_PACKAGE ? zone->package_id >= 0 : name_fits(name, "psys*");
}

static bool identify(struct zone *zone, const struct root *root)
{
	static const char *const subzones[N_DOMAINS] = {
		[DOMAIN_CORES] = "core", [DOMAIN_GPU] = "uncore", [DOMAIN_RAM] = "dram"
	};
	const char *last_colon = strrchr(zone->folder, ':');
	char parent[sizeof(zone->name)];

	if (last_colon == strchr(zone->folder, ':'))
		return identify_top_level(zone, zone->name);
	root_read_line(root, parent, sizeof(parent), POWERCAP_DIR "/%.*s/name",
		       (int)(last_colon - zone->folder), zone->folder);
	if (!identify_top_level(zone, parent) || zone->domain != DOMAIN_PACKAGE)
		return false;
	for (zone->domain = 0; zone->domain < N_DOMAINS; zone->domain++)
		if (subzones[zone->domain] && strcmp(zone->name, subzones[zone->domain]) == 0)
			return true;
	return false;
}

/* The plain "psys" belongs to the first die. */
static struct die_guard guard_of(const struct zone *zone, const struct machine *machine,
				 const struct root *root)
{
	const struct topology *topology = &machine->topology;

	if (zone->domain != DOMAIN_PSYS)
		return die_guard_for(machine, root, zone->package_id, zone->die_id);
	if (parse_prefix(zone->name, "psys-"))
		return die_guard_for(machine, root, id_after(zone->name, "psys-"), -1);
	return die_guard_for(machine, root, topology->units[SCOPE_PACKAGE][0].kernel_id,
			     topology->units[SCOPE_DIE][0].kernel_id);
}

void zones_load(struct zones *zones, const struct machine *machine, const struct root *root)
{
	*zones = (struct zones){ 0 };
	FOR_EACH_IN_FOLDER(folder, root, "intel-rapl", POWERCAP_DIR) {
		struct zone zone = { .mmio = parse_prefix(folder, "intel-rapl-mmio") };

		if (!strchr(folder, ':') || strlen(folder) >= sizeof(zone.folder))
			continue;
		snprintf(zone.folder, sizeof(zone.folder), "%s", folder);
		if (root_read_line(root, zone.name, sizeof(zone.name), POWERCAP_DIR "/%s/name",
				   folder) < 0)
			zones->masked = true;
		else if (identify(&zone, root) && PUSH(zones->items, zones->count, zone))
			zones->items[zones->count - 1].guard = guard_of(&zone, machine, root);
	}
}

int zone_constraint(const struct zone *zone, const struct root *root, const char *name)
{
	char found[32];

	for (int index = 0; index < MAX_CONSTRAINTS; index++) {
		root_read_line(root, found, sizeof(found), POWERCAP_DIR "/%s/constraint_%d_name",
			       zone->folder, index);
		if (strcmp(found, name) == 0)
			return index;
	}
	return -1;
}
