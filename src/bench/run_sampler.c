#include "bench/run_sampler.h"

#include "base/units.h"
#include "app/say.h"
#include "column/formulas.h"
#include "bench/usage.h"
#include "bench/report.h"

#include <math.h>

#define WITNESS(counter, its_scope)                                                          \
	{                                                                                    \
		"bench " counter, "bench_" counter, "", UNIT_NUMBER, its_scope, COMBINE_SUM, \
			.recipes = {                                                         \
				{ formula_amount, { counter } }                              \
			}                                                                    \
	}

/* Measured for the warnings alone. The kernel's counts of throttling take no privilege. */
static const struct column_template witnesses[] = {
	WITNESS("busy_time", SCOPE_CPU),
	WITNESS("core_throttles", SCOPE_CORE),
	WITNESS("pkg_throttles", SCOPE_PACKAGE),
};

static bool has_mean(const struct column *column)
{
	enum column_unit unit = column->template->unit;

	return unit != UNIT_ID && unit != UNIT_WORD && unit != UNIT_HEX &&
	       column->combine < COMBINE_FLAGS;
}

/* Without --show: the energy of each domain that has any, and what is enabled or added. */
static struct selection choose(struct session *session)
{
	struct columns *columns = &session->columns;
	struct wishes wishes = session->options->wishes;
	struct names energies = { 0 };
	struct selection chosen;

	/* An empty list would bring the table's usual columns. */
	names_add(&energies, "package");
	for (size_t i = 0; !wishes.show.count && i < columns->count; i++)
		if (columns->items[i]->twin && columns->items[i]->template->unit == UNIT_JOULE &&
		    column_offer(columns->items[i], columns->catalogue) == OFFER_READY)
			names_add(&energies, columns->items[i]->key);
	if (!wishes.show.count)
		wishes.show = energies;
	selection_make(&chosen, columns, &session->machine, &wishes, FOR_LOG);
	names_free(&energies);
	return chosen;
}

static int add_figures(struct session *session, struct trial *trial, struct selection *measured)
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
			trial_add_column(trial, column, options->baseline);
			selection_add(measured, column);
			selection_add(measured, column->twin);
		} else if (wishes_name(&options->wishes, &session->columns, column)) {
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
	struct column *energy = columns_by_key(&session->columns, "pkg_j");

	if (session->options->wishes.show.count ||
	    column_offer(energy, &session->catalogue) == OFFER_READY)
		return;
	notices_add(&session->notices, "no %s: %s%s%s",
		    trial->n_figures > 1 ? "package energy"
					 : "energy figures, so only time is compared",
		    energy->why->cause, energy->why->cure[0] ? "; " : "", energy->why->cure);
}

static void add_witness(struct selection *measured, struct column *column, struct session *session)
{
	if (column_offer(column, &session->catalogue) == OFFER_READY)
		selection_add(measured, column);
}

int meter_plan(struct meter *meter, struct session *session, struct trial *trial)
{
	struct columns *columns = &session->columns;
	struct selection measured = { 0 };
	int status = add_figures(session, trial, &measured);

	explain_lack_of_energy(session, trial);
	add_witness(&measured, columns_by_key(columns, "throttle"), session);
	add_witness(&measured, columns_by_key(columns, "pkg_throttled_pct"), session);
	for (size_t i = 0; i < ARRAY_SIZE(witnesses); i++)
		add_witness(&measured, columns_add(columns, &witnesses[i], ""), session);
	selection_want(&measured, &session->catalogue);
	meter->session = session;
	sheet_init(&meter->sheet, &session->machine.topology, &measured, SCOPE_SYSTEM);
	selection_free(&measured);
	return status;
}

void meter_free(struct meter *meter)
{
	sheet_free(&meter->sheet);
}

void meter_start(struct meter *meter)
{
	meter->family_cpu_ns = usage_family_cpu_ns();
	sampler_take(meter->session->sampler);
}

static double value_of(const struct meter *meter, const char *key)
{
	struct cell cell = sheet_cell(&meter->sheet, SUMMARY_ROW, key);

	return cell_has_value(cell) ? cell.value : NAN;
}

static unsigned find_throttle(const struct meter *meter)
{
	unsigned reasons = (unsigned)fmax(value_of(meter, "throttle"), 0);

	if (value_of(meter, "bench_core_throttles") > 0 ||
	    value_of(meter, "bench_pkg_throttles") > 0)
		reasons |= THROTTLE_THERMAL;
	if (value_of(meter, "pkg_throttled_pct") >= 1)
		reasons |= THROTTLE_POWER;
	return reasons;
}

struct conditions meter_stop(struct meter *meter)
{
	const struct interval *interval = sampler_take(meter->session->sampler);
	int64_t used_ns = usage_family_cpu_ns() - meter->family_cpu_ns;

	meter->family_cpu_ns += used_ns;
	sheet_fill(&meter->sheet, interval);
	return (struct conditions){ .seconds = to_seconds(interval->length_ns),
				    .other_cpu_s = value_of(meter, "bench_busy_time") -
						   to_seconds(used_ns),
				    .throttle = find_throttle(meter) };
}

double meter_value(const struct meter *meter, const struct column *column)
{
	return column ? value_of(meter, column->key) : NAN;
}
