/* A report as one web page, with pictures. */
#include "report/page.h"
#include "text/markup.h"
#include "trial/pictures.h"
#include "trial/tables.h"

/* Later trials have tables only, so that a page of many phases stays small. */
enum { MOST_PICTURED = 12 };

static void add_element(struct text *out, const char *tag, const char *attributes, const char *text)
{
	text_add_format(out, "<%s%s>", tag, attributes);
	markup_add_text(out, text);
	text_add_format(out, "</%s>\n", tag);
}

static void add_each(struct text *out, const char *tag, const char *attributes,
		     const struct names *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		add_element(out, tag, attributes, lines->items[i]);
}

static void add_table(struct text *out, const struct table *table, const char *stem, size_t number)
{
	char *id = alloc_format("%s-%zu", stem, number + 1);

	if (table->n_rows) {
		text_add(out, "<div class=\"wide\">");
		table_write_html(out, table, id);
		text_add(out, "</div>\n");
	}
	free(id);
}

static void add_tables(struct text *out, const struct trial_report *report, size_t number, bool all)
{
	const struct trial *trial = &report->trials[number];
	struct table means = { 0 }, comparisons = { 0 };

	(all ? tables_fill_spreads : tables_fill_means)(&means, trial, report->kind);
	tables_fill_comparisons(&comparisons, trial, all);
	add_table(out, &means, all ? "spreads" : "means", number);
	add_table(out, &comparisons, all ? "all-comparisons" : "comparisons", number);
	table_free(&means);
	table_free(&comparisons);
}

static void add_trial(struct text *out, const struct trial_report *report, size_t number)
{
	const struct trial *trial = &report->trials[number];

	text_add(out, "<section>\n");
	if (tables_heading(report, trial))
		add_element(out, "h2", " class=\"part\"", tables_heading(report, trial));
	pictures_draw_sweep(out, trial);
	add_tables(out, report, number, false);
	text_add(out, "<details><summary>Every figure</summary>\n");
	add_tables(out, report, number, true);
	text_add(out, "</details>\n");
	if (number < MOST_PICTURED) {
		pictures_draw_ratios(out, trial);
		pictures_draw_runs(out, trial);
	}
	text_add(out, "</section>\n");
}

static TRIAL_WRITER(write_html)
{
	const struct trial_report *report = subject;
	struct names facts = tables_facts(report), conclusions = tables_conclusions(report);
	char *bottom_line = tables_bottom_line(report);

	page_begin(out, report->title);
	text_add(out, "<header>");
	add_element(out, "h1", "", report->title);
	text_add(out, "<ul class=\"facts\">");
	add_each(out, "li", "", &facts);
	text_add(out, "</ul></header>\n<main data-run='{\"phases\":[]}'>\n");
	add_element(out, "p", " id=\"bottom-line\"", bottom_line);
	add_each(out, "p", " class=\"conclusion\"", &conclusions);
	add_each(out, "p", " class=\"warning\"", &report->warnings);
	add_table(out, &report->differences, "differences", 0);
	if (report->add_charts)
		report->add_charts(out, report->source);
	for (size_t i = 0; i < report->n_trials; i++)
		add_trial(out, report, i);
	text_add(out, "</main>\n<footer>\n");
	add_each(out, "p", "", &report->notes);
	text_add(out, "<p>Made by pwrstat " PWRSTAT_VERSION "</p>\n</footer>\n");
	page_end(out);
	names_free(&facts);
	names_free(&conclusions);
	free(bottom_line);
}

const struct format trial_html_format = { "html", "html", "a page with pictures, in one file",
					  .report = write_html };
