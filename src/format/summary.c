#include "format/summary.h"

#include "format/blocks.h"
#include "sample/steps.h"

enum { MAX_NAME_WIDTH = 24 }; /* of a phase */

#define JOULES_PER_WH 3600

/* Throttling is left out if --show or --hide says so. */
void summary_want(struct output_config *config)
{
	const struct column_request *request = config->run->column_request;
	struct columns *columns = config->run->columns;

	if (!request->show.count &&
	    !column_request_hides(request, columns, columns_by_key(columns, "throttle")))
		throttle_want(columns->catalogue);
	if (selection_has(&config->selection, columns_by_key(columns, "battery_w")))
		catalogue_want(columns->catalogue,
			       catalogue_find(columns->catalogue, "battery_energy", ""));
}

bool summary_owns(const struct output_config *config, const struct column *column)
{
	const struct run_info *run = config->run;

	return run->command && !run->column_request->show.count &&
	       column_has(column, COLUMN_DERIVED) &&
	       !column_request_names(run->column_request, run->columns, column);
}

/* The core types stand after the rows' ids. Rows of devices have only their figures and sums. */
void summary_select(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct selection given FREED_BY(selection_free) = config->selection;
	struct selection logged FREED_BY(selection_free) = { 0 };
	struct column *type = columns_by_key(run->columns, "core_type");
	bool shows_type = config->by != BY_DEVICE && column_applies_to(type, config->by) &&
			  !run->column_request->show.count &&
			  !column_request_hides(run->column_request, run->columns, type) &&
			  column_probe(type, run->columns->catalogue) == AVAILABLE;

	config->selection = (struct selection){ 0 };
	for (EACH_COLUMN(column, &given)) {
		if (shows_type && !column_has(column, COLUMN_ROW_ID))
			selection_add(&config->selection, type);
		if (config->by != BY_DEVICE || column_is_of_devices(column) ||
		    column->def->methods[0].devices)
			selection_add(&config->selection, column);
	}
	if (config->by == BY_DEVICE)
		return;
	summary_want(config);
	if (run->command)
		selection_make(&logged, run->columns, run->machine, run->column_request, FOR_LOG);
	for (EACH_COLUMN(column, &logged))
		if (summary_owns(config, column))
			selection_add(&config->selection, column);
}

/* The phases' peaks are of the machine's power as far as it is shown, or else the first power. */
void summary_init(struct summary *summary, const struct output_config *config)
{
	struct selection powers FREED_BY(selection_free) = { 0 };

	for (EACH_COLUMN(column, &config->selection)) {
		struct column *watts = column_is_energy(column) ? column->paired : column;

		if (watts->def->unit == UNIT_WATT && watts->availability == AVAILABLE &&
		    !config->run->columns->catalogue->n_steps_slots)
			selection_add(&powers, watts);
	}
	struct column *power = columns_best(config->run->columns, ROLE_POWER, &powers);

	power = power || !powers.count ? power : powers.items[0];
	*summary = (struct summary){ config, .peak_w = NAN,
				     .peak_name = phrase("%s_max", power ? power->name : "") };
	energy_rows_init(&summary->energy, config->run->columns, config->energies);
	rows_init(&summary->power, &config->run->machine->topology,
		  &(struct selection){ &power, power != NULL }, SCOPE_SYSTEM);
}

void summary_free(struct summary *summary)
{
	rows_free(&summary->power);
	rows_free(&summary->energy.rows);
	free(summary->phases);
}

static void take_phase(struct summary *summary, const struct interval *interval, size_t index)
{
	bool is_new = !summary->n_phases || index != summary->current_phase;

	while (summary->n_phases <= index)
		APPEND(summary->phases, summary->n_phases)->peak_w = NAN;
	struct phase_summary *phase = &summary->phases[summary->current_phase = index];

	phase->n_times += is_new;
	if (!summary->power.columns.count || interval->length_ns < SHORTEST_PEAK_NS)
		return;
	rows_fill(&summary->power, interval);
	if (cell_has_value(*summary->power.cells))
		phase->peak_w = fmax(phase->peak_w, summary->power.cells->value);
}

const struct throttling *summary_take(struct summary *summary, const struct interval *interval,
				      const struct totals *so_far)
{
	if (interval->slept_battery_j > 0 && interval->slept_ns)
		notices_once(summary->config->run->notices,
			     "the suspend took about %.2f Wh from the battery, at %.2f W",
			     interval->slept_battery_j / JOULES_PER_WH,
			     interval->slept_battery_j / to_seconds(interval->slept_ns));
	summary->n_samples++;
	if (interval->length_ns >= SHORTEST_PEAK_NS && !interval->catalogue->n_steps_slots)
		summary->peak_w =
			fmax(summary->peak_w, energy_of(&summary->energy, interval).mean_w);
	if (so_far->n_phases)
		take_phase(summary, interval, so_far->current_phase);
	return throttling_add(&summary->throttling, interval) ? &summary->throttling : NULL;
}

