/* pwrstat info: the machine, its settings, and each column's source or why it has none. */
#pragma once

#include "app/session.h"
#include "app/subcommand.h"

#include <jansson.h>

extern const struct subcommand info_subcommand;

/* What `pwrstat info --json` prints, as a new reference. Call it before session_start(). */
json_t *info_document(struct session *session);
