/* The parsers of the per-CPU tables in /proc. No I/O. */
#pragma once

#include "source/source.h"

struct cpu_times {
	int cpu;
	uint64_t busy, idle, steal; /* in clock ticks */
	bool has_steal;
};

/* Parses the next "cpuN" line of /proc/stat. Returns what follows it, or NULL if there is none. */
const char *stat_next_cpu(const char *text, struct cpu_times *times);

/* The row that rose most on a CPU. */
struct interrupt_leader {
	uint32_t rise; /* 0 if none rose */
	char label[8], description[64];
};

/* Each CPU's interrupts since the tally began, by CPU number. A zeroed tally is ready for use. */
struct interrupt_tally {
	uint64_t all[MAX_CPUS], nmi[MAX_CPUS];
	struct interrupt_leader *leaders; /* the caller may give it MAX_CPUS zeroed ones */
	struct cpuset listed;             /* in the later text */
	bool has_nmi;
	int columns[2][MAX_CPUS];
	int64_t cells[2][MAX_CPUS];
};

/*
 * Adds the rise between two texts of /proc/interrupts. This is done cell by cell, since each wraps
 * by itself and rows and columns come and go.
 */
void interrupts_add_rise(struct interrupt_tally *tally, const char *earlier, const char *later);
