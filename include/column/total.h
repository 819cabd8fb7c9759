/*
 * What a result covers: the parts that total_w is made of, which are settled when it is probed, and
 * what is left out of it and of the other figures. pwrstat-columns(7) gives the text's grammar.
 */
#pragma once

#include "column/select.h"

enum { PART_PSYS = 1 << 0, PART_PKG = 1 << 1, PART_RAM = 1 << 2 };

/* The sets hold the numbers of CPUs, and those in ids such as gpu1. */
struct coverage {
	unsigned parts; /* it is 0 and the next three are empty if the result has no total */
	struct cpuset gpus, meters;
	struct cpuset sockets; /* GPUs that contain their processors, and count as meters */
	enum role meter_role;  /* if there are meters */

	struct cpuset cpus; /* those that --cpu chose, or else if packages are hidden, all that are
			       known */
	unsigned unread_parts; /* which the total should have had */
	struct cpuset unchosen_gpus, unread_gpus;
};

/* For a result with those columns; NULL stands for all that have been probed. It probes nothing. */
struct coverage coverage_of(const struct columns *columns, const struct selection *shown);

bool coverage_has_total(const struct coverage *coverage);

/* Whether it has a total, or leaves anything out. */
bool coverage_is_telling(const struct coverage *coverage);

/* "pkg+ram+gpu0-1 cpus=0-3+8 without=gpu2-3", "bmc" or "no-total". It has no comma or quote. */
void text_add_coverage(struct text *text, const struct coverage *coverage);

/* "the sum of the packages, the memory and gpu0, without gpu1, which cannot be read" */
void text_add_coverage_words(struct text *text, const struct coverage *coverage);

/* Whether the figure of that key is of the same hardware in two results, by their texts. */
bool coverage_agrees(const char *one, const char *other, const char *key);

/* Adds "pkg", "ram", "psys" and the ids of devices. */
void coverage_list_parts(struct names *names, const struct coverage *coverage);

/* Gives a notice if the total is missing for a package that is offline or a meter that lies. */
void total_explain(const struct columns *columns, const struct interval *interval,
		   struct notices *notices);

/* Whether the total comes from the machine's own meters. */
bool total_is_metered(const struct columns *columns);

/* "gpu1 and meter0": the watched devices whose energy is integrated from their power. */
void text_add_integrated_devices(struct text *text, const struct topology *topology);
