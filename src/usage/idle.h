/* Learns what one package draws with nothing to do, from how its power follows its load. */
#pragma once

struct domain_load {
	double seconds, joules;
	double work;   /* cycles, or else CPU time */
	double busy_s; /* summed over its CPUs */
};

/* A straight line through watts against work per second, by least squares weighted by time. */
struct line_fit {
	double points, seconds;
	double mean_rate, mean_w;
	double rate_squares, products, watt_squares; /* about the means */
	double highest_rate;
};

/* It starts zeroed. */
struct idle_model {
	struct domain_load pending; /* too short yet to be a point */
	struct domain_load quietest;
	struct line_fit fit;
};

void idle_model_add(struct idle_model *model, const struct domain_load *load);

/* NAN unless the package has been all but idle, or its load has varied enough to tell. */
double idle_model_watts(const struct idle_model *model, int n_cpus);
