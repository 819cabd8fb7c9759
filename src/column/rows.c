#include "column/rows.h"

#include "column/quantity.h"

#include <inttypes.h>
#include <sys/param.h>

/* A row's members, as far as they have been combined. */
struct tally {
	struct fraction sum;
	int n_measured;
	unsigned verdicts; /* a bit for each that a member got */
};

/* A counter that the columns use, converted once for all of them. */
struct supply {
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
	struct sheet *sheet;
	const struct interval *interval;
	const struct column *column;
	struct input inputs[MAX_INPUTS];
	const struct input *end_of_inputs;
	struct operands operands;
	formula_fn *formula;
	const uint8_t *presence; /* NULL unless the formula is applied to CPUs */
	bool is_amount;
};

static void free_rows(struct sheet *sheet)
{
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		free(sheet->row_of[scope]);
	for (int i = 0; i < MAX_INPUTS; i++)
		free(sheet->sums[i]);
	free(sheet->cpu_of_row);
	free(sheet->cells);
	free(sheet->tallies);
}

static void lay_out_rows(struct sheet *sheet)
{
	const struct topology *topology = sheet->topology;
	int *order = ALLOC(int, topology->count[SCOPE_CPU]);

	free_rows(sheet);
	sheet->n_cpus = topology->count[SCOPE_CPU];
	sheet->n_rows = FIRST_ROW;
	sheet->has_ids = false;
	sheet->cpu_of_row = ALLOC(int, FIRST_ROW + topology->count[sheet->by]);
	for (enum scope scope = sheet->by; scope < N_SCOPES; scope++)
		sheet->row_of[scope] = ALLOC(int, topology->count[scope]);
	topology_order(topology, order);
	for (int i = 0; i < sheet->n_cpus; i++) {
		const int *unit = topology->cpus[order[i]].unit;

		if (!topology->units[sheet->by][unit[sheet->by]].watched ||
		    sheet->row_of[sheet->by][unit[sheet->by]])
			continue;
		for (enum scope scope = sheet->by; scope < N_SCOPES; scope++)
			if (!sheet->row_of[scope][unit[scope]])
				sheet->row_of[scope][unit[scope]] = sheet->n_rows;
		sheet->cpu_of_row[sheet->n_rows++] = order[i];
	}
	for (int i = 0; i < MAX_INPUTS; i++)
		sheet->sums[i] = ALLOC(struct quantity, topology->count[SCOPE_DIE]);
	sheet->cells = ALLOC(struct cell, (size_t)sheet->n_rows * sheet->columns.count);
	sheet->tallies = ALLOC(struct tally, topology->count[sheet->by]);
	free(order);
}

static const struct supply *supply_of(const struct sheet *sheet, const struct counter *counter)
{
	for (size_t i = 0; i < sheet->n_supplies; i++)
		if (sheet->supplies[i].counter == counter)
			return &sheet->supplies[i];
	return NULL;
}

static void add_column(struct sheet *sheet, struct column *column)
{
	*APPEND(sheet->columns.items, sheet->columns.count) = column;
	for (int i = 0; i < MAX_INPUTS && column->offer != OFFER_NONE; i++) {
		const struct counter *counter = column->inputs[i];

		if (counter && !supply_of(sheet, counter))
			*APPEND(sheet->supplies, sheet->n_supplies) =
				(struct supply){ counter,
						 ALLOC(struct quantity,
						       sheet->topology->capacity[counter->scope]) };
	}
}

void sheet_init(struct sheet *sheet, const struct topology *topology,
		const struct selection *columns, enum scope by)
{
	*sheet = (struct sheet){ .topology = topology, .by = by };
	for (size_t i = 0; i < columns->count; i++)
		add_column(sheet, columns->items[i]);
	lay_out_rows(sheet);
}

void sheet_free(struct sheet *sheet)
{
	free_rows(sheet);
	selection_free(&sheet->columns);
	for (size_t i = 0; i < sheet->n_supplies; i++)
		free(sheet->supplies[i].by_unit);
	free(sheet->supplies);
	*sheet = (struct sheet){ 0 };
}

