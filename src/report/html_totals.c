#include "report/html_totals.h"

#include "base/units.h"
#include "format/phases.h"
#include "report/plot.h"
#include "text/markup.h"

#include <stdio.h>

enum { MAX_PACKAGE_COLUMNS = 16 };

static void add_value(struct text *out, const struct column *column, struct cell cell)
{
	if (cell_has_value(cell))
		text_add_cell(out, column, cell, column_style(column)->table_decimals, 0);
	text_add(out, !cell_has_value(cell) ? "–" : cell.state == CELL_PARTIAL ? "*" : "");
}

static void add_quantity(struct text *out, const struct column *column, struct cell cell)
{
	text_add_format(out, "<dd data-key=\"%s\">", column->key);
	add_value(out, column, cell);
	text_add_format(out, " <small>%s</small></dd>", plot_unit(column));
}

/* A domain's energy stands under its power. */
static void add_tiles(struct text *out, const struct output_config *config, const struct rows *rows,
		      const struct totals *totals)
{
	text_add(out, "<dl class=\"tiles\"><div><dt>Time</dt><dd>");
	markup_add_duration(out, totals->all.length_ns);
	text_add_format(out, "</dd><dd>%zu sample%s</dd></div>\n", totals->n_intervals,
			totals->n_intervals == 1 ? "" : "s");
	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = rows->columns.items[i];
		struct cell cell = rows_at(rows, SUMMARY_ROW)[i];
		bool has_paired = selection_has(&rows->columns, column->paired);

		if (!column_is_main(config->run, column) ||
		    (has_paired && column_is_energy(column)) || cell.state == CELL_BLANK)
			continue;
		text_add(out, "<div><dt title=\"");
		markup_add_text(out, column->def->help);
		text_add(out, "\">");
		markup_add_text(out, column->name);
		text_add(out, "</dt>");
		add_quantity(out, column, cell);
		if (has_paired)
			add_quantity(out, column->paired,
				     rows_cell(rows, SUMMARY_ROW, column->paired->key));
		else if (column->combine == COMBINE_MAX)
			text_add(out, "<dd>highest</dd>");
		text_add(out, "</div>\n");
	}
	text_add(out, "</dl>\n");
}

static void add_table(struct text *out, const struct table *table, const char *id)
{
	text_add(out, "<div class=\"wide\">");
	table_write_html(out, table, id);
	text_add(out, "</div>\n");
}

static void add_devices(struct text *out, const struct output_config *config,
			const struct totals *totals)
{
	struct grid grid = { 0 };
	struct rows rows;

	rows_init_devices(&rows, config->run->columns, &config->selection);
	if (rows.n_rows > FIRST_ROW) {
		rows_fill_totals(&rows, &totals->all);
		grid_add_columns(&grid, &rows.columns, config->run);
		for (int row = FIRST_ROW; row < rows.n_rows; row++)
			grid_add_row(&grid, &rows, row, false);
		add_table(out, &grid.table, "device-totals");
	}
	grid_free(&grid);
	rows_free(&rows);
}

static void add_figure(struct table *table, const struct rows *rows, size_t index, int n_rows)
{
	const struct column *column = rows->columns.items[index];
	struct text value = { 0 };

	table_add(table, column->name);
	for (int row = SUMMARY_ROW; row < n_rows; row++) {
		text_clear(&value);
		if (rows_at(rows, row)[index].state != CELL_BLANK)
			add_value(&value, column, rows_at(rows, row)[index]);
		table_add(table, text_string(&value));
	}
	table_add(table, plot_unit(column));
	table_add(table,
		  column->availability == UNAVAILABLE ? column->why->cause : column->def->help);
	text_free(&value);
}

static void add_all_figures(struct text *out, const struct rows *rows)
{
	const struct topology *topology = rows->topology;
	int n_packages = rows->n_rows - FIRST_ROW;
	int n_rows = n_packages > 1 && n_packages <= MAX_PACKAGE_COLUMNS ? rows->n_rows : FIRST_ROW;
	char names[FIRST_ROW + MAX_PACKAGE_COLUMNS][24];
	struct table table = { 0 };

	table_add_column(&table, (struct table_column){ "" });
	table_add_column(&table, (struct table_column){ "All" });
	for (int row = FIRST_ROW; row < n_rows; row++) {
		int package = topology->cpus[rows->cpu_of_row[row]].unit[SCOPE_PACKAGE];

		snprintf(names[row], sizeof(names[row]), "Package %d",
			 topology->units[SCOPE_PACKAGE][package].id);
		table_add_column(&table, (struct table_column){ names[row] });
	}
	table_add_column(&table, (struct table_column){ "", .align = TABLE_LEFT });
	table_add_column(&table, (struct table_column){ "", .align = TABLE_LEFT });
	for (size_t i = 0; i < rows->columns.count; i++)
		add_figure(&table, rows, i, n_rows);
	text_add(out, "<details><summary>All totals</summary>");
	add_table(out, &table, "all-totals");
	text_add(out, "</details>\n");
	table_free(&table);
}

/* Frees the sentence. */
static void add_paragraph(struct text *out, const char *attributes, struct text *sentence)
{
	if (sentence->length) {
		text_add_format(out, "<p%s>", attributes);
		markup_add_text(out, text_string(sentence));
		text_add(out, "</p>\n");
	}
	text_free(sentence);
}

static void add_highlights(struct text *out, const struct highlights *highlights,
			   const struct totals *totals)
{
	struct text sentence = { 0 };

	highlights_add_throttling(&sentence, highlights, totals);
	add_paragraph(out, " class=\"warning\" id=\"throttled\"", &sentence);
	highlights_add_suspend(&sentence, totals);
	add_paragraph(out, "", &sentence);
	highlights_add_battery(&sentence, highlights, totals);
	add_paragraph(out, "", &sentence);
}

void html_add_totals(struct text *out, const struct output_config *config,
		     const struct highlights *highlights, const struct totals *totals)
{
	struct selection figures = { 0 };
	struct grid phases = { 0 };
	struct rows rows;

	for (size_t i = 0; i < config->selection.count; i++)
		if (config->selection.items[i]->combine != COMBINE_LABEL &&
		    !column_is_of_devices(config->selection.items[i]))
			selection_add(&figures, config->selection.items[i]);
	rows_init(&rows, &config->run->machine->topology, &figures, SCOPE_PACKAGE);
	rows_fill_totals(&rows, &totals->all);
	add_highlights(out, highlights, totals);
	add_tiles(out, config, &rows, totals);
	if (totals->caveat)
		text_add_format(
			out, "<p class=\"warning\">These are not the run's own totals: %s.</p>\n",
			totals->caveat);
	if (totals->n_incomplete)
		text_add_format(
			out,
			"<p class=\"warning\">The totals are incomplete: counts were lost in "
			"%zu of %zu samples. A * marks a figure that covers only the rest, "
			"and the charts are hatched where nothing was measured.</p>\n",
			totals->n_incomplete, totals->n_intervals);
	add_devices(out, config, totals);
	if (phases_fill(&phases, &figures, highlights, totals))
		add_table(out, &phases.table, "phase-totals");
	grid_free(&phases);
	add_all_figures(out, &rows);
	rows_free(&rows);
	selection_free(&figures);
}
