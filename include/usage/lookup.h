/* A hash table from 64-bit keys to objects that it does not own. A zeroed one is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct lookup_slot {
	uint64_t key;
	void *object; /* NULL in a free slot */
};

struct lookup {
	struct lookup_slot *slots;
	size_t count, capacity;
};

/* NULL if the key is not there. */
void *lookup_get(const struct lookup *lookup, uint64_t key);

/* Returns the object that the key had before, or NULL. */
void *lookup_put(struct lookup *lookup, uint64_t key, void *object);

/* Empties it, and hands each object to `release` unless that is NULL. */
void lookup_free(struct lookup *lookup, void (*release)(void *object));
