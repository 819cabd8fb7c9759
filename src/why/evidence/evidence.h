/* All that the rules may look at, as plain data. A figure that was not measured is NAN. */
#pragma once

#include "source/procfs.h"
#include "why/evidence/cgroups.h"
#include "why/evidence/cooling.h"
#include "why/evidence/latency.h"
#include "why/evidence/sleep_blockers.h"

#include <math.h>

/* The package states that have counters, shallowest first, by the N of PCN. */
enum { N_PACKAGE_STATES = 7 };
extern const int package_state_depths[N_PACKAGE_STATES];

/* From C6 and PC6 on, the power is cut rather than only the clock. */
enum { DEEP_STATE = 6 };

/* From this load on, a CPU is taken never to rest. */
enum { ALWAYS_BUSY_PCT = 95 };

/* A package state that holds less of the time than this was not reached. */
#define SEEN_PCT 0.01

/* Clocks within this share of each other count as the same. */
#define CLOCK_TOLERANCE 0.05

/* Shares of a power limit. Well above it, a limit is not in force yet, or not at all. */
#define LIMIT_REACHED 0.95
#define LIMIT_EXCEEDED 1.25

struct cpu_figures {
	double load_pct, steal_pct; /* by the scheduler's account, in which polling is idle */
	double active_pct;          /* in C0 */
	double mhz, tsc_mhz;
	double core_deep_pct; /* its core's time in C6 or deeper */
	double smis;
	struct state_figures {
		double time_pct, entries;
	} states[MAX_IDLE_STATES]; /* parallel to its settings' */
	struct interrupt_leader interrupt;
};

struct status_bits {
	bool is_read;
	uint64_t now, gained; /* the bits set at the end; of them, those clear at the start */
};

struct package_figures {
	double watts, throttled_pct, ram_throttled_pct;
	double residency_pct[N_PACKAGE_STATES];
	double temp_c;    /* of its hottest part */
	double throttles; /* the times that it, or its cores, got too hot */
	struct cpuset throttled_cpus;
	struct status_bits
		thermal; /* MSR 0x1B1 and its cores' 0x19C, whose low bits mean the same */
	struct status_bits reasons; /* MSR 0x64F */
};

#define GUEST_IS_BLIND "a virtual machine cannot see the hardware"
#define ONLY_INTEL "only Intel processors report that"
#define ON_THE_HOST "run pwrstat on the host"

/* What the rules look at, and may have to do without. */
enum rule_input {
	INPUT_LOAD,
	INPUT_ACTIVE_TIME, /* APERF and MPERF */
	INPUT_CLOCK,       /* of the loaded CPUs, from any source */
	INPUT_WATTS,
	INPUT_THROTTLED_TIME,
	INPUT_CORE_SLEEP,
	INPUT_PACKAGE_SLEEP, /* in every deep state that the processor has */
	INPUT_STATUS,
	INPUT_SMI,
	N_COUNTED_INPUTS,
	INPUT_REGISTERS = N_COUNTED_INPUTS,
	INPUT_POWER_LIMITS,
	INPUT_LATENCY,
	N_INPUTS
};

/* The sets hold CPU numbers. If the load is not known, they are empty and nothing is quiet. */
struct load {
	double mean_pct;
	bool is_quiet;
	struct cpuset working, loaded, slow;
};

struct evidence {
	const struct machine *machine;
	bool is_copy;     /* a --sysroot tree, from which files may have been left out */
	const char *sudo; /* "sudo " or the like, to put before a cure; "" in root's own shell */
	double seconds;

	struct settings settings; /* with every core's */
	struct latency latency;
	struct cooling cooling;
	struct cgroups cgroups;
	struct sleep_blockers devices; /* empty unless they were looked for */

	struct cpu_figures *cpus; /* these three are parallel to the settings' */
	struct package_figures *packages;
	double *zone_watts;
	double gpu_idle_pct;
	double battery_w, battery_j; /* while the machine runs on it: the draw, and what is left */
	struct reason gaps[N_COUNTED_INPUTS]; /* see evidence_gap() */
	struct load load;
};

/* The indexes of the CPUs that are online and watched. */
#define FOR_EACH_SEEN_CPU(cpu, evidence)                           \
	for (int cpu = evidence_next_cpu(evidence, 0); (cpu) >= 0; \
	     (cpu) = evidence_next_cpu(evidence, (cpu) + 1))

int evidence_next_cpu(const struct evidence *evidence, int from);

/*
 * Reads the settings afresh, with the caller's own authority: lent capabilities are not used. The
 * figures must be filled in again afterwards.
 */
void evidence_load_settings(struct evidence *evidence, const struct settings_request *request);

/* Works `load` out from the CPUs' figures. */
void evidence_weigh_load(struct evidence *evidence);
void evidence_free(struct evidence *evidence);

static inline const struct cpu *evidence_cpu(const struct evidence *evidence, int cpu)
{
	return &evidence->machine->topology.cpus[cpu];
}

static inline int evidence_package_id(const struct evidence *evidence, int package)
{
	return evidence->machine->topology.units[SCOPE_PACKAGE][package].id;
}

static inline bool evidence_is_guest(const struct evidence *evidence)
{
	return machine_has(evidence->machine, FEATURE_GUEST) ||
	       strcmp(evidence->settings.idle_driver, "haltpoll") == 0;
}

/* Why the input is missing, in whole or in part. The obstacle is none if it was read. */
const struct reason *evidence_gap(const struct evidence *evidence, enum rule_input input);

/* Whether the machine has the thing, which was not read. What it lacks can hide no fault. */
static inline bool gap_hides_something(const struct reason *gap)
{
	return gap->obstacle > OBSTACLE_ABSENT;
}

/* Whether it runs as slowly as the hardware can. */
bool evidence_near_lowest_clock(const struct evidence *evidence, int cpu);

/* Whether the package has any of these CPUs. */
bool evidence_package_has(const struct evidence *evidence, int package, const struct cpuset *cpus);

/* The clock that the CPU is built to keep under any load. */
double evidence_base_mhz(const struct evidence *evidence, int cpu);

/* The highest value that scaling_max_freq takes. Boost may run above it, and needs no more. */
double policy_ceiling_mhz(const struct policy *policy);

/* Whether its driver chooses the clock itself, so that its "powersave" is no cap at all. */
bool policy_is_autonomous(const struct policy *policy);

/* The package's time in states at least that deep. */
double package_time_pct(const struct package_figures *package, int depth);

/* The N of a state named like CN, and 0 for polling. Other names go by the state's place. */
int idle_state_depth(const char *name, size_t index);

static inline bool is_quiet(double mean_load_pct, double highest_load_pct)
{
	return mean_load_pct < 10 && highest_load_pct <= 50;
}
