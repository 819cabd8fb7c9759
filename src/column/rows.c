#include "column/rows.h"

#include "column/quantity.h"

#include <inttypes.h>
#include <sys/param.h>

/* A row's members, as far as they have been combined. */
struct tally {
	struct fraction sum;
	int n_measured, n_lost, n_weightless;
	unsigned verdicts; /* a bit for each that a member got */
};

/* A counter that the columns use, converted once for all of them. */
struct converted_counter {
	const struct counter *counter;
	struct quantity *by_unit;
};

/* Where a column's input lies, looked up once for all its units. */
struct input {
	const struct quantity *by_unit;
	struct operand *operand;
	enum scope scope;
	bool is_optional;
};

struct job {
	struct rows *rows;
	const struct interval *interval;
	const struct column *column;
	struct input inputs[MAX_INPUTS];
	const struct input *end_of_inputs;
	struct operands operands;
	formula_fn *formula;
	const uint8_t *presence;     /* NULL unless the formula is applied to CPUs */
	enum validity without_value; /* of a member for which the formula gives none */
	bool is_amount;
};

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

static void lay_out_rows(struct rows *rows)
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

static const struct converted_counter *converted_for(const struct rows *rows,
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

		if (!counter || converted_for(rows, counter))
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
	lay_out_rows(rows);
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

static inline enum validity work_out(struct job *job, const int *units, struct fraction *value)
{
	enum validity validity = KNOWN;

	for (const struct input *input = job->inputs; input < job->end_of_inputs; input++) {
		const struct quantity *quantity = &input->by_unit[units[input->scope]];

		*input->operand = quantity->operand;
		if (quantity->for_amount == KNOWN)
			continue;
		enum validity found = job->is_amount ? quantity->for_amount : quantity->for_rate;

		if (found == KNOWN_IN_PART)
			validity = KNOWN_IN_PART;
		else if (found != KNOWN && !input->is_optional)
			return input == job->inputs ? found : NOT_KNOWN;
	}
	value->bottom = 1;
	return job->formula(&job->operands, value) ? validity : job->without_value;
}

static inline void add_member(struct tally *tally, enum combine combine, enum validity validity,
			      struct fraction value)
{
	tally->verdicts |= 1U << validity;
	if (validity < KNOWN) {
		tally->n_lost += validity == NOT_KNOWN;
		tally->n_weightless += validity == NO_WEIGHT;
		return;
	}
	if (combine == COMBINE_RATIO) {
		tally->sum.top += value.top;
		tally->sum.bottom += value.bottom;
	} else if (combine == COMBINE_SUM || combine == COMBINE_MEAN) {
		tally->sum.top += value.top / value.bottom;
	} else if (combine == COMBINE_FLAGS) {
		tally->sum.top = (unsigned)tally->sum.top | (unsigned)value.top;
	} else if (combine != COMBINE_MAX) {
		tally->sum = value;
	} else if (!tally->n_measured || value.top / value.bottom > tally->sum.top) {
		tally->sum.top = value.top / value.bottom;
	}
	tally->n_measured++;
}

/* A sum needs all its members, and any other figure most. A flag that was seen needs no more. */
static bool has_enough_members(const struct tally *tally, enum combine combine)
{
	if (!tally->n_measured || !tally->n_lost)
		return tally->n_measured;
	if (combine == COMBINE_FLAGS && tally->sum.top != 0)
		return true;
	return combine != COMBINE_SUM && tally->n_measured + tally->n_weightless > tally->n_lost;
}

static struct cell finish(const struct tally *tally, enum combine combine)
{
	struct cell cell = { .bits = tally->sum.bits,
			     .state = tally->verdicts & 1U << KNOWN_IN_PART ? CELL_PARTIAL
									    : CELL_VALUE };

	if (!has_enough_members(tally, combine))
		return (struct cell){ .state = tally->verdicts ? CELL_MISSING : CELL_BLANK };
	if (combine == COMBINE_MEAN)
		cell.value /= tally->n_measured;
	else if (combine == COMBINE_RATIO)
		cell.value /= tally->sum.bottom;
	return cell;
}

static enum validity work_out_member(struct job *job, int unit, const struct cpu *cpu,
				     struct fraction *value)
{
	if (job->presence && !(job->presence[unit] & CPU_ONLINE))
		return NOT_A_MEMBER;
	job->operands.cpu = cpu;
	return work_out(job, cpu->unit, value);
}

static struct cell lone_cell(enum validity validity, struct fraction value, enum combine combine)
{
	if (validity < KNOWN)
		return (struct cell){ .state = CELL_MISSING };
	if (combine_is_arithmetic(combine))
		value.top /= value.bottom;
	return (struct cell){ .bits = value.bits,
			      .state = validity == KNOWN ? CELL_VALUE : CELL_PARTIAL };
}

/* The usual case: no row has more than one member. Rows that have none stay blank. */
static void fill_lone_members(struct job *job, struct cell *cells)
{
	const struct rows *rows = job->rows;
	enum scope input_scope = job->column->input_scope;
	enum combine combine = job->column->combine;
	const struct unit *units = rows->topology->units[input_scope];
	const struct cpu *cpus = rows->topology->cpus;
	const int *row_of = rows->row_of[input_scope];
	size_t stride = rows->columns.count;
	struct tally summary = { 0 };

	for (int unit = 0, count = rows->topology->count[input_scope]; unit < count; unit++) {
		struct fraction value = { 0 };

		if (!units[unit].watched)
			continue;
		enum validity validity =
			work_out_member(job, unit, &cpus[units[unit].first_cpu], &value);

		cells[row_of[unit] * stride] = lone_cell(validity, value, combine);
		add_member(&summary, combine, validity, value);
	}
	cells[SUMMARY_ROW] = combine == COMBINE_NONE && input_scope < SCOPE_SYSTEM
				     ? (struct cell){ 0 }
				     : finish(&summary, combine);
}

/* A counter that is finer than its column gives each group its own part, where the parts fit. */
static enum scope scope_to_place(const struct rows *rows, const struct column *column)
{
	bool has_parts = rows->by == BY_DIE || grouping_cuts_across(rows->by);

	return has_parts && rows->fits[column->input_scope] ? column->input_scope : column->scope;
}

static void fill_combined_members(struct job *job, struct cell *cells)
{
	const struct rows *rows = job->rows;
	enum scope input_scope = job->column->input_scope,
		   placed = scope_to_place(rows, job->column);
	enum combine combine = job->column->combine;
	const struct unit *units = rows->topology->units[input_scope];
	struct tally summary = { 0 };

	if (combine == COMBINE_NONE && !grouping_lies_within(rows->by, job->column->scope))
		return;
	memset(rows->tallies, 0, rows->n_rows * sizeof(struct tally));
	for (int unit = 0; unit < rows->topology->count[input_scope]; unit++) {
		const struct cpu *cpu = &rows->topology->cpus[units[unit].first_cpu];
		struct fraction value = { 0 };

		if (!units[unit].watched)
			continue;
		enum validity validity = work_out_member(job, unit, cpu, &value);

		add_member(&rows->tallies[rows->row_of[placed][cpu->unit[placed]]], combine,
			   validity, value);
		if (combine != COMBINE_NONE)
			add_member(&summary, combine, validity, value);
	}
	for (int row = FIRST_ROW; row < rows->n_rows; row++)
		cells[row * rows->columns.count] = finish(&rows->tallies[row], combine);
	cells[SUMMARY_ROW] = finish(&summary, combine);
}

static void fill_devices(struct job *job, struct cell *cells)
{
	const struct rows *rows = job->rows;

	for (int row = FIRST_ROW; row < rows->n_rows && rows->by == BY_DEVICE; row++) {
		int units[N_SCOPES] = { [SCOPE_DEVICE] = rows->group_of_row[row] };
		struct fraction value = { 0 };

		job->operands.device = &rows->topology->devices[units[SCOPE_DEVICE]];
		enum validity validity = work_out(job, units, &value);

		cells[row * rows->columns.count] = lone_cell(validity, value, job->column->combine);
	}
}

static void fill_labels(struct job *job, struct cell *cells)
{
	const struct rows *rows = job->rows;

	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		struct fraction value = { 0 };

		job->operands.cpu = &rows->topology->cpus[rows->cpu_of_row[row]];
		enum validity validity = work_out(job, job->operands.cpu->unit, &value);

		cells[row * rows->columns.count] =
			lone_cell(MIN(validity, KNOWN), value, COMBINE_LABEL);
	}
}

