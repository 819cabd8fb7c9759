/* All that the rules may look at, as plain data. A figure that was not measured is NAN. */
#pragma once

#include "base/parse.h"
#include "column/rows.h"
#include "machine/settings.h"
#include "meter/meter.h"
#include "sample/throttle.h"
#include "source/procfs.h"
#include "text/phrase.h"

/* The package states that have counters, shallowest first, by the N of PCN. */
enum { N_PACKAGE_STATES = 7 };
static const int package_state_depths[N_PACKAGE_STATES] = { 2, 3, 6, 7, 8, 9, 10 };

/* From C6 and PC6 on, the power is cut rather than only the clock. */
enum { DEEP_STATE = 6 };

/* From this load on, a CPU is taken never to rest. */
enum { ALWAYS_BUSY_PCT = 95 };

/* A package state that holds less of the time than this was not reached. */
#define SEEN_PCT 0.01

/* Shares of the time from which a part counts as asleep, or as spinning when idle. */
enum { CORES_ASLEEP_PCT = 80, PACKAGE_MOSTLY_PCT = 50, SPINNING_PCT = 90 };

/* Shares of a power limit. Well above it, a limit is not in force yet, or not at all. */
#define LIMIT_REACHED 0.95
#define LIMIT_EXCEEDED 1.25

struct quota {
	char *folder;      /* where its files are */
	const char *group; /* the end of that, such as "/system.slice/a.service" */
	bool is_own;       /* it binds the process that was asked about */
	int64_t quota_us, period_us;
	double periods, throttled_periods; /* since the groups were loaded */
};

/* The control groups' quotas of CPU time, in either version. */
struct cgroups {
	uint64_t pid; /* whose groups alone these are; 0 for all, with pwrstat's as the own */
	bool is_version_1;
	struct quota *quotas;
	size_t count;
	int n_allowed_cpus; /* 0 if unknown */
	struct reason why;  /* why there may be quotas that were not seen */
};

/* They start with only `pid` set. Returns 0, or -ESRCH if that is set and names no process. */
int cgroups_load(struct cgroups *cgroups, const struct root *root);

/* Counts the rise since they were loaded. */
void cgroups_end(struct cgroups *cgroups, const struct root *root);

#define PCI_DIR "/sys/bus/pci/devices"

/* Foreign text, made safe on one line of any output. */
struct phrase phrase_foreign(const char *bytes, size_t length);

/* A file's first line, made safe likewise, or ""; its number, or NAN; whether it is that word. */
struct phrase file_line(const struct root *root, const char *folder, const char *file);
double file_number(const struct root *root, const char *folder, const char *file);
bool file_says(const struct root *root, const char *folder, const char *file, const char *word);

/* Devices whose power saving is off, and which may so keep a package awake: the likeliest first. */
enum blocker_kind {
	BLOCKER_LINK_POLICY, /* the kernel keeps every PCIe link awake */
	BLOCKER_LINK_BANNED,
	BLOCKER_LINK_FIRMWARE, /* L1 is off on a link that the kernel has no say in */
	BLOCKER_NO_DRIVER,
	BLOCKER_GRAPHICS_AWAKE,
	BLOCKER_NVME_AWAKE,
	BLOCKER_SATA_AWAKE,
	BLOCKER_SATA_HOTPLUG, /* the kernel refuses to let such a port's link sleep */
	BLOCKER_PCI_AWAKE,    /* of a kind that is known to matter */
	BLOCKER_USB_AWAKE,
	BLOCKER_OTHER_PCI_AWAKE,
	BLOCKER_LOW_LTR, /* it tells the chipset that it cannot wait for a deep sleep to end */
	N_BLOCKER_KINDS
};

struct sleep_blocker {
	enum blocker_kind kind;
	struct phrase name;  /* such as "network card 0000:02:00.0 (r8169)" */
	struct phrase model; /* as udev knows it, such as "RTL8111 Ethernet Controller"; or empty */
	struct phrase label; /* both of those */
	struct phrase file;  /* the one that shows it, if any */
};

struct sleep_blockers {
	struct sleep_blocker *items; /* in the order of their kinds */
	size_t count;
	struct reason why; /* why some could not be examined */
};

