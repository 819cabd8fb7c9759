/* Finds a run's energy and its parts, applies the user's factors, and puts it all into words. */
#include "format/answer.h"

#include <ctype.h>

static const struct {
	const char *key, *words;
} parts[N_ENERGIES] = {
	[ENERGY_GPUS] = { "dgpu_j", "GPUs" },
	[ENERGY_PROCESSORS] = { "pkg_j", "processors" },
	[ENERGY_MEMORY] = { "ram_j", "memory" },
};

struct energy_columns energy_want(struct columns *columns, const struct selection *among)
{
	struct column *total = columns_best(columns, ROLE_ENERGY, among);
	struct energy_columns chosen = { { total } };

	for (int i = ENERGY_TOTAL + 1; total && i < N_ENERGIES; i++) {
		struct column *part = columns_built_in(columns, parts[i].key);

		if ((part == total || total->scope == SCOPE_SYSTEM) &&
		    (!among || selection_has(among, part)) &&
		    column_probe(part, columns->catalogue) == AVAILABLE) {
			chosen.items[i] = part;
			column_want(part, columns->catalogue);
		}
	}
	if (total) {
		column_probe(total->paired, columns->catalogue);
		column_want(total, columns->catalogue);
	}
	return chosen;
}

void energy_rows_init(struct energy_rows *rows, const struct columns *all,
		      struct energy_columns columns)
{
	struct column *total = columns.items[ENERGY_TOTAL];
	struct selection chosen FREED_BY(selection_free) = { 0 };

	selection_add(&chosen, total ? total->paired : NULL);
	for (int i = 0; i < N_ENERGIES; i++)
		selection_add(&chosen, columns.items[i]);
	rows->columns = columns;
	rows->coverage = coverage_of(all, &chosen);
	rows_init(&rows->rows, all->catalogue->topology, &chosen, SCOPE_SYSTEM);
}

struct energy energy_of(struct energy_rows *rows, const struct interval *interval)
{
	struct energy energy = { { NAN, NAN, NAN, NAN }, NAN };

	rows_fill_totals(&rows->rows, interval);
	for (size_t place = 0; place < rows->rows.columns.count; place++) {
		struct cell cell = rows_at(&rows->rows, SUMMARY_ROW)[place];
		const struct column *column = rows->rows.columns.items[place];
		bool is_part =
			cell.state == CELL_PARTIAL && column == rows->columns.items[ENERGY_TOTAL];

		if (!place && cell.state == CELL_VALUE)
			energy.mean_w = cell.value;
		energy.is_partial |= is_part;
		for (int i = 0; i < N_ENERGIES; i++)
			if (rows->columns.items[i] == column &&
			    (cell.state == CELL_VALUE || (is_part && i == ENERGY_TOTAL)))
				energy.joules[i] = cell.value;
	}
	return energy;
}

bool energy_is_from_wall(const struct coverage *coverage)
{
	return cpuset_count(&coverage->meters) && coverage->meter_role <= ROLE_SUPPLY;
}

const struct field factor_fields[N_FACTORS] = { { "facility_j", 6 },
						{ "co2_g", 9 },
						{ "cost", 9 } };
const char *const factor_names[N_FACTORS] = { NULL, "CO2_g", "Cost" };

double factor_apply(const struct factors *factors, int which, double joules)
{
	const struct factor *pue = &factors->items[FACTOR_PUE];

	joules *= pue->is_given ? pue->value : 1;
	return which == FACTOR_PUE ? joules : joules / JOULES_PER_KWH * factors->items[which].value;
}

void json_write_factors(struct json_writer *json, const struct factors *factors, bool is_bound)
{
	static const char *const keys[N_FACTORS] = { "pue", "co2_g_per_kwh", "price_per_kwh" };

	if (!factors_are_given(factors))
		return;
	json_open_object(json, "factors");
	FOR_EACH_FACTOR(which, factors)
		json_write(json, keys[which], json_real(factors->items[which].value));
	json_write(json, "lower_bound", json_boolean(is_bound));
	json_close(json);
}

static int decimals_for(double value, int n_digits)
{
	double rounded = value * (1 + 0.5 / pow(10, n_digits));

	return value > 0 ? (int)fmin(fmax(n_digits - 1 - floor(log10(rounded)), 0), 9) : 0;
}

struct phrase phrase_part(struct phrase words, bool is_part)
{
	return is_part && *words.text != '-' ? phrase("%s*", words.text) : words;
}

struct phrase phrase_factor(const struct factors *factors, int which, struct energy energy)
{
	double value = factor_apply(factors, which, energy.joules[ENERGY_TOTAL]);
	int decimals = which == FACTOR_PRICE && value >= 1 ? 2 : decimals_for(value, 3);

	return phrase_part(phrase_fixed(value, decimals), energy.is_partial);
}

