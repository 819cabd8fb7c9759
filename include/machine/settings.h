/*
 * How the machine is set up, as plain data, read once. A number that could not be read is UNKNOWN,
 * and such a string is empty. A switch is a number: 0, 1 or UNKNOWN.
 */
#pragma once

#include "machine/powercap.h"
#include "os/privilege.h"

enum { UNKNOWN = -1, WORD_BYTES = 32, MAX_IDLE_STATES = 16, MAX_TURBO_STEPS = 18 };

/* For a latency that nothing limits, and a package C-state limit that is none. */
enum { UNLIMITED = INT32_MAX };

struct policy {
	char driver[WORD_BYTES], governor[WORD_BYTES];
	char preference[WORD_BYTES]; /* energy_performance_preference */
	int64_t min_khz, max_khz;    /* the limits in force */
	int64_t hardware_min_khz, hardware_max_khz, bios_limit_khz;
	int64_t base_khz;      /* under HWP, what is guaranteed just now: throttling may lower it */
	int64_t table_max_khz; /* the highest step of a driver that lists them; boost lies above */
	int64_t boost;         /* the policy's own switch */
	int64_t bias;          /* from 0, for performance, to 15 */
};

struct idle_state {
	char name[WORD_BYTES], description[2 * WORD_BYTES];
	int64_t latency_us, residency_us;
	int64_t disabled, disabled_by_default;
};

struct cpu_settings {
	bool is_read; /* false for a CPU that is offline or not watched: all else is then unknown */
	struct policy policy;
	struct idle_state *states; /* states[K] is cpuidle/stateK */
	size_t n_states;
	int64_t latency_limit_us; /* pm_qos_resume_latency_us, decoded; may be UNLIMITED */
};

struct power_limit {
	int index;             /* the K of constraint_K_* */
	char name[WORD_BYTES]; /* "long_term", "short_term" or "peak_power" */
	int64_t limit_uw;      /* as read: see zone_limit_is_set() */
	int64_t window_us, max_uw;
};

struct zone_settings {
	struct zone zone;
	int64_t enabled; /* a locked limit reads 0 here, yet binds */
	struct power_limit limits[MAX_CONSTRAINTS];
	size_t n_limits;
};

struct uncore_settings {
	int64_t package_id, domain_id; /* the domain is the die, except with TPMI */
	int64_t min_khz, max_khz, initial_min_khz, initial_max_khz;
};

/* A register that holds a setting. */
enum setting_msr {
	PLATFORM_INFO,      /* 0xCE */
	CSTATE_CONFIG,      /* 0xE2 */
	CLOCK_MODULATION,   /* 0x19A */
	MISC_ENABLE,        /* 0x1A0 */
	TEMPERATURE_TARGET, /* 0x1A2 */
	TURBO_RATIOS,       /* 0x1AD */
	TURBO_RATIOS_1,     /* 0x1AE */
	TURBO_RATIOS_2,     /* 0x1AF */
	POWER_CONTROL,      /* 0x1FC */
	RAPL_UNITS,         /* 0x606 */
	PKG_POWER_LIMIT,    /* 0x610 */
	PKG_POWER_INFO,     /* 0x614 */
	TURBO_RATIOS_SMALL, /* 0x650: a hybrid's efficient cores */
	HWP_ENABLE,         /* 0x770 */
	HWP_CAPABILITIES,   /* 0x771 */
	HWP_REQUEST,        /* 0x774 */
	BUS_FREQUENCY,      /* 0xCD */
	N_SETTING_MSRS
};

struct raw_msrs {
	uint64_t value[N_SETTING_MSRS];
	bool is_read[N_SETTING_MSRS];
};

struct turbo_steps {
	struct turbo_step {
		int cores; /* up to so many active */
		int ratio;
	} items[MAX_TURBO_STEPS]; /* fewest cores first */
	size_t count;
};

