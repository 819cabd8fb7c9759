/* pwrstat why: watches the machine for one interval, and says what is wrong with it. */
#pragma once

#include "app/options.h"

/* Returns the exit status. */
int why_main(struct options *options);
