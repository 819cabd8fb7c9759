#include "format/summary.h"

#include "base/parse.h"
#include "base/units.h"
#include "format/blocks.h"

bool summary_owns(const struct view *view, const struct column *column)
{
	const struct run_facts *run = view->run;

	return run->command && !run->wishes->show.count && column_has(column, COLUMN_DERIVED) &&
	       !wishes_name(run->wishes, run->columns, column);
}

void summary_select(struct view *view)
{
	const struct run_facts *run = view->run;
	struct selection logged;

	if (!run->command)
		return;
	selection_make(&logged, run->columns, run->machine, run->wishes, FOR_LOG);
	for (size_t i = 0; i < logged.count; i++)
		if (summary_owns(view, logged.items[i]))
			selection_add(&view->selection, logged.items[i]);
	selection_free(&logged);
}

/* The view's columns, with each domain's energy before its power. */
static struct selection with_twins(const struct view *view)
{
	struct selection columns = { 0 };

	for (size_t i = 0; i < view->selection.count; i++) {
		struct column *column = view->selection.items[i];

		if (column->template->unit == UNIT_WATT)
			selection_add(&columns, column->twin);
		selection_add(&columns, column);
		selection_add(&columns, column->twin);
	}
	return columns;
}

static void add_heading(struct text *out, const struct view *view, const struct totals *totals)
{
	struct text line = { 0 };
	char word[256];

	text_add_format(&line, "Totals: %.3f s", to_seconds(totals->all.length_ns));
	if (totals->n_intervals > 1)
		text_add_format(&line, " in %zu samples", totals->n_intervals);
	if (totals->has_status)
		text_add_format(&line, ", exit status %d", totals->status);
	for (char *const *argument = view->run->command; argument && *argument; argument++) {
		parse_one_line(word, sizeof(word), *argument, strlen(*argument));
		text_add_format(&line, "%s%s", argument == view->run->command ? ", of: " : " ",
				word);
	}
	text_add(out, view->terminal.colour ? STYLE_BOLD : "");
	grid_add_cut(out, text_string(&line),
		     view->terminal.columns ? view->terminal.columns : 400);
	text_add(out, view->terminal.colour ? STYLE_PLAIN "\n" : "\n");
	text_free(&line);
}

/* One row for each phase: its length, and then its figures for the whole machine. */
static void add_phases(struct text *out, const struct view *view, const struct totals *totals,
		       struct selection *figures)
{
	static const struct column_template length = { .unit = UNIT_SECOND,
						       .appears = EVERYWHERE,
						       .keep = KEEP_ALWAYS };
	struct column seconds = { .template = &length, .name = "Seconds" };
	struct selection columns = { 0 };
	struct sheet sheet;
	struct grid grid;

	selection_keep_ids(figures, SCOPE_SYSTEM);
	sheet_init(&sheet, &view->run->machine->topology, figures, SCOPE_SYSTEM);
	selection_add(&columns, &seconds);
	for (size_t i = 0; i < figures->count; i++)
		selection_add(&columns, figures->items[i]);
	struct cell *cells = ALLOC(struct cell, totals->n_phases * columns.count);
	const char **names = ALLOC(const char *, totals->n_phases);

	for (size_t i = 0; i < totals->n_phases; i++) {
		const struct interval *phase = &totals->phases[i];
		struct cell *row = &cells[i * columns.count];

		sheet_fill_totals(&sheet, phase);
		names[i] = phase->phase[0] ? phase->phase : "(start)";
		row[0] =
			(struct cell){ .value = to_seconds(phase->length_ns), .state = CELL_VALUE };
		memcpy(row + 1, sheet_row(&sheet, SUMMARY_ROW), figures->count * sizeof(*row));
	}
	grid_init(&grid, &columns, view->run);
	text_add_char(out, '\n');
	grid_add_to(out, &grid,
		    &(struct grid_rows){ cells, (int)totals->n_phases, false, "Phase", names },
		    &view->terminal);
	grid_free(&grid);
	sheet_free(&sheet);
	selection_free(&columns);
	free(cells);
	free(names);
}

static bool has_energy(const struct selection *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i]->twin && columns->items[i]->offer == OFFER_READY)
			return true;
	return false;
}

static void add_notes(struct text *out, const struct view *view, const struct totals *totals)
{
	struct text notes = { 0 };

	if (totals->n_incomplete)
		text_add_format(&notes,
				"The totals are incomplete: counts were lost in %zu of %zu "
				"samples, and a * marks a figure that covers only the rest. ",
				totals->n_incomplete, totals->n_intervals);
	if (has_energy(&view->selection) && !view->quiet)
		text_add(&notes, ENERGY_CAVEAT " ");
	if (totals->own_cpu_ns && !view->quiet)
		text_add_format(&notes, "pwrstat itself used %.3f s of CPU time.",
				to_seconds(totals->own_cpu_ns));
	if (notes.length) {
		text_add(out, view->terminal.colour ? "\n" STYLE_FAINT : "\n");
		text_add_wrapped(out, parse_trim(text_string(&notes)), view->terminal.columns, 0);
		text_add(out, view->terminal.colour ? STYLE_PLAIN : "");
	}
	text_free(&notes);
}

void summary_add_to(struct text *out, const struct view *view, const struct totals *totals)
{
	struct selection columns = with_twins(view);
	struct blocks blocks;

	add_heading(out, view, totals);
	blocks_init(&blocks, view->run, &columns, view->by_was_chosen ? view->by : SCOPE_PACKAGE);
	blocks_add_to(out, &blocks, &totals->all, true, &view->terminal);
	blocks_free(&blocks);
	if (totals->n_phases > 1 || (totals->n_phases && totals->phases[0].phase[0]))
		add_phases(out, view, totals, &columns);
	add_notes(out, view, totals);
	selection_free(&columns);
}
