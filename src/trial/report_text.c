/* A report for the terminal, which ends with its bottom line. */
#include "trial/tables.h"

static void add_line(struct text *out, const struct terminal *terminal, const char *style,
		     const char *line)
{
	text_add(out, terminal_style(terminal, style));
	text_add_wrapped(out, line, terminal->columns, 0);
	out->length--;
	text_add_format(out, "%s\n", *style ? terminal_style(terminal, STYLE_PLAIN) : "");
}

static void add_lines(struct text *out, const struct terminal *terminal, const char *style,
		      const struct names *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		add_line(out, terminal, style, lines->items[i]);
}

static void add_table(struct text *out, struct table *table, const struct terminal *terminal)
{
	if (!table->n_rows)
		return;
	table_write_text(out, table, terminal);
	text_add_char(out, '\n');
}

static void add_trial(struct text *out, const struct trial_report *report,
		      const struct trial *trial, struct terminal terminal)
{
	struct table means = { 0 }, comparisons = { 0 };

	if (tables_heading(report, trial))
		add_line(out, &terminal, STYLE_CYAN, tables_heading(report, trial));
	(report->is_verbose ? tables_fill_spreads : tables_fill_means)(&means, trial, report->kind);
	tables_fill_comparisons(&comparisons, trial, report->is_verbose);
	add_table(out, &means, &terminal);
	add_table(out, &comparisons, &terminal);
	table_free(&means);
	table_free(&comparisons);
}

TRIAL_WRITER(trial_write_text_body)
{
	const struct trial_report *report = subject;
	struct names facts = tables_facts(report);
	struct table differences = report->differences;

	add_lines(out, &terminal, "", &facts);
	text_add(out, facts.count ? "\n" : "");
	add_table(out, &differences, &terminal);
	for (size_t i = 0; i < report->n_trials; i++)
		add_trial(out, report, &report->trials[i], terminal);
	add_lines(out, &terminal, STYLE_FAINT, &report->notes);
	names_free(&facts);
}

TRIAL_WRITER(trial_write_text_end)
{
	const struct trial_report *report = subject;
	struct names conclusions = tables_conclusions(report);
	char *bottom_line = tables_bottom_line(report);

	text_add_char(out, '\n');
	add_lines(out, &terminal, "", &conclusions);
	add_line(out, &terminal, STYLE_BOLD, bottom_line);
	names_free(&conclusions);
	free(bottom_line);
}

static TRIAL_WRITER(write_text)
{
	const struct trial_report *report = subject;

	trial_write_text_body(out, report, terminal);
	for (size_t i = 0; i < report->warnings.count; i++)
		text_add_format(out, "Warning: %s\n", report->warnings.items[i]);
	trial_write_text_end(out, report, terminal);
}

const struct format trial_text_format = { "table", "txt", "for people", .report = write_text };
