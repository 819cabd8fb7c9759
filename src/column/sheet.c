#include "column/sheet.h"

#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* A row's members, as far as they have been combined. */
struct tally {
	struct fraction sum;
	int n_measured;
	unsigned verdicts; /* a bit for each that a member got */
};

enum verdict { NOT_A_MEMBER, UNKNOWN, KNOWN, KNOWN_IN_PART };

/* Where a column's input lies in the interval, looked up once for all its units. */
struct input {
	const struct reading *readings; /* NULL unless they are used as they are */
	const struct counter *counter;
	enum scope scope;
	enum reading_state worst_whole;
	bool is_optional;
};

struct job {
	const struct sheet *sheet;
	const struct interval *interval;
	const struct column *column;
	bool takes_part; /* what was measured of a lost reading will do */
	struct input inputs[MAX_INPUTS];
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

static inline enum verdict take_reading(const struct job *job, const struct input *input,
					const struct reading *reading, struct operand *operand)
{
	const struct counter *counter = input->counter;
	bool whole = reading->state != READING_ABSENT && reading->state <= input->worst_whole;

	if (!whole && !(job->takes_part && reading->elapsed_ns)) {
		*operand = (struct operand){ .is_lost = reading->state != READING_ABSENT };
		return operand->is_lost ? UNKNOWN : NOT_A_MEMBER;
	}
	operand->known = true;
	operand->is_lost = false;
	operand->seconds = to_seconds(reading->elapsed_ns);
	if (counter->kind == KIND_DELTA) {
		operand->amount = reading->value * counter->scale;
		operand->per_s = operand->amount / operand->seconds;
	} else {
		operand->bits = reading->bits;
		operand->amount = operand->per_s =
			(counter->kind >= KIND_FLAGS ? (double)reading->bits : reading->value) *
			counter->scale;
	}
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
		enum verdict verdict =
			take_reading(job, &job->inputs[input],
				     interval_reading(job->interval, counter, unit), &part);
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

static enum verdict take_sum(const struct job *job, int input, const struct cpu *cpu,
			     struct operand *operand)
{
	*operand = job->sheet->sums[input][cpu->unit[job->column->leaf]];
	if (operand->is_lost)
		return UNKNOWN;
	return !operand->known ? NOT_A_MEMBER : operand->bits ? KNOWN_IN_PART : KNOWN;
}

/* The operand of an optional input that is not there stays zeroed. */
static inline enum verdict work_out(const struct job *job, struct operands *operands,
				    struct fraction *value)
{
	enum verdict verdict = KNOWN;

	for (int i = 0; i < job->n_inputs; i++) {
		const struct input *input = &job->inputs[i];
		enum verdict found = KNOWN;

		if (input->readings)
			found = take_reading(job, input,
					     &input->readings[operands->cpu->unit[input->scope]],
					     &operands->in[i]);
		else if (input->counter)
			found = take_sum(job, i, operands->cpu, &operands->in[i]);
		if (found == KNOWN)
			continue;
		if (found == KNOWN_IN_PART)
			verdict = KNOWN_IN_PART;
		else if (!input->is_optional)
			return i == 0 ? found : UNKNOWN;
	}
	value->bottom = 1;
	return job->column->recipe->formula(operands, value) ? verdict : UNKNOWN;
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

static void tally_members(const struct job *job)
{
	const struct sheet *sheet = job->sheet;
	const struct column *column = job->column;
	const struct topology *topology = sheet->topology;
	const struct unit *units = topology->units[column->leaf];
	enum scope shown = MAX(column->scope, sheet->by);
	enum combine combine = column->combine;
	bool in_rows = combine != COMBINE_NONE || shown == column->scope;
	bool in_summary = combine != COMBINE_NONE || column->scope == SCOPE_SYSTEM;
	struct operands operands = { .topology = topology, .scope = column->scope };

	for (int unit = 0, count = topology->count[column->leaf]; unit < count; unit++) {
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

		if (row && in_rows)
			add_member(&sheet->tallies[row], combine, verdict, value);
		if (in_summary)
			add_member(&sheet->tallies[SUMMARY_ROW], combine, verdict, value);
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

		*cell = (struct cell){ .bits = known ? value.bits : 0,
				       .state = known ? CELL_VALUE : CELL_MISSING };
	}
}

static void look_up_inputs(struct job *job)
{
	const struct column *column = job->column;
	const char *const *names = column->offer == OFFER_NONE ? NULL : column->recipe->inputs;

	for (job->n_inputs = 0; names && job->n_inputs < MAX_INPUTS && names[job->n_inputs];
	     job->n_inputs++) {
		const struct counter *counter = column->inputs[job->n_inputs];
		struct input *input = &job->inputs[job->n_inputs];

		*input = (struct input){
			.counter = counter,
			.worst_whole =
				column_style(column)->is_amount ? READING_WHOLE : READING_SHORT,
			.is_optional = names[job->n_inputs][0] == '?',
		};
		if (counter && counter->scope < column->leaf) {
			sum_up(job, job->n_inputs);
		} else if (counter) {
			input->readings = &job->interval->readings[counter->slot];
			input->scope = counter->scope;
		}
	}
}

static void fill_column(struct job *job, struct cell *cell)
{
	const struct sheet *sheet = job->sheet;
	enum combine combine = job->column->combine;

	look_up_inputs(job);
	if (combine == COMBINE_LABEL) {
		fill_labels(job, cell);
		return;
	}
	memset(sheet->tallies, 0, sheet->n_rows * sizeof(struct tally));
	tally_members(job);
	for (int row = 0; row < sheet->n_rows; row++, cell += sheet->columns.count)
		*cell = finish(&sheet->tallies[row], combine);
}

static void fill(struct sheet *sheet, const struct interval *interval, bool takes_part)
{
	struct job job = { .sheet = sheet, .interval = interval, .takes_part = takes_part };

	if (sheet->n_cpus != sheet->topology->count[SCOPE_CPU])
		lay_out_rows(sheet);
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
