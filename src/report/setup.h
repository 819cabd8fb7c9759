/* How the machine was set up for the run: its kernel, governors and limits. */
#pragma once

#include "base/text.h"

#include <jansson.h>

/* Adds a list of what `info`, the document of pwrstat-info(8), says of those. It may be NULL. */
void html_add_setup(struct text *out, const json_t *info);
