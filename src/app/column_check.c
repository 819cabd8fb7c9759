#include "app/column_check.h"

#include "app/say.h"
#include "column/total.h"
#include "text/table.h"

#include <unistd.h>

/* Without nodes, caches or types there is one group, so that a fleet can share a command line. */
static int check_grouping(struct columns *columns, enum grouping by)
{
	struct column *id = grouping_cuts_across(by) ? columns_id_of(columns, by) : NULL;

	if (by == BY_DEVICE && !columns->catalogue->topology->count[SCOPE_DEVICE])
		return say_failure("--by device: no GPU or meter was found");
	if (id && column_probe(id, columns->catalogue) == UNAVAILABLE)
		say("--by %s gives one row: %s", grouping_name(by), reason_text(id->why).text);
	return STATUS_OK;
}

int check_column_names(struct columns *columns, const struct options *options)
{
	struct reason why;

	if (column_request_check(&options->column_request, columns, &why) < 0)
		return say_bad_usage("%s; --list shows them all", why.cause);
	if (options->column_request.sort) {
		const struct column *sorted = columns_find(columns, options->column_request.sort);

		if (!sorted || column_request_hides(&options->column_request, columns, sorted))
			return say_bad_usage(
				"--sort '%.64s': expected one column that is not hidden",
				options->column_request.sort);
	}
	for (size_t i = 0; i < options->n_labels; i++)
		if (columns_keep_key(columns, options->labels[i].key))
			return say_bad_usage(
				"--label '%s': logs have a column of that name already",
				options->labels[i].key);
	return check_grouping(columns, options->by);
}

static void say_why_not(const char *name, const char *consequence, const struct reason *why)
{
	say("%s %s: %s%s%s", name, consequence, why->cause, why->cure[0] ? "; " : "", why->cure);
}

/* NULL if one of them can be measured; else the weightiest reason why not. Frees the selection. */
static const struct reason *obstacle_to_all(struct columns *columns, struct selection *members)
{
	static const struct reason empty_category = { .cause = "this machine has none" };
	const struct reason *why = &empty_category;

	for (size_t i = 0; i < members->count && why; i++) {
		if (column_probe(members->items[i], columns->catalogue) == AVAILABLE)
			why = NULL;
		else if (members->items[i]->why->obstacle > why->obstacle)
			why = members->items[i]->why;
	}
	selection_free(members);
	return why;
}

static const struct reason *obstacle_to(struct columns *columns, const char *word)
{
	struct selection members = { 0 };

	selection_add_word(&members, columns, word);
	return obstacle_to_all(columns, &members);
}

/*
 * A category is met by one of its main figures. Any member will not do: "power" also holds the
 * temperatures, and "frequency" the load and the TSC, which nearly every machine gives.
 */
static const struct reason *obstacle_to_required(struct columns *columns, const char *word)
{
	struct selection members = { 0 }, main_ones = { 0 };

	selection_add_word(&members, columns, word);
	for (size_t i = 0; i < members.count; i++) {
		const struct column_def *def = members.items[i]->def;

		if (def->appears == EVERYWHERE && __builtin_popcount(def->categories) == 1)
			selection_add(&main_ones, members.items[i]);
	}
	selection_free(&members);
	return main_ones.count ? obstacle_to_all(columns, &main_ones) : obstacle_to(columns, word);
}

static int check_required(struct columns *columns, const struct names *required)
{
	int status = STATUS_OK;

	for (size_t i = 0; i < required->count; i++) {
		const struct reason *why = obstacle_to_required(columns, required->items[i]);

		if (why) {
			say_why_not(required->items[i], "is required but cannot be measured", why);
			status = STATUS_FAILURE;
		}
	}
	return status;
}

struct score {
	int measured, missing;
	struct selection warned;
};

