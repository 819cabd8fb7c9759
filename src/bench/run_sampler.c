#include "bench/run_sampler.h"

#include "app/say.h"
#include "base/units.h"
#include "bench/report.h"
#include "bench/usage.h"
#include "column/formulas.h"

#include <math.h>

#define HIDDEN_COLUMN(counter, its_scope)                                                    \
	{                                                                                    \
		"bench " counter, "bench_" counter, "", UNIT_NUMBER, its_scope, COMBINE_SUM, \
			.methods = {                                                         \
				{ formula_amount, { counter } }                              \
			}                                                                    \
	}

/* Measured for the warnings alone. The kernel's counts of throttling take no privilege. */
static const struct column_def hidden_columns[] = {
	HIDDEN_COLUMN("busy_time", SCOPE_CPU),
	HIDDEN_COLUMN("core_throttles", SCOPE_CORE),
	HIDDEN_COLUMN("pkg_throttles", SCOPE_PACKAGE),
};

static bool has_mean(const struct column *column)
{
	enum column_unit unit = column->def->unit;

	return unit != UNIT_ID && unit != UNIT_WORD && unit != UNIT_HEX &&
	       column->combine < COMBINE_FLAGS;
}

/* Without --show: the energy of each domain that has any, and what is enabled or added. */
static struct selection choose(struct session *session)
{
	struct columns *columns = &session->meter.columns;
	struct column_request column_request = session->options->column_request;
	struct names energies = { 0 };
	struct selection chosen;

	/* An empty list would bring the table's usual columns. */
	names_add(&energies, "package");
	for (size_t i = 0; !column_request.show.count && i < columns->count; i++)
		if (columns->items[i]->paired && columns->items[i]->def->unit == UNIT_JOULE &&
		    column_probe(columns->items[i], columns->catalogue) == AVAILABLE)
			names_add(&energies, columns->items[i]->key);
	if (!column_request.show.count)
		column_request.show = energies;
	selection_make(&chosen, columns, &session->meter.machine, &column_request, FOR_LOG);
	names_free(&energies);
	return chosen;
}

static int add_figures(struct session *session, struct trial *trial, bool with_baseline,
		       struct selection *measured)
{
	const struct options *options = session->options;
	struct selection chosen = choose(session);
	int status = STATUS_OK;

	for (size_t i = 0; i < chosen.count && status == STATUS_OK; i++) {
		struct column *column = chosen.items[i];

		if (bench_owns_key(column->key)) {
			status = say_bad_usage("--add: bench has a column '%s' already",
					       column->key);
		} else if (has_mean(column)) {
			trial_add_column(trial, column, with_baseline);
			selection_add(measured, column);
			selection_add(measured, column->paired);
		} else if (column_request_names(&options->column_request, &session->meter.columns,
						column)) {
			status = say_bad_usage("'%s' has no mean for the whole machine, so bench "
					       "cannot compare it",
					       column->name);
		}
	}
	selection_free(&chosen);
	return status;
}

static void explain_lack_of_energy(struct session *session, struct trial *trial)
{
	struct column *energy = columns_by_key(&session->meter.columns, "pkg_j");

	if (session->options->column_request.show.count ||
	    column_probe(energy, &session->meter.catalogue) == AVAILABLE)
		return;
	notices_add(&session->meter.notices, "no %s: %s%s%s",
		    trial->n_figures > 1 ? "package energy"
					 : "energy figures, so only time is compared",
		    energy->why->cause, energy->why->cure[0] ? "; " : "", energy->why->cure);
}

static void add_hidden_column(struct selection *measured, struct column *column,
			      struct session *session)
{
	if (column_probe(column, &session->meter.catalogue) == AVAILABLE)
		selection_add(measured, column);
}

int run_sampler_plan(struct run_sampler *run_sampler, struct session *session, struct trial *trial,
		     bool with_baseline)
{
	struct columns *columns = &session->meter.columns;
	struct selection measured = { 0 };
	int status = add_figures(session, trial, with_baseline, &measured);

	explain_lack_of_energy(session, trial);
	add_hidden_column(&measured, columns_by_key(columns, "throttle"), session);
	add_hidden_column(&measured, columns_by_key(columns, "pkg_throttled_pct"), session);
	for (size_t i = 0; i < ARRAY_SIZE(hidden_columns); i++)
		add_hidden_column(&measured, columns_add(columns, &hidden_columns[i], ""), session);
	selection_want(&measured, &session->meter.catalogue);
	run_sampler->session = session;
	rows_init(&run_sampler->rows, &session->meter.machine.topology, &measured, SCOPE_SYSTEM);
	selection_free(&measured);
	return status;
}

void run_sampler_free(struct run_sampler *run_sampler)
{
	rows_free(&run_sampler->rows);
}

void run_sampler_start(struct run_sampler *run_sampler)
{
	run_sampler->family_cpu_ns = usage_family_cpu_ns();
	meter_take(&run_sampler->session->meter);
}

static double value_of(const struct run_sampler *run_sampler, const char *key)
{
	struct cell cell = rows_cell(&run_sampler->rows, SUMMARY_ROW, key);

	return cell_has_value(cell) ? cell.value : NAN;
}

static unsigned find_throttle(const struct run_sampler *run_sampler)
{
	unsigned reasons = (unsigned)fmax(value_of(run_sampler, "throttle"), 0);

	if (value_of(run_sampler, "bench_core_throttles") > 0 ||
	    value_of(run_sampler, "bench_pkg_throttles") > 0)
		reasons |= THROTTLE_THERMAL;
	if (value_of(run_sampler, "pkg_throttled_pct") >= 1)
		reasons |= THROTTLE_POWER;
	return reasons;
}

struct conditions run_sampler_stop(struct run_sampler *run_sampler)
{
	const struct interval *interval = meter_take(&run_sampler->session->meter);
	int64_t used_ns = usage_family_cpu_ns() - run_sampler->family_cpu_ns;

	run_sampler->family_cpu_ns += used_ns;
	rows_fill(&run_sampler->rows, interval);
	return (struct conditions){ .seconds = to_seconds(interval->length_ns),
				    .other_cpu_s = value_of(run_sampler, "bench_busy_time") -
						   to_seconds(used_ns),
				    .throttle = find_throttle(run_sampler) };
}

double run_sampler_value(const struct run_sampler *run_sampler, const struct column *column)
{
	return column ? value_of(run_sampler, column->key) : NAN;
}
