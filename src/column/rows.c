/*
 * Works an interval out as rows. Each reading becomes a quantity in base units, each column's
 * formula is applied to its units, and those are combined into the rows' cells.
 */
#include "column/rows.h"

#include "column/formulas.h"

#include <inttypes.h>
#include <sys/param.h>

enum validity {
	NOT_A_MEMBER,
	NO_WEIGHT, /* measured, but with no ratio to give, like the clock of a CPU that never ran */
	NOT_KNOWN,
	KNOWN,
	KNOWN_IN_PART,
};

struct quantity {
	struct operand operand;
	enum validity for_rate, for_amount;
};

/* A row's members, as far as they have been combined. */
struct tally {
	struct fraction sum;
	int n_measured, n_lost, n_weightless;
	unsigned verdicts; /* a bit for each that a member got */
	double weight;     /* apart from the sum, or GCC adds both at once and stalls on the load */
};

/* A counter that the columns use, converted once for all of them. */
struct converted_counter {
	const struct counter *counter;
	struct quantity *by_unit;
};

/* Fills in one for each unit. With `takes_part`, what was measured of a lost reading will do. */
static void quantities_convert(struct quantity *quantities, const struct counter *counter,
			       const struct interval *interval, const struct topology *topology,
			       bool takes_part)
{
	const struct reading *reading = interval_reading(interval, counter, 0);
	struct quantity *end = quantities + topology->count[counter->scope];

	if (!reading)
		return;
	for (struct quantity *quantity = quantities; quantity < end; quantity++, reading++) {
		quantity->operand =
			(struct operand){ .amount = reading_scaled(reading, counter),
					  .per_s = reading_scaled_per_s(reading, counter),
					  .seconds = to_seconds(reading->elapsed_ns),
					  .bits = reading->bits,
					  .known = true };
		quantity->for_rate = quantity->for_amount = KNOWN;
		if (reading->state == READING_WHOLE)
			continue;
		/* A dead energy counter has only the moment before it was found out. */
		bool has_part = reading->elapsed_ns &&
				(reading->value > 0 || !(counter->traits & COUNTER_RESTLESS));

		quantity->for_amount = reading->state == READING_ABSENT ? NOT_A_MEMBER
				       : takes_part && has_part         ? KNOWN_IN_PART
									: NOT_KNOWN;
		quantity->for_rate = reading->state == READING_SHORT ? KNOWN : quantity->for_amount;
		if (quantity->for_rate < KNOWN)
			quantity->operand =
				(struct operand){ .is_lost = quantity->for_rate == NOT_KNOWN };
	}
}

static enum validity validity_of_sum(enum validity sum, enum validity part)
{
	return sum == NOT_KNOWN || part == NOT_KNOWN ? NOT_KNOWN : MAX(sum, part);
}

static void add_part(struct quantity *sum, const struct quantity *part, bool is_left_out)
{
	sum->for_rate = validity_of_sum(sum->for_rate, is_left_out ? NOT_KNOWN : part->for_rate);
	sum->for_amount =
		validity_of_sum(sum->for_amount, is_left_out ? NOT_KNOWN : part->for_amount);
	sum->operand.known = sum->for_rate >= KNOWN;
	sum->operand.is_lost = sum->for_rate == NOT_KNOWN;
	sum->operand.amount += part->operand.amount;
	sum->operand.per_s += part->operand.per_s;
	sum->operand.seconds = MAX(sum->operand.seconds, part->operand.seconds);
}

/*
 * Adds them up by the units that the column's formula is applied to, or over its set of devices. A
 * sum is unknown if a part is, or is not watched; and the total if a package is offline, since
 * that still draws power.
 */
static void quantities_sum(struct quantity *sums, const struct column *column,
			   const struct quantity *parts, enum scope scope,
			   const struct interval *interval, const struct topology *topology)
{
	memset(sums, 0, topology->count[column->input_scope] * sizeof(*sums));
	for (int unit = 0; unit < topology->count[scope]; unit++)
		if (scope != SCOPE_DEVICE)
			add_part(&sums[topology_parent(topology, scope, unit, column->input_scope)],
				 &parts[unit],
				 topology->units[scope][unit].watched
					 ? column->method->devices &&
						   parts[unit].for_rate == NOT_A_MEMBER
					 : scope == SCOPE_CPU &&
						   interval->presence[unit] & CPU_ONLINE);
		else if (topology_device_is_in(topology, unit, column->method->devices))
			add_part(sums, &parts[unit], parts[unit].for_rate == NOT_A_MEMBER);
}

