/* The report of `pwrstat why --json`. What is missing, or does not apply, is null. */
#include "text/json.h"
#include "why/report.h"
#include "why/sleep_shares.h"
#include "why/state.h"

static const char *const verdict_names[] = {
	[VERDICT_OK] = "ok",
	[VERDICT_UNKNOWN] = "unknown",
	[VERDICT_SUSPECT] = "suspect",
	[VERDICT_CAUSE] = "cause",
};

static json_t *number(double value)
{
	return isfinite(value) ? json_real(round(value * 1000) / 1000) : json_null();
}

static json_t *words(const char *string)
{
	return document_string(*string ? string : NULL);
}

/* Stands by itself: what to do, and the command that does it. */
static json_t *cure(const struct finding *finding)
{
	if (finding_rank(finding) == RANK_UNSHOWN)
		return words(finding->gap.cure);
	if (!finding->command.length)
		return words(finding->advice.bytes);
	char *both = alloc_format("%s Run: %s", finding->advice.bytes, finding->command.bytes);
	json_t *string = document_string(both);

	free(both);
	return string;
}

static json_t *with_words(json_t *object, const struct finding *finding)
{
	json_object_set_new(
		object, "evidence",
		words(finding->evidence.length ? finding->evidence.bytes : finding->gap.cause));
	json_object_set_new(object, "cure", cure(finding));
	json_object_set_new(object, "command", words(finding->command.bytes));
	json_object_set_new(object, "risk", words(finding->risk.bytes));
	return object;
}

static json_t *describe_finding(const struct finding *finding)
{
	json_t *object =
		json_pack("{ss ss so sb sb sb}", "id", rules[finding->rule].id, "verdict",
			  verdict_names[finding->verdict], "summary", words(finding->title.bytes),
			  "harmless", finding->is_harmless, "ignored", finding->is_ignored,
			  "needs_privilege", finding_wants_privilege(finding));

	json_object_set_new(with_words(object, finding), "unread", words(finding->gap.cause));
	return object;
}

static json_t *list_findings(const struct diagnosis *diagnosis)
{
	json_t *list = json_array();

	for (enum rule_id rule = 0; rule < N_RULES; rule++)
		json_array_append_new(list, describe_finding(diagnosis_worst(diagnosis, rule)));
	return list;
}

/* With one package, the list above has said it all. */
static json_t *list_package_findings(const struct why_report *report)
{
	json_t *list = json_array();

	FOR_EACH_FINDING(finding, report->diagnosis) {
		if (finding->package == NO_PACKAGE || report->evidence->settings.n_packages == 1)
			continue;
		json_t *object = describe_finding(finding);

		json_object_set_new(
			object, "package",
			json_integer(evidence_package_id(report->evidence, finding->package)));
		json_array_append_new(list, object);
	}
	return list;
}

static json_t *list_devices(const struct evidence *evidence)
{
	json_t *list = json_array();

	for (size_t i = 0; i < evidence->devices.count; i++) {
		const struct sleep_blocker *device = &evidence->devices.items[i];
		json_t *object = json_pack("{so so so}", "name", words(device->name), "model",
					   words(device->model), "file", words(device->file));
		struct finding finding = { 0 };

		judge_sleep_blocker(evidence, device, &finding);
		json_array_append_new(list, with_words(object, &finding));
		finding_withdraw(&finding);
	}
	return list;
}

static json_t *list_shares(struct sleep_shares shares)
{
	json_t *list = json_array();

	for (size_t i = 0; i < shares.count; i++)
		json_array_append_new(list,
				      json_pack("{so so}", "state", words(shares.items[i].state),
						"pct", number(shares.items[i].pct)));
	return list;
}

static json_t *describe_sleep(const struct evidence *evidence)
{
	json_t *packages = json_array();

	for (int i = 0; i < evidence->settings.n_packages; i++)
		json_array_append_new(packages,
				      json_pack("{si so}", "package",
						evidence_package_id(evidence, i), "shares",
						list_shares(sleep_shares_of_package(evidence, i))));
	return json_pack("{so so so}", "cpus", list_shares(sleep_shares_of_cpus(evidence)), "cores",
			 list_shares(sleep_shares_of_cores(evidence)), "packages", packages);
}

static json_t *describe_state(const struct why_report *report)
{
	const struct evidence *evidence = report->evidence;
	struct machine_state state = state_of(evidence);
	json_t *object = json_object();

	json_object_set_new(object, "load_pct", number(evidence->load.mean_pct));
	json_object_set_new(object, "pkg_w", number(state.watts));
	json_object_set_new(object, "bzy_mhz", number(state.mhz));
	json_object_set_new(object, "temp_c", number(state.temp_c));
	json_object_set_new(object, "battery_w", number(evidence->battery_w));
	json_object_set_new(object, "battery_left_s", number(state.battery_left_s));
	json_object_set_new(object, "cpu_state_reached", words(state.cpus.reached));
	json_object_set_new(object, "cpu_state_offered", words(state.cpus.offered));
	json_object_set_new(object, "pkg_state_reached", words(state.packages.reached));
	json_object_set_new(object, "pkg_state_offered", words(state.packages.offered));
	json_object_set_new(object, "sleep", describe_sleep(evidence));
	json_object_set_new(object, "devices", why_devices_describe(&report->devices));
	return object;
}

void why_add_json(struct text *out, const struct why_report *report)
{
	const struct evidence *evidence = report->evidence;
	json_t *document = json_object();
	struct text machine = { 0 };

	text_add_machine_summary(&machine, evidence->machine);
	json_object_set_new(document, "machine", document_string(text_string(&machine)));
	json_object_set_new(document, "interval_s", number(evidence->seconds));
	json_object_set_new(document, "state", describe_state(report));
	json_object_set_new(document, "findings", list_findings(report->diagnosis));
	json_object_set_new(document, "package_findings", list_package_findings(report));
	culprits_add_json(document, report->culprits);
	if (report->lists_devices) {
		json_object_set_new(document, "devices", list_devices(evidence));
		json_object_set_new(document, "devices_untested",
				    words(evidence->devices.why.cause));
	}
	text_add_document(out, document);
	text_free(&machine);
}
