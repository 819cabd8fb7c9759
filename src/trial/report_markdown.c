/* A report for a pull request: the bottom line first, and the details folded away. */
#include "text/markup.h"
#include "trial/tables.h"

static void add_list(struct text *out, const char *lead, const struct names *lines)
{
	for (size_t i = 0; i < lines->count; i++) {
		text_add_format(out, "%s- %s", i ? "" : "\n", lead);
		markdown_add_text(out, lines->items[i]);
		text_add_char(out, '\n');
	}
}

static void add_table(struct text *out, const struct table *table)
{
	if (!table->n_rows)
		return;
	text_add_char(out, '\n');
	table_write_markdown(out, table);
}

static void add_trials(struct text *out, const struct trial_report *report, bool all)
{
	for (size_t i = 0; i < report->n_trials; i++) {
		const struct trial *trial = &report->trials[i];
		struct table means = { 0 }, comparisons = { 0 };

		if (tables_heading(report, trial)) {
			text_add(out, "\n#### ");
			markdown_add_text(out, tables_heading(report, trial));
			text_add_char(out, '\n');
		}
		(all ? tables_fill_spreads : tables_fill_means)(&means, trial, report->kind);
		tables_fill_comparisons(&comparisons, trial, all);
		add_table(out, &means);
		add_table(out, &comparisons);
		table_free(&means);
		table_free(&comparisons);
	}
}

static TRIAL_WRITER(write_markdown)
{
	const struct trial_report *report = subject;
	struct names facts = tables_facts(report), conclusions = tables_conclusions(report);
	char *bottom_line = tables_bottom_line(report);

	text_add(out, "**");
	markdown_add_text(out, bottom_line);
	text_add(out, "**\n");
	add_list(out, "", &conclusions);
	add_trials(out, report, false);
	add_table(out, &report->differences);
	add_list(out, "Warning: ", &report->warnings);
	text_add(out, "\n<details><summary>Every figure, and how they were measured</summary>\n");
	add_list(out, "", &facts);
	add_trials(out, report, true);
	add_list(out, "", &report->notes);
	text_add(out, "\n</details>\n");
	names_free(&facts);
	names_free(&conclusions);
	free(bottom_line);
}

const struct format trial_markdown_format = { "markdown", "md", "for a pull request",
					      .report = write_markdown };
