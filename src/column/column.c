/* Makes a machine's columns of the definitions, names them, and picks the method of each. */
#include "column/column.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

static void substitute(char out[MAX_COLUMN_NAME], const char *pattern, const char *placeholder,
		       const char *variant)
{
	const char *at = placeholder ? strstr(pattern, placeholder) : NULL;

	snprintf(out, MAX_COLUMN_NAME, "%.*s%s%s", at ? (int)(at - pattern) : 0, pattern,
		 at ? variant : "", at ? at + strlen(placeholder) : pattern);
}

struct column *columns_by_key(const struct columns *columns, const char *key)
{
	for (EACH_COLUMN(column, columns))
		if (strcmp(column->key, key) == 0)
			return column;
	return NULL;
}

struct column *columns_built_in(const struct columns *columns, const char *key)
{
	for (EACH_COLUMN(column, columns))
		if (strcmp(column->def->key, key) == 0)
			return column;
	return NULL;
}

const char *const fixed_keys[N_FIXED_KEYS] = {
	[KEY_TIME] = "time",           [KEY_ELAPSED] = "elapsed_s",
	[KEY_INTERVAL] = "interval_s", [KEY_LEFT_OUT] = "rows_left_out",
	[KEY_PHASE] = "phase",         [KEY_COVERS] = "covers"
};

static bool key_is_taken(const struct columns *columns, const char *key)
{
	return FIND_ROW(fixed_keys, strcmp(key, *it) == 0) || columns_by_key(columns, key);
}

