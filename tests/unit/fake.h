/*
 * A made-up machine behind src/os, which pwrstat takes for the live one: clocks, files, MSRs, perf
 * events and hotplug. Its time passes only when told to, so figures are exact and an hour is free.
 * Outside fake_open() and fake_close(), every call goes through to the real thing.
 */
#pragma once

#include "app/credentials.h"
#include "app/userfile.h"
#include "base/units.h"
#include "machine/topology.h"
#include "os/root.h"

enum { FAKE_CPUS = 64, FAKE_COUNTS = 64, FAKE_FDS = 1024 };

#define FAKE_TSC_HZ 2.4e9

/* Declares both sides of a function that the linker diverts (see scripts/fakes.mk). */
#define FAKED(function) extern __typeof__(function) __wrap_##function, __real_##function

/* Something that rises steadily. One that CPUs share has the same rate on each of them. */
struct fake_count {
	char name[96]; /* "power/energy-pkg", "0x611" for an MSR, or a file's path */
	double per_s[FAKE_CPUS], value[FAKE_CPUS];
	double range;
	int read_error, open_error;
	int64_t stall_ns; /* for which the process stops, once, just after it has read this */
};

struct fake {
	bool is_on;
	int64_t awake_ns, slept_ns, date_offset_ns;

	struct cpuset possible, online;
	int unit[FAKE_CPUS][N_SCOPES]; /* a number that tells it from the others of its scope */
	struct fake_count counts[FAKE_COUNTS];
	int n_counts;

	struct root tree;
	int64_t owner;          /* of its files */
	struct text paths_read; /* each followed by a newline */

	/* How the kernel behaves. */
	int perf_error;           /* of every perf_open() */
	int64_t perf_read_ns;     /* what one read takes */
	double core_pmu_share;    /* of the time, for which a core PMU's events get to run */
	bool perf_clock_sleeps;   /* it stands still during a suspend */
	bool uevents_are_off;     /* as in a container */
	bool uevents_overflow;    /* so that nothing says which CPU it was */
	unsigned long file_limit; /* 0: the real one */
	struct cpuset affinity;   /* where threads may start; empty at first */
	int64_t thread_delay_ns[FAKE_CPUS]; /* by how much a thread on that CPU oversleeps */
	int most_threads;                   /* 0: no limit */
	void (*before_helper)(void); /* if set, helpers run on this clock, each turn after this */
	struct privilege privilege;
	struct terminal terminal; /* on both standard streams */

	/* What pwrstat did. */
	int n_perf_opens, n_perf_reads, n_writes, n_threads;
	struct text out, err;
};

extern struct fake fake;

void fake_open(void);
void fake_close(void);

/* Starts pwrstat with arguments that have spaces between them. It runs until it first waits. */
void fake_start(const char *arguments);
void fake_run_for(double seconds);
void fake_signal(int signal);

/* The exit status, or -1 while it is still running. */
int fake_status(void);

/* These pass time without letting pwrstat run. Counts go on rising in all three. */
void fake_pass_ns(int64_t ns);
void fake_suspend_to_idle(double seconds);
void fake_suspend_to_ram(double seconds);

struct fake_count *fake_find_count(const char *name);

/* Sets the rate on a list of CPUs. A file has only "0". */
struct fake_count *fake_rate(const char *name, const char *cpus, double per_s);

void fake_put(const char *line, const char *path, ...) PRINTF_LIKE(2);
struct fake_count *fake_counting_file(const char *path, double per_s);
struct fake_count *fake_msr(const char *address, const char *cpus, double value, double per_s);

void fake_add_cpu(int cpu, int package, int die, int core_id);
void fake_cpu_off(int cpu);
void fake_cpu_on(int cpu);

/* A PMU of SCOPE_CPU counts on `cpus`; for any other they are its cpumask. NULL: the usual. */
void fake_add_pmu(const char *name, enum scope scope, const char *cpus);

/* As fake_rate(), and lists the event under its PMU. Energy is given in watts. */
struct fake_count *fake_event(const char *name, const char *cpus, double per_s);

/* Between the fakes. */
void fake_files_open(void);
void fake_files_close(void);
void fake_files_forget_cpu(int cpu);
int64_t fake_helpers_due_ns(void);
void fake_helpers_run(void);
void fake_perf_reset(void);
void fake_perf_pass(int64_t ns, bool asleep);
void fake_perf_lose_cpu(int cpu);
void fake_perf_gain_cpu(int cpu);
void fake_perf_forget(int fd);
