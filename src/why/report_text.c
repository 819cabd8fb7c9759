/* The report of `pwrstat why`, for people who need not know what a C-state is. */
#include "format/grid.h"
#include "why/report.h"

#include <ctype.h>
#include <sys/param.h>

enum { USUAL_COLUMNS = 80, WIDEST_TEXT = 100, INDENT = 2, COMMAND_INDENT = 4 };

static const struct {
	const char *label, *style;
} ranks[] = {
	[RANK_CAUSE] = { "CAUSE", "\033[1;31m" },
	[RANK_SUSPECT] = { "SUSPECT", "\033[1;33m" },
	[RANK_UNCONFIRMED] = { "UNCONFIRMED", "\033[1;33m" },
	[RANK_NOTE] = { "NOTE", STYLE_BOLD },
};

int why_text_width(const struct terminal *terminal)
{
	return terminal->columns ? MIN(terminal->columns, WIDEST_TEXT) : USUAL_COLUMNS;
}

void why_add_paragraph(struct text *out, const struct terminal *terminal, int indent,
		       const char *format, ...)
{
	struct text paragraph = { 0 };
	va_list args;

	va_start(args, format);
	text_add_vformat(&paragraph, format, args);
	va_end(args);
	text_add_spaces(out, indent);
	text_add_wrapped(out, text_string(&paragraph), why_text_width(terminal), INDENT);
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

/* The style ends before the last newline, so that it is not counted in the next line's width. */
static void add_styled(struct text *out, const struct terminal *terminal, const char *style,
		       struct text *lines)
{
	text_add_format(out, "%s%.*s%s\n", terminal_style(terminal, style), (int)lines->length - 1,
			text_string(lines), terminal_style(terminal, STYLE_PLAIN));
	text_free(lines);
}

static void add_claim(struct text *out, const struct finding *finding, const char *id,
		      const struct terminal *terminal)
{
	enum rank rank = finding_rank(finding);
	struct text head = { 0 };

	why_add_paragraph(&head, terminal, 0, id ? "%s: %s (%s)" : "%s: %s", ranks[rank].label,
			  finding->title.bytes, id);
	add_styled(out, terminal, ranks[rank].style, &head);
	if (finding->evidence.length)
		why_add_paragraph(out, terminal, INDENT, "%s", finding->evidence.bytes);
}

static void add_cure(struct text *out, const struct finding *finding,
		     const struct terminal *terminal)
{
	enum rank rank = finding_rank(finding);
	const char *advice = finding->advice.bytes;

	if (*advice && rank == RANK_NOTE)
		why_add_paragraph(out, terminal, INDENT, "%c%s", toupper((unsigned char)*advice),
				  advice + 1);
	else if (*advice)
		why_add_paragraph(out, terminal, INDENT, "%s: %s%s%s",
				  rank == RANK_CAUSE ? "Fix" : "Try", advice,
				  finding->risk.length ? " Risk: " : "", finding->risk.bytes);
	if (finding->command.length)
		add_command(out, finding->command.bytes, terminal);
}

void why_add_finding(struct text *out, const struct finding *finding, const char *id,
		     const struct terminal *terminal)
{
	add_claim(out, finding, id, terminal);
	add_cure(out, finding, terminal);
}

static bool share_cure(const struct finding *finding, const struct finding *other)
{
	return finding->rule == other->rule &&
	       strcmp(finding->advice.bytes, other->advice.bytes) == 0 &&
	       strcmp(finding->command.bytes, other->command.bytes) == 0;
}

/* Packages that have the same cure stand together above it. */
static void add_findings(struct text *out, const struct why_report *report)
{
	const struct finding **shown = report->diagnosis->shown;
	size_t count = report->diagnosis->n_shown;

	for (size_t i = 0; i < count; i++) {
		if (!i || !share_cure(shown[i - 1], shown[i]))
			text_add_char(out, '\n');
		add_claim(out, shown[i], rules[shown[i]->rule].id, &report->terminal);
		if (i + 1 == count || !share_cure(shown[i], shown[i + 1]))
			add_cure(out, shown[i], &report->terminal);
	}
}

static bool is_untested(const struct finding *finding)
{
	return finding->verdict == VERDICT_UNKNOWN && !finding->is_ignored;
}

static const char *cause_of(const struct finding *finding)
{
	return finding_wants_privilege(finding) && strstr(finding->gap.cure, "sudo")
		       ? "that takes privilege"
		       : finding->gap.cause;
}

static bool share_gap(const struct finding *finding, const struct finding *other)
{
	return is_untested(other) && strcmp(cause_of(finding), cause_of(other)) == 0;
}

/* One item for all the rules that the same thing hides, made when the first of them comes up. */
static void add_gap(struct text *out, const struct why_report *report,
		    const struct finding *finding)
{
	struct text topics = { 0 };
	int last_rule = -1;

	for (const struct finding *other = report->diagnosis->findings; other < finding; other++)
		if (share_gap(finding, other))
			return;
	FOR_EACH_FINDING(other, report->diagnosis)
		if (share_gap(finding, other) && other->rule != last_rule) {
			text_add_format(&topics, "%s%s", topics.length ? ", " : "",
					rules[other->rule].topic);
			last_rule = other->rule;
		}
	why_add_paragraph(out, &report->terminal, 0, "- %s: %s%s%s", text_string(&topics),
			  cause_of(finding), finding->gap.cure[0] ? "; " : "", finding->gap.cure);
	text_free(&topics);
}

static void add_untested(struct text *out, const struct why_report *report)
{
	struct text items = { 0 };

	FOR_EACH_FINDING(finding, report->diagnosis)
		if (is_untested(finding))
			add_gap(&items, report, finding);
	if (!cpuset_count(&report->evidence->load.loaded))
		why_add_paragraph(
			&items, &report->terminal, 0,
			"- speed: no CPU was seen under load; try pwrstat why -- COMMAND");
	if (!items.length)
		return;
	text_add(out, "\nNot tested:\n");
	add_styled(out, &report->terminal, STYLE_FAINT, &items);
}

static void add_ignored(struct text *out, const struct why_report *report)
{
	struct text list = { 0 };

	for (enum rule_id rule = 0; rule < N_RULES; rule++) {
		const struct finding *finding = diagnosis_worst(report->diagnosis, rule);

		if (finding->is_ignored && finding_rank(finding) != RANK_UNSHOWN)
			text_add_format(&list, "%s%s", list.length ? ", " : "", rules[rule].id);
	}
	if (list.length)
		why_add_paragraph(out, &report->terminal, 0, "Found, but ignored: %s",
				  text_string(&list));
	text_free(&list);
}

static void add_all_clear(struct text *out, const struct why_report *report)
{
	const struct diagnosis *diagnosis = report->diagnosis;
	struct text line = { 0 };
	bool is_partial = false;

	if (diagnosis->n_shown && finding_rank(diagnosis->shown[0]) != RANK_NOTE)
		return;
	FOR_EACH_FINDING(finding, diagnosis)
		is_partial |= is_untested(finding);
	text_add_format(&line, "\nNo fault found%s%s.\n",
			is_partial ? " in what could be tested" : "",
			why_devices_are_throttled(&report->devices) ? ", but a GPU is throttled"
			: culprits_were_found(report->culprits) ? ", but the machine is not asleep"
								: "");
	add_styled(out, &report->terminal,
		   diagnosis_health(diagnosis) == HEALTH_GOOD ? "\033[1;32m" : STYLE_BOLD, &line);
}

/* Many devices are set like this on healthy machines, so the chip's sleep says what they mean. */
static const char *devices_heading(const struct why_report *report)
{
	if (!report->evidence->devices.count)
		return "No device was found with its power saving off.";
	if (diagnosis_suspects_devices(report->diagnosis))
		return "Devices that may keep the chip awake, likeliest first. Change one at a "
		       "time, "
		       "and ask again.";
	return "Devices whose power saving is off. None was seen to keep the chip awake, but each "
	       "may draw a little itself.";
}

static void add_devices(struct text *out, const struct why_report *report)
{
	const struct sleep_blockers *devices = &report->evidence->devices;
	const struct terminal *terminal = &report->terminal;
	const char *label = diagnosis_suspects_devices(report->diagnosis) ? "SUSPECT" : "DEVICE";

	text_add_char(out, '\n');
	why_add_paragraph(out, terminal, 0, "%s", devices_heading(report));
	if (devices->why.obstacle)
		why_add_paragraph(out, terminal, 0, "Not tested: %s",
				  reason_text(&devices->why).text);
	for (size_t i = 0; i < devices->count; i++) {
		bool is_new_kind = !i || devices->items[i].kind != devices->items[i - 1].kind;
		struct finding finding = { 0 };
		struct text head = { 0 };

		judge_sleep_blocker(report->evidence, &devices->items[i], &finding);
		text_add(out, is_new_kind ? "\n" : "");
		why_add_paragraph(&head, terminal, 0, "%s: %s", label, finding.title.bytes);
		add_styled(out, terminal, STYLE_BOLD, &head);
		if (is_new_kind) {
			why_add_paragraph(out, terminal, INDENT, "%s", finding.evidence.bytes);
			add_cure(out, &finding, terminal);
		} else if (finding.command.length) {
			add_command(out, finding.command.bytes, terminal);
		}
		finding_withdraw(&finding);
	}
}

void why_add_text(struct text *out, const struct why_report *report)
{
	why_add_state(out, report);
	culprits_add_text(out, report->culprits, &report->terminal);
	add_findings(out, report);
	add_all_clear(out, report);
	add_untested(out, report);
	add_ignored(out, report);
	if (report->lists_devices)
		add_devices(out, report);
}
