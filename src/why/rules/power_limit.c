/* A package, its memory or the whole platform, held at a power limit. */
#include "why/rules/rules.h"

#include <sys/param.h>

/* In rising order of what the user needs to hear. */
enum cap_status { CAP_NONE, CAP_UNSEEN, CAP_BY_DESIGN, CAP_SUSPECTED, CAP_HOLDS };

struct power_cap {
	enum domain domain;
	int package;                      /* -1 for the platform */
	const struct zone_settings *zone; /* NULL where throttling is counted but no limit shown */
	const struct power_limit *limit;
	double limit_w, rated_w, watts, held_share;
	bool is_flagged; /* the package reports that a power limit holds it back */
	enum cap_status status;
};

static double to_watts(int64_t uw)
{
	return zone_limit_is_set(uw) ? (double)uw / 1e6 : NAN;
}

static bool cap_is_rated(const struct power_cap *cap)
{
	return cap->limit_w >= LIMIT_REACHED * cap->rated_w;
}

/* The lower of the two that are set; NULL without a long-term one. */
static const struct power_limit *lowest_limit(const struct zone_settings *zone)
{
	const struct power_limit *slow = settings_limit(zone, "long_term");
	const struct power_limit *quick = settings_limit(zone, "short_term");

	if (!slow || !zone_limit_is_set(slow->limit_uw))
		return NULL;
	return quick && zone_limit_is_set(quick->limit_uw) && quick->limit_uw < slow->limit_uw
		       ? quick
		       : slow;
}

/* Known only for the zone whose register is read; any other gives UNKNOWN. */
static int64_t lock_of(const struct evidence *evidence, const struct zone *zone)
{
	int package = machine_package_by_id(evidence->machine, zone->package_id);

	return zone->domain == DOMAIN_PACKAGE && !zone->mmio && package >= 0
		       ? evidence->settings.packages[package].power_limit_locked
		       : UNKNOWN;
}

/* A zone reads as disabled both when its limit is off and when it is locked. */
static bool may_be_off(const struct evidence *evidence, const struct zone_settings *zone)
{
	return zone->enabled == 0 && lock_of(evidence, &zone->zone) != 1;
}

/*
 * The zone's limit, unless it is off. A draw far above it shows that, except that a limit which is
 * on allows such a draw for its window, and cannot slow a CPU below its lowest clock.
 */
static const struct power_limit *binding_limit(const struct evidence *evidence,
					       const struct zone_settings *zone)
{
	const struct power_limit *limit = lowest_limit(zone);

	if (!limit || (zone->enabled == 0 && lock_of(evidence, &zone->zone) == 0))
		return NULL;
	bool had_time = limit->window_us > 0 &&
			evidence->seconds * 1e6 > 2 * (double)limit->window_us &&
			!cpuset_count(&evidence->load.slow);

	if ((had_time || may_be_off(evidence, zone)) &&
	    evidence->zone_watts[zone - evidence->settings.zones] >
		    LIMIT_EXCEEDED * to_watts(limit->limit_uw))
		return NULL;
	return limit;
}

/* It has no limit if there is none to judge, or a second zone (MMIO beside MSR) has a lower one. */
static struct power_cap cap_of_zone(const struct evidence *evidence,
				    const struct zone_settings *zone)
{
	const struct settings *settings = &evidence->settings;
	enum domain domain = zone->zone.domain;
	int package = machine_package_by_id(evidence->machine, zone->zone.package_id);
	struct power_cap cap = {
		domain,         domain == DOMAIN_PSYS ? -1 : package,
		zone,           binding_limit(evidence, zone),
		.rated_w = NAN, .watts = evidence->zone_watts[zone - settings->zones]
	};

	if (!cap.limit || domain == DOMAIN_CORES || domain == DOMAIN_GPU ||
	    (domain != DOMAIN_PSYS && package < 0))
		return (struct power_cap){ 0 };
	cap.limit_w = to_watts(cap.limit->limit_uw);
	for (EACH(paired, settings->zones, settings->n_zones)) {
		if (paired->zone.domain != domain ||
		    paired->zone.package_id != zone->zone.package_id ||
		    paired->zone.die_id != zone->zone.die_id || !lowest_limit(paired))
			continue;
		const struct power_limit *other = binding_limit(evidence, paired);

		if (other && other->limit_uw < cap.limit->limit_uw)
			return (struct power_cap){ 0 };
		cap.rated_w =
			fmax(cap.rated_w, to_watts(settings_limit(paired, "long_term")->max_uw));
	}
	if (isnan(cap.rated_w) && domain == DOMAIN_PACKAGE)
		cap.rated_w = to_watts(settings->packages[package].tdp_uw);
	return cap;
}

