#include "source/catalogue.h"

#include "source/counters.h"

static struct counter *add(struct catalogue *catalogue, const struct counter_type *type,
			   const char *variant)
{
	struct counter *counter = type->name ? ALLOC(struct counter, 1) : NULL;

	if (!counter || !PUSH(catalogue->counters, catalogue->count, counter)) {
		free(counter);
		return NULL;
	}
	*counter = (struct counter){ .name = type->name,
				     .variant = variant,
				     .what = type->what,
				     .kind = type->kind,
				     .traits = type->traits,
				     .max_per_s = type->max_per_s,
				     .scale = 1 };
	return counter;
}

void catalogue_init(struct catalogue *catalogue, const struct topology *topology)
{
	*catalogue = (struct catalogue){ .topology = topology };
	for (size_t i = 0; i < n_counter_types; i++)
		if (!counter_types[i].has_variants)
			add(catalogue, &counter_types[i], "");
	struct counter *platform = catalogue_find(catalogue, "psys_energy", "");

	/* A server's platform may hold accelerators that draw far more than its processors. */
	if (platform && topology->count[SCOPE_PACKAGE] > 1)
		platform->max_per_s *= 10;
}

void catalogue_free(struct catalogue *catalogue)
{
	for (size_t i = 0; i < catalogue->count; i++)
		free(catalogue->counters[i]);
	for (size_t i = 0; i < catalogue->n_strings; i++)
		free(catalogue->strings[i]);
	free(catalogue->counters);
	free(catalogue->wanted);
	free(catalogue->strings);
	*catalogue = (struct catalogue){ 0 };
}

char *catalogue_keep(struct catalogue *catalogue, const char *string)
{
	char *copy = alloc_string(string);

	if (copy && PUSH(catalogue->strings, catalogue->n_strings, copy))
		return copy;
	free(copy);
	return NULL;
}

struct counter *catalogue_find(const struct catalogue *catalogue, const char *name,
			       const char *variant)
{
	for (size_t i = 0; i < catalogue->count; i++) {
		struct counter *counter = catalogue->counters[i];

		if (counter_is(counter, name) && strcmp(counter->variant, variant) == 0)
			return counter;
	}
	return NULL;
}

struct counter *catalogue_add(struct catalogue *catalogue, const char *name, const char *variant)
{
	struct counter *known = catalogue_find(catalogue, name, variant);

	if (known)
		return known;
	variant = catalogue_keep(catalogue, variant);
	if (!variant)
		return NULL;
	for (size_t i = 0; i < n_counter_types; i++)
		if (strcmp(counter_types[i].name, name) == 0)
			return add(catalogue, &counter_types[i], variant);
	name = catalogue_keep(catalogue, name);
	return add(catalogue,
		   &(struct counter_type){ .name = name, .what = *variant ? variant : name },
		   variant);
}

enum availability catalogue_probe(struct catalogue *catalogue, struct counter *counter)
{
	if (!counter)
		return UNAVAILABLE;
	if (counter->availability != NOT_PROBED)
		return counter->availability;
	counter->availability = UNAVAILABLE;
	if (catalogue->probe)
		catalogue->probe(catalogue->probe_context, counter);
	else
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "%s was not recorded",
			    counter->what);
	return counter->availability;
}

void catalogue_want(struct catalogue *catalogue, struct counter *counter)
{
	if (catalogue_probe(catalogue, counter) == AVAILABLE)
		counter->wanted = true;
}

void catalogue_lay_out(struct catalogue *catalogue)
{
	for (size_t i = 0; i < catalogue->count; i++) {
		struct counter *counter = catalogue->counters[i];

		if (!counter->wanted || !PUSH(catalogue->wanted, catalogue->n_wanted, counter))
			continue;
		counter->slot = catalogue->n_slots;
		catalogue->n_slots += catalogue->topology->capacity[counter->scope];
	}
}
