/* Why the counted inputs of the rules are missing, where they are. */
#pragma once

#include "source/catalogue.h"
#include "why/evidence/evidence.h"

/* The evidence must have its figures and its load. */
void gaps_fill(struct evidence *evidence, const struct catalogue *catalogue);

/* A deep package state that this model has and that is not being counted; or NULL. */
const struct counter *gaps_unread_package_state(const struct machine *machine,
						const struct catalogue *catalogue);