static inline enum verdict work_out(struct job *job, const struct cpu *cpu, struct fraction *value)
{
	enum verdict verdict = KNOWN;

	for (const struct input *input = job->inputs; input < job->end_of_inputs; input++) {
		const struct quantity *quantity = &input->by_unit[cpu->unit[input->scope]];

		*input->operand = quantity->operand;
		if (quantity->for_amount == KNOWN)
			continue;
		enum verdict found = job->is_amount ? quantity->for_amount : quantity->for_rate;

		if (found == KNOWN_IN_PART)
			verdict = KNOWN_IN_PART;
		else if (found != KNOWN && !input->is_optional)
			return input == job->inputs ? found : UNKNOWN;
	}
	job->operands.cpu = cpu;
	value->bottom = 1;
	return job->formula(&job->operands, value) ? verdict : UNKNOWN;
}

static inline void add_member(struct tally *tally, enum combine combine, enum verdict verdict,
			      struct fraction value)
{
	tally->verdicts |= 1U << verdict;
	if (verdict < KNOWN)
		return;
	if (combine == COMBINE_RATIO) {
		tally->sum.top += value.top;
		tally->sum.bottom += value.bottom;
	} else if (combine <= COMBINE_MEAN) {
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

static struct cell finish(const struct tally *tally, enum combine combine)
{
	struct cell cell = { .bits = tally->sum.bits,
			     .state = tally->verdicts & 1U << KNOWN_IN_PART ? CELL_PARTIAL
									    : CELL_VALUE };

	if (!tally->n_measured || (combine == COMBINE_SUM && tally->verdicts & 1U << UNKNOWN))
		return (struct cell){ .state = tally->verdicts ? CELL_MISSING : CELL_BLANK };
	if (combine == COMBINE_MEAN)
		cell.value /= tally->n_measured;
	else if (combine == COMBINE_RATIO)
		cell.value /= tally->sum.bottom;
	return cell;
}

static enum verdict work_out_member(struct job *job, int unit, const struct cpu *cpu,
				    struct fraction *value)
{
	if (job->presence && !(job->presence[unit] & CPU_ONLINE))
		return NOT_A_MEMBER;
	return work_out(job, cpu, value);
}

static struct cell lone_cell(enum verdict verdict, struct fraction value, enum combine combine)
{
	if (verdict < KNOWN)
		return (struct cell){ .state = CELL_MISSING };
	if (combine <= COMBINE_MAX)
		value.top /= value.bottom;
	return (struct cell){ .bits = value.bits,
			      .state = verdict == KNOWN ? CELL_VALUE : CELL_PARTIAL };
}

/* The usual case: no row has more than one member. Rows that have none stay blank. */
static void fill_lone_members(struct job *job, struct cell *cells)
{
	const struct sheet *sheet = job->sheet;
	enum scope leaf = job->column->leaf;
	enum combine combine = job->column->combine;
	const struct unit *units = sheet->topology->units[leaf];
	const struct cpu *cpus = sheet->topology->cpus;
	const int *row_of = sheet->row_of[leaf];
	size_t stride = sheet->columns.count;
	struct tally summary = { 0 };

	for (int unit = 0, count = sheet->topology->count[leaf]; unit < count; unit++) {
		struct fraction value = { 0 };

		if (!units[unit].watched)
			continue;
		enum verdict verdict =
			work_out_member(job, unit, &cpus[units[unit].first_cpu], &value);

		cells[row_of[unit] * stride] = lone_cell(verdict, value, combine);
		add_member(&summary, combine, verdict, value);
	}
	cells[SUMMARY_ROW] = combine == COMBINE_NONE && leaf < SCOPE_SYSTEM
				     ? (struct cell){ 0 }
				     : finish(&summary, combine);
}

static void fill_combined_members(struct job *job, struct cell *cells, enum scope shown)
{
	const struct sheet *sheet = job->sheet;
	enum scope leaf = job->column->leaf;
	enum combine combine = job->column->combine;
	const struct unit *units = sheet->topology->units[leaf];
	int n_shown = sheet->topology->count[shown];
	struct tally summary = { 0 };

	memset(sheet->tallies, 0, n_shown * sizeof(struct tally));
	for (int unit = 0; unit < sheet->topology->count[leaf]; unit++) {
		const struct cpu *cpu = &sheet->topology->cpus[units[unit].first_cpu];
		struct fraction value = { 0 };

		if (!units[unit].watched ||
		    (combine == COMBINE_NONE && shown != job->column->scope))
			continue;
		enum verdict verdict = work_out_member(job, unit, cpu, &value);

		add_member(&sheet->tallies[cpu->unit[shown]], combine, verdict, value);
		if (combine != COMBINE_NONE)
			add_member(&summary, combine, verdict, value);
	}
	for (int unit = 0; unit < n_shown; unit++)
		cells[sheet->row_of[shown][unit] * sheet->columns.count] =
			finish(&sheet->tallies[unit], combine);
	cells[SUMMARY_ROW] = finish(&summary, combine);
}

static void fill_labels(struct job *job, struct cell *cells)
{
	const struct sheet *sheet = job->sheet;

	for (int row = FIRST_ROW; row < sheet->n_rows && job->column->scope >= sheet->by; row++) {
		struct fraction value = { 0 };
		const struct cpu *cpu = &sheet->topology->cpus[sheet->cpu_of_row[row]];
		enum verdict verdict = work_out(job, cpu, &value);

		cells[row * sheet->columns.count] =
			lone_cell(MIN(verdict, KNOWN), value, COMBINE_LABEL);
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

	job->operands =
		(struct operands){ .topology = job->sheet->topology, .scope = column->scope };
	job->is_amount = column_style(column)->is_amount;
	job->formula = column->offer == OFFER_NONE ? no_formula : column->recipe->formula;
	job->presence = column->leaf == SCOPE_CPU ? job->interval->presence : NULL;
	for (int i = 0; i < MAX_INPUTS && column->offer != OFFER_NONE; i++) {
		const struct counter *counter = column->inputs[i];

		if (!counter)
			continue;
		*input = (struct input){ supply_of(job->sheet, counter)->by_unit,
					 &job->operands.in[i], MAX(counter->scope, column->leaf),
					 column->recipe->inputs[i][0] == '?' };
		if (counter->scope < column->leaf) {
			quantities_sum(job->sheet->sums[i], column->leaf, input->by_unit,
				       counter->scope, job->interval, job->sheet->topology);
			input->by_unit = job->sheet->sums[i];
		}
		input++;
	}
	job->end_of_inputs = input;
}

static void fill_column(struct job *job, struct cell *cells)
{
	enum scope shown = MAX(job->column->scope, job->sheet->by);

	look_up_inputs(job);
	if (job->column->combine == COMBINE_LABEL)
		fill_labels(job, cells);
	else if (job->column->leaf == shown)
		fill_lone_members(job, cells);
	else
		fill_combined_members(job, cells, shown);
}

static void fill(struct sheet *sheet, const struct interval *interval, bool takes_part)
{
	struct job job = { .sheet = sheet, .interval = interval };

	if (sheet->n_cpus != sheet->topology->count[SCOPE_CPU])
		lay_out_rows(sheet);
	for (size_t i = 0; i < sheet->n_supplies; i++)
		quantities_convert(sheet->supplies[i].by_unit, sheet->supplies[i].counter, interval,
				   sheet->topology, takes_part);
	for (size_t i = 0; i < sheet->columns.count; i++) {
		job.column = sheet->columns.items[i];
		if (!sheet->has_ids || !column_has(job.column, COLUMN_ROW_ID))
			fill_column(&job, &sheet->cells[i]);
	}
	sheet->has_ids = true;
}

void sheet_fill(struct sheet *sheet, const struct interval *interval)
{
	fill(sheet, interval, false);
}

void sheet_fill_totals(struct sheet *sheet, const struct interval *interval)
{
	fill(sheet, interval, true);
}

struct cell sheet_cell(const struct sheet *sheet, int row, const char *key)
{
	for (size_t i = 0; i < sheet->columns.count; i++)
		if (strcmp(sheet->columns.items[i]->key, key) == 0)
			return sheet_row(sheet, row)[i];
	return (struct cell){ .state = CELL_MISSING };
}

void cell_add_text_to(struct text *text, const struct column *column, struct cell cell, int width)
{
	if (column->template->unit == UNIT_WORD)
		text_add_format(text, "%*s", width, column->template->word((unsigned)cell.value));
	else
		text_add_format(text, "%*s0x%016" PRIx64, MAX(width - 18, 0), "", cell.bits);
}
