#include "format/lines.h"

#include "base/units.h"

enum { MAX_PHASE_WIDTH = 16 };

/* The columns keep their places when throttling first appears, after them. */
void lines_init(struct lines *lines, const struct output_config *config,
		const struct selection *columns)
{
	const struct run_info *run = config->run;
	struct table *table = &lines->grid.table;

	*lines = (struct lines){ config, .grid.fit = GRID_ONE_BLOCK,
				 .shows_seconds = run->has_phases || !run->period_ns };
	for (size_t i = 0; i < columns->count; i++)
		lines->shows_seconds |= column_style(columns->items[i])->is_amount;
	table_add_column(table,
			 (struct table_column){ "Time", .align = TABLE_LEFT, .is_id = true });
	if (run->has_phases)
		table_add_column(table, (struct table_column){ "Phase", .align = TABLE_LEFT,
							       .max_width = MAX_PHASE_WIDTH });
	if (lines->shows_seconds)
		table_add_column(table, (struct table_column){ "Seconds" });
	grid_add_columns(&lines->grid, columns, run);
	rows_init(&lines->rows, &run->machine->topology, columns, SCOPE_SYSTEM);
}

void lines_free(struct lines *lines)
{
	rows_free(&lines->rows);
	grid_free(&lines->grid);
	text_free(&lines->header);
	text_free(&lines->scratch);
}

static void fill(struct lines *lines, const struct interval *interval, const char *time,
		 const struct throttling *throttling)
{
	struct table *table = &lines->grid.table;

	table_clear(table);
	if (throttling && !lines->shows_throttling) {
		table_add_column(table, (struct table_column){ "Throttled" });
		lines->shows_throttling = true;
	}
	rows_fill(&lines->rows, interval);
	table_add(table, time);
	if (lines->config->run->has_phases)
		table_add(table, interval->phase[0] ? interval->phase : "(start)");
	if (lines->shows_seconds)
		table_add_number(table, to_seconds(interval->length_ns), 3);
	grid_add_row(&lines->grid, &lines->rows, SUMMARY_ROW, false);
	text_clear(&lines->scratch);
	if (throttling) {
		throttling_abbreviate(&lines->scratch, throttling);
		table_last_row(table)->style = STYLE_ALERT;
	}
	if (lines->shows_throttling)
		table_add(table, text_string(&lines->scratch));
}

/* The header is left out while it is the same and still on the screen. */
void lines_add(struct text *out, struct lines *lines, const struct interval *interval,
	       const char *time, const struct throttling *throttling)
{
	const struct terminal *terminal = &lines->config->terminal;
	struct text *both = &lines->scratch;

	fill(lines, interval, time, throttling);
	text_clear(both);
	grid_write(both, &lines->grid, terminal);
	grids_add_missed(out, (struct grid *[]){ &lines->grid, NULL }, lines->config);
	size_t length = strcspn(text_string(both), "\n") + 1;

	if (grid_count_blocks(&lines->grid, terminal->columns) > 1) {
		text_add(out, lines->header.length ? "\n" : "");
	} else if (length == lines->header.length &&
		   memcmp(both->bytes, lines->header.bytes, length) == 0 &&
		   (!terminal->rows || ++lines->n_since_header < terminal->rows - 2)) {
		text_add(out, both->bytes + length);
		return;
	}
	text_clear(&lines->header);
	text_add_bytes(&lines->header, both->bytes, length);
	lines->n_since_header = 0;
	text_add(out, both->bytes);
}
