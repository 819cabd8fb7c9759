/* The report of `pwrstat why --json`. What is missing, or does not apply, is null. */
#include "format/format.h"
#include "why/report.h"

static json_t *number(double value)
{
	return isfinite(value) ? json_real(round(value * 1000) / 1000) : json_null();
}

static json_t *words(const char *string)
{
	return document_string(*string ? string : NULL);
}

/* Stands by itself: what to do, and the command that does it. */
static json_t *cure(struct finding *finding)
{
	if (finding_rank(finding) == RANK_UNSHOWN)
		return words(finding->gap.cure);
	if (!finding->command.length)
		return words(text_string(&finding->advice));
	char *both FREED_BY(string_free) = alloc_format("%s Run: %s", text_string(&finding->advice),
							text_string(&finding->command));

	return document_string(both);
}

static json_t *with_words(json_t *object, struct finding *finding)
{
	const char *evidence =
		finding->evidence.length ? text_string(&finding->evidence) : finding->gap.cause;

	json_object_update_new(object, json_pack("{so so so so}", "evidence", words(evidence),
						 "cure", cure(finding), "command",
						 words(text_string(&finding->command)), "risk",
						 words(text_string(&finding->risk))));
	return object;
}

static json_t *describe_finding(struct finding *finding)
{
	json_t *object = json_pack("{ss ss so sb sb sb}", "id", rules[finding->rule].id, "verdict",
				   verdict_names[finding->verdict], "summary",
				   words(text_string(&finding->title)), "harmless",
				   finding->is_harmless, "ignored", finding->is_ignored,
				   "needs_privilege", finding_wants_privilege(finding));

	json_object_set_new(with_words(object, finding), "unread", words(finding->gap.cause));
	return object;
}

static json_t *describe_device(const struct evidence *evidence, const struct sleep_blocker *device)
{
	struct finding finding FREED_BY(finding_withdraw) = finding_of_device(evidence, device);

	return with_words(json_pack("{so so so}", "name", words(device->name.text), "model",
				    words(device->model.text), "file", words(device->file.text)),
			  &finding);
}

static json_t *list_shares(struct sleep_shares shares)
{
	return JSON_LIST(
		shares.items, shares.count,
		json_pack("{so so}", "state", words(it->state.text), "pct", number(it->pct)));
}

/* The deepest state that was reached, or "none", and the deepest that there is. */
static void write_cpu_depth(struct json_writer *json, const struct evidence *evidence)
{
	const char *reached = "", *offered = "";

	for (size_t i = MAX_IDLE_STATES; i-- > 0;)
		FOR_EACH_SEEN_CPU(cpu, evidence) {
			if (!*offered && i < cpu->n_states)
				offered = cpu->offered[i].name;
			if (!*reached && cpu->states[i].entries > 0)
				reached = cpu->offered[i].name;
		}
	if (*offered && !*reached && evidence->load.mean_pct >= ALWAYS_BUSY_PCT)
		reached = "none";
	json_write(json, "cpu_state_reached", words(reached));
	json_write(json, "cpu_state_offered", words(offered));
}

static void write_package_depth(struct json_writer *json, const struct evidence *evidence)
{
	bool is_known = !gap_hides_something(&evidence->gaps[INPUT_PACKAGE_SLEEP]);
	struct phrase reached = { "none" }, offered = { "" };

	for (int i = 0; is_known && i < N_PACKAGE_STATES; i++)
		for (EACH(package, evidence->packages, evidence->settings.n_packages)) {
			if (!isnan(package->residency_pct[i]))
				offered = phrase("PC%d", package_state_depths[i]);
			if (package->residency_pct[i] >= SEEN_PCT)
				reached = offered;
		}
	json_write(json, "pkg_state_reached", words(*offered.text ? reached.text : ""));
	json_write(json, "pkg_state_offered", words(offered.text));
}

