/* A trial for the terminal: a block for each command, and then one for each comparison. */
#include "bench/report.h"
#include "bench/report_words.h"

#include <sys/param.h>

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

/* A block for each command. All share their widths. */
static void add_blocks(struct text *out, const struct bench_report *report, bool compares)
{
	const struct trial *trial = report->trial;
	struct table table = { .indent = 2, .plain_header = true };

	(compares ? bench_fill_comparisons : bench_fill_spreads)(&table, trial, NULL);
	for (size_t command = compares; command < trial->n_commands; command++) {
		add_heading(out, report, command, compares);
		table_write_part(out, &table, &report->terminal,
				 (command - compares) * trial->n_figures, trial->n_figures);
	}
	table_free(&table);
}

void bench_add_text(struct text *out, const struct bench_report *report)
{
	const struct terminal *terminal = &report->terminal;
	struct text method = { 0 };

	bench_add_method(&method, report->trial);
	text_add_wrapped(out, report->machine, terminal->columns, 0);
	text_add_wrapped(out, text_string(&method), terminal->columns, 0);
	text_free(&method);
	add_blocks(out, report, false);
	add_blocks(out, report, true);
	text_add(out, terminal->colour ? STYLE_FAINT "\n" : "\n");
	text_add_wrapped(out, bench_energy_note(report->trial), terminal->columns, 0);
	text_add(out, terminal->colour ? STYLE_PLAIN : "");
}
