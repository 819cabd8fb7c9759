#include "report/html_totals.h"

#include "base/units.h"
#include "report/plot.h"
#include "text/markup.h"

enum { MAX_PACKAGE_COLUMNS = 16 };

static void add_value(struct text *out, const struct column *column, struct cell cell)
{
	if (cell_has_value(cell))
		text_add_cell(out, column, cell, column_style(column)->table_decimals, 0);
	text_add(out, !cell_has_value(cell) ? "–" : cell.state == CELL_PARTIAL ? "*" : "");
}

static void add_cell(struct text *out, const struct column *column, struct cell cell)
{
	text_add(out, "<td>");
	if (cell.state != CELL_BLANK)
		add_value(out, column, cell);
	text_add(out, "</td>");
}

static void add_term(struct text *out, const char *tag, const struct column *column)
{
	text_add_format(out, "<%s title=\"", tag);
	markup_add_text(out, column->def->help);
	text_add(out, "\">");
	markup_add_text(out, column->name);
	text_add_format(out, "</%s>", tag);
}

static bool is_main(const struct output_config *config, const struct column *column)
{
	return column->def->keep == KEEP_ALWAYS || column->def->unit == UNIT_CELSIUS ||
	       column_request_names(config->run->column_request, config->run->columns, column);
}

static bool is_energy(const struct column *column)
{
	return column->paired && column->def->unit == UNIT_JOULE;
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

		if (!is_main(config, column) || (has_paired && is_energy(column)) ||
		    cell.state == CELL_BLANK)
			continue;
		text_add(out, "<div>");
		add_term(out, "dt", column);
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

static void add_phases(struct text *out, const struct output_config *config, struct rows *rows,
		       const struct totals *totals)
{
	const struct selection *columns = &rows->columns;

	text_add(out, "<div class=\"wide\"><table id=\"phase-totals\"><tr><th>Phase</th>"
		      "<th>Seconds</th>");
	for (size_t i = 0; i < columns->count; i++)
		if (is_main(config, columns->items[i]))
			add_term(out, "th", columns->items[i]);
	for (const struct interval *phase = totals->phases;
	     phase < totals->phases + totals->n_phases; phase++) {
		rows_fill_totals(rows, phase);
		text_add(out, "</tr>\n<tr><th>");
		markup_add_text(out, phase->phase[0] ? phase->phase : "(start)");
		text_add_format(out, "</th><td>%.3f</td>", to_seconds(phase->length_ns));
		for (size_t i = 0; i < columns->count; i++)
			if (is_main(config, columns->items[i]))
				add_cell(out, columns->items[i], rows_at(rows, SUMMARY_ROW)[i]);
	}
	text_add(out, "</tr></table></div>\n");
}

static void add_figure(struct text *out, const struct rows *rows, size_t index, int n_rows)
{
	const struct column *column = rows->columns.items[index];

	text_add(out, "<tr>");
	add_term(out, "th", column);
	for (int row = SUMMARY_ROW; row < n_rows; row++)
		add_cell(out, column, rows_at(rows, row)[index]);
	text_add_format(out, "<td class=\"words\">%s</td><td class=\"words\">", plot_unit(column));
	markup_add_text(out, column->availability == UNAVAILABLE ? column->why->cause
								 : column->def->help);
	text_add(out, "</td></tr>\n");
}

static void add_all_figures(struct text *out, const struct rows *rows)
{
	const struct topology *topology = rows->topology;
	int n_packages = rows->n_rows - FIRST_ROW;
	int n_rows = n_packages > 1 && n_packages <= MAX_PACKAGE_COLUMNS ? rows->n_rows : FIRST_ROW;

	text_add(out, "<details><summary>All totals</summary><div class=\"wide\"><table>"
		      "<tr><th></th><th>All</th>");
	for (int row = FIRST_ROW; row < n_rows; row++) {
		int package = topology->cpus[rows->cpu_of_row[row]].unit[SCOPE_PACKAGE];

		text_add_format(out, "<th>Package %d</th>",
				topology->units[SCOPE_PACKAGE][package].id);
	}
	text_add(out, "<th></th><th></th></tr>\n");
	for (size_t i = 0; i < rows->columns.count; i++)
		add_figure(out, rows, i, n_rows);
	text_add(out, "</table></div></details>\n");
}

void html_add_totals(struct text *out, const struct output_config *config,
		     const struct totals *totals)
{
	struct selection figures = { 0 };
	struct rows rows;

	for (size_t i = 0; i < config->selection.count; i++)
		if (config->selection.items[i]->combine != COMBINE_LABEL)
			selection_add(&figures, config->selection.items[i]);
	rows_init(&rows, &config->run->machine->topology, &figures, SCOPE_PACKAGE);
	rows_fill_totals(&rows, &totals->all);
	add_tiles(out, config, &rows, totals);
	if (totals->n_incomplete)
		text_add_format(
			out,
			"<p class=\"warning\">The totals are incomplete: counts were lost in "
			"%zu of %zu samples. A * marks a figure that covers only the rest, "
			"and the charts are hatched where nothing was measured.</p>\n",
			totals->n_incomplete, totals->n_intervals);
	if (totals->n_phases > 1 || (totals->n_phases && totals->phases[0].phase[0]))
		add_phases(out, config, &rows, totals);
	rows_fill_totals(&rows, &totals->all);
	add_all_figures(out, &rows);
	rows_free(&rows);
	selection_free(&figures);
}
