/* pwrstat bench: repeated runs of commands, and a verdict on how they differ. */
#pragma once

#include "app/options.h"

/* Returns the exit status. */
int bench_main(struct options *options);
