#include "format/highlights.h"

#include "base/units.h"
#include "text/markup.h"

#include <math.h>
#include <stdio.h>

#define JOULES_PER_WH 3600

static struct counter *find(const struct run_info *run, const char *name)
{
	return catalogue_find(run->columns->catalogue, name, "");
}

void highlights_want(struct output_config *config)
{
	const struct run_info *run = config->run;

	throttling_want(run);
	if (selection_has(&config->selection, columns_by_key(run->columns, "battery_w")))
		catalogue_want(run->columns->catalogue, find(run, "battery_energy"));
}

/* The machine's power as far as it is shown, or else the first power that is. */
static struct column *choose_power(const struct output_config *config)
{
	struct selection powers = { 0 };

	for (size_t i = 0; i < config->selection.count; i++) {
		struct column *column = config->selection.items[i];

		column = column_is_energy(column) ? column->paired : column;
		if (column->def->unit == UNIT_WATT && column->availability == AVAILABLE)
			selection_add(&powers, column);
	}
	struct column *best = columns_best(config->run->columns, ROLE_POWER, &powers);

	best = best || !powers.count ? best : powers.items[0];
	selection_free(&powers);
	return best;
}

void highlights_init(struct highlights *highlights, const struct output_config *config)
{
	struct column *power = choose_power(config);

	*highlights = (struct highlights){ config->run, &config->factors,
					   ALLOC(struct energy_rows, 1), NAN };
	energy_rows_init(highlights->energy, config->run->columns, config->energies);
	if (power)
		snprintf(highlights->peak_name, sizeof(highlights->peak_name), "%s_max",
			 power->name);
	rows_init(&highlights->power, &config->run->machine->topology,
		  &(struct selection){ &power, power != NULL }, SCOPE_SYSTEM);
}

void highlights_free(struct highlights *highlights)
{
	rows_free(&highlights->power);
	rows_free(&highlights->energy->rows);
	free(highlights->energy);
	free(highlights->phases);
}

static struct phase_highlights *enter_phase(struct highlights *highlights, size_t index)
{
	bool is_new = !highlights->n_phases || index != highlights->current_phase;

	while (highlights->n_phases <= index)
		APPEND(highlights->phases, highlights->n_phases)->peak_w = NAN;
	highlights->phases[index].n_times += is_new;
	highlights->current_phase = index;
	return &highlights->phases[index];
}

bool highlights_add(struct highlights *highlights, const struct interval *interval,
		    const struct totals *so_far)
{
	struct rows *power = &highlights->power;
	struct phase_highlights *phase =
		so_far->n_phases ? enter_phase(highlights, so_far->current_phase) : NULL;

	if (interval->slept_battery_j > 0 && interval->slept_ns)
		notices_once(highlights->run->notices,
			     "the suspend took about %.2f Wh from the battery, at %.2f W",
			     interval->slept_battery_j / JOULES_PER_WH,
			     interval->slept_battery_j / to_seconds(interval->slept_ns));
	if (interval->length_ns >= SHORTEST_PEAK_NS)
		highlights->peak_w =
			fmax(highlights->peak_w, energy_of(highlights->energy, interval).mean_w);
	if (phase && power->columns.count && interval->length_ns >= SHORTEST_PEAK_NS) {
		rows_fill(power, interval);
		if (cell_has_value(*rows_at(power, SUMMARY_ROW)))
			phase->peak_w = fmax(phase->peak_w, rows_at(power, SUMMARY_ROW)->value);
	}
	return throttling_add(&highlights->throttling, interval);
}

void highlights_add_throttling(struct text *out, const struct highlights *highlights,
			       const struct totals *totals)
{
	struct text causes = { 0 };

	throttling_describe_run(&causes, &highlights->throttling, totals);
	if (causes.length)
		text_add_format(out, "Throttled: %s.", text_string(&causes));
	text_free(&causes);
}

/* The whole machine's level in base units, or NAN. */
static double level_of(const struct counter *counter, const struct interval *interval)
{
	const struct reading *reading = interval_reading(interval, counter, 0);

	return reading && reading->elapsed_ns ? reading_scaled(reading, counter) : NAN;
}

void highlights_add_battery(struct text *out, const struct highlights *highlights,
			    const struct totals *totals)
{
	double draw_w = level_of(find(highlights->run, "battery_power"), &totals->all);
	double left_j = level_of(find(highlights->run, "battery_energy"), &totals->all);

	if (!(draw_w > 0 && left_j > 0))
		return;
	text_add_format(out, "Battery: at %.2f W, the %.1f Wh that are left would last about ",
			draw_w, left_j / JOULES_PER_WH);
	text_add_duration(out, left_j / draw_w);
	text_add_char(out, '.');
}

void highlights_add_suspend(struct text *out, const struct totals *totals)
{
	const struct interval *all = &totals->all;

	if (!all->slept_ns)
		return;
	text_add(out, "Suspended: for ");
	text_add_duration(out, to_seconds(all->slept_ns));
	if (all->slept_battery_j > 0)
		text_add_format(out, ", which took about %.2f Wh from the battery",
				all->slept_battery_j / JOULES_PER_WH);
	text_add_char(out, '.');
}
