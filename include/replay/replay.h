/* pwrstat replay: a recording, through the options and formats of a live run. */
#pragma once

#include "app/subcommand.h"

extern const struct subcommand replay_subcommand;