/* Of one that the kernel calls "0000:02:00.0" or "1-3": its name, its model and its folder. */
struct sleep_blocker device_describe(const struct root *root, const char *entry);

/* It wakes no device, but opens many files, so call it after measuring. The share may be NAN. */
void sleep_blockers_load(struct sleep_blockers *devices, const struct root *root,
			 double gpu_idle_pct);

/* What the kernel does about the processor's heat, as far as anyone may read it. */
struct cooling {
	struct phrase device; /* one that slows the CPUs now, if its state is above 0 */
	double state;
	double tjmax_c;      /* as coretemp gives it; 0 if it does not */
	double tcc_offset_c; /* by how much the cooling device "TCC Offset" lowers that */
};

/* The processes that have a device open. */
struct holders {
	struct holder {
		int pid;
		struct phrase name;
	} * items;
	size_t count;
};

struct battery_figures {
	bool exists;
	double left_s, full_j, health_pct; /* the last is the capacity against its design */
	double watts;      /* the whole machine's, while it runs on the battery alone */
	struct reason why; /* why that is missing */

	/* Of those watts: the discrete GPUs', and what is left without them and the processor's. */
	double gpu_w, rest_w;
};

/* A laptop's discrete GPU, which could sleep while the integrated one draws the screen. */
struct second_gpu {
	struct sleep_blocker device;
	bool exists, is_awake, is_kept_on, is_nvidias;
	struct phrase render_node, port; /* "renderD129", and "HDMI-A-1" if a screen is lit there */
	struct holders holders;
};

/* The suspends since boot or, if one was tried during the watch, those of the watch. */
struct suspends {
	bool is_watched, fills_watch; /* the second if it took most of that time */
	double successes, failures;
	struct sleep_blocker failed_device; /* the last one; its name is empty if none is known */
	struct phrase waker;                /* what ended the last one, or "" */

	double slept_s, drained_j;
	double hardware_s, last_hardware_s; /* in the hardware's deepest state */
	double longest_s;                   /* that it can count in one suspend */
	bool is_by_firmware;                /* as a suspend to RAM is, where nothing counts that */
	bool may_hibernate;                 /* and slept_s would include that time */
};

void suspends_load(struct suspends *suspends, const struct root *root);
void suspends_narrow(struct suspends *suspends, const struct suspends *before,
		     const struct interval *interval);

struct seen_cpu {
	int number, core, package; /* the last two are indexes */
	const struct cpu_settings *settings;
	const struct idle_state *offered; /* from those settings */
	size_t n_states;
	double base_mhz;     /* the clock that it is built to keep under any load */
	double ceiling_mhz;  /* the most that scaling_max_freq takes; boost may run above it */
	bool is_autonomous;  /* its driver chooses the clock itself, so "powersave" is no cap */
	bool is_near_lowest; /* it runs as slowly as the hardware can */

	double load_pct, steal_pct; /* by the scheduler's account, in which polling is idle */
	double active_pct;          /* in C0 */
	double mhz, tsc_mhz;
	double core_deep_pct; /* its core's time in C6 or deeper */
	double smis;
	struct state_figures {
		double time_pct, entries;
	} states[MAX_IDLE_STATES]; /* parallel to those offered */
	struct interrupt_leader interrupt;
};

struct package_figures {
	double watts;
	double residency_pct[N_PACKAGE_STATES];
	double temp_c;               /* of its hottest part */
	double limit_c, offset_c;    /* where it throttles, and how far below TjMax that is set */
	struct throttle_signs signs; /* the worst of its dies' and its cores' */
	bool has_status;             /* the signs' status was read */
	struct cpuset throttled_cpus;
};

#define GUEST_IS_BLIND "a virtual machine cannot see the hardware"
#define ONLY_INTEL "only Intel processors report that"
#define ON_THE_HOST "run pwrstat on the host"
#define ON_THE_MACHINE "run pwrstat on the machine itself"

