/* The report of `pwrstat why --json`. What is missing, or does not apply, is null. */
#include "format/document.h"
#include "why/report.h"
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
	if (!finding->command.length)
		return words(finding->advice.bytes);
	char *both = alloc_format("%s Run: %s", finding->advice.bytes, finding->command.bytes);
	json_t *string = document_string(both);

	free(both);
	return string;
}

static json_t *with_words(json_t *object, const struct finding *finding)
{
	json_object_set_new(object, "evidence", words(finding->evidence.bytes));
	json_object_set_new(object, "cure", cure(finding));
	json_object_set_new(object, "command", words(finding->command.bytes));
	json_object_set_new(object, "risk", words(finding->risk.bytes));
	return object;
}

static json_t *list_findings(const struct diagnosis *diagnosis)
{
	json_t *list = json_array();

	for (int rule = 0; rule < N_RULES; rule++) {
		const struct finding *finding = &diagnosis->findings[rule];
		json_t *object = json_pack("{ss ss so sb sb sb}", "id", rules[rule].id, "verdict",
					   verdict_names[finding->verdict], "summary",
					   words(finding->title.bytes), "harmless",
					   finding->is_harmless, "ignored", finding->is_ignored,
					   "needs_privilege", finding->wants_privilege);

		json_array_append_new(list, with_words(object, finding));
	}
	return list;
}

static json_t *list_devices(const struct evidence *evidence)
{
	json_t *list = json_array();

	for (size_t i = 0; i < evidence->devices.count; i++) {
		const struct sleep_blocker *device = &evidence->devices.items[i];
		json_t *object = json_pack("{so so}", "name", words(device->name), "file",
					   words(device->file));
		struct finding finding = { 0 };

		judge_sleep_blocker(evidence, device, &finding);
		json_array_append_new(list, with_words(object, &finding));
		finding_free(&finding);
	}
	return list;
}

static json_t *describe_state(const struct evidence *evidence)
{
	struct machine_state state = state_of(evidence);
	json_t *object = json_object();

	json_object_set_new(object, "load_pct", number(evidence->load.mean_pct));
	json_object_set_new(object, "pkg_w", number(state.watts));
	json_object_set_new(object, "bzy_mhz", number(state.mhz));
	json_object_set_new(object, "temp_c", number(state.temp_c));
	json_object_set_new(object, "cpu_state_reached", words(state.cpus.reached));
	json_object_set_new(object, "cpu_state_offered", words(state.cpus.offered));
	json_object_set_new(object, "pkg_state_reached", words(state.packages.reached));
	json_object_set_new(object, "pkg_state_offered", words(state.packages.offered));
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
	json_object_set_new(document, "state", describe_state(evidence));
	json_object_set_new(document, "findings", list_findings(report->diagnosis));
	if (report->lists_devices) {
		json_object_set_new(document, "devices", list_devices(evidence));
		json_object_set_new(document, "devices_untested",
				    words(evidence->devices.why.cause));
	}
	text_add_document(out, document);
	text_free(&machine);
}