static void judge_word(struct columns *columns, const char *word, struct score *score)
{
	struct selection members = { 0 };
	bool is_category = selection_add_word(&members, columns, word);
	struct column *column = is_category ? NULL : members.items[0];
	const struct reason *why = obstacle_to(columns, word);

	if (why && !selection_has(&score->warned, column))
		say_why_not(column ? column->name : word, "cannot be measured", why);
	selection_add(&score->warned, column);
	score->missing += why != NULL;
	/* A sum that lacks one card of several may yet become whole. */
	score->measured +=
		why ? column && column->lacks_member && column->inputs[0]->availability == AVAILABLE
		    : !(column && column->combine == COMBINE_LABEL);
	selection_free(&members);
}

int check_column_availability(struct columns *columns, const struct column_request *column_request)
{
	struct score score = { 0 };

	if (check_required(columns, &column_request->require) != STATUS_OK)
		return STATUS_FAILURE;
	for (size_t i = 0; i < column_request->show.count; i++)
		judge_word(columns, column_request->show.items[i], &score);
	for (size_t i = 0; i < column_request->enable.count; i++)
		judge_word(columns, column_request->enable.items[i], &score);
	for (size_t i = 0; i < columns->count; i++)
		if (column_has(columns->items[i], COLUMN_ADDED))
			judge_word(columns, columns->items[i]->key, &score);
	selection_free(&score.warned);
	if (column_request->show.count && score.missing && !score.measured)
		return say_failure("nothing that was asked for can be measured");
	return STATUS_OK;
}

struct gap {
	const char *figures, *key;
	const struct reason *why;
};

/* Names together the figures that are missing for the same cause as `why`. */
static void note_gaps(struct gap *gaps, size_t count, const struct reason *why,
		      struct notices *notices)
{
	struct text names = { 0 };
	size_t left = 0;

	for (size_t i = 0; i < count; i++)
		left += gaps[i].why && strcmp(gaps[i].why->cause, why->cause) == 0;
	for (size_t i = 0; i < count; i++) {
		if (!gaps[i].why || strcmp(gaps[i].why->cause, why->cause) != 0)
			continue;
		gaps[i].why = NULL;
		left--;
		text_add_format(&names, "%s%s", gaps[i].figures,
				left > 1 ? ", "
				: left   ? " or "
					 : "");
	}
	notices_add(notices, "no %s figures: %s", text_string(&names), reason_text(why).text);
	text_free(&names);
}

static void explain_total(struct columns *columns, struct notices *notices)
{
	struct coverage coverage = coverage_of(columns, NULL);
	const struct counter *memory = catalogue_find(columns->catalogue, "ram_energy", "");

	if (coverage.unread_parts & PART_RAM)
		notices_once(notices, "the total leaves out the memory: %s",
			     reason_text(&memory->why).text);
}

void explain_missing_columns(struct columns *columns, const struct machine *machine,
			     const struct column_request *column_request, struct notices *notices)
{
	struct gap gaps[] = { { "power", "pkg_w" },
			      { "frequency", "bzy_mhz" },
			      { "C-state", "core_c6_pct" } };
	/* Only Intel's processors count residency; on others that is not worth saying each time. */
	size_t count = ARRAY_SIZE(gaps) - (machine->identity.maker != MAKER_INTEL &&
					   !machine_has(machine, FEATURE_GUEST));

	struct column *total = columns_built_in(columns, "total_w");
	bool may_probe =
		!column_request_hides(column_request, columns, columns_built_in(columns, "dgpu_w"));

	if (column_request->show.count)
		return;
	if (may_probe && machine->topology.count[SCOPE_DEVICE] &&
	    column_probe(total, columns->catalogue) == AVAILABLE)
		gaps[0].figures = "package power";
	/* Without APERF the table shows cpufreq's glimpse of the clock, where there is one. */
	if (obstacle_to(columns, "bzy_mhz") && !obstacle_to(columns, "cur_mhz"))
		gaps[1].figures = "true frequency";
	for (size_t i = 0; i < count; i++)
		if (!column_request_names(column_request, columns,
					  columns_by_key(columns, gaps[i].key)))
			gaps[i].why = obstacle_to(columns, gaps[i].key);
	for (size_t i = 0; i < count; i++)
		if (gaps[i].why)
			note_gaps(&gaps[i], count - i, gaps[i].why, notices);
	const struct reason *no_meter = may_probe && obstacle_to(columns, "total_w")
						? obstacle_to(columns, "meter_w")
						: NULL;

	if (no_meter && no_meter->code == REASON_UNKNOWN_SENSOR)
		notices_add(notices, "%s", reason_text(no_meter).text);
	explain_total(columns, notices);
}

