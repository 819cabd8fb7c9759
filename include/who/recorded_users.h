/* The rows that a recording of `pwrstat who` holds, for a view of another feature. */
#pragma once

#include "app/run.h"
#include "who/ranking.h"

struct recorded_users;

/* Follows the producer from now on. NULL unless it plays a valid recording of who. */
struct recorded_users *recorded_users_open(struct producer *producer);
void recorded_users_close(struct recorded_users *users);

enum ranking_order recorded_users_order(const struct recorded_users *users);

/* Call it once for each interval that the producer gives. The result lasts until the next. */
const struct usage *recorded_users_take(struct recorded_users *users);