/* The package C-state limit and demotion, which each core holds a copy of. */
struct cstate_config {
	int64_t limit_code;
	int64_t limit;          /* the N of the deepest PCN allowed; may be UNLIMITED */
	const char *limit_name; /* such as "pc6n" or "unlimited"; NULL if `limit` is unknown */
	int64_t locked, demotes_c1, demotes_c3, undemotes_c1, undemotes_c3;
};

/* What Intel's registers say of one package. A ratio times `bus_khz` is a frequency. */
struct package_settings {
	int cpu_number; /* through which they were read; -1 if the package is not watched */
	struct raw_msrs raw;
	int64_t bus_khz, base_ratio, efficient_ratio;
	int64_t turbo_disabled, promotes_c1e;
	struct turbo_steps turbo, small_core_turbo;
	struct cstate_config cstates;
	int64_t tjmax_c, tjmax_offset_c;
	int64_t tdp_uw, power_limit_locked;
	struct power_limit limits[2]; /* long and short term; 0 if turned off */
};

struct core_settings {
	struct cstate_config cstates;
	int64_t modulates_clock;
};

#define LATENCY_DEVICE "/dev/cpu_dma_latency"

/* The lowest limit that anything puts on every CPU's time to wake (PM QoS); only root sees it. */
struct latency_limit {
	int64_t us;         /* may be UNLIMITED or UNKNOWN */
	const char *device; /* through which it was asked for */
	struct reason why;  /* if it is unknown */
};

struct settings {
	const struct machine *machine;
	char kernel[80], microcode[WORD_BYTES];
	char *command_line; /* the kernel's; NULL if unknown. It can hold host names and disk ids */
	char platform_profile[WORD_BYTES];

	int64_t boost;                                /* cpufreq's switch for all CPUs */
	int64_t no_turbo, min_perf_pct, max_perf_pct; /* intel_pstate's */
	char idle_driver[WORD_BYTES], idle_governor[WORD_BYTES];
	int64_t c1_demotion; /* cpuidle/intel_c1_demotion */
	struct latency_limit latency;
	struct cpu_settings *cpus; /* parallel to the topology's */
	int n_cpus;

	struct zone_settings *zones;
	size_t n_zones;
	struct reason zones_why; /* why there are none, or why their limits are unknown */

	struct uncore_settings *uncores;
	size_t n_uncores;

	struct package_settings *packages; /* parallel to the topology's */
	int n_packages;
	struct core_settings *cores; /* likewise, but NULL unless asked for */
	struct reason msr_why;       /* why some are unknown; OBSTACLE_NONE if all were read */
};

struct settings_request {
	const struct root *root;
	const struct machine *machine;
	const struct privilege *privilege;
	bool no_msr, no_powercap;
	bool every_core; /* fill in `cores`, which wakes each of them */
};

/* Reads the watched, online part of the machine. Lent capabilities are not used. */
void settings_load(struct settings *settings, const struct settings_request *request);
void settings_free(struct settings *settings);

/* The zone's limit of that name, or NULL. */
const struct power_limit *settings_limit(const struct zone_settings *zone, const char *name);

#define UNCORE_DIR CPU_DIR "/intel_uncore_frequency"

/* For the clocks in one of its folders. */
struct die_guard uncore_guard(const struct machine *machine, const struct root *root,
			      const char *folder);

/* Fills in `packages`, `cores` and `msr_why`. */
void settings_load_msrs(struct settings *settings, const struct settings_request *request);

/* Fills in all of the package from its `raw`. */
void settings_decode(struct package_settings *package, const struct identity *identity);

/* Bits `high` down to `low` of a register, or UNKNOWN if it was not read. */
int64_t settings_field(const struct raw_msrs *raw, enum setting_msr msr, int high, int low);

/*
 * A CPU's base frequency in MHz, or NAN. The best witness at hand decides: cpufreq, the registers,
 * then CPUID or the TSC's rate. `tsc_mhz` may be NAN.
 */
double base_clock_mhz(const struct cpu *cpu, const struct settings *settings, double tsc_mhz);
