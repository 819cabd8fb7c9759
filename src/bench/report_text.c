/* A trial for the terminal: a block for each command, and then one for each comparison. */
#include "bench/report.h"
#include "bench/report_words.h"
#include "format/grid.h"

#include <sys/param.h>

enum { GAP = 2, LEAST_VERDICT_WIDTH = 19 };

/* One block for each command, with a header and a row for each figure. All share their widths. */
struct table {
	struct names cells;
	size_t n_columns;
	bool ends_in_words;
	int widths[SPREAD_CELLS];
};

static void measure(struct table *table)
{
	for (size_t i = 0; i < table->cells.count; i++) {
		int *width = &table->widths[i % table->n_columns];

		*width = MAX(*width, text_width(table->cells.items[i]));
	}
}

/* They wrap under themselves, or go below the row where there is no room for that. */
static void add_words(struct text *out, const char *words, int column, int width)
{
	if (width && column + LEAST_VERDICT_WIDTH > width) {
		column = 2 * GAP;
		text_add_char(out, '\n');
		text_add_spaces(out, column);
	} else {
		text_add_spaces(out, GAP);
	}
	text_add_wrapped(out, words, width, column);
}

static void add_row(struct text *out, const struct table *table, char *const *cells, int width)
{
	int owed = table->widths[0] - text_width(cells[0]);
	int column = GAP + table->widths[0];

	text_add_spaces(out, GAP);
	text_add(out, cells[0]);
	for (size_t i = 1; i < table->n_columns - table->ends_in_words; i++, owed = 0) {
		text_add_spaces(out, owed + GAP + table->widths[i] - text_width(cells[i]));
		text_add(out, cells[i]);
		column += GAP + table->widths[i];
	}
	if (table->ends_in_words)
		add_words(out, cells[table->n_columns - 1], column + GAP, width);
	else
		text_add_char(out, '\n');
}

static void add_block(struct text *out, const struct bench_report *report,
		      const struct table *table, size_t block)
{
	size_t n_rows = 1 + report->trial->n_figures;

	for (size_t row = block * n_rows; row < (block + 1) * n_rows; row++)
		add_row(out, table, &table->cells.items[row * table->n_columns],
			report->terminal.columns);
}

static void add_heading(struct text *out, const struct bench_report *report, size_t command,
			bool compares)
{
	const struct trial_command *commands = report->trial->commands;
	size_t n_runs = commands[command].n_runs;
	int width = report->terminal.columns ? report->terminal.columns : 400;
	char *lead = alloc_format("%zu: ", command + 1);
	char *tail = compares ? alloc_string(", against 1: ")
			      : alloc_format(" (%zu run%s)", n_runs, n_runs == 1 ? "" : "s");
	int room = MAX(width - (int)(strlen(lead) + strlen(tail)), 8);
	int first_room = compares ? MIN(text_width(commands[0].name), room / 2) : 0;

	text_add_format(out, "\n%s%s", report->terminal.colour ? STYLE_BOLD : "", lead);
	text_add_cut(out, commands[command].name, room - first_room);
	text_add(out, tail);
	if (compares)
		text_add_cut(out, commands[0].name,
			     MAX(first_room, room - text_width(commands[command].name)));
	text_add(out, report->terminal.colour ? STYLE_PLAIN "\n" : "\n");
	free(lead);
	free(tail);
}

static void add_spreads(struct text *out, const struct bench_report *report)
{
	const struct trial *trial = report->trial;
	struct table table = { .n_columns = SPREAD_CELLS };

	for (size_t command = 0; command < trial->n_commands; command++) {
		bench_add_spread_header(&table.cells);
		for (size_t figure = 0; figure < trial->n_figures; figure++)
			bench_add_spread_row(&table.cells, trial, command, figure);
	}
	measure(&table);
	for (size_t command = 0; command < trial->n_commands; command++) {
		add_heading(out, report, command, false);
		add_block(out, report, &table, command);
	}
	names_free(&table.cells);
}

static void add_comparisons(struct text *out, const struct bench_report *report)
{
	const struct trial *trial = report->trial;
	struct table table = { .n_columns = COMPARISON_CELLS, .ends_in_words = true };

	for (size_t command = 1; command < trial->n_commands; command++) {
		bench_add_comparison_header(&table.cells);
		for (size_t figure = 0; figure < trial->n_figures; figure++)
			bench_add_comparison_row(&table.cells, trial, command, figure);
	}
	measure(&table);
	for (size_t command = 1; command < trial->n_commands; command++) {
		add_heading(out, report, command, true);
		add_block(out, report, &table, command - 1);
	}
	names_free(&table.cells);
}

void bench_add_text(struct text *out, const struct bench_report *report)
{
	const struct terminal *terminal = &report->terminal;
	struct text method = { 0 };

	bench_add_method(&method, report->trial);
	text_add_wrapped(out, report->machine, terminal->columns, 0);
	text_add_wrapped(out, text_string(&method), terminal->columns, 0);
	text_free(&method);
	add_spreads(out, report);
	add_comparisons(out, report);
	text_add(out, terminal->colour ? STYLE_FAINT "\n" : "\n");
	text_add_wrapped(out, bench_energy_note(report->trial), terminal->columns, 0);
	text_add(out, terminal->colour ? STYLE_PLAIN : "");
}