double package_rated_w(const struct evidence *evidence, int package)
{
	const struct settings *settings = &evidence->settings;
	double rated_w = 0;

	/* Each die of a package has a zone. */
	for (EACH(each, settings->zones, settings->n_zones)) {
		const struct power_limit *limit = settings_limit(each, "long_term");

		if (limit && each->zone.domain == DOMAIN_PACKAGE && !each->zone.mmio &&
		    machine_package_by_id(evidence->machine, each->zone.package_id) == package)
			rated_w += to_watts(limit->max_uw);
	}
	return rated_w > 0 ? rated_w : to_watts(settings->packages[package].tdp_uw);
}

static bool covers(const struct evidence *evidence, const struct power_cap *cap,
		   const struct cpuset *cpus)
{
	FOR_EACH_SEEN_CPU(cpu, evidence)
		if ((cap->package < 0 || cpu->package == cap->package) &&
		    cpuset_has(cpus, cpu->number))
			return true;
	return false;
}

static enum cap_status weigh_cap(const struct evidence *evidence, const struct power_cap *cap)
{
	bool is_slow = covers(evidence, cap, &evidence->load.slow);
	bool is_above = cap->watts > LIMIT_EXCEEDED * cap->limit_w;
	bool is_reached = is_at_power_limit(cap->watts, cap->limit_w) || (is_above && is_slow);

	if (cap->held_share >= LEAST_THROTTLED_SHARE ||
	    (is_reached && covers(evidence, cap, &evidence->load.loaded))) {
		/* Slow at half its rated power, it obeys another limit, such as a BMC's. */
		bool is_starved = is_slow && cap->watts < cap->rated_w / 2;

		return cap_is_rated(cap) && !is_starved ? CAP_BY_DESIGN : CAP_HOLDS;
	}
	bool is_tiny =
		cap->limit_w < cap->rated_w / 2 && !(cap->zone && may_be_off(evidence, cap->zone));

	if (is_tiny || cap->is_flagged || is_reached ||
	    (is_above && cap->limit_w < LIMIT_REACHED * cap->rated_w))
		return CAP_SUSPECTED;
	return isnan(cap->watts) && !isnan(cap->limit_w) && isnan(cap->held_share) ? CAP_UNSEEN
										   : CAP_NONE;
}

static void keep_worse(struct power_cap *worst, const struct evidence *evidence,
		       struct power_cap cap)
{
	const struct throttle_signs *signs = &evidence->packages[MAX(cap.package, 0)].signs;

	cap.held_share = cap.domain == DOMAIN_PACKAGE ? signs->limited_share
			 : cap.domain == DOMAIN_RAM   ? signs->ram_limited_share
						      : NAN;
	cap.is_flagged = cap.domain == DOMAIN_PACKAGE &&
			 (signs->status & THERM_STATUS_POWER || signs->reasons & LIMITED_BY_POWER);
	cap.status = weigh_cap(evidence, &cap);
	if (cap.status > worst->status)
		*worst = cap;
}

/* The platform's limit is judged once, with the first package that is watched. */
static struct power_cap worst_cap(const struct evidence *evidence, int package)
{
	const struct package_settings *registers = &evidence->settings.packages[package];
	const struct seen_cpu *first =
		FIND(evidence->cpus, evidence->settings.n_cpus, it->settings->is_read);
	struct power_cap worst = { .status = CAP_NONE };
	struct power_cap of_chip = { DOMAIN_PACKAGE, package,
				     .limit_w = to_watts(registers->limits[0].limit_uw),
				     to_watts(registers->tdp_uw),
				     evidence->packages[package].watts };
	struct power_cap of_memory = { DOMAIN_RAM, package, .limit_w = NAN, NAN, NAN };
	bool has_zone[N_DOMAINS] = { false };

	for (size_t i = 0; i < evidence->settings.n_zones; i++) {
		struct power_cap cap = cap_of_zone(evidence, &evidence->settings.zones[i]);

		if (cap.limit &&
		    (cap.package < 0 && first ? first->package : cap.package) == package) {
			keep_worse(&worst, evidence, cap);
			has_zone[cap.domain] = true;
		}
	}
	if (!has_zone[DOMAIN_PACKAGE])
		keep_worse(&worst, evidence, of_chip);
	if (!has_zone[DOMAIN_RAM])
		keep_worse(&worst, evidence, of_memory);
	return worst;
}

static bool shows_limits(const struct settings *settings)
{
	const struct power_limit *limit;

	return FIND(settings->packages, settings->n_packages, it->limits[0].limit_uw > 0) ||
	       FIND(settings->zones, settings->n_zones,
		    (limit = settings_limit(it, "long_term")) && limit->limit_uw != UNKNOWN);
}

/* Every zone's folder is this, perhaps "-mmio", and hexadecimal numbers after colons. */
#define ZONE_STEM "intel-rapl"

