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
	for (int rank = 1; rank <= WORST_RANK; rank++)
		for (EACH_COLUMN(column, columns))
			if (column->def->role == role && column->def->rank == rank &&
			    (!among || selection_has(among, column)) &&
			    column_probe(column, columns->catalogue) == AVAILABLE)
				return column;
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
	struct selection ids =
		by == BY_DEVICE ? (struct selection){ columns->items, columns->count } : *selection;
	struct selection grouped = { 0 };

	for (EACH_COLUMN(column, &ids))
		if (column_has(column, COLUMN_ROW_ID))
			selection_add(&grouped, column);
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
	for (EACH_COLUMN(column, columns))
		if (category &&
		    (category->categories ? column->def->categories & category->categories
					  : !column_is_energy(column)))
			selection_add(selection, column);
	return category;
}

int columns_refuse(const struct columns *columns, const char *word, struct reason *why)
{
	struct nearest nearest = { word };

	for (size_t i = 0; i < columns->count; i++) {
		nearest_offer(&nearest, columns->items[i]->name);
		nearest_offer(&nearest, columns->items[i]->key);
	}
	for (EACH(category, category_names, n_category_names))
		nearest_offer(&nearest, category->name);
	if (!nearest_if_near(&nearest))
		return reason_fail(why, "there is no column '%.64s'", word);
	return reason_fail(why, "there is no column '%.64s'; the nearest is '%s'", word,
			   nearest.name);
}

int column_request_check(const struct column_request *request, struct columns *columns,
			 struct reason *why)
{
	const struct names lists[] = { request->show, request->enable, request->hide,
				       request->require };

	for (EACH(list, lists, ARRAY_SIZE(lists)))
		for (EACH(word, list->items, list->count))
			if (!find_category(*word) && !columns_declare(columns, *word))
				return columns_refuse(columns, *word, why);
	return 0;
}

bool column_request_may_need_variants(const struct column_request *request)
{
	const struct names lists[] = { request->show, request->enable, request->hide,
				       request->require };

	for (EACH(list, lists, ARRAY_SIZE(lists)))
		for (EACH(word, list->items, list->count))
			if (!FIND(column_defs, n_column_defs,
				  !it->placeholder && (!strcasecmp(*word, it->name) ||
						       !strcasecmp(*word, it->key))))
				return true;
	return !request->show.count;
}

static bool list_names(const struct names *list, struct columns *columns,
		       const struct column *column)
{
	for (EACH(word, list->items, list->count)) {
		const struct column *named =
			find_category(*word) ? NULL : columns_find(columns, *word);

		if (named && (named == column || named == column->paired))
			return true;
	}
	return false;
}

bool column_request_names(const struct column_request *request, struct columns *columns,
			  const struct column *column)
{
	return column_has(column, COLUMN_ADDED) || list_names(&request->show, columns, column) ||
	       list_names(&request->enable, columns, column);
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

static void add_words(struct selection *selection, struct columns *columns,
		      const struct names *words)
{
	for (EACH(word, words->items, words->count))
		selection_add_word(selection, columns, *word);
}

bool column_request_hides(const struct column_request *request, struct columns *columns,
			  const struct column *column)
{
	struct selection hidden FREED_BY(selection_free) = { 0 };

	add_words(&hidden, columns, &request->hide);
	return selection_has(&hidden, column);
}

/* In order: the ids; what --show lists, or else the defaults; what is enabled or added. */
void selection_make(struct selection *selection, struct columns *columns,
		    const struct machine *machine, const struct column_request *request,
		    enum column_preset preset)
{
	FREED_BY(selection_free)
	struct selection candidates = { 0 }, enabled = { 0 }, hidden = { 0 };
	bool has_defaults = !request->show.count && !request->has_no_defaults;

	add_words(&enabled, columns, &request->enable);
	for (EACH_COLUMN(column, columns))
		if (column_has(column, COLUMN_ROW_ID) && !column_is_of_devices(column))
			selection_add(&candidates, column);
	add_words(&candidates, columns, &request->show);
	for (EACH_COLUMN(column, columns))
		if (column_has(column, COLUMN_ADDED) || selection_has(&enabled, column) ||
		    (has_defaults && appears_unasked(column, columns, machine, preset)))
			selection_add(&candidates, column);
	add_words(&hidden, columns, &request->hide);
	*selection = (struct selection){ 0 };
	for (EACH_COLUMN(column, &candidates)) {
		bool is_needed_id = preset != FOR_TABLE && column_has(column, COLUMN_ROW_ID);

		if (preset == FOR_TABLE && request->joules && column->paired &&
		    !column_is_energy(column) && !selection_has(&hidden, column))
			column = column->paired;
		if ((selection_has(&hidden, column) && !is_needed_id) ||
		    (column_probe(column, columns->catalogue) != AVAILABLE &&
		     !column->lacks_member && !column_request_names(request, columns, column)))
			continue;
		selection_add(selection, column);
		if (column->paired)
			column_probe(column->paired, columns->catalogue);
		if (preset != FOR_TABLE && !selection_has(&hidden, column->paired))
			selection_add(selection, column->paired);
	}
}