/* A command's totals give one row for the machine, unless the user has said what to show. */
static bool is_brief(const struct output_config *config)
{
	const struct column_request *request = config->run->column_request;

	return config->run->command && !config->by_was_chosen && !request->show.count &&
	       !request->sort && !request->top;
}

/* The columns with each domain's energy before its power, and no unasked ratio that is empty. */
static struct selection choose_columns(const struct output_config *config,
				       const struct totals *totals)
{
	struct selection columns = { 0 };
	struct rows whole FREED_BY(rows_free);

	rows_init(&whole, &config->run->machine->topology, &config->selection, SCOPE_SYSTEM);
	rows_fill_totals(&whole, &totals->all);
	for (EACH_COLUMN(column, &config->selection)) {
		if (summary_owns(config, column) &&
		    !cell_has_value(rows_cell(&whole, SUMMARY_ROW, column->key)))
			continue;
		if (is_brief(config) && column->def->family == FAMILY_PACKAGE_STATES &&
		    !column_request_names(config->run->column_request, config->run->columns,
					  column))
			continue;
		if (column->def->unit == UNIT_WATT)
			selection_add(&columns, column->paired);
		selection_add(&columns, column);
		selection_add(&columns, column->paired);
	}
	return columns;
}

static void add_title(struct doc *doc, char *const *command, const struct totals *totals)
{
	text_add_format(&doc->words, "Totals: %.3f s", to_seconds(totals->all.length_ns));
	if (totals->n_intervals > 1)
		text_add_format(&doc->words, " in %zu samples", totals->n_intervals);
	text_add(&doc->words, totals->caveat ? ", incomplete" : "");
	if (totals->has_status)
		text_add_format(&doc->words, ", exit status %d", totals->status);
	for (char *const *word = command; word && *word; word++)
		text_add_item(&doc->words, word == command ? ", of: " : " ", "%.255s", *word);
	doc_flush(doc, DOC_TITLE);
}

double summary_add_answer(struct doc *doc, struct summary *summary, const struct totals *totals)
{
	struct answer answer = { energy_of(&summary->energy, &totals->all),
				 to_seconds(totals->all.length_ns),
				 summary->n_samples > 1 ? summary->peak_w : NAN,
				 .coverage = &summary->energy.coverage,
				 .is_incomplete = totals->caveat };

	answer_add(doc, &answer, &summary->config->factors);
	doc_gap(doc);
	return answer.energy.joules[ENERGY_TOTAL];
}

/* The whole machine's level in base units, or NAN. */
static double level_of(const char *name, const struct totals *totals)
{
	const struct counter *counter = catalogue_find(totals->catalogue, name, "");
	const struct reading *reading = interval_reading(&totals->all, counter, 0);

	return reading && reading->elapsed_ns ? reading_scaled(reading, counter) : NAN;
}

void summary_add_highlights(struct doc *doc, struct summary *summary, const struct totals *totals)
{
	double draw_w = level_of("battery_power", totals),
	       left_j = level_of("battery_energy", totals);
	struct text *words = &doc->words;

	throttling_describe_run(words, &summary->throttling, totals);
	doc_add(doc, (struct doc_block){ DOC_ALERT, .id = "throttled" });
	if (totals->command_cpu_ns) {
		text_add_format(words, "The command used %.3f s of CPU time",
				to_seconds(totals->command_cpu_ns));
		if (totals->instructions)
			text_add_format(words, " and ran %.3f million instructions",
					(double)totals->instructions / 1e6);
		doc_say(doc, DOC_PLAIN, ".");
	}
	if (totals->all.slept_ns) {
		text_add(words, "Suspended: for ");
		text_add_duration(words, to_seconds(totals->all.slept_ns));
		if (totals->all.slept_battery_j > 0)
			text_add_format(words, ", which took about %.2f Wh from the battery",
					totals->all.slept_battery_j / JOULES_PER_WH);
		doc_say(doc, DOC_PLAIN, ".");
	}
	double processors_w = energy_of(&summary->energy, &totals->all).joules[ENERGY_PROCESSORS] /
			      to_seconds(totals->all.length_ns);

	/* A battery's figure lags, and may then be less than that of a part. */
	if (draw_w > fmax(processors_w, 0) && left_j > 0) {
		text_add_format(words,
				"Battery: at %.2f W, the %.1f Wh that are left would last about ",
				draw_w, left_j / JOULES_PER_WH);
		text_add_duration(words, left_j / draw_w);
		doc_say(doc, DOC_PLAIN, ".");
	}
}

void summary_add_energy_note(struct text *out, const struct output_config *config)
{
	const struct columns *columns = config->run->columns;
	struct coverage coverage = coverage_of(columns, &config->selection);
	struct text integrated FREED_BY(text_free) = { 0 };

	text_add_item(out, " ", total_is_metered(columns) ? ENERGY_IS_SHARED "." : ENERGY_CAVEAT);
	if (coverage_has_total(&coverage)) {
		text_add(out, " The machine's total is ");
		text_add_coverage_words(out, &coverage);
		text_add_char(out, '.');
	}
	if (catalogue_step_ns(columns->catalogue))
		text_add_item(out, " ", "%s",
			      steps_note(catalogue_step_ns(columns->catalogue)).text);
	text_add_integrated_devices(&integrated, columns->catalogue->topology);
	if (integrated.length)
		text_add_format(out, " The energy of %s is integrated from readings of power.",
				text_string(&integrated));
}

