/* Watts that nothing explains: those of an idle processor, and a battery's that go elsewhere. */
#include "why/rules/rules.h"

enum { HOT_IDLE_C = 65, LAPTOP_IDLE_W = 8 };

#define IDLE_SHARE_OF_RATED (1.0 / 3)

/* Under load the regulators and fans draw more too, so the rest must also be a good share. */
enum { LARGE_REST_W = 6, LARGE_IDLE_DRAW_W = 10, BRIGHT_PCT = 70 };
#define LARGE_REST_SHARE (1.0 / 3)

/* No screen explains a larger rest by itself. */
enum { BRIGHTEST_REST_W = 15 };

enum { AGED_PCT = 80, WORN_PCT = 70, MOST_USERS_NAMED = 4 };

/* It takes two of three signs: many watts, heat, and a chip that is mostly awake. */
void judge_idle_power(const struct evidence *evidence, struct finding *finding)
{
	const struct package_figures *figures = &evidence->packages[finding->package];
	const struct reason *sleep_gap = &evidence->gaps[INPUT_PACKAGE_SLEEP];
	const struct reason *gap = &evidence->gaps[INPUT_WATTS];
	double asleep_pct = gap_hides_something(sleep_gap) ? NAN : package_time_pct(figures, 0);
	double excess_w = figures->watts -
			  fmin(IDLE_SHARE_OF_RATED * package_rated_w(evidence, finding->package),
			       evidence->battery.exists ? LAPTOP_IDLE_W : NAN);
	int n_signs = (excess_w >= 0) + (figures->temp_c >= HOT_IDLE_C);
	int n_unread = isnan(excess_w) + isnan(figures->temp_c) + isnan(asleep_pct);
	bool is_awake = asleep_pct < PACKAGE_MOSTLY_PCT;

	if (evidence->load.mean_pct * cpuset_count(&evidence->machine->online) >= 100)
		return finding_absent(finding, "the machine was at work",
				      "ask again when it is quiet");
	if (n_signs + is_awake + n_unread < 2)
		return finding_ok(finding, "The idle processor shows no two signs of waste.");
	if (n_signs) {
		finding_fault(finding, VERDICT_SUSPECT, "%s %s although it is idle",
			      phrase_package(evidence, finding->package).text,
			      excess_w >= 0 ? "draws a lot" : "is hot");
		finding_show(finding, "The load is %.0f%%", evidence->load.mean_pct);
		text_add_known(&finding->evidence, ", the power %.1f W", figures->watts);
		text_add_known(&finding->evidence, ", the heat %.0f C", figures->temp_c);
		finding_show(finding,
			     is_awake ? ", and the chip is awake %.0f%% of the time." : ".",
			     100 - asleep_pct);
		finding_advise(
			finding,
			"close programs and unplug devices, one at a time, and ask again. This "
			"lists what wakes it:");
		finding_run(finding, "pwrstat who --wakeups");
	}
	if (n_signs + is_awake < 2) {
		if (gap->obstacle || sleep_gap->obstacle)
			finding_unknown(finding,
					gap->obstacle > sleep_gap->obstacle ? gap : sleep_gap);
		finding_absent(finding, "the processor's rated power or its heat is not shown", "");
	}
}

/*
 * Returns whether there is something to report, since those watts beside the processor are many.
 * If they are not known, only a quiet machine's high draw gives a lead, and that is unconfirmed.
 */
static bool is_draw_large(struct finding *finding, const struct evidence *evidence, double watts)
{
	double all_w = evidence->battery.watts;

	if (all_w < LARGE_REST_W || watts < fmax(LARGE_REST_W, LARGE_REST_SHARE * all_w)) {
		finding_ok(finding, "Little of the battery's power goes past the processor.");
		return false;
	}
	if (isnan(watts))
		finding_unknown(finding, &evidence->gaps[INPUT_WATTS]);
	return !isnan(watts) || (evidence->load.is_quiet && all_w >= LARGE_IDLE_DRAW_W);
}

void judge_backlight(const struct evidence *evidence, struct finding *finding)
{
	if (isnan(evidence->backlight_pct)) {
		finding_absent(finding, "no driver shows the screen's brightness", "");
	} else if (evidence->backlight_pct < BRIGHT_PCT) {
		finding_ok(finding, "The backlight is at %.0f%%.", evidence->backlight_pct);
	} else if (is_draw_large(finding, evidence, evidence->battery.rest_w)) {
		finding_fault(finding, VERDICT_SUSPECT, "the bright screen may drain the battery");
		finding_show(finding, "Its backlight is at %.0f%%.", evidence->backlight_pct);
		finding_advise(finding, "dim it, and ask again to see what that saves.");
	}
}

