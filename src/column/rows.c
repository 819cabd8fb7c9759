/* Which rows there are, and access to their cells. */
#include "column/rows_parts.h"

#include <inttypes.h>
#include <sys/param.h>

static void free_rows(struct rows *rows)
{
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		free(rows->row_of[scope]);
	for (int i = 0; i < MAX_INPUTS; i++)
		free(rows->sums[i]);
	free(rows->group_of_row);
	free(rows->cpu_of_row);
	free(rows->cells);
	free(rows->tallies);
}

static bool has_row(const struct topology *topology, const struct cpu *cpu, enum grouping by)
{
	if (grouping_cuts_across(by))
		by = BY_CPU;
	return topology->units[by][cpu->unit[by]].watched;
}

static int add_row(struct rows *rows, int group, int cpu)
{
	rows->group_of_row[rows->n_rows] = group;
	rows->cpu_of_row[rows->n_rows] = cpu;
	return rows->n_rows++;
}

static void lay_out_groups(struct rows *rows, int *order, int *row_of_group)
{
	const struct topology *topology = rows->topology;

	topology_order_by(topology, rows->by, order);
	for (int i = 0; i < topology->count[SCOPE_CPU]; i++) {
		const struct cpu *cpu = &topology->cpus[order[i]];
		int *row = &row_of_group[cpu->unit[rows->by]];

		if (!has_row(topology, cpu, rows->by))
			continue;
		if (!*row)
			*row = add_row(rows, cpu->unit[rows->by], order[i]);
		for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++)
			if (!rows->row_of[scope][cpu->unit[scope]])
				rows->row_of[scope][cpu->unit[scope]] = *row;
	}
	for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++) {
		rows->fits[scope] = true;
		for (int i = 0; i < topology->count[SCOPE_CPU] && rows->fits[scope]; i++) {
			const int *unit = topology->cpus[i].unit;
			int row = row_of_group[unit[rows->by]];

			rows->fits[scope] = !topology->units[scope][unit[scope]].watched ||
					    (row && row == rows->row_of[scope][unit[scope]]);
		}
	}
}

static void lay_out_devices(struct rows *rows)
{
	for (int unit = 0; unit < rows->topology->count[SCOPE_DEVICE]; unit++)
		if (rows->topology->units[SCOPE_DEVICE][unit].watched)
			rows->row_of[SCOPE_DEVICE][unit] = add_row(rows, unit, 0);
}

void rows_lay_out(struct rows *rows)
{
	const int *count = rows->topology->count;
	int most_rows = FIRST_ROW + count[rows->by];
	int *order = ALLOC(int, count[SCOPE_CPU]), *row_of_group = ALLOC(int, count[rows->by]);

	free_rows(rows);
	rows->layout = rows->topology->n_changes;
	rows->n_rows = FIRST_ROW;
	rows->has_ids = false;
	rows->group_of_row = ALLOC(int, most_rows);
	rows->cpu_of_row = ALLOC(int, most_rows);
	rows->tallies = ALLOC(struct tally, most_rows);
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		rows->row_of[scope] = ALLOC(int, count[scope]);
	for (int i = 0; i < MAX_INPUTS; i++)
		rows->sums[i] = ALLOC(struct quantity, count[SCOPE_DIE]);
	if (!alloc_failed() && rows->by == BY_DEVICE)
		lay_out_devices(rows);
	else if (!alloc_failed())
		lay_out_groups(rows, order, row_of_group);
	rows->cells = ALLOC(struct cell, (size_t)rows->n_rows * rows->columns.count);
	free(order);
	free(row_of_group);
}

const struct converted_counter *rows_converted(const struct rows *rows,
					       const struct counter *counter)
{
	for (size_t i = 0; i < rows->n_converted; i++)
		if (rows->converted[i].counter == counter)
			return &rows->converted[i];
	return NULL;
}

static void add_column(struct rows *rows, struct column *column)
{
	PUSH(rows->columns.items, rows->columns.count, column);
	for (int i = 0; i < MAX_INPUTS && column->availability != UNAVAILABLE; i++) {
		const struct counter *counter = column->inputs[i];

		if (!counter || rows_converted(rows, counter))
			continue;
		struct converted_counter *converted = APPEND(rows->converted, rows->n_converted);

		if (converted)
			*converted = (struct converted_counter){
				counter,
				ALLOC(struct quantity, rows->topology->capacity[counter->scope])
			};
	}
}

void rows_init_by(struct rows *rows, const struct topology *topology,
		  const struct selection *columns, enum grouping by)
{
	*rows = (struct rows){ .topology = topology, .by = by };
	for (size_t i = 0; i < columns->count; i++)
		add_column(rows, columns->items[i]);
	rows_lay_out(rows);
}

void rows_init_devices(struct rows *rows, struct columns *columns,
		       const struct selection *selection)
{
	struct selection own = { 0 };

	*rows = (struct rows){ 0 };
	for (size_t i = 0; i < selection->count; i++)
		if (column_is_of_devices(selection->items[i]))
			selection_add(&own, selection->items[i]);
	if (own.count) {
		selection_group(&own, columns, BY_DEVICE);
		rows_init_by(rows, columns->catalogue->topology, &own, BY_DEVICE);
	}
	selection_free(&own);
}

void rows_free(struct rows *rows)
{
	free_rows(rows);
	selection_free(&rows->columns);
	for (size_t i = 0; i < rows->n_converted; i++)
		free(rows->converted[i].by_unit);
	free(rows->converted);
	*rows = (struct rows){ 0 };
}

struct cell rows_cell(const struct rows *rows, int row, const char *key)
{
	for (size_t i = 0; i < rows->columns.count; i++)
		if (strcmp(rows->columns.items[i]->key, key) == 0)
			return rows_at(rows, row)[i];
	return (struct cell){ .state = CELL_MISSING };
}

void text_add_cell_word(struct text *text, const struct column *column, struct cell cell, int width)
{
	if (column->def->unit == UNIT_WORD)
		text_add_format(text, "%*s", width, column->def->word((unsigned)cell.value));
	else if (column->def->unit == UNIT_TEXT)
		text_add_format(text, "%*s", width, cell.text);
	else
		text_add_format(text, "%*s0x%016" PRIx64, MAX(width - 18, 0), "", cell.bits);
}
