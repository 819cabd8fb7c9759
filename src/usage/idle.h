/* What each package and GPU draws with nothing to do: learned from its load, and remembered. */
#pragma once

#include "os/root.h"
#include "usage/usage.h"

struct domain_load {
	double seconds, joules;
	double work;   /* as in struct share */
	double busy_s; /* summed over its CPUs */
};

/* A straight line through watts against work per second, by least squares weighted by time. */
struct line_fit {
	double points, seconds;
	double mean_rate, mean_w;
	double rate_squares, products, watt_squares; /* about the means */
	double highest_rate;
};

/* An idle power, and the loads that it was learned beside, in busy CPUs. */
struct idle_lesson {
	struct idle_power power;
	double quietest_cpus;
	double peak_cpus, peak_w; /* where it drew most */
	bool is_unsure;           /* no other point has borne it out */
};

/* It starts zeroed but for its first field. */
struct idle_model {
	int n_cpus;                 /* 1 for a GPU */
	struct domain_load pending; /* too short yet to be a point */
	struct domain_load quietest, peak, all;
	struct domain_load latest[128]; /* the points, as a ring */
	size_t n_points;
	double scatter[2]; /* the usual discord of two like points: under load, and all but idle */
	struct line_fit fit;
	struct idle_lesson own, remembered;
};

/* It learns nothing until the domain has been all but idle, or its load has varied enough. */
void idle_model_add(struct idle_model *model, const struct domain_load *load);

/* Its own lesson or the remembered one, whichever is better; the former if neither tells. */
const struct idle_lesson *idle_model_best(const struct idle_model *model);

/* Whether the best lesson rests on enough time that more short steps would add little. */
bool idle_model_is_settled(const struct idle_model *model);

#define IDLE_FOLDER "/var/lib/pwrstat"

/* The models of a run, and their file in that folder. It starts zeroed but for its first three
 * fields. Its owner frees `models` and `names`. */
struct idle_memory {
	const struct root *root;
	const char *processor;
	struct notices *notices; /* may be NULL */
	struct idle_model *models;
	struct names names; /* parallel to those, as the file has them */
	uint64_t settings;  /* a key of all that bears on the idle power */
};

/* Takes a line of the file after its key, and cuts it. Returns the name that ends it, or NULL. */
const char *idle_lesson_parse(struct idle_lesson *lesson, char *line);

void idle_memory_add(struct idle_memory *memory, const char *name, int n_cpus);

/*
 * Gives the models what the file remembers for the present settings, and starts them afresh if
 * those have changed. With `writes` the file then gets each one's best lesson, and loses what does
 * not fit.
 */
void idle_memory_sync(struct idle_memory *memory, bool writes);
