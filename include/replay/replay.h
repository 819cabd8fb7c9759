/* pwrstat replay: a recording, through the options and formats of a live run. */
#pragma once

#include "app/options.h"

/* Returns the exit status. */
int replay_main(struct options *options);