static void add_listing(struct table *table, const char *name, const char *key, const char *unit,
			const char *scope, const char *verdict)
{
	const char *cells[] = { name, key, *unit ? unit : "-", scope, verdict };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		table_add(table, cells[i]);
}

static void list_column(struct table *table, struct column *column, struct catalogue *catalogue)
{
	bool ready = column_probe(column, catalogue) == AVAILABLE;
	char *verdict = !ready              ? alloc_format("no: %s", column->why->cause)
			: column->inputs[0] ? alloc_format("yes: %s", column->inputs[0]->source)
					    : alloc_string("yes");

	add_listing(table, column->name, column->key, column_style(column)->symbol,
		    scope_name(column->scope), verdict);
	free(verdict);
}

static bool list_columns_of(struct table *table, struct columns *columns,
			    const struct column_def *def)
{
	bool found = false;

	for (size_t i = 0; i < columns->count; i++) {
		if (def ? columns->items[i]->def == def
			: column_has(columns->items[i], COLUMN_ADDED)) {
			list_column(table, columns->items[i], columns->catalogue);
			found = true;
		}
	}
	return found;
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

void limit_check_init(struct limit_check *check, struct columns *columns)
{
	struct column *limit = columns_built_in(columns, "pkg_limit_pct");
	struct column *watts = columns_built_in(columns, "pkg_w");
	struct selection both = { 0 };

	if (limit->availability != AVAILABLE || !limit->inputs[ENABLED_LIMIT] ||
	    !limit->inputs[ENABLED_LIMIT]->wanted ||
	    column_probe(watts, columns->catalogue) != AVAILABLE)
		return;
	selection_add(&both, limit);
	selection_add(&both, watts);
	rows_init(&check->rows, columns->catalogue->topology, &both, SCOPE_PACKAGE);
	selection_free(&both);
	check->limit = limit;
}

void limit_check_free(struct limit_check *check)
{
	rows_free(&check->rows);
	check->limit = NULL;
}

static bool is_refuted(const struct limit_check *check, const struct interval *interval, int unit)
{
	const struct counter *lowest = check->limit->inputs[LOWEST_LIMIT];
	const struct counter *enabled = check->limit->inputs[ENABLED_LIMIT];
	int row = check->rows.row_of[enabled->scope][unit];

	return row && reading_amount(interval_reading(interval, enabled, unit), enabled) == 0 &&
	       reading_amount(interval_reading(interval, lowest, unit), lowest) > 0 &&
	       cell_has_value(rows_cell(&check->rows, row, "pkg_w")) &&
	       !cell_has_value(rows_cell(&check->rows, row, check->limit->key));
}

void limit_check_sample(struct limit_check *check, const struct interval *interval,
			struct notices *notices)
{
	if (!check->limit)
		return;
	int n_units = check->rows.topology->count[check->limit->inputs[ENABLED_LIMIT]->scope];

	rows_fill(&check->rows, interval);
	for (int unit = 0; unit < n_units; unit++) {
		if (is_refuted(check, interval, unit)) {
			notices_add(notices, "Limit%% is missing while a package draws over a "
					     "tenth more than its power limit. The kernel does not "
					     "tell whether that limit is off or locked");
			limit_check_free(check);
			return;
		}
	}
}
