/*
 * The description of a machine. It is made as a JSON document, whose keys pwrstat-info(8) gives;
 * the text for people is made from that document, so the two cannot disagree.
 */
#pragma once

#include "column/column.h"
#include "machine/settings.h"

#include <jansson.h>

/* Reads the settings, and asks the sources about the columns of each family. Returns a new
 * reference. */
json_t *info_make(const struct settings_request *request, struct columns *columns);

/* Lines are at most `width` long. Unless `verbose`, it fits a usual machine on one screen. */
void info_add_text(struct text *out, const json_t *info, int width, bool verbose);
