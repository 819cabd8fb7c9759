/* Chooses an output's columns from what the user asked for, and from what the machine has. */
#include "column/select.h"

#include "base/parse.h"

#include <strings.h>

bool selection_has(const struct selection *selection, const struct column *column)
{
	return FIND(selection->items, selection->count, *it == column);
}

void selection_add(struct selection *selection, struct column *column)
{
	if (column && !selection_has(selection, column))
		PUSH(selection->items, selection->count, column);
}

void selection_free(struct selection *selection)
{
	free(selection->items);
	*selection = (struct selection){ 0 };
}

struct column *columns_best(struct columns *columns, enum column_role role,
			    const struct selection *among)
{
	for (int rank = 1; rank <= WORST_RANK; rank++) {
		for (size_t i = 0; i < columns->count; i++) {
			struct column *column = columns->items[i];

			if (column->def->role == role && column->def->rank == rank &&
			    (!among || selection_has(among, column)) &&
			    column_probe(column, columns->catalogue) == AVAILABLE)
				return column;
		}
	}
	return NULL;
}

static void keep_applicable(struct selection *selection, enum grouping by, bool labels)
{
	size_t kept = 0;

	for (size_t i = 0; i < selection->count; i++)
		if ((selection->items[i]->combine == COMBINE_LABEL) != labels ||
		    column_applies_to(selection->items[i], by))
			selection->items[kept++] = selection->items[i];
	selection->count = kept;
}

void selection_keep_figures(struct selection *selection, enum grouping by)
{
	keep_applicable(selection, by, false);
}

void selection_group(struct selection *selection, struct columns *columns, enum grouping by)
{
	struct column *id = columns_id_of(columns, by);
	struct selection grouped = { 0 };

	for (size_t i = 0; i < selection->count; i++)
		if (column_has(selection->items[i], COLUMN_ROW_ID) && by != BY_DEVICE)
			selection_add(&grouped, selection->items[i]);
	for (size_t i = 0; by == BY_DEVICE && i < columns->count; i++)
		if (column_has(columns->items[i], COLUMN_ROW_ID))
			selection_add(&grouped, columns->items[i]);
	if (id && !(id->def->flags & COLUMN_ROW_ID)) {
		id->gained_flags |= COLUMN_ROW_ID;
		selection_add(&grouped, id);
	}
	for (size_t i = 0; i < grouped.count; i++)
		column_probe(grouped.items[i], columns->catalogue);
	for (size_t i = 0; i < selection->count; i++)
		selection_add(&grouped, selection->items[i]);
	keep_applicable(&grouped, by, true);
	selection_free(selection);
	*selection = grouped;
}

void selection_want(const struct selection *selection, struct catalogue *catalogue)
{
	for (size_t i = 0; i < selection->count; i++)
		column_want(selection->items[i], catalogue);
}

static const struct category_name *find_category(const char *word)
{
	return FIND(category_names, n_category_names, strcasecmp(word, it->name) == 0);
}

bool selection_add_word(struct selection *selection, struct columns *columns, const char *word)
{
	const struct category_name *category = find_category(word);

	if (!category)
		selection_add(selection, columns_declare(columns, word));
	for (size_t i = 0; category && i < columns->count; i++) {
		struct column *column = columns->items[i];

		if (category->categories ? column->def->categories & category->categories
					 : !column_is_energy(column))
			selection_add(selection, column);
	}
	return category;
}

int columns_refuse(const struct columns *columns, const char *word, struct reason *why)
{
	struct nearest nearest = { word };

	for (size_t i = 0; i < columns->count; i++) {
		nearest_offer(&nearest, columns->items[i]->name);
		nearest_offer(&nearest, columns->items[i]->key);
	}
	for (size_t i = 0; i < n_category_names; i++)
		nearest_offer(&nearest, category_names[i].name);
	if (!nearest_if_near(&nearest))
		return reason_fail(why, "there is no column '%.64s'", word);
	return reason_fail(why, "there is no column '%.64s'; the nearest is '%s'", word,
			   nearest.name);
}

int column_request_check(const struct column_request *column_request, struct columns *columns,
			 struct reason *why)
{
	const struct names *lists[] = { &column_request->show, &column_request->enable,
					&column_request->hide, &column_request->require };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (size_t j = 0; j < lists[i]->count; j++)
			if (!find_category(lists[i]->items[j]) &&
			    !columns_declare(columns, lists[i]->items[j]))
				return columns_refuse(columns, lists[i]->items[j], why);
	return 0;
}

static bool names_a_fixed_column(const char *word)
{
	return FIND(column_defs, n_column_defs,
		    !it->placeholder &&
			    (strcasecmp(word, it->name) == 0 || strcasecmp(word, it->key) == 0));
}

