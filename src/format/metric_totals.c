#include "format/metric_totals.h"

#include "base/units.h"

#include <math.h>

/* A double holds every whole number up to this. */
#define MOST_EXACT_BITS (UINT64_C(1) << 53)

/* What is wider than the rows, or cannot be combined, keeps its own units. */
static enum grouping grouping_of_series(struct metric_column source, enum grouping by)
{
	const struct column *column = source.column;

	if (source.metric->flags & METRIC_OF_SYSTEM)
		return BY_SYSTEM;
	if (by == BY_DEVICE)
		by = BY_PACKAGE;
	if (column_is_of_devices(column) || column->combine == COMBINE_NONE ||
	    grouping_lies_within(grouping_cuts_across(by) ? BY_DIE : by, column->scope))
		return grouping_of(column->scope);
	return by;
}

static void open_total(struct metric_total *total, struct metric_column source,
		       const struct output_config *config)
{
	const struct topology *topology = &config->run->machine->topology;
	enum grouping by = grouping_of_series(source, config->by);

	*total = (struct metric_total){ source, by,
					ALLOC(struct metric_series, topology->capacity[by]) };

	/* Each member adds its own time, so that one which goes unmeasured bends no ratio. */
	rows_init_by(&total->rows, topology, &(struct selection){ &source.column, 1 },
		     source.metric->kind >= METRIC_PER_TIME ? grouping_of(source.column->scope)
							    : by);
}

void metric_totals_init(struct metric_totals *metric_totals, const struct output_config *config)
{
	metric_columns_init(&metric_totals->sources, config);
	metric_totals->totals = ALLOC(struct metric_total, metric_totals->sources.count);
	for (size_t i = 0; i < metric_totals->sources.count; i++)
		open_total(&metric_totals->totals[i], metric_totals->sources.items[i], config);
}

void metric_totals_free(struct metric_totals *metric_totals)
{
	for (size_t i = 0; i < metric_totals->sources.count; i++) {
		rows_free(&metric_totals->totals[i].rows);
		free(metric_totals->totals[i].series);
	}
	free(metric_totals->totals);
	metric_columns_free(&metric_totals->sources);
}

static double input_per_s(const struct column *column, int input, const struct cpu *cpu,
			  const struct interval *interval)
{
	const struct counter *counter = column->inputs[input];

	return reading_scaled_per_s(interval_reading(interval, counter, cpu->unit[counter->scope]),
				    counter);
}

/* The seconds or cycles that a cell covers. */
static double extent(struct metric_column source, const struct cpu *cpu,
		     const struct interval *interval)
{
	double seconds = to_seconds(interval->length_ns);

	if (source.metric->kind == METRIC_PER_CYCLE)
		return seconds * input_per_s(source.column, 1, cpu, interval);
	if (source.metric->kind == METRIC_PER_BUSY_TIME)
		return seconds * input_per_s(source.column, 1, cpu, interval) /
		       input_per_s(source.column, 2, cpu, interval);
	return seconds;
}

static void enter(struct metric_total *total, int row, const struct interval *interval)
{
	const struct metric *metric = total->source.metric;
	const struct rows *rows = &total->rows;
	const struct cpu *cpu = &rows->topology->cpus[rows->cpu_of_row[row]];
	struct metric_series *series =
		&total->series[rows->by == total->by ? rows->group_of_row[row]
						     : cpu->unit[total->by]];
	struct cell cell = *rows_at(rows, row);
	bool is_bits = total->source.column->def->unit == UNIT_HEX;
	double value = (is_bits ? (double)cell.bits : cell.value) * metric->scale;

	if (is_bits && cell.bits > MOST_EXACT_BITS)
		return;
	if (!metric_is_pair(metric)) {
		*series = (struct metric_series){ .value = value, .is_current = true };
		return;
	}
	double measured = extent(total->source, cpu, interval);
	double rise = metric->kind == METRIC_AMOUNT ? value : value * measured;

	/* A negative scale or a counter that stood still must not spoil the sums for good. */
	if (!isfinite(rise) || rise < 0 || measured < 0)
		return;
	series->value += rise;
	series->measured += measured;
	series->is_current = true;
}

static void add_to_total(struct metric_total *total, const struct interval *interval)
{
	struct rows *rows = &total->rows;

	for (int unit = 0; unit < rows->topology->count[total->by]; unit++)
		total->series[unit].is_current = false;
	rows_fill(rows, interval);
	for (int row = FIRST_ROW; row < rows->n_rows; row++)
		if (cell_has_value(*rows_at(rows, row)))
			enter(total, row, interval);
}

void metric_totals_add(struct metric_totals *metric_totals, const struct interval *interval)
{
	for (size_t i = 0; i < metric_totals->sources.count; i++)
		add_to_total(&metric_totals->totals[i], interval);
}
