/* A processor that is slowed by its own heat, or by another chip's alarm. */
#include "machine/model.h"
#include "why/rules/rules.h"

#include <inttypes.h>
#include <sys/param.h>

enum { HOT_MARGIN_C = 5, COOL_MARGIN_C = 20 };

/* Where the limit is not shown, as on AMD, this is below or at that of nearly every part. */
enum { USUAL_LIMIT_C = 95 };

/* A clamped processor runs at its lowest clock, or at about 1 GHz. */
enum { CLAMPED_MHZ = 1100 };

static double offset_c(const struct evidence *evidence, int package)
{
	return (double)MAX(evidence->settings.packages[package].tjmax_offset_c,
			   evidence->cooling.tcc_offset_c);
}

static double limit_c(const struct evidence *evidence, int package)
{
	int64_t tjmax_c = evidence->settings.packages[package].tjmax_c;

	if (tjmax_c == UNKNOWN)
		tjmax_c = evidence->cooling.tjmax_c;
	return tjmax_c > 0 ? (double)tjmax_c - offset_c(evidence, package) : NAN;
}

static double margin_c(const struct evidence *evidence, int package)
{
	return limit_c(evidence, package) - evidence->packages[package].temp_c;
}

static bool is_prochot_asserted(const struct package_figures *figures)
{
	struct throttle_signs signs = { thermal_bits(figures), reason_bits(figures) };

	return throttle_decode(&signs) & THROTTLE_PROCHOT;
}

static enum verdict weigh_heat(const struct evidence *evidence, int package)
{
	const struct package_figures *figures = &evidence->packages[package];

	if (figures->throttles > 0 || thermal_bits(figures) & THERM_STATUS_HOT)
		return VERDICT_CAUSE;
	if (reason_bits(figures) & LIMITED_BY_HEAT)
		return model_of(&evidence->machine->identity).traits & HAS_SKYLAKE_REASONS ||
				       margin_c(evidence, package) < COOL_MARGIN_C
			       ? VERDICT_CAUSE
			       : VERDICT_SUSPECT;
	if (margin_c(evidence, package) <= HOT_MARGIN_C)
		return is_prochot_asserted(figures) ? VERDICT_CAUSE : VERDICT_SUSPECT;
	return figures->throttles == 0 || figures->thermal.is_read ? VERDICT_OK : VERDICT_UNKNOWN;
}

static void add_temperature(const struct evidence *evidence, struct finding *finding, int package)
{
	if (isnan(evidence->packages[package].temp_c))
		return;
	finding_show(finding, "%sIt is at %.0f C", finding->evidence.length ? " " : "",
		     evidence->packages[package].temp_c);
	if (!isnan(limit_c(evidence, package)))
		finding_show(finding, "; its limit is %.0f C", limit_c(evidence, package));
	if (offset_c(evidence, package) > 0)
		finding_show(finding, ", lowered by %.0f (\"TCC Offset\")",
			     offset_c(evidence, package));
	finding_show(finding, ".");
}

static void report_heat(const struct evidence *evidence, struct finding *finding, int package,
			enum verdict verdict)
{
	const struct package_figures *figures = &evidence->packages[package];

	finding_fault(finding, verdict,
		      verdict == VERDICT_CAUSE ? "%s is too hot, and slows itself down"
					       : "%s may be slowed by heat",
		      phrase_package(evidence, package).text);
	if (figures->throttles > 0)
		finding_show(finding, "%s overheated %.0f time%s while watched.",
			     cpuset_count(&figures->throttled_cpus)
				     ? phrase_cpus(&figures->throttled_cpus).text
				     : "It",
			     figures->throttles, figures->throttles > 1 ? "s" : "");
	else if (verdict == VERDICT_CAUSE || reason_bits(figures) & LIMITED_BY_HEAT)
		finding_show(finding, "It reports that heat holds it back.");
	add_temperature(evidence, finding, package);
}

void judge_thermal_throttle(const struct evidence *evidence, struct finding *finding)
{
	const struct cooling *cooling = &evidence->cooling;
	int package = finding->package;
	enum verdict verdict = weigh_heat(evidence, package);

	if (verdict != VERDICT_CAUSE && cooling->state > 0) {
		finding_fault(finding, VERDICT_CAUSE, "Linux slows %s to cool the machine",
			      phrase_package(evidence, package).text);
		finding_show(finding, "Its %s (%s) is at step %" PRId64 ".", cooling->folder,
			     cooling->type, cooling->state);
		add_temperature(evidence, finding, package);
	} else if (verdict >= VERDICT_SUSPECT) {
		report_heat(evidence, finding, package, verdict);
	} else if (verdict == VERDICT_UNKNOWN) {
		finding_unknown(finding, &evidence->gaps[INPUT_STATUS]);
		return;
	} else {
		finding_ok(finding, "The processor did not overheat while watched.");
		return;
	}
	finding_advise(finding, "check the fans, dust, airflow and thermal paste.", "");
}

static bool is_clamped(const struct evidence *evidence, const struct seen_cpu *cpu)
{
	double limit = limit_c(evidence, cpu->package);

	return (is_near_lowest_clock(cpu) || cpu->mhz <= CLAMPED_MHZ) &&
	       !(evidence->packages[cpu->package].temp_c >
		 (isnan(limit) ? USUAL_LIMIT_C : limit) - COOL_MARGIN_C);
}

static void report_prochot(const struct evidence *evidence, struct finding *finding,
			   const struct seen_cpu *cpu, enum verdict verdict)
{
	int package = cpu->package;

	finding_fault(finding, verdict,
		      verdict == VERDICT_CAUSE ? "another chip forces %s to slow down"
					       : "another chip may be slowing %s",
		      phrase_package(evidence, package).text);
	if (verdict == VERDICT_CAUSE)
		finding_show(finding,
			     "Its alarm line (PROCHOT) is pulled, though it is not too hot.");
	else if (reason_bits(&evidence->packages[package]) & LIMITED_BY_CURRENT)
		finding_show(finding, "It reports a limit of its power supply.");
	else
		finding_show(finding, "No limit that Linux shows explains its low clock.");
	if (cpuset_has(&evidence->load.slow, cpu->number))
		finding_show(finding, " CPU %d runs at %.0f MHz under load.", cpu->number,
			     cpu->mhz);
	add_temperature(evidence, finding, package);
	finding_advise(
		finding,
		"replug or change the charger, and check the battery or power supplies. Then "
		"power off fully, and update the firmware.",
		"");
}

void judge_prochot(const struct evidence *evidence, struct finding *finding)
{
	const struct package_figures *figures = &evidence->packages[finding->package];
	const struct seen_cpu *alarmed = NULL, *clamped = NULL;
	/* A hot processor pulls the PROCHOT line itself. */
	bool is_alarmed = is_prochot_asserted(figures) &&
			  weigh_heat(evidence, finding->package) != VERDICT_CAUSE;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		bool is_slow = cpuset_has(&evidence->load.slow, cpu->number);

		if (cpu->package != finding->package)
			continue;
		if (is_alarmed && (!alarmed || is_slow))
			alarmed = cpu;
		if (is_slow &&
		    (is_clamped(evidence, cpu) || reason_bits(figures) & LIMITED_BY_CURRENT))
			clamped = cpu;
	}
	if (alarmed || clamped)
		report_prochot(evidence, finding, alarmed ? alarmed : clamped,
			       alarmed ? VERDICT_CAUSE : VERDICT_SUSPECT);
	else if (figures->thermal.is_read)
		finding_ok(finding, "No other chip signals the processor to slow down.");
	else
		finding_unknown(finding, &evidence->gaps[INPUT_STATUS]);
}
