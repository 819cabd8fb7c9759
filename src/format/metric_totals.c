#include "format/metric_totals.h"

#include "base/units.h"

#include <math.h>

/* A double holds every whole number up to this. */
#define MOST_EXACT_BITS (UINT64_C(1) << 53)

static void open_account(struct account *account, struct feed feed, const struct view *view)
{
	const struct topology *topology = &view->run->machine->topology;
	enum scope scope = feed.metric->flags & METRIC_OF_SYSTEM ? SCOPE_SYSTEM : view->by;

	/* What cannot be combined keeps its own units, rather than have no value. */
	if (feed.column->scope > scope || feed.column->combine == COMBINE_NONE)
		scope = feed.column->scope;
	*account = (struct account){ feed, scope, ALLOC(struct series, topology->capacity[scope]) };

	/* Each member adds its own time, so that one which goes unmeasured bends no ratio. */
	sheet_init(&account->sheet, topology, &(struct selection){ &feed.column, 1 },
		   feed.metric->kind >= METRIC_PER_TIME ? feed.column->scope : scope);
}

void ledger_init(struct ledger *ledger, const struct view *view)
{
	feeds_init(&ledger->feeds, view);
	ledger->accounts = ALLOC(struct account, ledger->feeds.count);
	for (size_t i = 0; i < ledger->feeds.count; i++)
		open_account(&ledger->accounts[i], ledger->feeds.items[i], view);
}

void ledger_free(struct ledger *ledger)
{
	for (size_t i = 0; i < ledger->feeds.count; i++) {
		sheet_free(&ledger->accounts[i].sheet);
		free(ledger->accounts[i].series);
	}
	free(ledger->accounts);
	feeds_free(&ledger->feeds);
}

static double input_per_s(const struct column *column, int input, const struct cpu *cpu,
			  const struct interval *interval)
{
	const struct counter *counter = column->inputs[input];
	const struct reading *reading =
		interval_reading(interval, counter, cpu->unit[counter->scope]);

	return reading->value * counter->scale / to_seconds(reading->elapsed_ns);
}

/* The seconds or cycles that a cell covers. */
static double extent(struct feed feed, const struct cpu *cpu, const struct interval *interval)
{
	double seconds = to_seconds(interval->length_ns);

	if (feed.metric->kind == METRIC_PER_CYCLE)
		return seconds * input_per_s(feed.column, 1, cpu, interval);
	if (feed.metric->kind == METRIC_PER_BUSY_TIME)
		return seconds * input_per_s(feed.column, 1, cpu, interval) /
		       input_per_s(feed.column, 2, cpu, interval);
	return seconds;
}

static void enter(struct account *account, struct cell cell, const struct cpu *cpu,
		  const struct interval *interval)
{
	const struct metric *metric = account->feed.metric;
	struct series *series = &account->series[cpu->unit[account->scope]];
	bool is_bits = account->feed.column->template->unit == UNIT_HEX;
	double value = (is_bits ? (double)cell.bits : cell.value) * metric->scale;

	if (is_bits && cell.bits > MOST_EXACT_BITS)
		return;
	if (!metric_is_pair(metric)) {
		*series = (struct series){ .value = value, .is_current = true };
		return;
	}
	double measured = extent(account->feed, cpu, interval);
	double rise = metric->kind == METRIC_AMOUNT ? value : value * measured;

	/* A negative scale or a counter that stood still must not spoil the sums for good. */
	if (!isfinite(rise) || rise < 0 || measured < 0)
		return;
	series->value += rise;
	series->measured += measured;
	series->is_current = true;
}

static void add_to_account(struct account *account, const struct interval *interval)
{
	struct sheet *sheet = &account->sheet;

	for (int unit = 0; unit < sheet->topology->count[account->scope]; unit++)
		account->series[unit].is_current = false;
	sheet_fill(sheet, interval);
	for (int row = FIRST_ROW; row < sheet->n_rows; row++)
		if (cell_has_value(*sheet_row(sheet, row)))
			enter(account, *sheet_row(sheet, row),
			      &sheet->topology->cpus[sheet->cpu_of_row[row]], interval);
}

void ledger_add(struct ledger *ledger, const struct interval *interval)
{
	for (size_t i = 0; i < ledger->feeds.count; i++)
		add_to_account(&ledger->accounts[i], interval);
}
