/* What is known of a figure from its key alone, as saved results have nothing more. */
#include "trial/trial.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

/* Work for a joule can be a very small number. */
enum { WORK_DECIMALS = 9 };

static const struct figure own_figures[] = {
	{ "Seconds", "elapsed_s", UNIT_SECOND, 6 },
	{ "Bat_J", "battery_j", UNIT_JOULE, 6 },
	{ "Work", "work", UNIT_NUMBER, WORK_DECIMALS, .more_is_better = true },
	{ "Work/s", "work_per_s", UNIT_NUMBER, WORK_DECIMALS, .more_is_better = true },
	{ "Work/J", "work_per_j", UNIT_NUMBER, WORK_DECIMALS, .more_is_better = true },
};

static struct figure make(const char *name, const char *key, enum column_unit unit)
{
	struct figure figure = { .unit = unit, .decimals = unit_styles[unit].log_decimals };

	snprintf(figure.name, sizeof(figure.name), "%s", name);
	snprintf(figure.key, sizeof(figure.key), "%s", key);
	return figure;
}

struct figure figure_of_column(const struct column *column)
{
	return make(column->name, column->key, column->def->unit);
}

static bool ends_with(const char *key, const char *ending)
{
	return strlen(key) > strlen(ending) &&
	       strcasecmp(key + strlen(key) - strlen(ending), ending) == 0;
}

static enum column_unit guess_unit(const char *key)
{
	static const struct {
		const char *ending;
		enum column_unit unit;
	} endings[] = { { "_j", UNIT_JOULE }, { "_w", UNIT_WATT },    { "_pct", UNIT_PERCENT },
			{ "_mhz", UNIT_MHZ }, { "_c", UNIT_CELSIUS }, { "_count", UNIT_COUNT } };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (ends_with(key, endings[i].ending))
			return endings[i].unit;
	return UNIT_NUMBER;
}

bool figure_by_word(struct figure *figure, const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_figures); i++) {
		*figure = own_figures[i];
		if (!strcasecmp(word, figure->key) || !strcasecmp(word, figure->name))
			return true;
	}
	for (const struct column_def *def = column_defs; def < column_defs + n_column_defs; def++) {
		if (!strcasecmp(word, def->key) || !strcasecmp(word, def->name)) {
			*figure = make(def->name, def->key, def->unit);
			return true;
		}
	}
	*figure = make(word, word, guess_unit(word));
	figure->is_above_idle = ends_with(word, "_above_idle_j");
	return false;
}

bool figure_is_amount(const struct figure *figure)
{
	return unit_styles[figure->unit].is_amount || figure->unit == UNIT_SECOND;
}

/* A battery covers the whole machine, but its readings lag by seconds. */
int figure_rank(const struct figure *figure)
{
	static const char *const domains[] = { "total_", "psys_", "pkg_", "meter_", "battery_" };
	int rank = 0;

	if ((figure->unit != UNIT_JOULE && figure->unit != UNIT_WATT) || figure->is_above_idle)
		return INT_MAX;
	for (; rank < (int)ARRAY_SIZE(domains); rank++)
		if (strlen(figure->key) == strlen(domains[rank]) + 1 &&
		    strncmp(figure->key, domains[rank], strlen(domains[rank])) == 0)
			break;
	return rank;
}
