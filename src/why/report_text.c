/* The report of `pwrstat why`, for people who need not know what a C-state is. */
#include "format/grid.h"
#include "why/report.h"
#include "why/state.h"

#include <sys/param.h>

enum { USUAL_COLUMNS = 80, USUAL_ROWS = 24, WIDEST_TEXT = 100, INDENT = 2, COMMAND_INDENT = 4 };

/* From the fullest to the one that takes the fewest lines. */
enum layout { LAYOUT_FULL, LAYOUT_BRIEF, LAYOUT_TIGHT, N_LAYOUTS };

/* In the order in which they are shown. */
enum rank { RANK_CAUSE, RANK_SUSPECT, RANK_NOTE, RANK_UNSHOWN };

static const struct {
	const char *label, *style;
} ranks[] = {
	[RANK_CAUSE] = { "CAUSE", "\033[1;31m" },
	[RANK_SUSPECT] = { "SUSPECT", "\033[1;33m" },
	[RANK_NOTE] = { "NOTE", STYLE_BOLD },
};

static int width_of(const struct terminal *terminal)
{
	return terminal->columns ? MIN(terminal->columns, WIDEST_TEXT) : USUAL_COLUMNS;
}

PRINTF_LIKE(4)
static void add_paragraph(struct text *out, const struct terminal *terminal, int indent,
			  const char *format, ...)
{
	struct text paragraph = { 0 };
	va_list args;

	va_start(args, format);
	text_add_vformat(&paragraph, format, args);
	va_end(args);
	text_add_spaces(out, indent);
	text_add_wrapped(out, text_string(&paragraph), width_of(terminal), INDENT);
	text_free(&paragraph);
}

static size_t shell_word_length(const char *word)
{
	const char *at = word;

	for (bool quoted = false; *at && (quoted || *at != ' '); at++)
		if (*at == '\'')
			quoted = !quoted;
		else if (*at == '\\' && !quoted && at[1])
			at++;
	return at - word;
}

/* Lines are broken with a backslash, so that the command can be pasted as it stands. */
static void add_command(struct text *out, const char *command, const struct terminal *terminal)
{
	int width = terminal->columns ? terminal->columns : USUAL_COLUMNS;
	int column = COMMAND_INDENT;

	text_add_spaces(out, COMMAND_INDENT);
	text_add(out, terminal->colour ? "\033[36m" : "");
	for (const char *word = command; *word; word += *word == ' ') {
		int length = (int)shell_word_length(word);

		if (word > command && column + 1 + length + (word[length] ? 2 : 0) > width) {
			text_add(out, " \\\n");
			text_add_spaces(out, COMMAND_INDENT);
			column = COMMAND_INDENT;
		} else if (word > command) {
			text_add_char(out, ' ');
			column++;
		}
		text_add_bytes(out, word, length);
		column += length;
		word += length;
	}
	text_add(out, terminal->colour ? STYLE_PLAIN "\n" : "\n");
}

static enum rank rank_of(const struct finding *finding)
{
	if (finding->verdict < VERDICT_SUSPECT || finding->is_ignored)
		return RANK_UNSHOWN;
	if (finding->is_harmless)
		return RANK_NOTE;
	return finding->verdict == VERDICT_CAUSE ? RANK_CAUSE : RANK_SUSPECT;
}

void why_add_finding(struct text *out, const struct finding *finding, const char *id,
		     const struct terminal *terminal)
{
	enum rank rank = rank_of(finding);
	struct text head = { 0 };

	add_paragraph(&head, terminal, 0, id ? "%s: %s (%s)" : "%s: %s", ranks[rank].label,
		      finding->title.bytes, id);
	text_add_format(out, "%s%s%s", terminal->colour ? ranks[rank].style : "",
			text_string(&head), terminal->colour ? STYLE_PLAIN : "");
	text_free(&head);
	if (finding->evidence.length)
		add_paragraph(out, terminal, INDENT, "%s", finding->evidence.bytes);
	if (finding->advice.length)
		add_paragraph(out, terminal, INDENT, "%s: %s%s%s",
			      rank == RANK_CAUSE ? "Fix" : "Try", finding->advice.bytes,
			      finding->risk.length ? " Risk: " : "", finding->risk.bytes);
	if (finding->command.length)
		add_command(out, finding->command.bytes, terminal);
}