static void write_state(struct json_writer *json, const struct why_report *report)
{
	const struct evidence *evidence = report->evidence;

	json_open_object(json, "state");
	json_write(json, "load_pct", number(evidence->load.mean_pct));
	json_write(json, "pkg_w", number(evidence->package_w));
	json_write(json, "bzy_mhz", number(evidence->load.mhz));
	json_write(json, "temp_c", number(evidence->load.temp_c));
	json_write(json, "battery_w", number(evidence->battery.watts));
	json_write(json, "battery_left_s", number(evidence->battery.left_s));
	json_write(json, "battery_health_pct", number(evidence->battery.health_pct));
	json_write(json, "psys_w", number(evidence->platform_w));
	json_write(json, "dgpu_w", number(evidence->battery.gpu_w));
	json_write(json, "rest_w", number(evidence->battery.rest_w));
	json_write(json, "backlight_pct", number(evidence->backlight_pct));
	write_cpu_depth(json, evidence);
	write_package_depth(json, evidence);
	json_open_object(json, "sleep");
	json_write(json, "cpus", list_shares(sleep_shares_of_cpus(evidence)));
	json_write(json, "cores", list_shares(sleep_shares_of_cores(evidence)));
	json_open_array(json, "packages");
	for (int i = 0; i < evidence->settings.n_packages; i++)
		json_write(json, NULL,
			   json_pack("{si so}", "package", evidence_package_id(evidence, i),
				     "shares", list_shares(sleep_shares_of_package(evidence, i))));
	json_close(json);
	json_close(json);
	json_open_array(json, "devices");
	for (int row = FIRST_ROW; row < report->devices.n_rows; row++)
		json_write_row(json, NULL, &report->devices, row);
	json_close(json);
	json_close(json);
}

static void write_suspends(struct json_writer *json, const struct evidence *evidence)
{
	const struct suspends *suspends = &evidence->suspends;

	json_open_object(json, "suspends");
	json_write(json, "watched", json_boolean(suspends->is_watched));
	json_write(json, "succeeded", document_number(suspends->successes));
	json_write(json, "failed", document_number(suspends->failures));
	json_write(json, "failed_device",
		   words(suspends->failures > 0 ? suspends->failed_device.name.text : ""));
	json_write(json, "suspended_s", number(suspends->slept_s));
	json_write(json, "hardware_sleep_pct", number(suspends_hardware_pct(suspends)));
	json_write(json, "drain_pct_per_h", number(suspends_drain_pct_per_h(evidence)));
	json_write(json, "woken_by", words(suspends->successes > 0 ? suspends->waker.text : ""));
	json_close(json);
}

/* With one package, the first list has said it all. */
static void write_findings(struct json_writer *json, const struct why_report *report)
{
	json_open_array(json, "findings");
	for (int rule = 0; rule < N_RULES; rule++)
		json_write(json, NULL, describe_finding(report->diagnosis->worst[rule]));
	json_close(json);
	json_open_array(json, "package_findings");
	FOR_EACH_FINDING(finding, report->diagnosis) {
		if (finding->package == NO_PACKAGE || report->evidence->settings.n_packages == 1)
			continue;
		json_t *object = describe_finding(finding);
		int id = evidence_package_id(report->evidence, finding->package);

		json_object_set_new(object, "package", json_integer(id));
		json_write(json, NULL, object);
	}
	json_close(json);
}

static json_t *ranked(const struct ranked *row, const char *key, double figure)
{
	return json_pack("{ss ss so}", "name", row->name, "kind", usage_kind_names[row->kind], key,
			 document_number(round(100 * figure) / 100));
}

void why_write_json(struct text *out, const void *subject)
{
	const struct why_report *report = subject;
	const struct evidence *evidence = report->evidence;
	const struct ranking *running = &report->running, *waking = &report->waking;
	const char *waking_key = report->counts_sleeps ? "sleeps_per_s" : "wakeups_per_s";
	struct json_writer json = { out };
	struct text machine FREED_BY(text_free) = { 0 };

	text_add_machine_summary(&machine, evidence->machine);
	json_open_object(&json, NULL);
	json_write(&json, "machine", document_string(text_string(&machine)));
	json_write(&json, "interval_s", number(evidence->seconds));
	write_state(&json, report);
	write_suspends(&json, evidence);
	write_findings(&json, report);
	if (running->count || waking->count) {
		json_write(&json, "top_processes",
			   JSON_LIST(running->rows, running->count,
				     ranked(it, "cpu_pct", it->cpu_pct)));
		json_write(&json, "top_wakeups",
			   JSON_LIST(waking->rows, waking->count,
				     ranked(it, waking_key, it->wakeups_per_s)));
	}
	if (report->lists_devices) {
		json_write(&json, "devices",
			   JSON_LIST(evidence->devices.items, evidence->devices.count,
				     describe_device(evidence, it)));
		json_write(&json, "devices_untested", words(evidence->devices.why.cause));
	}
	json_close(&json);
}
