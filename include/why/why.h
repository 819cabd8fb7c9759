/* pwrstat why: watches the machine for one interval, and says what is wrong with it. */
#pragma once

#include "app/subcommand.h"

extern const struct subcommand why_subcommand;
