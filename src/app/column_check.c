#include "app/column_check.h"

#include "app/say.h"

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
	score->measured += !why && !(column && column->combine == COMBINE_LABEL);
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

static void explain_unread_gpus(const struct topology *topology, struct notices *notices)
{
	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
		if (topology_gpu_is_unread(topology, unit) &&
		    !topology_has_devices(topology, DEVICES_WHOLE))
			notices_once(notices, "dGPUWatt and TotalWatt leave out a GPU: %s",
				     reason_text(&topology->devices[unit].why).text);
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

	struct column *gpus = columns_built_in(columns, "dgpu_w");

	if (!column_request->show.count && machine->topology.count[SCOPE_DEVICE] &&
	    !column_request_hides(column_request, columns, gpus))
		column_probe(gpus, columns->catalogue);
	explain_unread_gpus(&machine->topology, notices);
	if (column_request->show.count)
		return;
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
}
