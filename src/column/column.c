#include "column/column.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

static void substitute(char out[MAX_COLUMN_NAME], const char *pattern, const char *placeholder,
		       const char *variant)
{
	const char *at = placeholder ? strstr(pattern, placeholder) : NULL;

	if (at)
		snprintf(out, MAX_COLUMN_NAME, "%.*s%s%s", (int)(at - pattern), pattern, variant,
			 at + strlen(placeholder));
	else
		snprintf(out, MAX_COLUMN_NAME, "%s", pattern);
}

struct column *columns_by_key(const struct columns *columns, const char *key)
{
	for (size_t i = 0; i < columns->count; i++)
		if (strcmp(columns->items[i]->key, key) == 0)
			return columns->items[i];
	return NULL;
}

static bool key_is_taken(const struct columns *columns, const char *key)
{
	static const char *const log_keys[] = { "time", "elapsed_s", "interval_s", "phase" };

	for (size_t i = 0; i < ARRAY_SIZE(log_keys); i++)
		if (strcmp(key, log_keys[i]) == 0)
			return true;
	return columns_by_key(columns, key);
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
	for (int suffix = 2; key_is_taken(columns, key); suffix++)
		snprintf(key + length, MAX_COLUMN_NAME - length, "_%d", suffix);
}

/* As turbostat spells it: C1_ACPI is C1ACPI and C6-SKX is C6. NHM-C1 must keep its end. */
static void shorten(char out[MAX_COLUMN_NAME], const struct column_template *template,
		    const char *variant)
{
	size_t length = 0;

	for (const char *at = variant; *at && *at != '-' && length < MAX_COLUMN_NAME - 1; at++)
		if (*at != '_' && *at != ' ')
			out[length++] = *at;
	out[length] = '\0';
	if (!template->could_be || !template->could_be(out))
		snprintf(out, MAX_COLUMN_NAME, "%s", variant);
}

static struct column *find_known(const struct columns *columns, const char *word)
{
	char long_name[MAX_COLUMN_NAME];

	for (size_t i = 0; i < columns->count; i++) {
		struct column *column = columns->items[i];
		const struct column_template *template = column->template;

		if (strcasecmp(word, column->name) == 0 || strcasecmp(word, column->key) == 0)
			return column;
		if (!template->placeholder)
			continue;
		substitute(long_name, template->name, template->placeholder, column->variant);
		if (strcasecmp(word, long_name) == 0)
			return column;
	}
	return NULL;
}

struct column *columns_add(struct columns *columns, const struct column_template *template,
			   const char *variant)
{
	struct column *column = ALLOC(struct column, 1);
	char text[MAX_COLUMN_NAME];

	*column = (struct column){ .template = template,
				   .variant = variant,
				   .combine = template->combine,
				   .scope = template->scope };
	shorten(text, template, variant);
	substitute(column->name, template->name, template->placeholder, text);
	if (template->placeholder && find_known(columns, column->name))
		substitute(column->name, template->name, template->placeholder, variant);
	substitute(text, template->key, template->placeholder, variant);
	make_key(columns, column->key, text);
	column->twin = template->twin_key ? columns_by_key(columns, template->twin_key) : NULL;
	if (column->twin)
		column->twin->twin = column;
	*APPEND(columns->items, columns->count) = column;
	return column;
}

void columns_init(struct columns *columns, struct catalogue *catalogue)
{
	*columns = (struct columns){ .catalogue = catalogue };
	for (size_t i = 0; i < n_column_templates; i++) {
		const struct column_template *template = &column_templates[i];

		if (!template->placeholder)
			columns_add(columns, template, "");
		for (size_t j = 0; template->placeholder && j < catalogue->count; j++)
			if (counter_is(catalogue->counters[j], template->recipes[0].inputs[0]))
				columns_add(columns, template, catalogue->counters[j]->variant);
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

struct column *columns_find(struct columns *columns, const char *word)
{
	struct column *column = find_known(columns, word);
	char variant[MAX_COLUMN_NAME];

	for (size_t i = 0; i < n_column_templates && !column; i++) {
		const struct column_template *template = &column_templates[i];

		if (template->could_be &&
		    (extract_variant(variant, word, template->key, template->placeholder) ||
		     extract_variant(variant, word, template->name, template->placeholder)) &&
		    template->could_be(variant))
			column = columns_add(columns, template,
					     catalogue_add(columns->catalogue,
							   template->recipes[0].inputs[0], variant)
						     ->variant);
	}
	return column;
}

static struct counter *find_input(const struct column *column, struct catalogue *catalogue,
				  const char *name)
{
	struct counter *counter = catalogue_find(catalogue, name, column->variant);

	return counter ? counter : catalogue_add(catalogue, name, "");
}

/* Stops at the first input that cannot be had, so that the rest are not probed for nothing. */
static enum offer try_recipe(struct column *trial, struct catalogue *catalogue)
{
	enum offer worst = OFFER_READY;

	for (int i = 0; i < MAX_INPUTS && trial->recipe->inputs[i] && worst != OFFER_NONE; i++) {
		const char *name = trial->recipe->inputs[i];
		bool optional = *name == '?';
		struct counter *counter = find_input(trial, catalogue, name + optional);
		enum offer offer = catalogue_offer(catalogue, counter);

		trial->inputs[i] = offer == OFFER_NONE ? NULL : counter;
		if (!optional && offer < worst) {
			worst = offer;
			trial->why = &counter->why;
		}
	}
	return worst;
}

static void settle_scopes(struct column *column)
{
	const struct counter *first = column->inputs[0];

	column->leaf = column->scope;
	if (column->offer == OFFER_NONE || !first || column_has(column, COLUMN_WHOLE_UNIT))
		return;
	if (first->scope < column->scope)
		column->leaf = first->scope;
	if (column_has(column, COLUMN_MAY_NARROW) && first->scope == SCOPE_CORE)
		column->scope = SCOPE_CORE;
	/* An added column may be of a narrower scope than its counter, which must count only once.
	 */
	if (column_has(column, COLUMN_ADDED) && first->scope > column->scope)
		column->scope = column->leaf = first->scope;
}

enum offer column_offer(struct column *column, struct catalogue *catalogue)
{
	if (column->offer != OFFER_UNASKED)
		return column->offer;
	for (int i = 0; i < MAX_RECIPES && column->offer != OFFER_READY; i++) {
		const struct recipe *recipe = &column->template->recipes[i];
		struct column trial = *column;

		if (!recipe->formula || (recipe->applies && !recipe->applies(catalogue->topology)))
			continue;
		trial.recipe = recipe;
		memset(trial.inputs, 0, sizeof(trial.inputs));
		trial.offer = try_recipe(&trial, catalogue);
		if (trial.offer > column->offer ||
		    (trial.offer == column->offer && trial.why->obstacle > column->why->obstacle))
			*column = trial;
	}
	settle_scopes(column);
	return column->offer;
}

void column_want(struct column *column, struct catalogue *catalogue)
{
	if (column_offer(column, catalogue) == OFFER_NONE)
		return;
	for (int i = 0; i < MAX_INPUTS; i++)
		if (column->inputs[i])
			column->inputs[i]->wanted = true;
}
