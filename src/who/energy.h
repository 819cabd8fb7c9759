/* Reads the energy of each domain from the meter's intervals, and learns its idle power. */
#pragma once

#include "column/rows.h"
#include "meter/meter.h"
#include "who/model/idle.h"
#include "who/model/usage.h"

struct energy {
	const struct topology *topology;
	struct rows packages, devices; /* zeroed where the meter does not measure them */
	const struct device **gpus;    /* those that are domains */
	size_t n_gpus;
	struct idle_model *idles; /* by domain */
};

void energy_open(struct energy *energy, struct meter *meter, bool with_gpus);
void energy_close(struct energy *energy);

/* The usage has its work. This gives it its joules, measured times and idle power. */
void energy_take(struct energy *energy, struct usage *usage, const struct interval *interval);