static void free_rows(struct rows *rows)
{
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		free(rows->row_of[scope]);
	free(rows->sums);
	free(rows->group_of_row);
	free(rows->cpu_of_row);
	free(rows->cells);
	free(rows->tallies);
}

static int add_row(struct rows *rows, int group, int cpu)
{
	rows->group_of_row[rows->n_rows] = group;
	rows->cpu_of_row[rows->n_rows] = cpu;
	return rows->n_rows++;
}

static void lay_out_groups(struct rows *rows)
{
	const struct topology *topology = rows->topology;
	enum grouping deciding = grouping_cuts_across(rows->by) ? BY_CPU : rows->by;
	int *order FREED = ALLOC(int, topology->count[SCOPE_CPU]);
	int *row_of_group FREED = ALLOC(int, topology->count[rows->by]);

	if (alloc_failed())
		return;
	topology_order_by(topology, rows->by, order);
	for (int i = 0; i < topology->count[SCOPE_CPU]; i++) {
		const struct cpu *cpu = &topology->cpus[order[i]];
		int *row = &row_of_group[cpu->unit[rows->by]];

		if (!topology->units[deciding][cpu->unit[deciding]].watched)
			continue;
		if (!*row)
			*row = add_row(rows, cpu->unit[rows->by], order[i]);
		for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++)
			if (!rows->row_of[scope][cpu->unit[scope]])
				rows->row_of[scope][cpu->unit[scope]] = *row;
	}
	for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++)
		rows->fits[scope] = !FIND(topology->cpus, topology->count[SCOPE_CPU],
					  topology->units[scope][it->unit[scope]].watched &&
						  (!row_of_group[it->unit[rows->by]] ||
						   row_of_group[it->unit[rows->by]] !=
							   rows->row_of[scope][it->unit[scope]]));
}

/* For the topology as it is now. The cells are blank afterwards. */
static void rows_lay_out(struct rows *rows)
{
	const int *count = rows->topology->count;
	int most_rows = FIRST_ROW + count[rows->by];

	free_rows(rows);
	rows->layout = rows->topology->n_changes;
	rows->n_rows = FIRST_ROW;
	rows->has_ids = false;
	rows->group_of_row = ALLOC(int, most_rows);
	rows->cpu_of_row = ALLOC(int, most_rows);
	rows->tallies = ALLOC(struct tally, most_rows);
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		rows->row_of[scope] = ALLOC(int, count[scope]);
	rows->sums = ALLOC(struct quantity, (size_t)MAX_INPUTS * count[SCOPE_DIE]);
	if (rows->by != BY_DEVICE)
		lay_out_groups(rows);
	for (int unit = 0; rows->by == BY_DEVICE && !alloc_failed() && unit < count[SCOPE_DEVICE];
	     unit++)
		if (rows->topology->units[SCOPE_DEVICE][unit].watched)
			rows->row_of[SCOPE_DEVICE][unit] = add_row(rows, unit, 0);
	rows->cells = ALLOC(struct cell, (size_t)rows->n_rows * rows->columns.count);
}

/* NULL if no column uses the counter. */
static const struct converted_counter *rows_converted(const struct rows *rows,
						      const struct counter *counter)
{
	return FIND(rows->converted, rows->n_converted, it->counter == counter);
}

static void add_input(struct rows *rows, const struct counter *counter)
{
	if (counter && !rows_converted(rows, counter) &&
	    PUSH(rows->converted, rows->n_converted, { counter }))
		rows->converted[rows->n_converted - 1].by_unit =
			ALLOC(struct quantity, rows->topology->capacity[counter->scope]);
}

void rows_init_by(struct rows *rows, const struct topology *topology,
		  const struct selection *columns, enum grouping by)
{
	*rows = (struct rows){ .topology = topology, .by = by };
	for (EACH_COLUMN(column, columns)) {
		PUSH(rows->columns.items, rows->columns.count, column);
		for (int i = 0; i < MAX_INPUTS && column->availability != UNAVAILABLE; i++)
			add_input(rows, column->inputs[i]);
	}
	rows_lay_out(rows);
}

