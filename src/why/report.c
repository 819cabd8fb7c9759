/* The report of `pwrstat why`, for people who need not know what a C-state is. */
#include "why/report.h"

#include <ctype.h>

static void add_activity(struct doc *doc, const struct evidence *evidence)
{
	struct text *out = &doc->words;
	const struct load *load = &evidence->load;

	text_add(out, load->is_quiet ? "Quiet" : load->is_busy ? "Busy" : "Watched");
	text_add_format(out, " for %.*f s: ", evidence->seconds < 1 ? 2 : 1, evidence->seconds);
	text_add_format(out, isnan(load->mean_pct) ? "load unknown" : "load %.0f%%",
			load->mean_pct);
	if (cpuset_count(&load->working))
		text_add_format(out, " (%s)", phrase_cpus(&load->working).text);
	text_add_known(out, ", %.1f W", evidence->package_w);
	if (isnan(evidence->package_w) && isnan(evidence->battery.watts))
		text_add(out, ", power unknown");
	text_add_known(out, " (platform %.1f W)", evidence->platform_w);
	text_add_format(out, isnan(load->mhz) ? ", clock unknown" : ", %.0f MHz", load->mhz);
	text_add_known(out, ", %.0f C", load->temp_c);
	doc_flush(doc, DOC_PLAIN);
}

static void add_battery(struct doc *doc, const struct evidence *evidence)
{
	const struct battery_figures *battery = &evidence->battery;
	struct text *line = &doc->words;

	text_add_format(line, "On battery: the whole machine draws %.1f W", battery->watts);
	if (battery->left_s < 60) {
		text_add(line, "; under a minute left");
	} else if (!isnan(battery->left_s)) {
		text_add(line, "; about ");
		text_add_duration(line, 60 * round(battery->left_s / 60));
		text_add(line, " left at that rate");
	}
	doc_flush(doc, DOC_STRONG);
	if (isnan(evidence->package_w)) {
		text_add_format(line, "The processor's part is not known: %s",
				reason_text(&evidence->gaps[INPUT_WATTS]).text);
	} else if (isnan(battery->rest_w)) {
		text_add(line,
			 "That is less than its parts draw, as a battery's figure lags; ask again");
	} else {
		text_add_format(line, "processor %.1f W, ", evidence->package_w);
		text_add_known(line, "GPU %.1f W, ", battery->gpu_w);
		text_add_format(line, "the rest %.1f W (%sscreen, drives, radios)", battery->rest_w,
				evidence->gpu.is_awake && isnan(battery->gpu_w) ? "GPU, " : "");
	}
	doc_flush(doc, DOC_DETAIL);
}

static void add_suspends(struct doc *doc, const struct evidence *evidence)
{
	const struct suspends *suspends = &evidence->suspends;
	double hardware_pct = suspends_hardware_pct(suspends);
	double drain = suspends_drain_pct_per_h(evidence);
	struct text *line = &doc->words;

	if (!suspends->is_watched && !(suspends->successes + suspends->failures > 0))
		return;
	text_add(line, suspends->is_watched ? "Suspends while watched:" : "Suspends since boot:");
	if (!isnan(suspends->successes + suspends->failures))
		text_add_format(line, " %.0f worked, %.0f failed;", suspends->successes,
				suspends->failures);
	if (suspends->slept_s >= 1) {
		text_add(line, " suspended for ");
		text_add_duration(line, round(suspends->slept_s));
	} else {
		line->length--;
	}
	doc_flush(doc, DOC_PLAIN);
	if (!isnan(hardware_pct)) {
		text_add_format(line, "the hardware really slept for %.0f%% of the time",
				floor(hardware_pct));
	} else if (suspends->hardware_s >= 1) {
		text_add(line, "the hardware really slept for at least ");
		text_add_duration(line, floor(suspends->hardware_s));
	}
	doc_flush(doc, DOC_DETAIL);
	if (!isnan(drain))
		doc_say(doc, DOC_DETAIL, "the battery lost about %.1f%% an hour (%.2f W)", drain,
			suspends->drained_j / suspends->slept_s);
	if (suspends->waker.text[0] && suspends->successes > 0)
		doc_say(doc, DOC_DETAIL, "last woken by %s", suspends->waker.text);
}