/* The topology knows these even while the group's first CPU is offline. */
static void fill_group_ids(const struct rows *rows, struct cell *cells)
{
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		int id = rows->topology->units[rows->by][rows->group_of_row[row]].id;

		cells[row * rows->columns.count] =
			id < 0 ? (struct cell){ .state = CELL_MISSING }
			       : (struct cell){ .value = id, .state = CELL_VALUE };
	}
}

/* A group that spans packages has no package. */
static void clear_spanned_labels(const struct rows *rows, enum scope scope, struct cell *cells)
{
	const struct topology *topology = rows->topology;

	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
		int row = rows->row_of[SCOPE_CPU][cpu];

		if (row && topology->cpus[cpu].unit[scope] !=
				   topology->cpus[rows->cpu_of_row[row]].unit[scope])
			cells[row * rows->columns.count] = (struct cell){ .state = CELL_MISSING };
	}
}

static bool no_formula(const struct operands *operands, struct fraction *value)
{
	(void)operands;
	(void)value;
	return false;
}

/* The operand of an optional input that is not there stays zeroed. */
static void look_up_inputs(struct job *job)
{
	const struct column *column = job->column;
	struct input *input = job->inputs;

	job->operands = (struct operands){ .topology = job->rows->topology,
					   .interval = job->interval,
					   .scope = column->scope };
	job->without_value = column->combine == COMBINE_RATIO ? NO_WEIGHT : NOT_KNOWN;
	job->is_amount = column_style(column)->is_amount;
	job->formula = column->availability == UNAVAILABLE ? no_formula : column->method->formula;
	job->presence = column->input_scope == SCOPE_CPU ? job->interval->presence : NULL;
	for (int i = 0; i < MAX_INPUTS && column->availability != UNAVAILABLE; i++) {
		const struct counter *counter = column->inputs[i];

		if (!counter)
			continue;
		*input = (struct input){ converted_for(job->rows, counter)->by_unit,
					 &job->operands.in[i],
					 MAX(counter->scope, column->input_scope),
					 column->method->inputs[i][0] == '?' };
		if (counter->scope == SCOPE_DEVICE && !column_is_of_devices(column)) {
			quantities_sum_devices(job->rows->sums[i], input->by_unit,
					       column->method->devices, job->rows->topology);
			input->by_unit = job->rows->sums[i];
			input->scope = SCOPE_SYSTEM;
		} else if (counter->scope < column->input_scope) {
			quantities_sum(job->rows->sums[i], column->input_scope, input->by_unit,
				       counter->scope, job->interval, job->rows->topology);
			input->by_unit = job->rows->sums[i];
		}
		input++;
	}
	job->end_of_inputs = input;
}

