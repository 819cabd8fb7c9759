/* Who used the power or woke the CPUs, as rows ready to be shown. A missing figure is NAN. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum usage_kind {
	USAGE_IDLE,    /* what the machine would draw with nothing to do */
	USAGE_COMMAND, /* the measured command and its descendants */
	USAGE_PROCESS, /* one process, or all those of a name, unit, container, cgroup or user */
	USAGE_INTERRUPT,
	USAGE_TIMER,
	USAGE_WORK,
	USAGE_OTHERS,  /* the rows that there was no room for */
	USAGE_UNKNOWN, /* what was measured, but cannot be told apart */
	USAGE_LOST,    /* what the kernel's lost records would have told */
	N_USAGE_KINDS
};

/* While it is unknown for a package or a GPU, its idle power is part of the other rows. */
enum idle_source { IDLE_UNKNOWN, IDLE_LEARNED, IDLE_GIVEN };

struct ranked {
	const char *name; /* one line of valid UTF-8, which lasts as long as the usage */
	enum usage_kind kind;
	int pid;            /* 0 unless the row is one process */
	uint64_t processes; /* how many had that name; 0 if they were not counted */
	double joules, watts;
	double gpu_joules, gpu_watts;
	double cpu_s, cpu_pct; /* one busy CPU is 100% */
	double wakeups, wakeups_per_s;
};

/* A zeroed one is empty. */
struct ranking {
	struct ranked *rows; /* in the order of showing */
	size_t count;
	struct ranked total; /* its energy is as measured, and the rows add up to it */
	enum idle_source idle, gpu_idle;
};

enum ranking_order { RANK_BY_POWER, RANK_BY_CPU, RANK_BY_WAKEUPS };

struct usage;

/*
 * Ranks the processes, and under RANK_BY_WAKEUPS the interrupts, timers and work items too. Those
 * after the first `top` are pooled as "(others)". Without energy, power is ranked by CPU time.
 */
void ranking_make(struct ranking *ranking, const struct usage *usage, enum ranking_order order,
		  size_t top);
void ranking_free(struct ranking *ranking);

/* "process", "interrupt", "timer", "work" and so on. */
const char *usage_kind_name(enum usage_kind kind);
