#include "app/column_check.h"

#include "app/say.h"

#include <unistd.h>

int check_column_names(struct columns *columns, const struct options *options)
{
	const struct column_request *request = &options->column_request;
	struct reason why;

	if (column_request_check(request, columns, &why) < 0)
		return say_bad_usage("%s; --list shows them all", why.cause);
	const struct column *sorted = request->sort ? columns_find(columns, request->sort) : NULL;
	struct column *id =
		grouping_cuts_across(options->by) ? columns_id_of(columns, options->by) : NULL;
	const struct label *label =
		FIND(options->labels, options->n_labels, columns_keep_key(columns, it->key));

	if (request->sort && (!sorted || column_request_hides(request, columns, sorted)))
		return say_bad_usage("--sort '%.64s': expected one column that is not hidden",
				     request->sort);
	if (label)
		return say_bad_usage("--label '%s': logs have a column of that name already",
				     label->key);
	if (options->by == BY_DEVICE && !columns->catalogue->topology->count[SCOPE_DEVICE])
		return say_failure("--by device: no GPU or meter was found");
	/* Without nodes, caches or types there is one group, so a fleet can share a command. */
	if (id && column_probe(id, columns->catalogue) == UNAVAILABLE)
		say("--by %s gives one row: %s", grouping_name(options->by),
		    reason_text(id->why).text);
	return STATUS_OK;
}

/*
 * A required category is met by one of its main figures. Any member will not do: "power" also holds
 * the temperatures, and "frequency" the load and the TSC, which nearly every machine gives.
 */
static bool is_main(const struct column *column)
{
	return column->def->appears == EVERYWHERE &&
	       __builtin_popcount(column->def->categories) == 1;
}

/* NULL if one of the word's columns can be measured; else the weightiest reason why not. */
static const struct reason *obstacle_to(struct columns *columns, const char *word, bool is_required)
{
	static const struct reason empty_category = { .cause = "this machine has none" };
	struct selection members FREED_BY(selection_free) = { 0 };
	const struct reason *why = &empty_category;

	selection_add_word(&members, columns, word);
	bool needs_main = is_required && FIND(members.items, members.count, is_main(*it));

	for (size_t i = 0; i < members.count; i++) {
		if (needs_main && !is_main(members.items[i]))
			continue;
		if (column_probe(members.items[i], columns->catalogue) == AVAILABLE)
			return NULL;
		if (members.items[i]->why->obstacle > why->obstacle)
			why = members.items[i]->why;
	}
	return why;
}

struct score {
	int measured, missing;
	struct selection warned;
};

static void judge_word(struct columns *columns, const char *word, struct score *score)
{
	struct selection members FREED_BY(selection_free) = { 0 };
	bool is_category = selection_add_word(&members, columns, word);
	struct column *column = is_category ? NULL : members.items[0];
	const struct reason *why = obstacle_to(columns, word, false);

	if (why && !selection_has(&score->warned, column))
		say("%s cannot be measured: %s", column ? column->name : word,
		    reason_text(why).text);
	selection_add(&score->warned, column);
	score->missing += why != NULL;
	/* A sum that lacks one card of several may yet become whole. */
	score->measured +=
		why ? column && column->lacks_member && column->inputs[0]->availability == AVAILABLE
		    : !(column && column->combine == COMBINE_LABEL);
}

int check_column_availability(struct columns *columns, const struct column_request *request)
{
	struct score score = { 0 };
	int status = STATUS_OK;

	for (size_t i = 0; i < request->require.count; i++) {
		const struct reason *why = obstacle_to(columns, request->require.items[i], true);

		if (why)
			status = say_failure("%s is required but cannot be measured: %s",
					     request->require.items[i], reason_text(why).text);
	}
	if (status != STATUS_OK)
		return status;
	for (size_t i = 0; i < request->show.count; i++)
		judge_word(columns, request->show.items[i], &score);
	for (size_t i = 0; i < request->enable.count; i++)
		judge_word(columns, request->enable.items[i], &score);
	for (size_t i = 0; i < columns->count; i++)
		if (column_has(columns->items[i], COLUMN_ADDED))
			judge_word(columns, columns->items[i]->key, &score);
	selection_free(&score.warned);
	if (request->show.count && score.missing && !score.measured)
		return say_failure("nothing that was asked for can be measured");
	return STATUS_OK;
}

struct gap {
	const char *figures, *key;
	const struct reason *why;
};

/* Names together the figures that are missing for the same cause as the first. */
static void note_gaps(struct gap *gaps, size_t count, struct notices *notices)
{
	const struct reason *why = gaps->why;
	struct text names FREED_BY(text_free) = { 0 };

	for (struct gap *gap = gaps, *next; gap; gap = next) {
		gap->why = NULL;
		next = FIND(gaps, count, it->why && strcmp(it->why->cause, why->cause) == 0);
		text_add_item(&names, next ? ", " : " or ", "%s", gap->figures);
	}
	notices_add(notices, "no %s figures: %s", text_string(&names), reason_text(why).text);
}

