#include "column/addition.h"

#include "column/formulas.h"

#include <stdio.h>

/* A delta that the kernel scales, say to joules, has fractions. It uses the plain one's counter. */
enum { SCALED_DELTA = N_ADDED_FORMATS, N_SHAPES, N_ADDED_SCOPES = 3 };

/* A register of 32 bits may count cycles, and is then read often enough not to wrap unseen. */
#define FASTEST_CLOCK_HZ 8e9

// clang-format off
#define ADDED(counter, its_scope, its_unit, its_combine, formula, reference) \
	{ "NAME", "NAME", "added by the user", its_unit, its_scope, its_combine, \
	  .flags = COLUMN_ADDED, .keep = KEEP_ALWAYS, \
	  .methods = { { formula, { counter, reference } } }, .placeholder = "NAME" }

#define AT_EACH_SCOPE(format, ...) { \
	ADDED("added_cpu_" format, SCOPE_CPU, __VA_ARGS__), \
	ADDED("added_core_" format, SCOPE_CORE, __VA_ARGS__), \
	ADDED("added_package_" format, SCOPE_PACKAGE, __VA_ARGS__) }

/* The counters' names are stored in recordings, and so never change. */
static const struct column_def defs[N_SHAPES][N_ADDED_SCOPES] = {
	[ADDED_DELTA] = AT_EACH_SCOPE("delta", UNIT_COUNT, COMBINE_SUM, formula_amount, NULL),
	[ADDED_PERCENT] = AT_EACH_SCOPE("percent", UNIT_PERCENT, COMBINE_MEAN, formula_residency,
					"reference_tsc"),
	[ADDED_TIME_PERCENT] = AT_EACH_SCOPE("usec", UNIT_PERCENT, COMBINE_MEAN,
					     formula_microseconds_pct, NULL),
	[ADDED_RAW] = AT_EACH_SCOPE("raw", UNIT_HEX, COMBINE_NONE, formula_bits, NULL),
	[ADDED_AVERAGE] = AT_EACH_SCOPE("average", UNIT_NUMBER, COMBINE_MEAN, formula_amount, NULL),
	[SCALED_DELTA] = AT_EACH_SCOPE("delta", UNIT_NUMBER, COMBINE_SUM, formula_amount, NULL),
};
// clang-format on

static const char *counter_name(const struct column_def *def)
{
	return def->methods[0].inputs[0];
}

static const struct column_def *def_for(const struct counter *counter)
{
	for (int format = 0; format < N_ADDED_FORMATS; format++)
		for (int scope = 0; scope < N_ADDED_SCOPES; scope++)
			if (counter_is(counter, counter_name(&defs[format][scope])))
				return &defs[format == ADDED_DELTA && counter->scale != 1
						     ? SCALED_DELTA
						     : format][scope];
	return NULL;
}

static bool name_is_taken(const struct catalogue *catalogue, const char *name)
{
	for (size_t i = 0; i < catalogue->count; i++)
		if (catalogue->counters[i]->origin.kind &&
		    strcmp(catalogue->counters[i]->variant, name) == 0)
			return true;
	return false;
}

static enum counter_kind kind_of(const struct addition *addition)
{
	if (addition->format == ADDED_RAW)
		return KIND_LAST;
	/* A perf event's count since it was opened is no level. */
	if (addition->format == ADDED_AVERAGE && addition->origin.kind != ORIGIN_PERF)
		return KIND_MEAN;
	return KIND_DELTA;
}

void addition_declare(const struct addition *addition, struct catalogue *catalogue)
{
	const struct column_def *def = defs[addition->format];
	char name[MAX_COLUMN_NAME];

	while (def->scope != addition->scope)
		def++;
	snprintf(name, sizeof(name), "%s", addition->name);
	for (int suffix = 2; name_is_taken(catalogue, name); suffix++)
		snprintf(name, sizeof(name), "%s_%d", addition->name, suffix);
	struct counter *counter = catalogue_add(catalogue, counter_name(def), name);

	if (!counter)
		return;
	counter->kind = kind_of(addition);
	counter->scope = addition->scope;
	counter->origin = addition->origin;
	counter->origin.pmu = catalogue_keep(catalogue, addition->origin.pmu);
	counter->origin.event = catalogue_keep(catalogue, addition->origin.event);
	counter->origin.path = catalogue_keep(catalogue, addition->origin.path);
	if (addition->origin.kind == ORIGIN_MSR && addition->origin.range)
		counter->max_per_s = FASTEST_CLOCK_HZ;
	/* A PMU may cover only some CPUs, such as one kind of core. */
	counter->traits = addition->origin.kind == ORIGIN_PERF ? COUNTER_SPARSE : 0;
	if (!alloc_failed())
		catalogue_probe(catalogue, counter);
}

void additions_make_columns(struct columns *columns)
{
	for (size_t i = 0; i < columns->catalogue->count; i++) {
		const struct counter *counter = columns->catalogue->counters[i];
		const struct column_def *def = def_for(counter);

		if (def)
			columns_add(columns, def, counter->variant);
	}
}

const struct origin *addition_origin(const struct columns *columns, const struct column *column)
{
	return &catalogue_find(columns->catalogue, counter_name(column->def), column->variant)
			->origin;
}
