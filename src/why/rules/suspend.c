/* Suspends that fail, or save too little. Those since boot are history, so at most a suspect. */
#include "why/rules/rules.h"

/* Going to sleep and waking take some seconds, which a short suspend cannot make up for. */
enum { SHORTEST_JUDGED_S = 50, ASLEEP_PCT = 90 };

/* A key that is pressed at the wrong moment makes a suspend fail too. */
#define RARE_FAILURES 0.05

/* Some gauges move in steps of 1%, so a smaller fall than two of them proves nothing. */
enum { HIGH_DRAIN_PCT_PER_H = 3, CERTAIN_FALL_PCT = 2 };

#define WATCH "pwrstat why -- rtcwake -m freeze -s "
#define UNPLUG_AND_TEST \
	"unplug docks, USB devices and cards, and test again as below. If that does not help, "

/* Only a laptop is told to try one. */
static void give_up(struct finding *finding)
{
	const struct suspends *suspends = &finding->of->suspends;

	finding_absent(finding,
		       !suspends->is_watched ? "no suspend was watched"
		       : suspends->slept_s < SHORTEST_JUDGED_S
			       ? "the suspend was too short to judge"
			       : "that was not counted for this suspend",
		       "try sudo " WATCH "60");
	finding->is_moot = !finding->of->battery.exists && !suspends->is_watched;
}

void judge_suspend_failed(const struct evidence *evidence, struct finding *finding)
{
	const struct suspends *suspends = &evidence->suspends;
	double count = suspends->successes + suspends->failures;

	if (!(count > 0) && !(suspends->failures > 0))
		return give_up(finding);
	if (!suspends->failures)
		return finding_ok(finding, "No suspend failed.");
	finding->is_harmless = !suspends->is_watched && suspends->failures < RARE_FAILURES * count;
	if (suspends->is_watched)
		finding_fault(finding, VERDICT_CAUSE, "the suspend failed");
	else
		finding_fault(finding, finding->is_harmless ? VERDICT_CAUSE : VERDICT_SUSPECT,
			      "%.0f of %.0f suspends failed", suspends->failures, count);
	if (suspends->failed_device.name.text[0]) {
		finding_show(finding, "The last device to refuse was %s.",
			     suspends->failed_device.label.text);
		finding_advise(finding, "unplug it or switch it off before you suspend, and update "
					"the kernel. The log says more:");
	} else {
		finding_show(finding, "Linux names no device that refused. A program may not have "
				      "paused, or something woke the machine.");
		finding_advise(finding, "look for its name in the kernel's log:");
	}
	finding_run(finding, "dmesg | grep -E -A3 'PM: |Freezing'");
}

double suspends_hardware_pct(const struct suspends *suspends)
{
	double pct = 100 * suspends->hardware_s / suspends->slept_s;
	bool may_lack_time = suspends->slept_s > suspends->longest_s || suspends->may_hibernate;

	if (suspends->is_by_firmware || !(suspends->successes > 0))
		return NAN;
	if (suspends->hardware_s == 0)
		return 0;
	return isnan(pct) || (may_lack_time && pct < ASLEEP_PCT) ? NAN : fmin(pct, 100);
}

void judge_suspend_shallow(const struct evidence *evidence, struct finding *finding)
{
	const struct suspends *suspends = &evidence->suspends;
	double pct = suspends_hardware_pct(suspends);
	bool has_slept = suspends->successes > 0;

	if (has_slept && suspends->is_by_firmware) {
		finding_moot(finding, "the firmware switches the hardware off, and counts no time");
	} else if (has_slept && isnan(suspends->hardware_s)) {
		finding_absent(finding, "no driver counts the hardware's sleep",
			       "that takes Linux 6.4, and intel_pmc_core or amd_pmc");
	} else if (pct >= ASLEEP_PCT) {
		finding_ok(finding, "The hardware slept for %.0f%% of the time in suspend.", pct);
	} else if (!has_slept || suspends->slept_s < SHORTEST_JUDGED_S ||
		   (isnan(pct) && suspends->last_hardware_s != 0)) {
		give_up(finding);
	} else {
		finding_fault(finding, suspends->is_watched ? VERDICT_CAUSE : VERDICT_SUSPECT,
			      "the hardware does not really sleep in suspend");
		finding_show(finding,
			     isnan(pct) ? "It did not sleep at all in the last suspend."
					: "It slept for %.0f%% of that time; over 90%% is normal.",
			     floor(pct));
		finding_advise(finding, UNPLUG_AND_TEST "update the firmware and the kernel.");
		finding_run(finding, WATCH "60");
	}
}

double suspends_drain_pct_per_h(const struct evidence *evidence)
{
	const struct suspends *suspends = &evidence->suspends;

	if (isnan(evidence->battery.watts) || !(suspends->slept_s >= SHORTEST_JUDGED_S))
		return NAN;
	return 100 * suspends->drained_j / evidence->battery.full_j * 3600 / suspends->slept_s;
}

void judge_suspend_drain(const struct evidence *evidence, struct finding *finding)
{
	const struct suspends *suspends = &evidence->suspends;
	double pct_per_h = suspends_drain_pct_per_h(evidence);
	bool is_certain = pct_per_h * suspends->slept_s / 3600 >= CERTAIN_FALL_PCT;

	if (!suspends->is_watched || !(suspends->slept_s >= SHORTEST_JUDGED_S)) {
		give_up(finding);
	} else if (isnan(pct_per_h)) {
		finding_absent(finding, "the battery's gauge showed no fall in percent",
			       "try sudo " WATCH "1800");
	} else if (pct_per_h < HIGH_DRAIN_PCT_PER_H) {
		finding_ok(finding, "The battery lost about %.1f%% an hour.", pct_per_h);
	} else {
		finding_fault(finding, is_certain ? VERDICT_CAUSE : VERDICT_SUSPECT,
			      "the battery drains fast in suspend");
		finding_show(finding,
			     "It lost about %.1f%% an hour, or %.0f%% in a night of 8 hours.%s",
			     pct_per_h, fmin(8 * pct_per_h, 100),
			     is_certain ? "" : " So short a test is rough.");
		finding_advise(finding, UNPLUG_AND_TEST "hibernate for the night.");
		finding_run(finding, WATCH "1800");
	}
}
