/* The settings that each package has: power limits, and what its registers say. */
#include "info/describe_parts.h"

static json_t *millionths(int64_t count)
{
	return count > 0 ? json_real((double)count / 1e6) : json_null();
}

static json_t *limits_of(const struct power_limit *limits, size_t count)
{
	json_t *array = json_array();

	for (const struct power_limit *limit = limits; limit < limits + count; limit++)
		if (zone_limit_is_set(limit->limit_uw))
			json_array_append_new(
				array, json_pack("{so so so so}", "name", info_words(limit->name),
						 "limit_w", millionths(limit->limit_uw), "window_s",
						 millionths(limit->window_us), "max_w",
						 millionths(limit->max_uw)));
	return array;
}

static json_t *zone_entry(const struct zone_settings *settings)
{
	static const char *const domains[N_DOMAINS] = { "package", "cores", "graphics", "memory",
							"platform" };
	const struct zone *zone = &settings->zone;

	return json_pack("{so ss ss so so so so}", "zone", info_words(zone->folder), "interface",
			 zone->mmio ? "MMIO" : "powercap", "domain", domains[zone->domain],
			 "package", info_number(zone->package_id), "die", info_number(zone->die_id),
			 "enabled", info_switch(settings->enabled), "limits",
			 limits_of(settings->limits, settings->n_limits));
}

static int package_id(const struct machine *machine, int index)
{
	return machine->topology.units[SCOPE_PACKAGE][index].id;
}

json_t *info_power_limits(const struct machine *machine, const struct settings *settings)
{
	json_t *zones = json_array();

	for (size_t i = 0; i < settings->n_zones; i++)
		json_array_append_new(zones, zone_entry(&settings->zones[i]));
	for (int i = 0; i < settings->n_packages && !settings->n_zones; i++) {
		const struct package_settings *package = &settings->packages[i];

		if (package->limits[0].limit_uw != UNKNOWN)
			json_array_append_new(
				zones,
				json_pack("{sn ss ss si sn sn so}", "zone", "interface", "MSR",
					  "domain", "package", "package", package_id(machine, i),
					  "die", "enabled", "limits",
					  limits_of(package->limits, ARRAY_SIZE(package->limits))));
	}
	bool is_known =
		json_array_size(zones) && !(settings->n_zones && settings->zones_why.obstacle);

	return info_explained(json_pack("{so}", "zones", zones),
			      is_known ? NULL : &settings->zones_why);
}

static json_t *ratio_mhz(const struct package_settings *package, int64_t ratio)
{
	return info_mhz(package->bus_khz > 0 ? ratio * package->bus_khz : UNKNOWN);
}

static json_t *steps_of(const struct package_settings *package, const struct turbo_steps *steps)
{
	json_t *array = json_array();

	for (const struct turbo_step *step = steps->items; step < steps->items + steps->count;
	     step++)
		json_array_append_new(array, json_pack("{si si so}", "cores", step->cores, "ratio",
						       step->ratio, "mhz",
						       ratio_mhz(package, step->ratio)));
	return array;
}

static json_t *hwp_of(const struct hwp *hwp)
{
	return json_pack("{so so so so so so so so so}", "enabled", info_switch(hwp->enabled),
			 "lowest", info_number(hwp->lowest), "efficient",
			 info_number(hwp->efficient), "guaranteed", info_number(hwp->guaranteed),
			 "highest", info_number(hwp->highest), "min", info_number(hwp->min), "max",
			 info_number(hwp->max), "desired", info_number(hwp->desired), "preference",
			 info_number(hwp->preference));
}

static json_t *cstates_of(const struct package_settings *package)
{
	const struct cstate_config *config = &package->cstates;

	return json_pack(
		"{so so so so so so so so}", "limit", info_words(config->limit_name), "limit_code",
		info_number(config->limit_code), "locked", info_switch(config->locked),
		"c1_demotion", info_switch(config->demotes_c1), "c3_demotion",
		info_switch(config->demotes_c3), "c1_undemotion", info_switch(config->undemotes_c1),
		"c3_undemotion", info_switch(config->undemotes_c3), "c1e_promotion",
		info_switch(package->promotes_c1e));
}

static json_t *package_entry(const struct package_settings *package, int id)
{
	json_t *entry = json_pack("{si}", "package", id);

	json_object_set_new(entry, "base_mhz", ratio_mhz(package, package->base_ratio));
	json_object_set_new(entry, "efficient_mhz", ratio_mhz(package, package->efficient_ratio));
	json_object_set_new(entry, "turbo_steps", steps_of(package, &package->turbo));
	json_object_set_new(entry, "efficient_core_turbo_steps",
			    steps_of(package, &package->small_core_turbo));
	json_object_set_new(entry, "hwp", hwp_of(&package->hwp));
	json_object_set_new(entry, "cstates", cstates_of(package));
	json_object_set_new(entry, "tjmax_c", info_number(package->tjmax_c));
	json_object_set_new(entry, "tjmax_offset_c", info_number(package->tjmax_offset_c));
	json_object_set_new(entry, "tdp_w", millionths(package->tdp_uw));
	json_object_set_new(entry, "power_limit_locked", info_switch(package->power_limit_locked));
	return entry;
}

json_t *info_registers(const struct machine *machine, const struct settings *settings)
{
	json_t *packages = json_array();

	for (int i = 0; i < settings->n_packages; i++) {
		const struct package_settings *package = &settings->packages[i];

		if (memchr(package->raw.is_read, true, sizeof(package->raw.is_read)))
			json_array_append_new(packages,
					      package_entry(package, package_id(machine, i)));
	}
	return info_explained(json_pack("{so}", "packages", packages), &settings->msr_why);
}