bool key_is_valid(const char *key)
{
	return *key >= 'a' && *key <= 'z' && strlen(key) < MAX_COLUMN_NAME &&
	       !key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

/* A column that gives way is then known as KEY_2, or the next that is free. */
static void make_way(const struct columns *columns, struct column *column)
{
	char key[MAX_COLUMN_NAME];
	int suffix = 1;

	if (!column || !column_has(column, COLUMN_GIVES_WAY))
		return;
	do
		snprintf(key, sizeof(key), "%s_%d", column->def->key, ++suffix);
	while (key_is_taken(columns, key));
	memcpy(column->key, key, sizeof(key));
	snprintf(column->name, sizeof(column->name), "%s_%d", column->def->name, suffix);
}

static void make_key(const struct columns *columns, char key[MAX_COLUMN_NAME], const char *wish)
{
	size_t length = 0;

	for (; *wish && length < MAX_COLUMN_NAME - 12; wish++) {
		if (!length && isdigit((unsigned char)*wish))
			key[length++] = 'x';
		if (isalnum((unsigned char)*wish))
			key[length++] = (char)tolower((unsigned char)*wish);
		else if (length && key[length - 1] != '_')
			key[length++] = '_';
	}
	length -= length && key[length - 1] == '_';
	if (!length)
		key[length++] = 'x';
	key[length] = '\0';
	make_way(columns, columns_by_key(columns, key));
	for (int suffix = 2; key_is_taken(columns, key); suffix++)
		snprintf(key + length, MAX_COLUMN_NAME - length, "_%d", suffix);
}

/* As turbostat spells it: C1_ACPI is C1ACPI and C6-SKX is C6. NHM-C1 must keep its end. */
static void shorten(char out[MAX_COLUMN_NAME], const struct column_def *def, const char *variant)
{
	size_t length = 0;

	for (const char *at = variant; *at && *at != '-' && length < MAX_COLUMN_NAME - 1; at++)
		if (*at != '_' && *at != ' ')
			out[length++] = *at;
	out[length] = '\0';
	if (!def->could_be || !def->could_be(out))
		snprintf(out, MAX_COLUMN_NAME, "%s", variant);
}

struct column *columns_find(const struct columns *columns, const char *word)
{
	char long_name[MAX_COLUMN_NAME];

	for (EACH_COLUMN(column, columns)) {
		if (column->def->placeholder)
			substitute(long_name, column->def->name, column->def->placeholder,
				   column->variant);
		if (!strcasecmp(word, column->name) || !strcasecmp(word, column->key) ||
		    (column->def->placeholder && !strcasecmp(word, long_name)))
			return column;
	}
	return NULL;
}

struct column *columns_add(struct columns *columns, const struct column_def *def,
			   const char *variant)
{
	struct column *column = ALLOC(struct column, 1);
	char text[MAX_COLUMN_NAME];

	if (!column)
		return NULL;
	*column = (struct column){
		.def = def, .variant = variant, .combine = def->combine, .scope = def->scope
	};
	if (column_has(column, COLUMN_ADDED))
		make_way(columns, columns_find(columns, variant));
	shorten(text, def, variant);
	substitute(column->name, def->name, def->placeholder, text);
	if (def->placeholder && columns_find(columns, column->name))
		substitute(column->name, def->name, def->placeholder, variant);
	for (char *space = column->name; (space = strchr(space, ' '));)
		*space = '_';
	substitute(text, def->key, def->placeholder, variant);
	make_key(columns, column->key, text);
	if (!PUSH(columns->items, columns->count, column)) {
		free(column);
		return NULL;
	}
	column->paired = def->paired_key ? columns_by_key(columns, def->paired_key) : NULL;
	if (column->paired)
		column->paired->paired = column;
	return column;
}

void columns_init(struct columns *columns, struct catalogue *catalogue)
{
	*columns = (struct columns){ .catalogue = catalogue };
	for (EACH(def, column_defs, n_column_defs)) {
		if (!def->placeholder)
			columns_add(columns, def, "");
		for (size_t j = 0; def->placeholder && j < catalogue->count; j++)
			if (counter_is(catalogue->counters[j], def->methods[0].inputs[0]))
				columns_add(columns, def, catalogue->counters[j]->variant);
	}
}

void columns_free(struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		free(columns->items[i]);
	free(columns->items);
	*columns = (struct columns){ 0 };
}

/* If the word fits the pattern, gives what stands for the placeholder, in capitals. */
static bool extract_variant(char variant[MAX_COLUMN_NAME], const char *word, const char *pattern,
			    const char *placeholder)
{
	const char *at = strstr(pattern, placeholder);

	if (!at)
		return false;
	const char *ending = at + strlen(placeholder);
	size_t start = at - pattern, length = strlen(word);

	if (length >= MAX_COLUMN_NAME || length <= start + strlen(ending) ||
	    strncasecmp(word, pattern, start) != 0 ||
	    strcasecmp(word + length - strlen(ending), ending) != 0)
		return false;
	length -= start + strlen(ending);
	for (size_t i = 0; i < length; i++)
		variant[i] = (char)toupper((unsigned char)word[start + i]);
	variant[length] = '\0';
	return true;
}

/* The definition under which another machine might have a column of that name or key. */
static const struct column_def *foreign_def(char variant[MAX_COLUMN_NAME], const char *word,
					    bool by_name)
{
	return FIND(
		column_defs, n_column_defs,
		it->could_be &&
			(extract_variant(variant, word, it->key, it->placeholder) ||
			 (by_name && extract_variant(variant, word, it->name, it->placeholder))) &&
			it->could_be(variant));
}

struct column *columns_declare(struct columns *columns, const char *word)
{
	struct column *column = columns_find(columns, word);
	char variant[MAX_COLUMN_NAME];
	const struct column_def *def = column ? NULL : foreign_def(variant, word, true);
	struct counter *counter =
		def ? catalogue_add(columns->catalogue, def->methods[0].inputs[0], variant) : NULL;

	if (!counter)
		return column;
	counter->is_foreign = true;
	return columns_add(columns, def, counter->variant);
}

bool columns_own_key(const struct columns *columns, const char *key)
{
	char variant[MAX_COLUMN_NAME];

	return key_is_taken(columns, key) || foreign_def(variant, key, false);
}

bool columns_keep_key(struct columns *columns, const char *key)
{
	make_way(columns, columns_by_key(columns, key));
	return columns_own_key(columns, key);
}

static const char *id_key(enum grouping by)
{
	return by == BY_TYPE ? "core_type" : grouping_name(by);
}

bool column_is_id_of(const struct column *column, enum grouping by)
{
	return strcmp(column->def->key, id_key(by)) == 0;
}

struct column *columns_id_of(const struct columns *columns, enum grouping by)
{
	return columns_built_in(columns, id_key(by));
}

bool column_applies_to(const struct column *column, enum grouping by)
{
	if (column->combine != COMBINE_LABEL)
		return column_is_of_devices(column) == (by == BY_DEVICE);
	if (grouping_cuts_across(by))
		return column_is_id_of(column, by) || column_is_id_of(column, BY_PACKAGE);
	return grouping_lies_within(by, column->scope);
}

/* Why a sum has no members: the weightiest reason of a device that might have been one. */
static const struct reason *lack_of(const struct topology *topology, enum device_set set)
{
	static const struct reason none[] = {
		[DEVICE_GPU] = { OBSTACLE_ABSENT, "this machine has no discrete GPU" },
		[DEVICE_METER] = { OBSTACLE_ABSENT, "this machine has no meter of its own" },
	};
	enum device_kind kind = set == DEVICES_DISCRETE_GPUS ? DEVICE_GPU : DEVICE_METER;
	const struct reason *why = NULL;

	for (EACH(device, topology->devices, topology->count[SCOPE_DEVICE]))
		if (device->kind == kind &&
		    device->why.obstacle > (why ? why->obstacle : OBSTACLE_NONE))
			why = &device->why;
	return why ? why : &none[kind];
}

/* Stops at the first input that cannot be had, so that the rest are not probed for nothing. */
static enum availability try_method(struct column *trial, struct catalogue *catalogue)
{
	static const struct reason no_memory = { OBSTACLE_FAULT, "out of memory" };
	const struct topology *topology = catalogue->topology;
	enum device_set set = trial->method->devices;
	enum availability worst = AVAILABLE;

	for (int i = 0; i < MAX_INPUTS && trial->method->inputs[i] && worst != UNAVAILABLE; i++) {
		const char *name = trial->method->inputs[i];
		bool optional = *name == '?' || *name == '+';
		struct counter *counter =
			catalogue_find(catalogue, name + optional, trial->variant);

		counter = counter ? counter : catalogue_add(catalogue, name + optional, "");
		enum availability availability = catalogue_probe(catalogue, counter);
		const struct reason *why = counter ? &counter->why : &no_memory;
		bool is_sum = counter && set && counter_is(counter, "device_energy");
		const struct device *failing = FIND(
			topology->devices, is_sum ? topology->count[SCOPE_DEVICE] : 0,
			it->why.obstacle && topology_device_is_in(
						    topology, (int)(it - topology->devices), set));

		if (is_sum && !topology_has_devices(topology, set)) {
			availability = UNAVAILABLE;
			why = catalogue->probe || counter->source ? lack_of(topology, set) : why;
		} else if (failing && availability != UNAVAILABLE) {
			availability = FAILING;
			why = &failing->why;
			trial->lacks_member = worst == AVAILABLE && set != DEVICES_METERS;
			optional = false;
		}
		bool is_left_out = availability == UNAVAILABLE ||
				   (*name == '+' && optional && availability == FAILING);

		trial->inputs[i] = is_left_out ? NULL : counter;
		if (!optional && availability < worst) {
			worst = availability;
			trial->why = why;
		}
	}
	return worst;
}

static void settle_scopes(struct column *column)
{
	const struct counter *first = column->inputs[0];

	column->input_scope = column->scope;
	if (column->availability == UNAVAILABLE || !first || column_has(column, COLUMN_WHOLE_UNIT))
		return;
	if (first->scope < column->scope)
		column->input_scope = first->scope;
	if (column_has(column, COLUMN_MAY_NARROW) && first->scope == SCOPE_CORE)
		column->scope = SCOPE_CORE;
	/* An added column may be narrower than its counter, which must count only once. */
	if (column_has(column, COLUMN_ADDED) && first->scope > column->scope)
		column->scope = column->input_scope = first->scope;
}

enum availability column_probe(struct column *column, struct catalogue *catalogue)
{
	if (column->availability != NOT_PROBED)
		return column->availability;
	for (int i = 0;
	     i < MAX_METHODS && column->availability != AVAILABLE && !column->lacks_member; i++) {
		const struct column_method *method = &column->def->methods[i];
		struct column trial = *column;

		if (!method->formula || (method->applies && !method->applies(catalogue->topology)))
			continue;
		trial.method = method;
		memset(trial.inputs, 0, sizeof(trial.inputs));
		trial.availability = try_method(&trial, catalogue);
		if (trial.availability > column->availability || trial.lacks_member ||
		    (trial.availability == column->availability &&
		     (trial.why->obstacle > column->why->obstacle ||
		      (method->explains && trial.why->obstacle == column->why->obstacle))))
			*column = trial;
	}
	settle_scopes(column);
	return column->availability;
}

void column_want(struct column *column, struct catalogue *catalogue)
{
	if (column_probe(column, catalogue) == UNAVAILABLE)
		return;
	for (int i = 0; i < MAX_INPUTS; i++)
		if (column->inputs[i])
			column->inputs[i]->wanted = true;
	if (column->method->holds_parts)
		catalogue_want(catalogue, catalogue_find(catalogue, "pkg_energy", ""));
	for (size_t i = 0; column->method->needs_all_variants && i < catalogue->count; i++)
		if (counter_is(catalogue->counters[i], column->inputs[0]->name))
			catalogue_want(catalogue, catalogue->counters[i]);
}
