#include "column/sheet.h"

#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* A row's members, as far as they have been combined. */
struct tally {
	struct fraction sum;
	int n_measured;
	bool has_member, has_gap, is_partial;
};

enum verdict { NOT_A_MEMBER, UNKNOWN, KNOWN, KNOWN_IN_PART };

struct job {
	const struct sheet *sheet;
	const struct interval *interval;
	const struct column *column;
	bool takes_part; /* what was measured of a lost reading will do */
	bool needs_whole;
	int n_inputs;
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
		sheet->sums[i] = ALLOC(struct operand, topology->count[SCOPE_DIE]);
	sheet->cells = ALLOC(struct cell, (size_t)sheet->n_rows * sheet->columns.count);
	sheet->tallies = ALLOC(struct tally, sheet->n_rows);
	free(order);
}

void sheet_init(struct sheet *sheet, const struct topology *topology,
		const struct selection *columns, enum scope by)
{
	*sheet = (struct sheet){ .topology = topology, .by = by };
	for (size_t i = 0; i < columns->count; i++)
		*APPEND(sheet->columns.items, sheet->columns.count) = columns->items[i];
	lay_out_rows(sheet);
}

void sheet_free(struct sheet *sheet)
{
	free_rows(sheet);
	selection_free(&sheet->columns);
	*sheet = (struct sheet){ 0 };
}

static enum verdict take_reading(const struct job *job, const struct counter *counter, int unit,
				 struct operand *operand)
{
	const struct reading *reading = &job->interval->readings[counter->slot + unit];
	bool whole = reading->state == READING_WHOLE ||
		     (reading->state == READING_SHORT && !job->needs_whole);

	if (!whole && !(job->takes_part && reading->elapsed_ns)) {
		*operand = (struct operand){ .is_lost = reading->state != READING_ABSENT };
		return operand->is_lost ? UNKNOWN : NOT_A_MEMBER;
	}
	operand->known = true;
	operand->is_lost = false;
	operand->bits = reading->bits;
	operand->seconds = to_seconds(reading->elapsed_ns);
	operand->amount = (counter->kind >= KIND_FLAGS ? (double)reading->bits : reading->value) *
			  counter->scale;
	operand->per_s =
		counter->kind == KIND_DELTA ? operand->amount / operand->seconds : operand->amount;
	return whole ? KNOWN : KNOWN_IN_PART;
}

/* Adds up an input that is finer than the formula's units, which are dies or wider. */
static void sum_up(const struct job *job, int input)
{
	const struct topology *topology = job->sheet->topology;
	const struct counter *counter = job->column->inputs[input];
	struct operand *sums = job->sheet->sums[input];

	memset(sums, 0, topology->count[job->column->leaf] * sizeof(*sums));
	for (int unit = 0; unit < topology->count[counter->scope]; unit++) {
		struct operand *sum =
			&sums[topology_parent(topology, counter->scope, unit, job->column->leaf)];
		struct operand part;
		enum verdict verdict = take_reading(job, counter, unit, &part);
		bool left_out = !topology->units[counter->scope][unit].watched &&
				counter->scope == SCOPE_CPU &&
				job->interval->presence[unit] & CPU_ONLINE;

		sum->is_lost |= verdict == UNKNOWN || left_out;
		sum->known |= part.known;
		sum->bits |= verdict == KNOWN_IN_PART; /* a sum has no bits of its own to hold */
		sum->amount += part.amount;
		sum->per_s += part.per_s;
		sum->seconds = fmax(sum->seconds, part.seconds);
	}
}

static enum verdict take_input(const struct job *job, int input, const struct cpu *cpu,
			       struct operand *operand)
{
	const struct counter *counter = job->column->inputs[input];

	if (!counter) {
		*operand = (struct operand){ 0 };
		return NOT_A_MEMBER;
	}
	if (counter->scope >= job->column->leaf)
		return take_reading(job, counter, cpu->unit[counter->scope], operand);
	*operand = job->sheet->sums[input][cpu->unit[job->column->leaf]];
	if (operand->is_lost)
		return UNKNOWN;
	return !operand->known ? NOT_A_MEMBER : operand->bits ? KNOWN_IN_PART : KNOWN;
}

static enum verdict work_out(const struct job *job, struct operands *operands,
			     struct fraction *value)
{
	const struct recipe *recipe = job->column->recipe;
	enum verdict verdict = KNOWN;

	for (int i = 0; i < job->n_inputs; i++) {
		enum verdict input = take_input(job, i, operands->cpu, &operands->in[i]);

		if (input == KNOWN_IN_PART)
			verdict = KNOWN_IN_PART;
		else if (input != KNOWN && recipe->inputs[i][0] != '?')
			return i == 0 ? input : UNKNOWN;
	}
	value->bottom = 1;
	return recipe->formula(operands, value) ? verdict : UNKNOWN;
}

