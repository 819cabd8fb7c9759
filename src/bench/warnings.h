#pragma once

#include "bench/trial.h"

/* Adds to a concluded trial a warning for each reason to doubt its results. */
void warnings_find(struct trial *trial);
