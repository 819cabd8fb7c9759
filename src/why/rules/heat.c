/* A processor that is slowed by its own heat, or by another chip's alarm. */
#include "machine/model.h"
#include "why/rules/rules.h"

enum { HOT_MARGIN_C = 5, COOL_MARGIN_C = 20 };

/* Where the limit is not shown, as on AMD, this is below or at that of nearly every part. */
enum { USUAL_LIMIT_C = 95 };

/* A clamped processor runs at its lowest clock, or at about 1 GHz. */
enum { CLAMPED_MHZ = 1100 };

static enum verdict weigh_heat(const struct evidence *evidence,
			       const struct package_figures *figures)
{
	double margin_c = figures->limit_c - figures->temp_c;
	bool is_trusted = model_of(&evidence->machine->identity).traits & HAS_SKYLAKE_REASONS;

	if (figures->signs.events > 0 || figures->signs.status & THERM_STATUS_HOT)
		return VERDICT_CAUSE;
	if (figures->signs.reasons & LIMITED_BY_HEAT)
		return is_trusted || margin_c < COOL_MARGIN_C ? VERDICT_CAUSE : VERDICT_SUSPECT;
	if (margin_c <= HOT_MARGIN_C)
		return throttle_decode(&figures->signs) & THROTTLE_PROCHOT ? VERDICT_CAUSE
									   : VERDICT_SUSPECT;
	return figures->signs.events == 0 || figures->has_status ? VERDICT_OK : VERDICT_UNKNOWN;
}

static void add_temperature(struct finding *finding)
{
	const struct package_figures *figures = &finding->of->packages[finding->package];
	double temp_c = figures->temp_c, offset_c = figures->offset_c;

	if (isnan(temp_c))
		return;
	finding_show(finding, "%sIt is at %.0f C", finding->evidence.length ? " " : "", temp_c);
	text_add_known(&finding->evidence, "; its limit is %.0f C", figures->limit_c);
	finding_show(finding, offset_c > 0 ? ", lowered by %.0f (\"TCC Offset\")." : ".", offset_c);
}

void judge_thermal_throttle(const struct evidence *evidence, struct finding *finding)
{
	const struct package_figures *figures = &evidence->packages[finding->package];
	const struct cooling *cooling = &evidence->cooling;
	const struct cpuset *cpus = &figures->throttled_cpus;
	struct phrase subject = phrase_package(evidence, finding->package);
	enum verdict verdict = weigh_heat(evidence, figures);
	bool is_cooled = verdict != VERDICT_CAUSE && cooling->state > 0;

	if (!is_cooled && verdict == VERDICT_UNKNOWN)
		return finding_unknown(finding, &evidence->gaps[INPUT_STATUS]);
	if (!is_cooled && verdict == VERDICT_OK)
		return finding_ok(finding, "The processor did not overheat while watched.");
	if (is_cooled) {
		finding_fault(finding, VERDICT_CAUSE, "Linux slows %s to cool the machine",
			      subject.text);
		finding_show(finding, "Its %s is at step %.0f.", cooling->device.text,
			     cooling->state);
	} else {
		finding_fault(finding, verdict, "%s %s", subject.text,
			      verdict == VERDICT_CAUSE ? "is too hot, and slows itself down"
						       : "may be slowed by heat");
		if (figures->signs.events > 0)
			finding_show(finding, "%s overheated %.0f time%s while watched.",
				     cpuset_count(cpus) ? phrase_cpus(cpus).text : "It",
				     figures->signs.events, figures->signs.events > 1 ? "s" : "");
		else if (verdict == VERDICT_CAUSE || figures->signs.reasons & LIMITED_BY_HEAT)
			finding_show(finding, "It reports that heat holds it back.");
	}
	add_temperature(finding);
	finding_advise(finding, "check the fans, dust, airflow and thermal paste.");
}

static bool is_clamped(const struct package_figures *figures, const struct seen_cpu *cpu)
{
	double limit_c = isnan(figures->limit_c) ? USUAL_LIMIT_C : figures->limit_c;

	return (cpu->is_near_lowest || cpu->mhz <= CLAMPED_MHZ) &&
	       !(figures->temp_c > limit_c - COOL_MARGIN_C);
}

static void report_prochot(struct finding *finding, const struct seen_cpu *cpu, bool is_alarmed)
{
	finding_fault(finding, is_alarmed ? VERDICT_CAUSE : VERDICT_SUSPECT,
		      is_alarmed ? "another chip forces %s to slow down"
				 : "another chip may be slowing %s",
		      phrase_package(finding->of, cpu->package).text);
	if (is_alarmed)
		finding_show(finding,
			     "Its alarm line (PROCHOT) is pulled, though it is not too hot.");
	else if (finding->of->packages[cpu->package].signs.reasons & LIMITED_BY_CURRENT)
		finding_show(finding, "It reports a limit of its power supply.");
	else
		finding_show(finding, "No limit that Linux shows explains its low clock.");
	if (cpuset_has(&finding->of->load.slow, cpu->number))
		finding_show(finding, " CPU %d runs at %.0f MHz under load.", cpu->number,
			     cpu->mhz);
	add_temperature(finding);
	finding_advise(
		finding,
		"replug or change the charger, and check the battery or power supplies. Then "
		"power off fully, and update the firmware.");
}

void judge_prochot(const struct evidence *evidence, struct finding *finding)
{
	const struct package_figures *figures = &evidence->packages[finding->package];
	const struct seen_cpu *slowed = NULL;
	/* A hot processor pulls the PROCHOT line itself. */
	bool is_alarmed = throttle_decode(&figures->signs) & THROTTLE_PROCHOT &&
			  weigh_heat(evidence, figures) != VERDICT_CAUSE;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		bool is_slow = cpuset_has(&evidence->load.slow, cpu->number);

		if (cpu->package != finding->package)
			continue;
		if (is_alarmed ? !slowed || is_slow
			       : is_slow && (is_clamped(figures, cpu) ||
					     figures->signs.reasons & LIMITED_BY_CURRENT))
			slowed = cpu;
	}
	if (slowed)
		report_prochot(finding, slowed, is_alarmed);
	else if (figures->has_status)
		finding_ok(finding, "No other chip signals the processor to slow down.");
	else
		finding_unknown(finding, &evidence->gaps[INPUT_STATUS]);
}
