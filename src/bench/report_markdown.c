/* A trial as GitHub's Markdown: a table of figures, one of comparisons, and the warnings. */
#include "bench/report.h"
#include "bench/report_words.h"

#include <ctype.h>

typedef void row_maker(struct names *cells, const struct trial *trial, size_t command,
		       size_t figure);

/* Marks are escaped only where they could mean something, so that the source stays readable. */
static void add_plain(struct text *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		bool is_inside_word = at > text && isalnum((unsigned char)at[-1]) &&
				      isalnum((unsigned char)at[1]);

		if (strchr("<>&", *at)) {
			text_add(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
			continue;
		}
		if (strchr("\\`*[]|~$#", *at) || (*at == '_' && !is_inside_word))
			text_add_char(out, '\\');
		text_add_char(out, *at);
	}
}

/* Ends a row with the cells, and frees them. */
static void add_cells(struct text *out, struct names *cells)
{
	for (size_t i = 0; i < cells->count; i++) {
		text_add(out, " | ");
		add_plain(out, cells->items[i]);
	}
	text_add(out, " |\n");
	names_free(cells);
}

static void add_rows(struct text *out, const struct trial *trial, size_t first, row_maker *make)
{
	for (size_t command = first; command < trial->n_commands; command++) {
		for (size_t figure = 0; figure < trial->n_figures; figure++) {
			struct names cells = { 0 };

			text_add_format(out, "| %zu: ", command + 1);
			add_plain(out, trial->commands[command].name);
			make(&cells, trial, command, figure);
			add_cells(out, &cells);
		}
	}
}

static void add_spreads(struct text *out, const struct trial *trial)
{
	struct names header = { 0 };

	bench_add_spread_header(&header);
	text_add(out, "\n| Command");
	add_cells(out, &header);
	text_add(out, "|:--|:--|--:|--:|--:|--:|\n");
	add_rows(out, trial, 0, bench_add_spread_row);
}

static void add_comparisons(struct text *out, const struct trial *trial)
{
	struct names header = { 0 };

	bench_add_comparison_header(&header);
	text_add(out, "\n| Against 1: ");
	add_plain(out, trial->commands[0].name);
	add_cells(out, &header);
	text_add(out, "|:--|:--|--:|--:|:--|\n");
	add_rows(out, trial, 1, bench_add_comparison_row);
}

void bench_add_markdown(struct text *out, const struct bench_report *report)
{
	const struct trial *trial = report->trial;

	add_plain(out, report->machine);
	text_add(out, ". ");
	bench_add_method(out, trial);
	text_add_char(out, '\n');
	add_spreads(out, trial);
	if (trial->n_commands > 1)
		add_comparisons(out, trial);
	text_add_format(out, "\n%s\n", bench_energy_note(trial));
	for (size_t i = 0; i < trial->warnings.count; i++) {
		text_add(out, i ? "- Warning: " : "\n- Warning: ");
		add_plain(out, trial->warnings.items[i]);
		text_add_char(out, '\n');
	}
}