static void add_activity(struct text *out, const struct why_report *report,
			 const struct machine_state *state)
{
	const struct load *load = &report->evidence->load;
	struct text line = { 0 };

	text_add_format(&line, "%s for %.*f s: ",
			isnan(load->mean_pct) ? "Watched"
			: load->is_quiet      ? "Quiet"
					      : "Busy",
			report->evidence->seconds < 1 ? 2 : 1, report->evidence->seconds);
	if (isnan(load->mean_pct))
		text_add(&line, "load unknown");
	else
		text_add_format(&line, "load %.0f%%", load->mean_pct);
	if (cpuset_count(&load->working))
		text_add_format(&line, " (%s)", phrase_cpus(&load->working).text);
	text_add_format(&line, isnan(state->watts) ? ", power unknown" : ", %.1f W", state->watts);
	text_add_format(&line, isnan(state->mhz) ? ", clock unknown" : ", %.0f MHz", state->mhz);
	if (!isnan(state->temp_c))
		text_add_format(&line, ", %.0f C", state->temp_c);
	add_paragraph(out, &report->terminal, 0, "%s", text_string(&line));
	text_free(&line);
}

static void add_depth(struct text *line, const char *subject, const struct sleep_depth *depth)
{
	if (!depth->offered[0])
		return;
	text_add_format(line, "%s%s ", line->length ? ", " : "", subject);
	if (depth->reached[0])
		text_add_format(line, "%s of %s", depth->reached, depth->offered);
	else
		text_add_format(line, "unknown (%s offered)", depth->offered);
}

static void add_state(struct text *out, const struct why_report *report)
{
	struct machine_state state = state_of(report->evidence);
	struct text line = { 0 };

	text_add_machine_summary(&line, report->evidence->machine);
	add_paragraph(out, &report->terminal, 0, "%s", text_string(&line));
	add_activity(out, report, &state);
	text_clear(&line);
	add_depth(&line, "CPUs", &state.cpus);
	add_depth(&line, "chip", &state.packages);
	if (line.length)
		add_paragraph(out, &report->terminal, 0, "Deepest sleep (higher saves more): %s",
			      text_string(&line));
	text_free(&line);
}

/* For a machine at work, what slows it comes first. Returns the number of faults shown. */
static int add_findings(struct text *out, const struct why_report *report, enum layout layout)
{
	const struct finding *findings = report->diagnosis->findings;
	int first = findings[RULE_BUSY].verdict == VERDICT_CAUSE ? FIRST_SPEED_RULE : 0;
	int n_faults = 0;

	for (enum rank rank = 0; rank < RANK_UNSHOWN; rank++) {
		for (int i = 0; i < N_RULES; i++) {
			int rule = (first + i) % N_RULES;

			if (rule == RULE_BUSY || rank_of(&findings[rule]) != rank)
				continue;
			text_add(out, layout == LAYOUT_TIGHT ? "" : "\n");
			why_add_finding(out, &findings[rule], rules[rule].id, &report->terminal);
			n_faults += rank != RANK_NOTE;
		}
	}
	return n_faults;
}

static bool is_untested(const struct finding *finding)
{
	return finding->verdict == VERDICT_UNKNOWN && !finding->is_ignored;
}

static bool share_obstacle(const struct finding *finding, const struct finding *other)
{
	if (finding->wants_privilege || other->wants_privilege)
		return finding->wants_privilege == other->wants_privilege;
	return strcmp(finding->evidence.bytes, other->evidence.bytes) == 0;
}

/* One item for this rule and the later ones that the same thing hides. Returns their bits. */
static unsigned add_obstacle(struct text *out, const struct why_report *report, int first)
{
	const struct finding *findings = report->diagnosis->findings, *finding = &findings[first];
	struct text line = { 0 };
	unsigned told = 0;

	for (int rule = first; rule < N_RULES; rule++) {
		if (!is_untested(&findings[rule]) || !share_obstacle(finding, &findings[rule]))
			continue;
		text_add_format(&line, "%s%s", told ? ", " : "", rules[rule].topic);
		told |= 1U << rule;
	}
	add_paragraph(out, &report->terminal, 0, "- %s: %s%s%s", text_string(&line),
		      finding->wants_privilege ? "that takes privilege" : finding->evidence.bytes,
		      finding->advice.length ? "; " : "", finding->advice.bytes);
	text_free(&line);
	return told;
}

static bool is_speed_untested(const struct evidence *evidence)
{
	return !cpuset_count(&evidence->load.loaded);
}

static void add_untested(struct text *out, const struct why_report *report)
{
	struct text items = { 0 };
	unsigned told = 0;

	if (is_speed_untested(report->evidence))
		add_paragraph(&items, &report->terminal, 0,
			      "- speed: no CPU was seen under load; try pwrstat why -- COMMAND");
	for (int rule = 0; rule < N_RULES; rule++)
		if (is_untested(&report->diagnosis->findings[rule]) && !(told >> rule & 1))
			told |= add_obstacle(&items, report, rule);
	if (items.length)
		text_add_format(out, "\nNot tested:\n%s", text_string(&items));
	text_free(&items);
}