/* Returns whether it is throttled. */
static bool add_device(struct doc *doc, const struct rows *devices, int row)
{
	static const char *const throttles[] = { [THROTTLE_THERMAL] = "heat",
						 [THROTTLE_POWER] = "its power limit",
						 [THROTTLE_PROCHOT] =
							 "an alarm from the board or its supply" };
	const struct device *device = &devices->topology->devices[devices->group_of_row[row]];
	unsigned state = (unsigned)rows_cell(devices, row, "device_throttle").value;
	double watts = figure_at(devices, row, "device_w");
	struct text *line = &doc->words;

	text_add_format(line, "%s (%s): ", device->id, device->name);
	if (state == DEVICE_ASLEEP) {
		text_add(line, "asleep");
	} else {
		text_add_format(line, isnan(watts) ? "power unknown" : "%.1f W", watts);
		text_add_known(line, ", %.0f%% of its limit",
			       figure_at(devices, row, "device_limit_pct"));
		text_add_known(line, ", %.0f C", figure_at(devices, row, "device_temp_c"));
	}
	for (size_t bit = 1, count = 0; bit < ARRAY_SIZE(throttles); bit *= 2)
		if (state & bit)
			text_add_format(line, count++ ? " and %s" : "; throttled by %s",
					throttles[bit]);
	if (device->why.obstacle && isnan(watts))
		text_add_format(line, ": %s", reason_text(&device->why).text);
	doc_flush(doc, DOC_PLAIN);
	return state & ~(unsigned)DEVICE_ASLEEP;
}

/* A state that was reached at all does not show as 0%. */
static void add_shares(struct doc *doc, const char *label, struct sleep_shares shares)
{
	if (shares.count && doc->last_kind != DOC_SERIES)
		doc_say(doc, DOC_PLAIN,
			"Sleep (each row numbers its own states, and a higher one saves more):");
	for (EACH(share, shares.items, shares.count))
		text_add_item(&doc->words, ", ",
			      share->pct >= SEEN_PCT && share->pct < 0.5 ? "%s <1%%" : "%s %.0f%%",
			      share->state.text, share->pct);
	doc_item(doc, DOC_SERIES, label);
}

static void add_ranking(struct doc *doc, const char *label, const struct ranking *ranking,
			bool is_of_wakeups)
{
	for (EACH(row, ranking->rows, ranking->count)) {
		text_add_format(&doc->words, "%s%s", row > ranking->rows ? ", " : label, row->name);
		if (row->kind != USAGE_PROCESS)
			text_add_format(&doc->words, " (%s)", usage_kind_names[row->kind]);
		text_add_format(&doc->words, is_of_wakeups ? " %.0f/s" : " %.1f%%",
				is_of_wakeups ? row->wakeups_per_s : row->cpu_pct);
	}
	doc_flush(doc, DOC_DETAIL);
}

static const struct {
	const char *label;
	enum doc_kind kind;
} ranks[] = {
	[RANK_CAUSE] = { "CAUSE", DOC_ALERT },
	[RANK_SUSPECT] = { "SUSPECT", DOC_CAUTION },
	[RANK_UNCONFIRMED] = { "UNCONFIRMED", DOC_CAUTION },
	[RANK_NOTE] = { "NOTE", DOC_STRONG },
};

static void add_title(struct text *out, struct finding *finding)
{
	text_add_format(out, "%s: %s (%s)", ranks[finding_rank(finding)].label,
			text_string(&finding->title), rules[finding->rule].id);
}

void why_add_claim(struct doc *doc, struct finding *finding)
{
	add_title(&doc->words, finding);
	doc_flush(doc, ranks[finding_rank(finding)].kind);
	doc_say(doc, DOC_DETAIL, "%s", text_string(&finding->evidence));
}

void why_add_cure(struct doc *doc, struct finding *finding)
{
	enum rank rank = finding_rank(finding);
	const char *advice = text_string(&finding->advice);

	if (*advice && rank == RANK_NOTE)
		doc_say(doc, DOC_DETAIL, "%c%s", toupper((unsigned char)*advice), advice + 1);
	else if (*advice)
		doc_say(doc, DOC_DETAIL, "%s: %s%s%s", rank == RANK_CAUSE ? "Fix" : "Try", advice,
			finding->risk.length ? " Risk: " : "", text_string(&finding->risk));
	doc_say(doc, DOC_COMMAND, "%s", text_string(&finding->command));
}