static void advise_on_gpu(const struct second_gpu *gpu, struct finding *finding)
{
	if (gpu->holders.count) {
		finding_show(finding, " It is in use by");
		finding_show_holders(finding, &gpu->holders, MOST_USERS_NAMED);
	}
	if (gpu->port.text[0]) {
		finding_show(finding, " It drives the screen on %s.", gpu->port.text);
		finding_advise(finding, "unplug that screen.");
	} else if (gpu->is_kept_on) {
		finding_show(finding, " It is set never to sleep.");
		finding_advise(finding, "let it sleep when unused.", "it may be slow to wake.",
			       "auto", phrase("%s/power/control", gpu->device.file.text).text);
	} else if (gpu->holders.count) {
		finding_advise(finding,
			       "close those programs, or run them on the built-in graphics.");
	} else {
		finding_show(finding, " No program in sight has it open.");
		finding_advise(finding, "choose integrated or hybrid graphics, in your desktop's "
					"settings or the firmware (BIOS) setup.");
	}
}

void judge_gpu_awake(const struct evidence *evidence, struct finding *finding)
{
	const struct battery_figures *battery = &evidence->battery;
	const struct second_gpu *gpu = &evidence->gpu;

	if (!gpu->exists) {
		finding_moot(finding, "no second GPU was found");
	} else if (!gpu->is_awake) {
		finding_ok(finding, "The discrete GPU is asleep.");
	} else if (is_draw_large(finding, evidence, battery->rest_w + fmax(battery->gpu_w, 0))) {
		finding_fault(finding, VERDICT_SUSPECT,
			      "the discrete GPU is awake, and may drain the battery");
		finding_show(finding, "The discrete %s is on", gpu->device.label.text);
		finding_show(finding, isnan(battery->gpu_w) ? "." : ", and draws %.1f W.",
			     battery->gpu_w);
		advise_on_gpu(gpu, finding);
	}
}

/* The screen and the GPU have rules of their own, and many harmless devices are kept on. */
void judge_battery_drain(const struct evidence *evidence, struct finding *finding)
{
	const struct battery_figures *battery = &evidence->battery;
	const struct sleep_blockers *devices = &evidence->devices;
	bool is_gpu_in_rest = evidence->gpu.is_awake && isnan(battery->gpu_w);
	bool has_device = devices->count && devices->items[0].kind < BLOCKER_OTHER_PCI_AWAKE &&
			  strcmp(devices->items[0].name.text, evidence->gpu.device.name.text) != 0;

	if (!is_draw_large(finding, evidence, battery->rest_w))
		return;
	if (!has_device && (is_gpu_in_rest || (evidence->backlight_pct >= BRIGHT_PCT &&
					       !(battery->rest_w > BRIGHTEST_REST_W)))) {
		if (!isnan(battery->rest_w))
			finding_ok(finding, "What was seen is explained by %s.",
				   rules[is_gpu_in_rest ? RULE_GPU_AWAKE : RULE_BACKLIGHT].id);
		return;
	}
	finding_fault(finding, VERDICT_SUSPECT,
		      isnan(battery->rest_w) ? "the machine draws a lot although it is idle"
					     : "%.1f W of %.1f W is drawn outside the processor",
		      battery->rest_w, battery->watts);
	finding_show(finding, "Drives, radios and whatever is plugged in have no meters.");
	finding_name_devices(finding);
}

void judge_battery_worn(const struct evidence *evidence, struct finding *finding)
{
	const struct battery_figures *battery = &evidence->battery;
	double pct = round(battery->health_pct);

	if (!isnormal(pct)) {
		finding_absent(finding, "the battery gives no credible capacity, now and when new",
			       "");
	} else if (pct >= AGED_PCT) {
		finding_ok(finding, "The battery holds %.0f%% of what it did when new.", pct);
	} else {
		finding_fault(finding, VERDICT_CAUSE, "the battery is %s",
			      pct < WORN_PCT ? "worn" : "ageing");
		finding->is_harmless = pct >= WORN_PCT;
		finding_show(finding,
			     "When full it holds %.1f Wh, %.0f%% of what it held when new.",
			     battery->full_j / 3600, pct);
		finding_advise(finding, "drain and charge it fully once, to correct its gauge. If "
					"that does not help, only a new one will.");
	}
}
