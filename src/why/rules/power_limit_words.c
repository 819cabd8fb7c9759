/* What to say of a power limit, and how to raise it. */
#include "why/rules/power_limit.h"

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
	if (!isnan(cap->watts))
		finding_add_evidence(finding, "It draws %.1f W. ", cap->watts);
	if (isnan(cap->limit_w))
		finding_add_evidence(finding, "Linux does not show the limit");
	else
		finding_add_evidence(finding, "The limit is %.4g W", cap->limit_w);
	if (cap->zone)
		finding_add_evidence(finding, " (%s)", cap->zone->zone.folder);
	if (cap_is_rated(cap))
		finding_add_evidence(finding, ", as designed");
	else if (!isnan(cap->rated_w))
		finding_add_evidence(finding, "; it is rated for %.4g W", cap->rated_w);
	if (cap->throttled_pct >= THROTTLED_PCT)
		finding_add_evidence(finding, ". It was held back %.0f%% of the time",
				     cap->throttled_pct);
	else if (cap->is_flagged)
		finding_add_evidence(finding, ". It reports that a power limit holds it back");
	finding_add_evidence(finding, ".");
}

/* Only under --sysroot can it be otherwise, and such a name has no place in a command. */
static bool is_kernels_name(const char *folder)
{
	return !folder[strspn(folder, ZONE_STEM "mo:0123456789bcdf")];
}

/* A second zone for the same part, and other packages, would hold it back next if they are lowered
 * too. */
static void raise_limits(const struct evidence *evidence, struct finding *finding,
			 const struct power_cap *cap)
{
	const struct settings *settings = &evidence->settings;
	struct text endings = { 0 };
	int count = 0;

	for (const struct zone_settings *zone = settings->zones;
	     zone < settings->zones + settings->n_zones; zone++) {
		const struct power_limit *limit = settings_limit(zone, cap->limit->name);

		if (zone->zone.domain == cap->domain && limit &&
		    limit->index == cap->limit->index && is_kernels_name(zone->zone.folder) &&
		    to_watts(limit->limit_uw) < LIMIT_REACHED * cap->rated_w)
			text_add_format(&endings, "%s%s", count++ ? "," : "",
					zone->zone.folder + strlen(ZONE_STEM));
	}
	finding_write(finding, evidence, phrase("%.0f", cap->rated_w * 1e6).text,
		      POWERCAP_DIR "/" ZONE_STEM);
	text_add_format(&finding->command, count > 1 ? "{%s}" : "%s", text_string(&endings));
	text_add_format(&finding->command, "/constraint_%d_power_limit_uw", cap->limit->index);
	text_free(&endings);
}

static void advise(const struct evidence *evidence, struct finding *finding,
		   const struct power_cap *cap)
{
	if (cap->status != CAP_HOLDS && cap_is_rated(cap)) {
		finding_advise(finding,
			       "there is nothing to fix: more speed would take more power.", "");
	} else if (cap->is_locked) {
		finding_advise(finding,
			       "the limit is locked, so raise it in the firmware (BIOS) setup.",
			       "more heat.");
	} else if (!cap->zone || cap_is_rated(cap) || isnan(cap->rated_w) ||
		   !is_kernels_name(cap->zone->zone.folder)) {
		finding_advise(finding,
			       "look for a power cap in the firmware setup, in thermald, or in a "
			       "server's management controller.",
			       "more heat.");
	} else {
		finding_advise(finding, "raise it.",
			       "more heat; firmware or thermald may refuse or undo it.");
		raise_limits(evidence, finding, cap);
	}
}

void report_power_cap(const struct evidence *evidence, struct finding *finding,
		      const struct power_cap *cap)
{
	enum verdict verdict = cap->status == CAP_SUSPECTED ? VERDICT_SUSPECT : VERDICT_CAUSE;

	if (cap->domain == DOMAIN_PSYS)
		finding->cpus = (struct cpuset){ 0 };
	finding->is_harmless = cap->status == CAP_BY_DESIGN;
	finding_fault(finding, verdict,
		      finding->is_harmless       ? "%s runs at its full rated power"
		      : verdict == VERDICT_CAUSE ? "a power limit holds %s back"
						 : "a power limit may hold %s back",
		      phrase_subject(evidence, cap).text);
	add_figures(finding, cap);
	advise(evidence, finding, cap);
}