static void count_untested(struct text *out, const struct why_report *report, enum layout layout)
{
	int count = 0, n_denied = 0;

	for (int rule = 0; rule < N_RULES; rule++) {
		const struct finding *finding = &report->diagnosis->findings[rule];

		count += is_untested(finding);
		n_denied += is_untested(finding) && finding->wants_privilege;
	}
	if (!count && !is_speed_untested(report->evidence))
		return;
	text_add(out, layout == LAYOUT_TIGHT ? "" : "\n");
	if (!count)
		add_paragraph(out, &report->terminal, 0,
			      "Not tested: speed, since no CPU was under load.");
	else
		add_paragraph(out, &report->terminal, 0,
			      "Not tested: %s%d of %d rules%s; --json says why.",
			      is_speed_untested(report->evidence) ? "speed, and " : "", count,
			      N_RULES, n_denied ? phrase(" (%d need sudo)", n_denied).text : "");
}

static void add_ignored(struct text *out, const struct why_report *report)
{
	struct text list = { 0 };

	for (int rule = 0; rule < N_RULES; rule++) {
		const struct finding *finding = &report->diagnosis->findings[rule];

		if (finding->is_ignored && finding->verdict >= VERDICT_SUSPECT)
			text_add_format(&list, "%s%s", list.length ? ", " : "", rules[rule].id);
	}
	if (list.length)
		add_paragraph(out, &report->terminal, 0, "Found, but ignored: %s",
			      text_string(&list));
	text_free(&list);
}

static void add_all_clear(struct text *out, const struct why_report *report)
{
	bool is_partial = false;

	for (int rule = 0; rule < N_RULES; rule++)
		is_partial |= is_untested(&report->diagnosis->findings[rule]);
	text_add(out, report->terminal.colour ? "\n\033[1;32m" : "\n");
	text_add(out, is_partial ? "No fault found in what could be tested." : "No fault found.");
	text_add(out, report->terminal.colour ? STYLE_PLAIN "\n" : "\n");
}

static void add_layout(struct text *out, const struct why_report *report, enum layout layout)
{
	add_state(out, report);
	if (!add_findings(out, report, layout))
		add_all_clear(out, report);
	if (layout == LAYOUT_FULL)
		add_untested(out, report);
	else
		count_untested(out, report, layout);
	add_ignored(out, report);
}

static void add_devices(struct text *out, const struct why_report *report)
{
	const struct sleep_blockers *devices = &report->evidence->devices;

	text_add_char(out, '\n');
	add_paragraph(out, &report->terminal, 0,
		      devices->count
			      ? "Devices that may keep the chip awake, likeliest first. Change "
				"one at a time, and ask again."
			      : "No device was found with its power saving off.");
	if (devices->why.obstacle)
		add_paragraph(out, &report->terminal, 0, "Not tested: %s%s%s", devices->why.cause,
			      devices->why.cure[0] ? "; " : "", devices->why.cure);
	for (size_t i = 0; i < devices->count; i++) {
		struct finding finding = { 0 };

		judge_sleep_blocker(report->evidence, &devices->items[i], &finding);
		/* What was said of the one before need not be said again. */
		if (i > 0 && devices->items[i].kind == devices->items[i - 1].kind) {
			text_clear(&finding.evidence);
			text_clear(&finding.advice);
		} else {
			text_add_char(out, '\n');
		}
		why_add_finding(out, &finding, NULL, &report->terminal);
		finding_free(&finding);
	}
}

/* The shell's prompt takes the last row. */
static bool fits(const struct text *text, const struct terminal *terminal)
{
	int lines = 0;

	for (size_t i = 0; i < text->length; i++)
		lines += text->bytes[i] == '\n';
	return lines < (terminal->rows ? terminal->rows : USUAL_ROWS);
}

/* Takes the fullest layout that fits the screen; if none does, there is no point in saving room. */
void why_add_text(struct text *out, const struct why_report *report)
{
	enum layout layout = LAYOUT_FULL;
	struct text trial = { 0 };

	for (; layout < N_LAYOUTS && !report->lists_devices; layout++) {
		text_clear(&trial);
		add_layout(&trial, report, layout);
		if (fits(&trial, &report->terminal))
			break;
	}
	text_free(&trial);
	add_layout(out, report, layout % N_LAYOUTS);
	if (report->lists_devices)
		add_devices(out, report);
}
