#pragma once

#include "app/subcommand.h"

extern const struct subcommand info_subcommand;