/* What the rules look at, and may have to do without. */
enum rule_input {
	INPUT_LOAD,
	INPUT_ACTIVE_TIME, /* APERF and MPERF */
	INPUT_CLOCK,       /* of the loaded CPUs, from any source */
	INPUT_WATTS,
	INPUT_THROTTLED_TIME, /* this, and the rest of those counted, are Intel's alone */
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

/* The sets hold CPU numbers. If the load is not known, they are empty and it is neither. */
struct load {
	double mean_pct;
	double mhz;    /* of the loaded CPUs if there are any, weighted by the time that each ran */
	double temp_c; /* the highest */
	bool is_quiet, is_busy;
	struct cpuset working, loaded, slow;
};

struct evidence {
	const struct machine *machine;
	bool is_guest;
	bool is_copy;     /* a --sysroot tree, from which files may have been left out */
	const char *sudo; /* "sudo " or the like, to put before a cure; "" in root's own shell */
	double seconds;

	struct settings settings;       /* with every core's */
	struct holders latency_holders; /* who may have asked for the limit on waking */
	struct cooling cooling;
	struct cgroups cgroups;
	struct sleep_blockers devices; /* empty unless they were looked for */

	struct seen_cpu *cpus; /* these three are parallel to the settings' */
	struct package_figures *packages;
	double *zone_watts;
	double package_w, gpu_idle_pct, platform_w, backlight_pct;
	struct battery_figures battery;
	struct second_gpu gpu;
	struct suspends suspends;
	struct reason gaps[N_INPUTS]; /* why each is missing, if even a part of it is */
	struct load load;

	/* Where the counted figures come from. */
	struct rows rows;
	struct interval start; /* an earlier one, for the status bits that were set by then */
	const struct interval *interval;
	bool load_has_ended; /* so cpufreq's last glimpse of the clock says nothing about it */
};

/* The CPUs that are online and watched. */
#define FOR_EACH_SEEN_CPU(cpu, evidence)                               \
	for (EACH(cpu, (evidence)->cpus, (evidence)->settings.n_cpus)) \
		if ((cpu)->settings->is_read)

/* Makes the counters wanted, as far as they can be had: all, or those that are cheap to read. */
void evidence_plan(struct evidence *evidence, struct columns *columns, bool all);

/* Keeps a copy as the start. */
void evidence_start(struct evidence *evidence, const struct interval *interval);

/*
 * Reads the settings afresh, with the caller's own authority: lent capabilities are not used. The
 * figures must be filled in again afterwards.
 */
void evidence_load_settings(struct evidence *evidence, struct settings_request request);

/* Fills in the figures, their gaps and the load. */
void evidence_fill(struct evidence *evidence, const struct interval *interval);

/* Once the figures are filled in, since they tell whether there is a battery. */
void evidence_load_laptop(struct evidence *evidence, const struct root *root);

/*
 * Finds who holds a limit on the time to wake, or a GPU that is awake, apart from pwrstat. That
 * reads every descriptor of every process.
 */
void evidence_find_holders(struct evidence *evidence, const struct meter *meter);

/* Once the CPUs have their figures: adds what follows from the settings, and works `load` out. */
void evidence_weigh_load(struct evidence *evidence);
void evidence_free(struct evidence *evidence);

static inline int evidence_package_id(const struct evidence *evidence, int package)
{
	return evidence->machine->topology.units[SCOPE_PACKAGE][package].id;
}

/* Whether the machine has the thing, which was not read. What it lacks can hide no fault. */
static inline bool gap_hides_something(const struct reason *gap)
{
	return gap->obstacle > OBSTACLE_ABSENT;
}

/* The cell's value, or NAN. */
static inline double figure_at(const struct rows *rows, int row, const char *key)
{
	struct cell cell = rows_cell(rows, row, key);

	return cell_has_value(cell) ? cell.value : NAN;
}

/* The package's time in states at least that deep. */
double package_time_pct(const struct package_figures *package, int depth);

/* The N of a state named like CN, and 0 for polling. Other names go by the state's place. */
int idle_state_depth(const char *name, size_t index);

static inline bool is_at_power_limit(double watts, double limit_w)
{
	return limit_w > 0 && watts >= LIMIT_REACHED * limit_w && watts <= LIMIT_EXCEEDED * limit_w;
}

static inline bool is_quiet(double mean_load_pct, double highest_load_pct)
{
	return mean_load_pct < 10 && highest_load_pct <= 50;
}

/* A deep package state that this model has and that is not being counted; or NULL. */
const struct counter *unread_package_state(const struct machine *machine,
					   const struct catalogue *catalogue);