void rows_init_devices(struct rows *rows, struct columns *columns,
		       const struct selection *selection)
{
	struct selection own FREED_BY(selection_free) = { 0 };

	*rows = (struct rows){ 0 };
	for (size_t i = 0; i < selection->count; i++)
		if (column_is_of_devices(selection->items[i]))
			selection_add(&own, selection->items[i]);
	if (!own.count)
		return;
	selection_group(&own, columns, BY_DEVICE);
	rows_init_by(rows, columns->catalogue->topology, &own, BY_DEVICE);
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

/* Where a column's input lies, looked up once for all its units. */
struct input {
	const struct quantity *by_unit;
	struct operand *operand;
	enum scope scope;
	bool is_optional;
};

struct filling {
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

static inline enum validity work_out(struct filling *filling, const int *units,
				     struct fraction *value)
{
	enum validity validity = KNOWN;

	for (const struct input *input = filling->inputs; input < filling->end_of_inputs; input++) {
		const struct quantity *quantity = &input->by_unit[units[input->scope]];

		*input->operand = quantity->operand;
		if (quantity->for_amount == KNOWN)
			continue;
		enum validity found =
			filling->is_amount ? quantity->for_amount : quantity->for_rate;

		if (found == KNOWN_IN_PART)
			validity = KNOWN_IN_PART;
		else if (found != KNOWN && !input->is_optional)
			return input == filling->inputs ? found : NOT_KNOWN;
	}
	if (filling->formula)
		*value = filling->formula(&filling->operands);
	return value->bottom > 0 ? validity : filling->without_value;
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
		tally->weight += value.bottom;
	} else if (combine == COMBINE_SUM || combine == COMBINE_MEAN) {
		tally->sum.top += value.top / value.bottom;
	} else if (combine == COMBINE_FLAGS) {
		tally->sum.top = (unsigned)tally->sum.top | (unsigned)value.top;
	} else if (combine != COMBINE_MAX) {
		tally->sum.bits = value.bits;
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
		cell.value /= tally->weight;
	return cell;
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

/*
 * Usually no row has more than one member, and then none needs a tally. Rows without a member stay
 * blank. Each case is compiled apart, since this is most of the work.
 */
static inline __attribute__((always_inline)) void fill_members(struct filling *filling,
							       struct cell *cells, bool is_lone)
{
	const struct rows *rows = filling->rows;
	enum scope input_scope = filling->column->input_scope;
	/* A counter finer than its column gives each group its own part, where the parts fit. */
	bool has_parts =
		(rows->by == BY_DIE || grouping_cuts_across(rows->by)) && rows->fits[input_scope];
	enum scope placed = has_parts ? input_scope : filling->column->scope;
	enum combine combine = filling->column->combine;
	const struct unit *units = rows->topology->units[input_scope];
	const struct cpu *cpus = rows->topology->cpus;
	const int *row_of = rows->row_of[placed];
	size_t stride = rows->columns.count;
	struct tally summary = { 0 };

	if (combine == COMBINE_NONE && !grouping_lies_within(rows->by, filling->column->scope))
		return;
	if (!is_lone)
		memset(rows->tallies, 0, rows->n_rows * sizeof(struct tally));
	for (int unit = 0, count = rows->topology->count[input_scope]; unit < count; unit++) {
		const struct cpu *cpu = filling->operands.cpu = &cpus[units[unit].first_cpu];
		bool is_offline = filling->presence && !(filling->presence[unit] & CPU_ONLINE);
		struct fraction value = { 0 };

		if (!units[unit].watched)
			continue;
		enum validity validity =
			is_offline ? NOT_A_MEMBER : work_out(filling, cpu->unit, &value);

		if (is_lone)
			cells[row_of[unit] * stride] = lone_cell(validity, value, combine);
		else
			add_member(&rows->tallies[row_of[cpu->unit[placed]]], combine, validity,
				   value);
		add_member(&summary, combine, validity, value);
	}
	for (int row = FIRST_ROW; !is_lone && row < rows->n_rows; row++)
		cells[row * stride] = finish(&rows->tallies[row], combine);
	if (combine != COMBINE_NONE || (is_lone && input_scope == SCOPE_SYSTEM))
		cells[SUMMARY_ROW] = finish(&summary, combine);
}

/* Whether it is there only because the rows are its groups, whose ids the topology knows. */
static bool is_group_id(const struct column *column, enum grouping by)
{
	return column->gained_flags & COLUMN_ROW_ID && column_is_id_of(column, by);
}

/* For a label or a device's figure, of which each row has its own. */
static void fill_each_row(struct filling *filling, struct cell *cells)
{
	const struct rows *rows = filling->rows;
	const struct topology *topology = rows->topology;
	enum combine combine = filling->column->combine;
	enum scope scope = filling->column->scope;
	bool may_span = grouping_cuts_across(rows->by) && !is_group_id(filling->column, rows->by);
	int device[N_SCOPES] = { 0 };

	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		const struct cpu *cpu = filling->operands.cpu =
			&topology->cpus[rows->cpu_of_row[row]];
		struct fraction value = { 0 };

		if (rows->by == BY_DEVICE) {
			device[SCOPE_DEVICE] = rows->group_of_row[row];
			filling->operands.device = &topology->devices[device[SCOPE_DEVICE]];
		}
		enum validity validity =
			work_out(filling, rows->by == BY_DEVICE ? device : cpu->unit, &value);

		cells[row * rows->columns.count] = lone_cell(
			combine == COMBINE_LABEL ? MIN(validity, KNOWN) : validity, value, combine);
	}
	/* A group that spans packages has no package. */
	for (int cpu = 0; may_span && cpu < topology->count[SCOPE_CPU]; cpu++) {
		int row = rows->row_of[SCOPE_CPU][cpu];

		if (row && topology->cpus[cpu].unit[scope] !=
				   topology->cpus[rows->cpu_of_row[row]].unit[scope])
			cells[row * rows->columns.count] = (struct cell){ .state = CELL_MISSING };
	}
}

/* The operand of an optional input that is not there stays zeroed. */
static void look_up_inputs(struct filling *filling)
{
	const struct column *column = filling->column;
	const struct rows *rows = filling->rows;
	bool is_id = is_group_id(column, rows->by);
	bool has_inputs = !is_id && column->availability != UNAVAILABLE;
	struct input *input = filling->inputs;

	filling->operands =
		(struct operands){ .topology = rows->topology,
				   .interval = filling->interval,
				   .by = is_id ? rows->by : grouping_of(column->scope) };
	filling->without_value = column->combine == COMBINE_RATIO ? NO_WEIGHT : NOT_KNOWN;
	filling->is_amount = column_style(column)->is_amount;
	filling->formula = has_inputs ? column->method->formula : is_id ? formula_id : NULL;
	filling->presence = column->input_scope == SCOPE_CPU ? filling->interval->presence : NULL;
	for (size_t i = 0; i < MAX_INPUTS && has_inputs; i++) {
		const struct counter *counter = column->inputs[i];
		struct quantity *sums = &rows->sums[i * rows->topology->count[SCOPE_DIE]];

		if (!counter)
			continue;
		*input = (struct input){ rows_converted(rows, counter)->by_unit,
					 &filling->operands.in[i], counter->scope,
					 column->method->inputs[i][0] == '?' };
		if (counter->scope < column->input_scope ||
		    (counter->scope == SCOPE_DEVICE && !column_is_of_devices(column))) {
			quantities_sum(sums, column, input->by_unit, counter->scope,
				       filling->interval, rows->topology);
			input->by_unit = sums;
			input->scope = column->input_scope;
		}
		input++;
	}
	filling->end_of_inputs = input;
}

static void fill(struct rows *rows, const struct interval *interval, bool takes_part)
{
	struct filling filling = { .rows = rows, .interval = interval };

	if (rows->layout != rows->topology->n_changes)
		rows_lay_out(rows);
	if (alloc_failed())
		return;
	for (EACH(converted, rows->converted, rows->n_converted))
		quantities_convert(converted->by_unit, converted->counter, interval, rows->topology,
				   takes_part);
	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = filling.column = rows->columns.items[i];
		bool is_by_row = column->combine == COMBINE_LABEL || column_is_of_devices(column);

		if ((rows->has_ids && column_has(column, COLUMN_ROW_ID)) ||
		    (is_by_row && !column_applies_to(column, rows->by)))
			continue;
		look_up_inputs(&filling);
		if (is_by_row)
			fill_each_row(&filling, &rows->cells[i]);
		else if (column->input_scope == column->scope &&
			 grouping_lies_within(rows->by, column->scope))
			fill_members(&filling, &rows->cells[i], true);
		else
			fill_members(&filling, &rows->cells[i], false);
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