static void add_member(struct tally *tally, enum combine combine, enum verdict verdict,
		       struct fraction value)
{
	tally->has_member = true;
	tally->has_gap |= verdict == UNKNOWN;
	if (verdict < KNOWN)
		return;
	tally->is_partial |= verdict == KNOWN_IN_PART;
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
			     .state = tally->is_partial ? CELL_PARTIAL : CELL_VALUE };

	if (!tally->n_measured || (combine == COMBINE_SUM && tally->has_gap))
		return (struct cell){ .state = tally->has_member ? CELL_MISSING : CELL_BLANK };
	if (combine == COMBINE_MEAN)
		cell.value /= tally->n_measured;
	else if (combine == COMBINE_RATIO)
		cell.value /= tally->sum.bottom;
	return cell;
}

static void tally_members(const struct job *job)
{
	const struct sheet *sheet = job->sheet;
	const struct column *column = job->column;
	const struct topology *topology = sheet->topology;
	const struct unit *units = topology->units[column->leaf];
	enum scope shown = MAX(column->scope, sheet->by);
	bool combines = column->combine != COMBINE_NONE;
	struct operands operands = { .topology = topology, .scope = column->scope };

	for (int unit = 0; unit < topology->count[column->leaf]; unit++) {
		if (!units[unit].watched)
			continue;
		operands.cpu = &topology->cpus[units[unit].first_cpu];
		struct fraction value = { 0 };
		bool is_offline =
			column->leaf == SCOPE_CPU && !(job->interval->presence[unit] & CPU_ONLINE);
		enum verdict verdict = column->offer == OFFER_NONE ? UNKNOWN
				       : is_offline                ? NOT_A_MEMBER
						    : work_out(job, &operands, &value);
		int row = sheet->row_of[shown][operands.cpu->unit[shown]];

		if (row && (combines || shown == column->scope))
			add_member(&sheet->tallies[row], column->combine, verdict, value);
		if (combines || column->scope == SCOPE_SYSTEM)
			add_member(&sheet->tallies[SUMMARY_ROW], column->combine, verdict, value);
	}
}

static void fill_labels(const struct job *job, struct cell *cell)
{
	const struct sheet *sheet = job->sheet;
	struct operands operands = { .topology = sheet->topology, .scope = job->column->scope };

	for (int row = 0; row < sheet->n_rows; row++, cell += sheet->columns.count) {
		struct fraction value = { 0 };

		*cell = (struct cell){ .state = CELL_BLANK };
		if (row == SUMMARY_ROW || job->column->scope < sheet->by)
			continue;
		operands.cpu = &sheet->topology->cpus[sheet->cpu_of_row[row]];
		bool known = job->column->offer != OFFER_NONE &&
			     work_out(job, &operands, &value) >= KNOWN;

		*cell = (struct cell){ .bits = value.bits,
				       .state = known ? CELL_VALUE : CELL_MISSING };
	}
}

static void fill_column(struct job *job, struct cell *cell)
{
	const struct sheet *sheet = job->sheet;
	const struct column *column = job->column;

	job->needs_whole = column_style(column)->is_amount;
	job->n_inputs = 0;
	for (; column->offer != OFFER_NONE && job->n_inputs < MAX_INPUTS &&
	       column->recipe->inputs[job->n_inputs];
	     job->n_inputs++)
		if (column->inputs[job->n_inputs] &&
		    column->inputs[job->n_inputs]->scope < column->leaf)
			sum_up(job, job->n_inputs);
	if (column->combine == COMBINE_LABEL) {
		fill_labels(job, cell);
		return;
	}
	memset(sheet->tallies, 0, sheet->n_rows * sizeof(struct tally));
	tally_members(job);
	for (int row = 0; row < sheet->n_rows; row++, cell += sheet->columns.count)
		*cell = finish(&sheet->tallies[row], column->combine);
}

static void fill(struct sheet *sheet, const struct interval *interval, bool takes_part)
{
	struct job job = { .sheet = sheet, .interval = interval, .takes_part = takes_part };

	if (sheet->n_cpus != sheet->topology->count[SCOPE_CPU])
		lay_out_rows(sheet);
	for (size_t i = 0; i < sheet->columns.count; i++) {
		job.column = sheet->columns.items[i];
		fill_column(&job, &sheet->cells[i]);
	}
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

void cell_add_to(struct text *text, const struct column *column, struct cell cell, int decimals,
		 int width)
{
	const struct column_template *template = column->template;

	if (template->unit == UNIT_WORD)
		text_add_format(text, "%*s", width, template->word((unsigned)cell.value));
	else if (template->unit == UNIT_HEX)
		text_add_format(text, "%*s0x%016" PRIx64, MAX(width - 18, 0), "", cell.bits);
	else
		text_add_fixed(text, cell.value, decimals, width);
}