/* Packages that have the same cure stand together above it. */
static void add_findings(struct doc *doc, struct finding **shown, size_t count)
{
	doc_gap(doc);
	for (size_t i = 0; i < count; i++) {
		struct finding *one = shown[i], *next = i + 1 < count ? shown[i + 1] : NULL;

		why_add_claim(doc, one);
		if (next && next->rule == one->rule &&
		    !strcmp(text_string(&next->advice), text_string(&one->advice)) &&
		    !strcmp(text_string(&next->command), text_string(&one->command)))
			continue;
		why_add_cure(doc, one);
		doc_gap(doc);
	}
}

static bool is_untested(const struct finding *finding)
{
	return finding->verdict == VERDICT_UNKNOWN && !finding->is_ignored && !finding->is_moot;
}

/* Whatever more privilege would cure counts as one cause. */
static const char *cause_of(const struct finding *finding)
{
	return finding_wants_privilege(finding) && *finding->gap.cure ? "that takes privilege"
								      : finding->gap.cause;
}

/* One item for all the rules that the same thing hides, made when the first of them comes up. */
static void add_gap(struct doc *doc, const struct diagnosis *diagnosis,
		    const struct finding *finding)
{
	int last_rule = -1;

	FOR_EACH_FINDING(other, diagnosis) {
		if (!is_untested(other) || other->rule == last_rule ||
		    strcmp(cause_of(finding), cause_of(other)) != 0)
			continue;
		if (other < finding)
			return;
		text_add_item(&doc->words, ", ", "%s", rules[other->rule].topic);
		last_rule = other->rule;
	}
	doc_say(doc, DOC_ITEM, ": %s%s%s", cause_of(finding), *finding->gap.cure ? "; " : "",
		finding->gap.cure);
}

/* The all-clear, with its reservation; what was not tested; and what was ignored. */
static void add_remainder(struct doc *doc, const struct why_report *report, const char *reservation)
{
	const struct diagnosis *diagnosis = report->diagnosis;
	bool saw_load = cpuset_count(&report->evidence->load.loaded);
	bool was_suspended = report->evidence->suspends.fills_watch;
	bool is_partial =
		was_suspended || FIND(diagnosis->findings, diagnosis->count, is_untested(it));

	if (!diagnosis->n_faults)
		doc_say(doc, diagnosis->health == HEALTH_GOOD ? DOC_GOOD : DOC_STRONG,
			"No fault found%s%s.", is_partial ? " in what could be tested" : "",
			reservation);
	if (is_partial || !saw_load) {
		doc_gap(doc);
		doc_say(doc, DOC_PLAIN, "Not tested:");
	}
	FOR_EACH_FINDING(finding, diagnosis)
		if (is_untested(finding))
			add_gap(doc, diagnosis, finding);
	if (was_suspended)
		doc_say(doc, DOC_ITEM, "the machine while it is awake: run pwrstat why alone");
	else if (!saw_load)
		doc_say(doc, DOC_ITEM,
			"speed: no CPU was seen under load; try pwrstat why -- COMMAND");
	for (enum rule_id rule = 0; rule < N_RULES; rule++) {
		const struct finding *finding = diagnosis->worst[rule];

		if (finding->is_ignored && finding_rank(finding) != RANK_UNSHOWN)
			text_add_item(&doc->words, ", ",
				      doc->words.length ? "%s" : "Found, but ignored: %s",
				      rules[rule].id);
	}
	doc_flush(doc, DOC_PLAIN);
}