static struct phrase phrase_subject(const struct evidence *evidence, const struct power_cap *cap)
{
	if (cap->domain == DOMAIN_RAM && evidence->settings.n_packages > 1)
		return phrase("the memory of %s", phrase_package(evidence, cap->package).text);
	if (cap->domain == DOMAIN_PSYS)
		return phrase("the machine");
	return cap->domain == DOMAIN_RAM ? phrase("the memory")
					 : phrase_package(evidence, cap->package);
}

static void add_figures(struct finding *finding, const struct power_cap *cap)
{
	text_add_known(&finding->evidence, "It draws %.1f W. ", cap->watts);
	if (isnan(cap->limit_w))
		finding_show(finding, "Linux does not show the limit");
	else
		finding_show(finding, "The limit is %.4g W", cap->limit_w);
	if (cap->zone)
		finding_show(finding, " (%s)", cap->zone->zone.folder);
	if (cap_is_rated(cap))
		finding_show(finding, ", as designed");
	else
		text_add_known(&finding->evidence, "; it is rated for %.4g W", cap->rated_w);
	if (cap->held_share >= LEAST_THROTTLED_SHARE)
		finding_show(finding, ". It was held back %.0f%% of the time",
			     100 * fmin(cap->held_share, 1));
	else if (cap->is_flagged)
		finding_show(finding, ". It reports that a power limit holds it back");
	finding_show(finding, ".");
}

/* Only under --sysroot can it be otherwise, and such a name has no place in a command. */
static bool is_kernels_name(const char *folder)
{
	return !folder[strspn(folder, ZONE_STEM "mo:0123456789bcdf")];
}

/* A second zone for the same part, and other packages, would hold it back next if they are lowered
 * too. */
static void raise_limits(struct finding *finding, const struct power_cap *cap)
{
	const struct settings *settings = &finding->of->settings;
	struct text endings FREED_BY(text_free) = { 0 };
	int count = 0;

	for (EACH(zone, settings->zones, settings->n_zones)) {
		const struct power_limit *limit = settings_limit(zone, cap->limit->name);

		if (zone->zone.domain == cap->domain && limit &&
		    limit->index == cap->limit->index && is_kernels_name(zone->zone.folder) &&
		    to_watts(limit->limit_uw) < LIMIT_REACHED * cap->rated_w)
			text_add_format(&endings, "%s%s", count++ ? "," : "",
					zone->zone.folder + strlen(ZONE_STEM));
	}
	finding_write(finding, phrase("%.0f", cap->rated_w * 1e6).text, POWERCAP_DIR "/" ZONE_STEM);
	text_add_format(&finding->command, count > 1 ? "{%s}" : "%s", text_string(&endings));
	text_add_format(&finding->command, "/constraint_%d_power_limit_uw", cap->limit->index);
}

static void advise(struct finding *finding, const struct power_cap *cap)
{
	if (cap->status != CAP_HOLDS && cap_is_rated(cap))
		return finding_advise(finding,
				      "there is nothing to fix: more speed would take more power.");
	if (cap->zone && lock_of(finding->of, &cap->zone->zone) == 1)
		return finding_advise(
			finding, "the limit is locked, so raise it in the firmware (BIOS) setup.",
			"more heat.");
	if (!cap->zone || cap_is_rated(cap) || isnan(cap->rated_w) ||
	    !is_kernels_name(cap->zone->zone.folder))
		return finding_advise(finding,
				      "look for a power cap in the firmware setup, in thermald, or "
				      "in a server's management controller.",
				      "more heat.");
	finding_advise(finding, "raise it.",
		       "more heat; firmware or thermald may refuse or undo it.");
	raise_limits(finding, cap);
}

void judge_power_cap(const struct evidence *evidence, struct finding *finding)
{
	struct power_cap cap = worst_cap(evidence, finding->package);

	if (cap.status >= CAP_BY_DESIGN) {
		if (cap.domain == DOMAIN_PSYS)
			finding->cpus = (struct cpuset){ 0 };
		finding->is_harmless = cap.status == CAP_BY_DESIGN;
		finding_fault(finding,
			      cap.status == CAP_SUSPECTED ? VERDICT_SUSPECT : VERDICT_CAUSE,
			      finding->is_harmless      ? "%s runs at its full rated power"
			      : cap.status == CAP_HOLDS ? "a power limit holds %s back"
							: "a power limit may hold %s back",
			      phrase_subject(evidence, &cap).text);
		add_figures(finding, &cap);
		advise(finding, &cap);
	} else if (cap.status == CAP_UNSEEN) {
		finding_unknown(finding, &evidence->gaps[INPUT_WATTS]);
	} else if (shows_limits(&evidence->settings)) {
		finding_ok(finding, "No power limit was reached.");
	} else {
		finding_unseen(finding, &evidence->settings.zones_why,
			       "this processor does not show its power limit");
	}
}