void summary_add_doubts(struct text *out, const struct totals *totals)
{
	if (totals->caveat)
		text_add_item(out, " ", "These are not the run's own totals: %s.", totals->caveat);
	if (totals->n_incomplete && !interval_is_complete(&totals->all, totals->catalogue))
		text_add_item(out, " ",
			      "The totals are incomplete: counts were lost in %zu of %zu samples, "
			      "and a * marks a figure that covers only the rest.",
			      totals->n_incomplete, totals->n_intervals);
}

bool column_is_main(const struct run_info *run, const struct column *column)
{
	return column->combine != COMBINE_LABEL &&
	       (column->def->keep == KEEP_ALWAYS || column->def->unit == UNIT_CELSIUS ||
		run->column_request->show.count ||
		column_request_names(run->column_request, run->columns, column));
}

void summary_fill_phases(struct grid *grid, struct summary *summary,
			 const struct selection *columns, const struct totals *totals)
{
	const struct factors *factors = &summary->config->factors;
	struct selection figures FREED_BY(selection_free) = { 0 };
	struct rows rows FREED_BY(rows_free) = { 0 };
	struct table *table = &grid->table;
	bool has_repeats = FIND(summary->phases, summary->n_phases, it->n_times > 1);

	if (!totals->n_phases || (totals->n_phases == 1 && !totals->phases[0].head.phase[0]))
		return;
	for (EACH_COLUMN(column, columns))
		if (column_is_main(grid->run, column))
			selection_add(&figures, column);
	rows_init(&rows, &grid->run->machine->topology, &figures, SCOPE_SYSTEM);
	grid->fit = GRID_ONE_BLOCK;
	for (size_t i = 0; i < totals->n_phases; i++) {
		const struct interval *phase = totals_phase(totals, i);
		const struct phase_summary *seen =
			i < summary->n_phases ? &summary->phases[i] : NULL;
		struct energy energy = energy_of(&summary->energy, phase);

		rows_fill_totals(&rows, phase);
		table_add(TABLE_UNDER(table, "Phase", .align = TABLE_LEFT,
				      .max_width = MAX_NAME_WIDTH, .is_id = true),
			  phase_shown(phase->phase));
		if (has_repeats)
			table_add_number(TABLE_UNDER(table, "Times", "how often it began"),
					 seen ? (double)seen->n_times : NAN, 0);
		table_add_number(TABLE_UNDER(table, "Seconds"), to_seconds(phase->length_ns), 3);
		FOR_EACH_FACTOR(which, factors)
			if (factor_names[which])
				table_add(TABLE_UNDER(table, factor_names[which]),
					  phrase_factor(factors, which, energy).text);
		grid_add_row(grid, &rows, SUMMARY_ROW, false);
		if (summary->power.columns.count)
			table_add_number(
				TABLE_UNDER(table, summary->peak_name.text, "the highest sample"),
				seen ? seen->peak_w : NAN, unit_styles[UNIT_WATT].table_decimals);
	}
}

void summary_add(struct text *out, struct summary *summary, const struct totals *totals)
{
	const struct output_config *config = summary->config;
	const struct selection *shown = &config->selection;
	struct selection columns FREED_BY(selection_free) = choose_columns(config, totals);
	struct doc doc = doc_begin(out, &text_medium, config->terminal, "");
	double run_j = summary_add_answer(&doc, summary, totals);
	struct grid phases FREED_BY(grid_free) = { config->run, .run_j = run_j };
	struct blocks blocks FREED_BY(blocks_free);

	add_title(&doc, config->run->command, totals);
	summary_add_highlights(&doc, summary, totals);
	blocks_init(&blocks, config, &columns, is_brief(config) ? BY_SYSTEM : config->by);
	for (EACH(block, blocks.items, N_BLOCKS))
		block->grid.run_j = config->run->column_request->joules ? 0 : run_j;
	blocks_add_totals(out, &blocks, &totals->all);
	selection_keep_figures(&columns, BY_SYSTEM);
	summary_fill_phases(&phases, summary, &columns, totals);
	grid_count_blocks(&phases, config->terminal.columns);
	doc_gap(&doc);
	doc_table(&doc, &phases.table, NULL);
	grids_add_missed(out, (struct grid *[]){ &blocks.items[CPU_BLOCK].grid, &phases, NULL },
			 config);
	summary_add_doubts(&doc.words, totals);
	if (!config->quiet &&
	    FIND(shown->items, shown->count, (*it)->paired && (*it)->availability == AVAILABLE))
		summary_add_energy_note(&doc.words, config);
	if (totals->own_cpu_ns && !config->quiet)
		text_add_item(&doc.words, " ", "pwrstat itself used %.3f s of CPU time.",
			      to_seconds(totals->own_cpu_ns));
	doc_gap(&doc);
	doc_flush(&doc, DOC_NOTE);
	doc_end(&doc);
}
