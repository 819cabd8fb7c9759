/*
 * What a command and its descendants use, and nothing else. The kernel tells a parent only of the
 * children that it reaps, so this process adopts the command's orphans while it counts.
 */
#pragma once

#include "app/options.h"
#include "meter/meter.h"

#include <sys/resource.h>
#include <sys/types.h>

enum { MAX_CORE_PMUS = 4 };

#define INSTRUCTIONS_LOST                                                                       \
	"not all instructions could be counted: the counter was needed for other events, or a " \
	"program gained privilege"

/* A zeroed one counts nothing, and once it has begun counts CPU time. */
struct descendants {
	/* Whole, or else NAN. They are known after descendants_end(). */
	double user_s, system_s, instructions;
	size_t n_events; /* 0 unless instructions are counted */
	pid_t survivor;  /* one that has outlived the command and is still there, or 0 */

	/* Private. */
	const struct meter *meter;       /* NULL unless it is counting */
	struct names strangers;          /* the children that this process had before */
	uint64_t configs[MAX_CORE_PMUS]; /* one event for each kind of core */
	int fds[MAX_CORE_PMUS];
	const struct privilege *privilege;
};

/* Has instructions counted too. Returns 0, or -1 with the cause. */
int descendants_want_instructions(struct descendants *descendants, const struct options *options,
				  const struct privilege *privilege, struct reason *why);

/* Call these around one command, and outside the time that is measured. */
void descendants_begin(struct descendants *descendants, const struct meter *meter);
void descendants_end(struct descendants *descendants);

/* For each child that has been reaped. */
void descendants_add(struct descendants *descendants, pid_t child, const struct rusage *usage);
