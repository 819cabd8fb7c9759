/* Sets of CPU numbers, in the kernel's list and mask notations. */
#pragma once

#include "base/text.h"

enum { MAX_CPUS = 8192 };

struct cpuset {
	uint64_t words[MAX_CPUS / 64];
};

#define FOR_EACH_IN_CPUSET(cpu, set) \
	for (int cpu = cpuset_next(set, 0); (cpu) >= 0; (cpu) = cpuset_next(set, (cpu) + 1))

static inline bool cpuset_has(const struct cpuset *set, int cpu)
{
	return set->words[cpu / 64] >> (cpu % 64) & 1;
}

static inline void cpuset_add(struct cpuset *set, int cpu)
{
	set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

void cpuset_add_all(struct cpuset *set, const struct cpuset *more);

/* The lowest member that is at least `from`, or -1. */
int cpuset_next(const struct cpuset *set, int from);
int cpuset_count(const struct cpuset *set);

/*
 * Parse "0-3,8" (also "0..3") and "00ff,0000000f". They return 0 or -EINVAL, or -ERANGE for a CPU
 * from MAX_CPUS on, in which case the set holds the lower ones.
 */
int cpuset_parse_list(struct cpuset *set, const char *list);
int cpuset_parse_mask(struct cpuset *set, const char *mask);

void text_add_cpu_list(struct text *text, const struct cpuset *set);