bool column_request_may_need_variants(const struct column_request *column_request)
{
	const struct names *lists[] = { &column_request->show, &column_request->enable,
					&column_request->hide, &column_request->require };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (size_t j = 0; j < lists[i]->count; j++)
			if (!names_a_fixed_column(lists[i]->items[j]))
				return true;
	return !column_request->show.count;
}

static bool list_names(const struct names *list, struct columns *columns,
		       const struct column *column)
{
	return column && FIND(list->items, list->count,
			      !find_category(*it) && columns_find(columns, *it) == column);
}

bool column_request_names(const struct column_request *column_request, struct columns *columns,
			  const struct column *column)
{
	return column_has(column, COLUMN_ADDED) ||
	       list_names(&column_request->show, columns, column) ||
	       list_names(&column_request->enable, columns, column) ||
	       list_names(&column_request->show, columns, column->paired) ||
	       list_names(&column_request->enable, columns, column->paired);
}

static bool is_ready(struct catalogue *catalogue, const char *counter)
{
	return catalogue_probe(catalogue, catalogue_add(catalogue, counter, "")) == AVAILABLE;
}

static bool appears_unasked(const struct column *column, const struct columns *columns,
			    const struct machine *machine, enum column_preset preset)
{
	struct catalogue *catalogue = columns->catalogue;
	unsigned appears = column->def->appears;
	/* A release that knew no devices had no total in its logs. */
	bool is_logged = preset == FOR_LOG && !(appears & WITH_DEVICES && columns->predate_devices);

	return preset == FOR_RECORD || appears & EVERYWHERE || (appears & IN_LOGS && is_logged) ||
	       (appears & IN_GUESTS && machine_has(machine, FEATURE_GUEST)) ||
	       (appears & WITH_DEVICES && catalogue->topology->count[SCOPE_DEVICE]) ||
	       (appears & WITHOUT_APERF && !is_ready(catalogue, "aperf")) ||
	       (appears & WITHOUT_HARDWARE_STATES && !is_ready(catalogue, "core_c6"));
}

static struct selection expand(struct columns *columns, const struct names *words)
{
	struct selection selection = { 0 };

	for (size_t i = 0; i < words->count; i++)
		selection_add_word(&selection, columns, words->items[i]);
	return selection;
}

bool column_request_hides(const struct column_request *column_request, struct columns *columns,
			  const struct column *column)
{
	struct selection hidden = expand(columns, &column_request->hide);
	bool hides = selection_has(&hidden, column);

	selection_free(&hidden);
	return hides;
}

/* In order: the ids; what --show lists, or else the defaults; what is enabled or added. */
static struct selection gather(struct columns *columns, const struct machine *machine,
			       const struct column_request *column_request,
			       enum column_preset preset)
{
	struct selection candidates = { 0 };
	struct selection enabled = expand(columns, &column_request->enable);

	for (size_t i = 0; i < columns->count; i++)
		if (column_has(columns->items[i], COLUMN_ROW_ID) &&
		    !column_is_of_devices(columns->items[i]))
			selection_add(&candidates, columns->items[i]);
	for (size_t i = 0; i < column_request->show.count; i++)
		selection_add_word(&candidates, columns, column_request->show.items[i]);
	for (size_t i = 0; i < columns->count; i++) {
		struct column *column = columns->items[i];

		if (column_has(column, COLUMN_ADDED) || selection_has(&enabled, column) ||
		    (!column_request->show.count && !column_request->has_no_defaults &&
		     appears_unasked(column, columns, machine, preset)))
			selection_add(&candidates, column);
	}
	selection_free(&enabled);
	return candidates;
}

void selection_make(struct selection *selection, struct columns *columns,
		    const struct machine *machine, const struct column_request *column_request,
		    enum column_preset preset)
{
	struct selection candidates = gather(columns, machine, column_request, preset);
	struct selection hidden = expand(columns, &column_request->hide);

	*selection = (struct selection){ 0 };
	for (size_t i = 0; i < candidates.count; i++) {
		struct column *column = candidates.items[i];
		bool is_needed_id = preset != FOR_TABLE && column_has(column, COLUMN_ROW_ID);

		if (preset == FOR_TABLE && column_request->joules && column->paired &&
		    !column_is_energy(column) && !selection_has(&hidden, column))
			column = column->paired;
		if ((selection_has(&hidden, column) && !is_needed_id) ||
		    (column_probe(column, columns->catalogue) != AVAILABLE &&
		     !column->lacks_member &&
		     !column_request_names(column_request, columns, column)))
			continue;
		selection_add(selection, column);
		if (column->paired)
			column_probe(column->paired, columns->catalogue);
		if (preset != FOR_TABLE && !selection_has(&hidden, column->paired))
			selection_add(selection, column->paired);
	}
	selection_free(&candidates);
	selection_free(&hidden);
}