static void fill_column(struct job *job, struct cell *cells)
{
	const struct column *column = job->column;
	const struct rows *rows = job->rows;

	look_up_inputs(job);
	if (column_is_of_devices(column)) {
		fill_devices(job, cells);
	} else if (column->combine != COMBINE_LABEL) {
		bool is_lone = grouping_lies_within(rows->by, column->input_scope) &&
			       column->input_scope == column->scope;

		(is_lone ? fill_lone_members : fill_combined_members)(job, cells);
	} else if (!column_applies_to(column, rows->by)) {
		return;
	} else if (column->gained_flags & COLUMN_ROW_ID && column_is_id_of(column, rows->by)) {
		fill_group_ids(rows, cells);
	} else {
		fill_labels(job, cells);
		if (grouping_cuts_across(rows->by))
			clear_spanned_labels(rows, column->scope, cells);
	}
}

static void fill(struct rows *rows, const struct interval *interval, bool takes_part)
{
	struct job job = { .rows = rows, .interval = interval };

	if (rows->layout != rows->topology->n_changes)
		lay_out_rows(rows);
	if (alloc_failed())
		return;
	for (size_t i = 0; i < rows->n_converted; i++)
		quantities_convert(rows->converted[i].by_unit, rows->converted[i].counter, interval,
				   rows->topology, takes_part);
	for (size_t i = 0; i < rows->columns.count; i++) {
		job.column = rows->columns.items[i];
		if (!rows->has_ids || !column_has(job.column, COLUMN_ROW_ID))
			fill_column(&job, &rows->cells[i]);
	}
	rows->has_ids = true;
}

void rows_fill(struct rows *rows, const struct interval *interval)
{
	fill(rows, interval, false);
}

void rows_fill_totals(struct rows *rows, const struct interval *interval)
{
	fill(rows, interval, true);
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
