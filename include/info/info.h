/* pwrstat info: the machine, its settings, and each column's source or why it has none. */
#pragma once

#include "app/session.h"

#include <jansson.h>

/* Returns the exit status. */
int info_main(struct options *options);

/* What `pwrstat info --json` prints, as a new reference. Call it before session_start(). */
json_t *info_document(struct session *session);