/* Each unit of the list, which NULL ends, is a thousand times the last. */
static struct phrase in_units(double value, int n_digits, const char *const *units)
{
	for (; value >= 1000 - 500 / pow(10, n_digits) && units[1]; units++)
		value /= 1000;
	return isnan(value) ? phrase("-")
			    : phrase("%.*f %s", decimals_for(value, n_digits), value, *units);
}

struct phrase phrase_energy(double joules)
{
	return joules < 3600
		       ? in_units(joules, 4, (const char *[]){ "J", NULL })
		       : in_units(joules / 3600, 4, (const char *[]){ "Wh", "kWh", "MWh", NULL });
}

struct phrase phrase_power(double watts)
{
	return in_units(watts, 3, (const char *[]){ "W", "kW", "MW", NULL });
}

struct phrase phrase_time(double seconds)
{
	long long minutes = llround(seconds / 60), whole = llround(seconds);

	return whole >= 3600  ? phrase("%lld h %02lld min", minutes / 60, minutes % 60)
	       : whole >= 120 ? phrase("%lld min %02lld s", whole / 60, whole % 60)
			      : phrase("%.*f s", decimals_for(seconds, 3), seconds);
}

/* Parts that come to more than the total were not measured alike, as beside a meter that lags. */
static void add_shares(struct text *words, const struct answer *answer)
{
	const double *joules = answer->energy.joules;
	double rest_pct = 100;

	for (int i = ENERGY_TOTAL + 1; i < N_ENERGIES; i++) {
		double pct = 100 * joules[i] / joules[ENERGY_TOTAL];

		if (!(pct > 0))
			continue;
		text_add_item(words, ", ", "%s %s", parts[i].words,
			      joules[i] == joules[ENERGY_TOTAL] ? "only"
			      : pct < 0.5                       ? "under 1%"
								: phrase("%.0f%%", pct).text);
		rest_pct -= pct;
	}
	if (rest_pct < -1 || answer->energy.is_partial)
		text_clear(words);
	else if (words->length && rest_pct >= 0.5)
		text_add_format(words, ", the rest %.0f%%", rest_pct);
}

static void add_costs(struct text *words, const struct factors *factors, double joules)
{
	static const char *const masses[] = { "g", "kg", "t", NULL };
	const char *joint = ". ";

	FOR_EACH_FACTOR(which, factors) {
		double value = factor_apply(factors, which, joules);
		double factor = factors->items[which].value;

		if (which == FACTOR_PUE)
			text_add_item(words, joint, "%s for the facility at a PUE of %g",
				      phrase_energy(value).text, factor);
		else if (which == FACTOR_CO2)
			text_add_item(words, joint, "%s CO2e at %g g/kWh",
				      in_units(value, 3, masses).text, factor);
		else
			text_add_item(
				words, joint, "%s cost of %s at %g per kWh",
				*joint == '.' ? "A" : "a",
				phrase_factor(factors, which, (struct energy){ { joules } }).text,
				factor);
		joint = ", ";
	}
}

void answer_add(struct doc *doc, const struct answer *answer, const struct factors *factors)
{
	const struct coverage *covers = answer->coverage;
	double joules = answer->energy.joules[ENERGY_TOTAL];
	bool is_part = answer->is_incomplete || answer->energy.is_partial;
	bool is_from_wall = energy_is_from_wall(covers);
	struct text *words = &doc->words;

	if (isnan(joules))
		return;
	text_add_format(words, "%s%s in %s%s", is_part ? "Incomplete: " : "",
			phrase_energy(joules).text, phrase_time(answer->seconds).text,
			answer->place ? answer->place : "");
	if (!isnan(answer->energy.mean_w))
		text_add_format(words, ": %s on average", phrase_power(answer->energy.mean_w).text);
	if (!isnan(answer->peak_w))
		text_add_format(words, ", %s at the peak", phrase_power(answer->peak_w).text);
	doc_say(doc, DOC_ANSWER, ".");
	add_shares(words, answer);
	if (!is_from_wall && (covers->unread_parts || cpuset_count(&covers->unread_gpus)))
		text_add_item(words, "; ", "without %s that cannot be read",
			      covers->unread_parts & PART_PKG ? "processors"
			      : covers->unread_parts          ? "memory"
							      : "GPUs");
	if (!is_from_wall && (cpuset_count(&covers->cpus) || cpuset_count(&covers->unchosen_gpus)))
		text_add_item(words, "; ", "of a part of the hardware");
	text_add_item(words, "; ", "%smeasured at the wall", is_from_wall ? "" : "not ");
	words->bytes[0] = (char)toupper((unsigned char)words->bytes[0]);
	add_costs(words, factors, joules);
	if (factors_are_given(factors) && (is_part || !is_from_wall))
		text_add(words, ", as a lower bound");
	doc_say(doc, DOC_PLAIN, ".");
}
