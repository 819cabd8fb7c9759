/* pwrstat top: the whole machine on one screen, live or from a recording. */
#pragma once

#include "app/subcommand.h"

extern const struct subcommand top_subcommand;
