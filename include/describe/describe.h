/*
 * The description of a machine. It is made as a JSON document, whose keys pwrstat-info(8) gives.
 * What people read is made from that document, so the two cannot disagree.
 */
#pragma once

#include "column/column.h"
#include "document/document.h"
#include "machine/settings.h"
#include "text/json.h"

/* Reads the settings, and asks the sources about each family of columns. A new reference. */
json_t *describe_machine(const struct settings_request *request, struct columns *columns);

/* The rest take any JSON, or NULL, since a saved description may hold anything. */

enum describe_extent {
	DESCRIBE_USUAL, /* what fits on one screen */
	DESCRIBE_ALL,
	DESCRIBE_SETUP, /* as facts, the settings that bear on a run's figures */
};

void describe_add_settings(struct doc *doc, const json_t *info, enum describe_extent extent);

/*
 * A new object with a member for each setting in which machines are compared, by its name. A value
 * is in words, or null if there is no description.
 */
json_t *describe_compared(const json_t *info);

/* "" for a member that is no string. */
const char *describe_string(const json_t *object, const char *key);

/* Adds the value to the object's list under that key, which is made if need be. */
void describe_sort_into(json_t *lists, const char *key, const json_t *value);
