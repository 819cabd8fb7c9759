/* Applies each column's formula to its units, and combines them into the rows' cells. */
#include "column/rows_parts.h"

#include <sys/param.h>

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
		*input = (struct input){ rows_converted(job->rows, counter)->by_unit,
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
		rows_lay_out(rows);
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
