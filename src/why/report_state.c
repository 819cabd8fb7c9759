/* The head of the report for people: the machine, its activity, and where its time went. */
#include "text/markup.h"
#include "why/report.h"
#include "why/sleep_shares.h"
#include "why/state.h"

enum { LABEL_WIDTH = 13 };

static void add_activity(struct text *out, const struct evidence *evidence,
			 const struct machine_state *state)
{
	const struct load *load = &evidence->load;

	text_add_format(out, "%s for %.*f s: ",
			isnan(load->mean_pct) ? "Watched"
			: load->is_quiet      ? "Quiet"
					      : "Busy",
			evidence->seconds < 1 ? 2 : 1, evidence->seconds);
	if (isnan(load->mean_pct))
		text_add(out, "load unknown");
	else
		text_add_format(out, "load %.0f%%", load->mean_pct);
	if (cpuset_count(&load->working))
		text_add_format(out, " (%s)", phrase_cpus(&load->working).text);
	if (!isnan(state->watts))
		text_add_format(out, ", %.1f W", state->watts);
	else if (isnan(evidence->battery_w))
		text_add(out, ", power unknown");
	text_add_format(out, isnan(state->mhz) ? ", clock unknown" : ", %.0f MHz", state->mhz);
	if (!isnan(state->temp_c))
		text_add_format(out, ", %.0f C", state->temp_c);
}

static void add_battery(struct text *out, double watts, double left_s)
{
	text_add_format(out, "On battery: the whole machine draws %.1f W", watts);
	if (isnan(left_s))
		return;
	text_add(out, "; about ");
	text_add_duration(out, 60 * round(left_s / 60));
	text_add(out, " left at that rate");
}

/* A state that was reached at all does not show as 0%. */
static void add_row(struct text *out, const char *label, struct sleep_shares shares,
		    const struct terminal *terminal)
{
	int width = why_text_width(terminal), column = LABEL_WIDTH;

	for (size_t i = 0; i < shares.count; i++) {
		const struct sleep_share *share = &shares.items[i];
		struct phrase words = share->pct >= SEEN_PCT && share->pct < 0.5
					      ? phrase("%s <1%%", share->state)
					      : phrase("%s %.0f%%", share->state, share->pct);
		int length = text_width(words.text) + 2;

		if (!i) {
			text_add_format(out, "  %-*s ", LABEL_WIDTH - 3, label);
		} else if (column + length > width) {
			text_add_format(out, ",\n%*s", LABEL_WIDTH, "");
			column = LABEL_WIDTH;
		} else {
			text_add(out, ", ");
		}
		text_add(out, words.text);
		column += length;
	}
	text_add(out, shares.count ? "\n" : "");
}

static void add_sleep(struct text *out, const struct why_report *report)
{
	const struct evidence *evidence = report->evidence;
	const struct terminal *terminal = &report->terminal;
	struct text rows = { 0 };

	add_row(&rows, "CPUs", sleep_shares_of_cpus(evidence), terminal);
	add_row(&rows, "cores", sleep_shares_of_cores(evidence), terminal);
	for (int package = 0; package < evidence->settings.n_packages; package++)
		add_row(&rows,
			evidence->settings.n_packages == 1 ? "chip"
							   : phrase_package(evidence, package).text,
			sleep_shares_of_package(evidence, package), terminal);
	if (rows.length) {
		why_add_paragraph(out, terminal, 0, "Sleep (a higher number saves more):");
		text_add(out, text_string(&rows));
	}
	text_free(&rows);
}

void why_add_state(struct text *out, const struct why_report *report)
{
	const struct evidence *evidence = report->evidence;
	struct machine_state state = state_of(evidence);
	struct text line = { 0 };

	text_add_machine_summary(&line, evidence->machine);
	why_add_paragraph(out, &report->terminal, 0, "%s", text_string(&line));
	text_clear(&line);
	add_activity(&line, evidence, &state);
	why_add_paragraph(out, &report->terminal, 0, "%s", text_string(&line));
	text_clear(&line);
	if (!isnan(evidence->battery_w)) {
		add_battery(&line, evidence->battery_w, state.battery_left_s);
		why_add_paragraph(out, &report->terminal, 0, "%s", text_string(&line));
	}
	why_devices_add_text(out, &report->devices, &report->terminal);
	add_sleep(out, report);
	text_free(&line);
}