/* Many devices are set like this on healthy machines, so the chip's sleep says what they mean. */
static void add_sleep_blockers(struct doc *doc, const struct why_report *report)
{
	const struct sleep_blockers *devices = &report->evidence->devices;
	bool are_suspects = report->diagnosis->worst[RULE_PACKAGE_BLOCKED]->title.length;

	doc_gap(doc);
	doc_say(doc, DOC_PLAIN, "%s",
		!devices->count ? "No device was found with its power saving off."
		: are_suspects  ? "Devices that may keep the chip awake, likeliest first. Change "
				  "one at a time, and ask again."
				: "Devices whose power saving is off. Each may draw a little.");
	if (devices->why.obstacle)
		doc_say(doc, DOC_PLAIN, "Not tested: %s", reason_text(&devices->why).text);
	for (EACH(device, devices->items, devices->count)) {
		bool is_new_kind = device == devices->items || device->kind != device[-1].kind;
		struct finding finding = finding_of_device(report->evidence, device);

		if (is_new_kind)
			doc_gap(doc);
		doc_say(doc, DOC_STRONG, "%s: %s", are_suspects ? "SUSPECT" : "DEVICE",
			text_string(&finding.title));
		doc_say(doc, DOC_DETAIL, "%s", is_new_kind ? text_string(&finding.evidence) : "");
		if (is_new_kind)
			why_add_cure(doc, &finding);
		else
			doc_say(doc, DOC_COMMAND, "%s", text_string(&finding.command));
		finding_withdraw(&finding);
	}
}

/* Its first word goes with the status of --check. A monitor takes one line, however long. */
void why_add_line(struct doc *doc, const void *subject)
{
	const struct why_report *report = subject;
	const struct diagnosis *diagnosis = report->diagnosis;
	size_t count = diagnosis->n_faults;

	if (diagnosis->health == HEALTH_HIDDEN_BY_PRIVILEGE)
		text_add(&doc->words, "UNKNOWN: some tests take privilege, so use sudo");
	else if (diagnosis->health == HEALTH_GOOD)
		text_add(&doc->words, report->cut_short_by ? "UNKNOWN: the watch was cut short"
				      : count              ? "OK: no proven cause"
					      : "OK: no fault found in what could be tested");
	if (count) {
		text_add(&doc->words, doc->words.length ? "; " : "");
		add_title(&doc->words, diagnosis->shown[0]);
	}
	for (size_t i = 1; i < count; i++)
		text_add_format(&doc->words, i > 1 ? ", %s" : "; also %s",
				rules[diagnosis->shown[i]->rule].id);
	doc->terminal.columns = 0;
	doc_flush(doc, DOC_PLAIN);
}

/* Returns what an all-clear must add. */
static const char *add_waking_state(struct doc *doc, const struct why_report *report)
{
	const struct evidence *evidence = report->evidence;
	bool is_awake = report->running.count || report->waking.count, is_throttled = false;
	int n_packages = evidence->settings.n_packages;

	add_activity(doc, evidence);
	for (int row = FIRST_ROW; row < report->devices.n_rows; row++)
		is_throttled |= add_device(doc, &report->devices, row);
	add_shares(doc, "CPUs", sleep_shares_of_cpus(evidence));
	add_shares(doc, "cores", sleep_shares_of_cores(evidence));
	for (int i = 0; i < n_packages; i++)
		add_shares(doc, n_packages == 1 ? "chip" : phrase_package(evidence, i).text,
			   sleep_shares_of_package(evidence, i));
	if (is_awake)
		doc_say(doc, DOC_PLAIN, "Kept awake by (pwrstat who has more):");
	add_ranking(doc, "CPU time: ", &report->running, false);
	add_ranking(doc,
		    report->counts_sleeps ? "sleeping and waking: " : "wake-ups: ", &report->waking,
		    true);
	return is_throttled ? ", but a GPU is throttled"
	       : is_awake   ? ", but the machine is not asleep"
			    : "";
}

/* Means over a watch that was mostly a suspend would describe neither state, and are left out. */
void why_add_blocks(struct doc *doc, const void *subject)
{
	const struct why_report *report = subject;
	const struct evidence *evidence = report->evidence;

	doc->is_prose = true;
	if (!evidence->suspends.fills_watch && !isnan(evidence->battery.watts))
		add_battery(doc, evidence);
	text_add_machine_summary(&doc->words, evidence->machine);
	doc_flush(doc, DOC_PLAIN);
	const char *reservation =
		evidence->suspends.fills_watch ? "" : add_waking_state(doc, report);

	add_suspends(doc, evidence);
	add_findings(doc, report->diagnosis->shown, report->diagnosis->n_shown);
	add_remainder(doc, report, reservation);
	if (report->lists_devices)
		add_sleep_blockers(doc, report);
}
