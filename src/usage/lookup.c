#include "usage/lookup.h"

#include "base/alloc.h"

/* Linear probing, from a place given by Fibonacci hashing. The table is never over half full. */
static struct lookup_slot *find_slot(const struct lookup *lookup, uint64_t key)
{
	size_t mask = lookup->capacity - 1;
	size_t at = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & mask;

	while (lookup->slots[at].object && lookup->slots[at].key != key)
		at = (at + 1) & mask;
	return &lookup->slots[at];
}

void *lookup_get(const struct lookup *lookup, uint64_t key)
{
	return lookup->count ? find_slot(lookup, key)->object : NULL;
}

void *lookup_put(struct lookup *lookup, uint64_t key, void *object)
{
	if (2 * lookup->count >= lookup->capacity) {
		struct lookup old = *lookup;

		lookup->capacity = old.capacity ? 2 * old.capacity : 64;
		lookup->slots = ALLOC(struct lookup_slot, lookup->capacity);
		for (EACH(slot, old.slots, old.capacity))
			if (slot->object)
				*find_slot(lookup, slot->key) = *slot;
		free(old.slots);
	}
	struct lookup_slot *slot = find_slot(lookup, key);
	void *former = slot->object;

	lookup->count += !former;
	*slot = (struct lookup_slot){ key, object };
	return former;
}

void lookup_free(struct lookup *lookup, void (*release)(void *object))
{
	for (size_t i = 0; release && i < lookup->capacity; i++)
		if (lookup->slots[i].object)
			release(lookup->slots[i].object);
	free(lookup->slots);
	*lookup = (struct lookup){ 0 };
}
