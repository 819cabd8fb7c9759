/* A trial as GitHub's Markdown: a table of figures, one of comparisons, and the warnings. */
#include "bench/report.h"
#include "bench/report_words.h"
#include "text/markup.h"

static void add_table(struct text *out, struct table *table)
{
	text_add_char(out, '\n');
	table_write_markdown(out, table);
	table_free(table);
}

void bench_add_markdown(struct text *out, const struct bench_report *report)
{
	const struct trial *trial = report->trial;
	struct table table = { 0 };

	markdown_add_text(out, report->machine);
	text_add(out, ". ");
	bench_add_method(out, trial);
	text_add_char(out, '\n');
	bench_fill_spreads(&table, trial, "Command");
	add_table(out, &table);
	if (trial->n_commands > 1) {
		char *heading = alloc_format("Against 1: %s", trial->commands[0].name);

		bench_fill_comparisons(&table, trial, heading);
		add_table(out, &table);
		free(heading);
	}
	text_add_format(out, "\n%s\n", bench_energy_note(trial));
	for (size_t i = 0; i < trial->warnings.count; i++) {
		text_add(out, i ? "- Warning: " : "\n- Warning: ");
		markdown_add_text(out, trial->warnings.items[i]);
		text_add_char(out, '\n');
	}
}