void explain_missing_columns(struct columns *columns, const struct machine *machine,
			     const struct column_request *request, struct notices *notices)
{
	struct gap gaps[] = { { "power", "pkg_w" },
			      { "frequency", "bzy_mhz" },
			      { "C-state", "core_c6_pct" } };
	/* Only Intel's processors count residency; on others that is not worth saying each time. */
	size_t count = ARRAY_SIZE(gaps) - (machine->identity.maker != MAKER_INTEL &&
					   !machine_has(machine, FEATURE_GUEST));
	bool may_probe =
		!column_request_hides(request, columns, columns_built_in(columns, "dgpu_w"));

	if (request->show.count)
		return;
	if (may_probe && machine->topology.count[SCOPE_DEVICE] &&
	    !obstacle_to(columns, "total_w", false))
		gaps[0].figures = "package power";
	/* Without APERF the table shows cpufreq's glimpse of the clock, where there is one. */
	if (obstacle_to(columns, "bzy_mhz", false) && !obstacle_to(columns, "cur_mhz", false))
		gaps[1].figures = "true frequency";
	if (!obstacle_to(columns, "pkg_w", false) &&
	    catalogue_find(columns->catalogue, "pkg_energy", "")->step_ns)
		gaps[2].figures = "core C-state";
	for (size_t i = 0; i < count; i++)
		if (!column_request_names(request, columns, columns_by_key(columns, gaps[i].key)))
			gaps[i].why = obstacle_to(columns, gaps[i].key, false);
	for (size_t i = 0; i < count; i++)
		if (gaps[i].why)
			note_gaps(&gaps[i], count - i, notices);
	const struct reason *no_meter = may_probe && obstacle_to(columns, "total_w", false)
						? obstacle_to(columns, "meter_w", false)
						: NULL;

	if (no_meter && no_meter->code == REASON_UNKNOWN_SENSOR)
		notices_add(notices, "%s", reason_text(no_meter).text);
	if (coverage_of(columns, NULL).unread_parts & PART_RAM)
		notices_once(notices, "the total leaves out the memory: %s",
			     reason_text(&catalogue_find(columns->catalogue, "ram_energy", "")->why)
				     .text);
}

static void add_listing(struct table *table, const char *name, const char *key, const char *unit,
			const char *scope, const char *verdict)
{
	const char *cells[] = { name, key, *unit ? unit : "-", scope, verdict };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		table_add(table, cells[i]);
}

/* Those of a definition, or for NULL those of --add. Returns whether there are any. */
static bool list_columns_of(struct table *table, struct columns *columns,
			    const struct column_def *def)
{
	size_t n_before = table->n_rows;

	for (EACH_COLUMN(column, columns)) {
		if (def ? column->def != def : !column_has(column, COLUMN_ADDED))
			continue;
		bool is_ready = column_probe(column, columns->catalogue) == AVAILABLE;
		char *verdict FREED = !is_ready ? alloc_format("no: %s", column->why->cause)
				      : column->inputs[0]
					      ? alloc_format("yes: %s", column->inputs[0]->source)
					      : alloc_string("yes");

		add_listing(table, column->name, column->key, column_style(column)->symbol,
			    scope_name(column->scope), verdict);
	}
	return table->n_rows > n_before;
}

int list_available_columns(struct columns *columns)
{
	static const char *const names[] = { "Name", "Key", "Unit", "Scope" };
	struct terminal terminal = terminal_of(STDOUT_FILENO);
	struct table table = { 0 };
	struct text out = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		table_add_column(&table, (struct table_column){ names[i], .align = TABLE_LEFT,
								.is_id = !i });
	table_add_column(&table, (struct table_column){ "Available", .align = TABLE_WRAP });
	for (const struct column_def *def = column_defs; def < column_defs + n_column_defs; def++)
		if (!list_columns_of(&table, columns, def))
			add_listing(&table, def->name, def->key, unit_styles[def->unit].symbol,
				    scope_name(def->scope), "no: this machine has none");
	list_columns_of(&table, columns, NULL);
	table_write_text(&out, &table, &terminal);
	table_free(&table);
	return say_data(&out);
}

/* Among the inputs of Limit%. */
enum { LOWEST_LIMIT = 1, ENABLED_LIMIT = 2 };

void limit_check_init(struct rows *rows, struct columns *columns)
{
	struct column *limit = columns_built_in(columns, "pkg_limit_pct");
	struct column *watts = columns_built_in(columns, "pkg_w"), *both[] = { limit, watts };

	if (limit->availability == AVAILABLE && limit->inputs[ENABLED_LIMIT] &&
	    limit->inputs[ENABLED_LIMIT]->wanted &&
	    column_probe(watts, columns->catalogue) == AVAILABLE)
		rows_init(rows, columns->catalogue->topology, &(struct selection){ both, 2 },
			  SCOPE_PACKAGE);
}

void limit_check_sample(struct rows *rows, const struct interval *interval, struct notices *notices)
{
	if (!rows->topology)
		return;
	const struct counter *lowest = rows->columns.items[0]->inputs[LOWEST_LIMIT];
	const struct counter *enabled = rows->columns.items[0]->inputs[ENABLED_LIMIT];

	rows_fill(rows, interval);
	for (int unit = 0; rows->topology && unit < rows->topology->count[enabled->scope]; unit++) {
		int row = rows->row_of[enabled->scope][unit];

		if (row &&
		    reading_amount(interval_reading(interval, enabled, unit), enabled) == 0 &&
		    reading_amount(interval_reading(interval, lowest, unit), lowest) > 0 &&
		    cell_has_value(rows_cell(rows, row, "pkg_w")) &&
		    !cell_has_value(rows_cell(rows, row, "pkg_limit_pct"))) {
			notices_add(notices, "Limit%% is missing while a package draws over a "
					     "tenth more than its power limit. The kernel does not "
					     "tell whether that limit is off or locked");
			rows_free(rows);
		}
	}
}
