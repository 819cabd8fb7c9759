/* The table of columns, with their units, categories and families. */
#include "base/parse.h"
#include "column/formulas.h"

#include <fnmatch.h>

const struct unit_style unit_styles[] = {
	[UNIT_ID] = { "", .table_width = 3 },
	[UNIT_WORD] = { "", .table_width = 4 },
	[UNIT_TEXT] = { "", .table_width = 4 },
	[UNIT_HEX] = { "hex", .table_width = 18 },
	[UNIT_COUNT] = { "count", .table_width = 5, .is_amount = true },
	[UNIT_NUMBER] = { "", .table_decimals = 2, .log_decimals = 6, .table_width = 6 },
	[UNIT_RATIO] = { "ratio", .table_decimals = 2, .log_decimals = 3, .table_width = 4 },
	[UNIT_PERCENT] = { "%", .table_decimals = 2, .log_decimals = 2, .table_width = 5 },
	[UNIT_MHZ] = { "MHz", .log_decimals = 1, .table_width = 4 },
	[UNIT_WATT] = { "W", .table_decimals = 2, .log_decimals = 3, .table_width = 6 },
	[UNIT_KILOWATT] = { "kW", .table_decimals = 2, .log_decimals = 3 },
	[UNIT_JOULE] = { "J", .table_decimals = 2, .log_decimals = 6, .table_width = 6,
			 .is_amount = true },
	[UNIT_NANOJOULE] = { "nJ", .table_decimals = 2, .log_decimals = 4, .table_width = 5 },
	[UNIT_CELSIUS] = { "C", .log_decimals = 1, .table_width = 3 },
	[UNIT_SECOND] = { "s", .table_decimals = 3, .log_decimals = 6, .table_width = 6 },
	[UNIT_MICROSECOND] = { "us", .table_width = 5 },
	[UNIT_MILLION_PER_S] = { "M/s", .log_decimals = 3, .table_width = 4 },
	[UNIT_EPOCH] = { "s", .table_decimals = 6, .log_decimals = 6, .table_width = 17 },
};

const struct category_name category_names[] = {
	{ "all", 0 },
	{ "topology", CATEGORY_TOPOLOGY },
	{ "frequency", CATEGORY_FREQUENCY },
	{ "idle", CATEGORY_HWIDLE | CATEGORY_PCT_IDLE },
	{ "hwidle", CATEGORY_HWIDLE },
	{ "swidle", CATEGORY_SWIDLE | CATEGORY_PCT_IDLE | CATEGORY_CPUIDLE },
	{ "sysfs", CATEGORY_SWIDLE | CATEGORY_PCT_IDLE | CATEGORY_CPUIDLE },
	{ "pct_idle", CATEGORY_PCT_IDLE },
	{ "cpuidle", CATEGORY_CPUIDLE },
	{ "power", CATEGORY_POWER },
	{ "temperature", CATEGORY_TEMPERATURE },
	{ "graphics", CATEGORY_GRAPHICS },
	{ "uncore", CATEGORY_UNCORE },
	{ "cache", CATEGORY_CACHE },
	{ "llc", CATEGORY_CACHE },
	{ "devices", CATEGORY_DEVICES },
	{ "other", CATEGORY_OTHER },
};

const size_t n_category_names = ARRAY_SIZE(category_names);

const char *const family_names[N_FAMILIES] = {
	[FAMILY_POWER] = "power",
	[FAMILY_MACHINE_POWER] = "machine power",
	[FAMILY_THROTTLING] = "throttling",
	[FAMILY_FREQUENCY] = "frequency",
	[FAMILY_LOAD] = "load",
	[FAMILY_INSTRUCTIONS] = "instructions",
	[FAMILY_CORE_STATES] = "core states",
	[FAMILY_PACKAGE_STATES] = "package states",
	[FAMILY_IDLE_REQUESTS] = "idle requests",
	[FAMILY_TEMPERATURE] = "temperature",
	[FAMILY_INTERRUPTS] = "interrupts",
	[FAMILY_UNCORE] = "uncore",
	[FAMILY_GRAPHICS] = "graphics",
};

/* POLL, or C and a number with a few letters after it: C1E, C6SP, C3_ACPI. */
static bool could_be_state(const char *name)
{
	return !fnmatch("@(POLL|C@(10|[0-9])?(E|N|S|P|SP|ACPI|_ACPI))", name,
			FNM_EXTMATCH | FNM_CASEFOLD);
}

/* Two numbers: "0.1" in a name, "0_1" in a key. */
static bool could_be_domain(const char *name)
{
	return name_fits(name, "+([0-9])[._]+([0-9])");
}

static bool has_atoms(const struct topology *topology)
{
	return topology->has_only_atoms || topology_is_hybrid(topology);
}

/* Nothing says whether the platform's counter sees a discrete GPU. */
static bool has_no_gpu_to_add(const struct topology *topology)
{
	return !topology_has_devices(topology, DEVICES_IN_TOTAL);
}

// clang-format off
#define PLACE(its_name, its_key, its_scope, its_categories, its_help) \
	{ its_name, its_key, its_help, UNIT_ID, its_scope, COMBINE_LABEL, \
	  .categories = its_categories, \
	  .methods = { { formula_amount, { its_key "_id" } } } }

#define ENGINE(idle_name, requested_name, actual_name, engine, what, its_flags) \
	{ idle_name, engine "_idle_pct", "time that the " what " slept", UNIT_PERCENT, \
	  SCOPE_SYSTEM, COMBINE_MEAN, .categories = CATEGORY_GRAPHICS | CATEGORY_HWIDLE, \
	  .flags = its_flags, .family = FAMILY_GRAPHICS, \
	  .methods = { { formula_time_pct, { engine "_idle" } } } }, \
	{ requested_name, engine "_mhz", "the clock last requested for the " what, UNIT_MHZ, \
	  SCOPE_SYSTEM, COMBINE_MEAN, .categories = CATEGORY_GRAPHICS | CATEGORY_FREQUENCY, \
	  .family = FAMILY_GRAPHICS, \
	  .methods = { { formula_millions, { engine "_frequency" } } } }, \
	{ actual_name, engine "_actual_mhz", "the " what "'s clock at the interval's end", \
	  UNIT_MHZ, SCOPE_SYSTEM, COMBINE_MEAN, \
	  .categories = CATEGORY_GRAPHICS | CATEGORY_FREQUENCY, .family = FAMILY_GRAPHICS, \
	  .methods = { { formula_millions, { engine "_actual_frequency" } } } }

#define SHARE(its_name, counter, its_scope, formula, reference, its_help) \
	{ its_name, counter "_pct", its_help, UNIT_PERCENT, its_scope, COMBINE_MEAN, \
	  .categories = CATEGORY_HWIDLE, .methods = { { formula, { counter, reference } } } }
#define AWAKE(name, of, formula, help) SHARE(name, of, SCOPE_PACKAGE, formula, "reference_tsc", help)
#define LOW_POWER_IDLE(name, of, help) SHARE(name, of, SCOPE_SYSTEM, formula_time_pct, NULL, help)

#define INTERRUPTS(its_name, counter, its_combine, its_help, ...) \
	{ its_name, counter, its_help, UNIT_COUNT, SCOPE_CPU, its_combine, \
	  .categories = CATEGORY_OTHER, .family = FAMILY_INTERRUPTS, \
	  .methods = { { formula_amount, { counter } } }, __VA_ARGS__ }

#define ROW_ID(its_name, its_key, its_scope, its_help) \
	{ its_name, its_key, its_help, UNIT_ID, its_scope, COMBINE_LABEL, \
	  .categories = CATEGORY_TOPOLOGY, .appears = EVERYWHERE, .flags = COLUMN_ROW_ID, \
	  .keep = KEEP_ALWAYS, .methods = { { formula_id } } }

#define SLEEP_STATE(its_name, counter, its_label, its_scope, its_flags, its_help, ...) \
	{ its_name, counter "_pct", its_help, UNIT_PERCENT, its_scope, COMBINE_MEAN, \
	  .label = its_label, .categories = CATEGORY_HWIDLE, .appears = EVERYWHERE, \
	  .flags = COLUMN_SLEEP_STATE | (its_flags), .keep = 30, .methods = { __VA_ARGS__ }, \
	  .family = (its_scope) == SCOPE_PACKAGE ? FAMILY_PACKAGE_STATES : FAMILY_CORE_STATES }
#define TICKS_OF(counter) { formula_residency, { counter, "reference_tsc" } }
#define RESIDENCY(name, counter, ...) SLEEP_STATE(name, counter, __VA_ARGS__, TICKS_OF(counter))

#define UNCORE(its_name, its_key, counter, its_help, ...) \
	{ its_name, its_key, its_help, UNIT_MHZ, SCOPE_PACKAGE, COMBINE_MEAN, \
	  .categories = CATEGORY_UNCORE | CATEGORY_FREQUENCY, .flags = COLUMN_CHIEF, \
	  .family = FAMILY_UNCORE, .methods = { { formula_millions, { counter } } }, __VA_ARGS__ }

#define IDLE_COUNT(its_name, its_key, counter, its_help) \
	{ its_name, its_key, its_help, UNIT_COUNT, SCOPE_CPU, COMBINE_SUM, \
	  .categories = CATEGORY_CPUIDLE, \
	  .methods = { { formula_amount, { counter } } }, \
	  .placeholder = "STATE", .could_be = could_be_state }

#define ENERGY(watts_name, joules_name, domain, its_label, its_role, its_rank, its_scope, \
	       its_flags, its_help) \
	{ watts_name, domain "_w", "power " its_help, UNIT_WATT, its_scope, COMBINE_SUM, \
	  .categories = CATEGORY_POWER, .appears = EVERYWHERE, .flags = its_flags, \
	  .keep = KEEP_ALWAYS, .family = FAMILY_POWER, \
	  .role = its_role, .rank = its_rank, .label = its_label, \
	  .methods = { { formula_watts, { domain "_energy" } } }, .paired_key = domain "_j" }, \
	{ joules_name, domain "_j", "energy " its_help, UNIT_JOULE, its_scope, COMBINE_SUM, \
	  .flags = its_flags, .keep = KEEP_ALWAYS, \
	  .role = (its_rank) ? ROLE_ENERGY : NO_ROLE, .rank = its_rank, \
	  .methods = { { formula_amount, { domain "_energy" } } }, .paired_key = domain "_w" }

/* `methods_of` gets the formulas for a sum, for one whole reading, and for a level of power. */
#define MACHINE_SUM(watts_name, joules_name, key, before, after, methods_of, its_rank, ...) \
	{ watts_name, key "_w", before "power" after, UNIT_WATT, SCOPE_SYSTEM, COMBINE_SUM, \
	  .categories = CATEGORY_POWER | CATEGORY_DEVICES, .keep = KEEP_ALWAYS, \
	  .methods = { methods_of(formula_watts, formula_whole_watts, formula_amount) }, \
	  .rank = its_rank, .paired_key = key "_j", __VA_ARGS__ }, \
	{ joules_name, key "_j", before "energy" after, UNIT_JOULE, SCOPE_SYSTEM, COMBINE_SUM, \
	  .flags = COLUMN_WHOLE_UNIT | COLUMN_GIVES_WAY, .keep = KEEP_ALWAYS, \
	  .methods = { methods_of(formula_amount, formula_whole_joules, formula_level_joules) }, \
	  .role = (its_rank) ? ROLE_ENERGY : NO_ROLE, .rank = its_rank, .paired_key = key "_w" }

#define OF_CARDS(sum, whole, level) { sum, { "device_energy" }, .devices = DEVICES_DISCRETE_GPUS }

/* Older recordings have the meter's power as a level. */
#define OF_METERS(sum, whole, level) \
	{ sum, { "device_energy" }, .devices = DEVICES_METERS }, { level, { "meter_power" } }

/* A meter; the platform; the parts; and where the processors cannot be read, the GPUs alone. */
#define OF_ALL(sum, whole, level) \
	{ whole, { "device_energy" }, .devices = DEVICES_WHOLE, .holds_parts = true }, \
	{ whole, { "psys_energy" }, has_no_gpu_to_add, .holds_parts = true }, \
	{ sum, { "pkg_energy", "+ram_energy", "+device_energy" }, \
	  .devices = DEVICES_IN_TOTAL, .explains = true }, \
	{ sum, { "device_energy" }, .devices = DEVICES_IN_TOTAL }

#define DEVICE_ID(its_name, its_key, formula, its_keep, its_help) \
	{ its_name, its_key, its_help, UNIT_TEXT, SCOPE_DEVICE, COMBINE_LABEL, \
	  .flags = COLUMN_ROW_ID | COLUMN_GIVES_WAY, .keep = its_keep, .methods = { { formula } } }

#define DEVICE(its_name, its_key, its_help, its_unit, its_combine, category, its_keep, ...) \
	{ its_name, its_key, its_help, its_unit, SCOPE_DEVICE, its_combine, \
	  .categories = CATEGORY_DEVICES | (category), .appears = WITH_DEVICES, \
	  .flags = COLUMN_GIVES_WAY, .keep = its_keep, __VA_ARGS__ }

/*
 * In the order in which they are shown. A row starts with the name, key, help, unit, scope and way
 * of combining.
 */
const struct column_def column_defs[] = {
	ROW_ID("Package", "package", SCOPE_PACKAGE, "the package (socket)"),
	ROW_ID("Core", "core", SCOPE_CORE, "the core within its package"),
	ROW_ID("CPU", "cpu", SCOPE_CPU, "the kernel's number for the hardware thread"),
	DEVICE_ID("Device", "device", formula_device_id, KEEP_ALWAYS, "a GPU or a meter: gpu0, meter0"),
	DEVICE_ID("DevName", "device_name", formula_device_name, 20, "what the device calls itself"),
	DEVICE_ID("DevBus", "device_bus", formula_device_bus, 10, "the device's PCI address"),
	PLACE("Die", "die", SCOPE_DIE, CATEGORY_TOPOLOGY, "the die"),
	PLACE("L3", "l3", SCOPE_CORE, CATEGORY_TOPOLOGY, "the L3 cache that the core uses"),
	PLACE("Node", "node", SCOPE_CORE, CATEGORY_TOPOLOGY, "the NUMA node"),
	PLACE("Module", "module", SCOPE_MODULE, CATEGORY_TOPOLOGY,
	      "the group of cores that share an L2 cache"),
	{ "Type", "core_type", "on a hybrid, the type of the core: P, E or LP-E",
	  UNIT_WORD, SCOPE_CORE, COMBINE_LABEL, .categories = CATEGORY_TOPOLOGY,
	  .word = core_kind_word,
	  .methods = { { formula_word, { "core_kind" } } } },
	PLACE("APIC", "apic", SCOPE_CPU, 0, "the low 8 bits of the CPU's APIC id"),
	PLACE("X2APIC", "x2apic", SCOPE_CPU, 0, "the CPU's whole APIC id"),
	{ "usec", "read_us", "the time that reading all the counters took",
	  UNIT_MICROSECOND, SCOPE_SYSTEM, COMBINE_MAX,
	  .methods = { { formula_microseconds_between, { "sweep_start", "sweep_end" } } } },
	{ "Time_Of_Day_Seconds", "epoch_s", "the interval's end, in seconds since 1970",
	  UNIT_EPOCH, SCOPE_SYSTEM, COMBINE_MAX,
	  .methods = { { formula_amount, { "date" } } } },

	ENERGY("PkgWatt", "Pkg_J", "pkg", "package", ROLE_POWER, 3, SCOPE_PACKAGE, COLUMN_CHIEF,
	       "of the package"),
	ENERGY("CorWatt", "Cor_J", "cores", "cores", ROLE_PACKAGE_PART, 0, SCOPE_PACKAGE,
	       COLUMN_MAY_NARROW, "of the cores, which is part of the package's"),
	ENERGY("GFXWatt", "GFX_J", "gpu", "graphics", ROLE_PACKAGE_PART, 0, SCOPE_PACKAGE, 0,
	       "of the integrated graphics, which is part of the package's"),
	ENERGY("RAMWatt", "RAM_J", "ram", "memory", NO_ROLE, 0, SCOPE_PACKAGE, 0,
	       "of the memory, which is not part of the package's"),
	ENERGY("SysWatt", "Sys_J", "psys", "platform", ROLE_POWER, 2, SCOPE_SYSTEM, 0,
	       "of the platform, which includes the others"),
	/* A battery covers the whole machine, but its readings lag by seconds. */
	{ "BatWatt", "battery_w", "the whole machine's power, while it runs on its battery",
	  UNIT_WATT, SCOPE_SYSTEM, COMBINE_SUM, .categories = CATEGORY_POWER,
	  .appears = EVERYWHERE, .keep = KEEP_ALWAYS, .flags = COLUMN_CHIEF,
	  .family = FAMILY_MACHINE_POWER, .role = ROLE_POWER, .rank = 5, .label = "battery",
	  .methods = { { formula_amount, { "battery_power" } } } },
	MACHINE_SUM("dGPUWatt", "dGPU_J", "dgpu", "", " of the discrete GPUs", OF_CARDS, 0,
		    .flags = COLUMN_WHOLE_UNIT | COLUMN_GIVES_WAY, .appears = WITH_DEVICES),
	MACHINE_SUM("MeterWatt", "Meter_J", "meter", "the whole machine's ", " by its own meter",
		    OF_METERS, 4, .flags = COLUMN_WHOLE_UNIT | COLUMN_CHIEF, .appears = WITH_DEVICES,
		    .family = FAMILY_MACHINE_POWER, .role = ROLE_POWER, .label = "meter"),
	MACHINE_SUM("TotalWatt", "Total_J", "total", "the best figure for the whole machine's ", "",
		    OF_ALL, 1, .flags = COLUMN_WHOLE_UNIT | COLUMN_GIVES_WAY,
		    .appears = IN_LOGS | WITH_DEVICES, .role = ROLE_POWER, .label = "total"),
	{ "Limit%", "pkg_limit_pct", "package power over the long-term limit then in force",
	  UNIT_PERCENT, SCOPE_PACKAGE, COMBINE_RATIO, .categories = CATEGORY_POWER,
	  .appears = EVERYWHERE, .flags = COLUMN_CHIEF | COLUMN_WHOLE_UNIT, .keep = 40,
	  .family = FAMILY_THROTTLING,
	  .methods = { { formula_limit, { "pkg_energy", "pkg_limit", "?pkg_enabled_limit" } } } },
	{ "PKG_%", "pkg_throttled_pct", "time that the package's power limit held it back",
	  UNIT_PERCENT, SCOPE_PACKAGE, COMBINE_MEAN, .categories = CATEGORY_POWER,
	  .appears = IN_LOGS, .family = FAMILY_THROTTLING,
	  .methods = { { formula_time_pct, { "pkg_throttled" } } } },
	{ "RAM_%", "ram_throttled_pct", "time that the memory's power limit held it back",
	  UNIT_PERCENT, SCOPE_PACKAGE, COMBINE_MEAN, .categories = CATEGORY_POWER,
	  .appears = IN_LOGS, .family = FAMILY_THROTTLING,
	  .methods = { { formula_time_pct, { "ram_throttled" } } } },
	{ "Throttle", "throttle", "what holds the package back: none, thermal, power or prochot",
	  UNIT_WORD, SCOPE_PACKAGE, COMBINE_FLAGS, .word = throttle_word,
	  .methods = { { formula_throttle,
			 { "pkg_status", "?limit_reasons", "?pkg_throttled",
	  "?pkg_throttles" } } } },
	{ "nJ/Ins", "nj_per_instruction", "package energy over its CPUs' instructions",
	  UNIT_NANOJOULE, SCOPE_PACKAGE, COMBINE_RATIO, .categories = CATEGORY_OTHER,
	  .appears = IN_LOGS, .flags = COLUMN_WHOLE_UNIT | COLUMN_DERIVED, .keep = 42,
	  .methods = { { formula_nanojoules, { "pkg_energy", "instructions" } } } },
	RESIDENCY("Pkg%pc2", "pkg_c2", "PC2", SCOPE_PACKAGE, 0, "time that the package was in C2"),
	RESIDENCY("Pkg%pc3", "pkg_c3", "PC3", SCOPE_PACKAGE, 0, "time that the package was in C3"),
	RESIDENCY("Pkg%pc6", "pkg_c6", "PC6", SCOPE_PACKAGE, COLUMN_CHIEF,
	  "time that the package was in C6"),
	RESIDENCY("Pkg%pc7", "pkg_c7", "PC7", SCOPE_PACKAGE, 0, "time that the package was in C7"),
	RESIDENCY("Pkg%pc8", "pkg_c8", "PC8", SCOPE_PACKAGE, 0, "time that the package was in C8"),
	RESIDENCY("Pkg%pc9", "pkg_c9", "PC9", SCOPE_PACKAGE, 0, "time that the package was in C9"),
	RESIDENCY("Pk%pc10", "pkg_c10", "PC10", SCOPE_PACKAGE, 0, "time that the package was in C10"),
	LOW_POWER_IDLE("CPU%LPI", "cpu_lpi", "time that the processor was in low-power idle"),
	LOW_POWER_IDLE("SYS%LPI", "system_lpi", "time that the whole platform was in it (S0ix)"),
	AWAKE("Totl%C0", "total_c0", formula_summed_residency, "the cores' busy times, added up"),
	AWAKE("Any%C0", "any_core_c0", formula_residency, "time that any core was busy"),
	AWAKE("GFX%C0", "gpu_c0", formula_residency, "time that the graphics engine was busy"),
	AWAKE("CPUGFX%", "core_and_gpu_c0", formula_residency,
	      "time that a core and the graphics engine were both busy"),
	ENGINE("GFX%rc6", "GFXMHz", "GFXAMHz", "gpu", "graphics engine", COLUMN_CHIEF),
	ENGINE("SAM%mc6", "SAMMHz", "SAMAMHz", "media", "media engine", 0),
	UNCORE("UncMHz", "uncore_mhz", "uncore_frequency", "the uncore's clock at the interval's end"),
	UNCORE("UMHzD.F", "uncore_D.F_mhz", "uncore_domain_frequency",
	       "the same for uncore domain D and its fabric cluster F",
	       .placeholder = "D.F", .could_be = could_be_domain),
	{ "PkgTmp", "pkg_temp_c", "the package's temperature",
	  UNIT_CELSIUS, SCOPE_PACKAGE, COMBINE_MAX,
	  .categories = CATEGORY_POWER | CATEGORY_TEMPERATURE, .appears = EVERYWHERE, .keep = 50,
	  .flags = COLUMN_CHIEF, .family = FAMILY_TEMPERATURE,
	  .role = ROLE_HEAT, .rank = 1, .label = "package",
	  .methods = { { formula_amount, { "pkg_temp" } } } },

	{ "Avg_MHz", "avg_mhz", "cycles run over all the time, idle time included",
	  UNIT_MHZ, SCOPE_CPU, COMBINE_MEAN, .categories = CATEGORY_FREQUENCY,
	  .appears = EVERYWHERE, .keep = 20, .family = FAMILY_FREQUENCY,
	  .methods = { { formula_millions, { "aperf" } } } },
	{ "Busy%", "busy_pct", "time spent running instructions (C0)",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_RATIO,
	  .categories = CATEGORY_FREQUENCY | CATEGORY_HWIDLE | CATEGORY_SWIDLE,
	  .appears = EVERYWHERE, .keep = KEEP_ALWAYS, .flags = COLUMN_CHIEF,
	  .family = FAMILY_LOAD, .role = ROLE_LOAD, .rank = 1,
	  .methods = { { formula_residency, { "mperf", "tsc" } },
		       { formula_tick_share, { "busy_time", "idle_time", "?steal_time" } } } },
	{ "Bzy_MHz", "bzy_mhz", "the clock while busy",
	  UNIT_MHZ, SCOPE_CPU, COMBINE_RATIO, .categories = CATEGORY_FREQUENCY,
	  .appears = EVERYWHERE, .keep = KEEP_ALWAYS, .flags = COLUMN_CHIEF,
	  .family = FAMILY_FREQUENCY, .role = ROLE_CLOCK, .rank = 1, .label = "while busy",
	  .methods = { { formula_busy_mhz, { "aperf", "mperf", "tsc" } },
		       { formula_feedback_mhz, { "cppc_delivered", "cppc_reference" } } } },
	{ "TSC_MHz", "tsc_mhz", "the rate of the time stamp counter",
	  UNIT_MHZ, SCOPE_CPU, COMBINE_MEAN, .categories = CATEGORY_FREQUENCY,
	  .appears = IN_LOGS,
	  .methods = { { formula_millions, { "tsc" } } } },
	{ "Cur_MHz", "cur_mhz", "the clock that cpufreq last saw; not a mean over the interval",
	  UNIT_MHZ, SCOPE_CPU, COMBINE_MEAN, .appears = WITHOUT_APERF, .keep = 90,
	  .family = FAMILY_FREQUENCY, .role = ROLE_CLOCK, .rank = 2, .label = "as last seen",
	  .methods = { { formula_millions, { "frequency" } } } },
	{ "Turbo", "turbo_ratio", "the clock while busy over the base frequency",
	  UNIT_RATIO, SCOPE_CPU, COMBINE_RATIO, .categories = CATEGORY_FREQUENCY,
	  .appears = IN_LOGS, .flags = COLUMN_DERIVED, .keep = 25,
	  .methods = { { formula_turbo, { "aperf", "mperf", "tsc" } } } },
	{ "Scal%", "scalability_pct",
	  "cycles that were not stalled: how much a higher clock helps",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_RATIO, .categories = CATEGORY_FREQUENCY,
	  .appears = IN_LOGS, .flags = COLUMN_DERIVED, .keep = 25,
	  .methods = { { formula_scalability, { "pperf", "aperf" } } } },
	{ "Steal%", "steal_pct", "time that the host gave to others while this guest wanted it",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_RATIO, .appears = IN_GUESTS, .keep = 60,
	  .methods = { { formula_tick_share, { "steal_time", "busy_time", "idle_time" } } } },
	{ "IPC", "ipc", "instructions for each cycle",
	  UNIT_RATIO, SCOPE_CPU, COMBINE_RATIO, .categories = CATEGORY_OTHER,
	  .appears = EVERYWHERE, .keep = 35, .flags = COLUMN_CHIEF,
	  .family = FAMILY_INSTRUCTIONS,
	  .methods = { { formula_ipc, { "instructions", "aperf" } },
		       { formula_ipc, { "instructions", "cycles" } } } },
	INTERRUPTS("IRQ", "irq", COMBINE_SUM, "interrupts of every kind",
		   .appears = IN_LOGS | WITHOUT_APERF, .keep = 15, .flags = COLUMN_CHIEF),
	INTERRUPTS("NMI", "nmi", COMBINE_SUM, "non-maskable interrupts", .appears = IN_LOGS),
	INTERRUPTS("SMI", "smi", COMBINE_MAX,
		   "firmware interrupts; each stops every CPU, so they are not added up",
		   .appears = IN_LOGS),
	{ "LLCMRPS", "llc_mrefs_per_s", "millions of references to the last-level cache a second",
	  UNIT_MILLION_PER_S, SCOPE_CPU, COMBINE_SUM, .categories = CATEGORY_CACHE,
	  .methods = { { formula_millions, { "llc_references" } } } },
	{ "LLC%hit", "llc_hit_pct", "the share of them that hit",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_RATIO, .categories = CATEGORY_CACHE,
	  .methods = { { formula_hit_pct, { "llc_references", "llc_misses" } } } },
	IDLE_COUNT("STATE", "idle_STATE_count", "state_usage",
		   "times that the kernel asked for that idle state"),
	IDLE_COUNT("STATE-", "idle_STATE_above_count", "state_above",
		   "times that it woke so soon that a shallower state would have been better"),
	IDLE_COUNT("STATE+", "idle_STATE_below_count", "state_below",
		   "times that it slept so long that a deeper state would have been better"),
	/* Reading the TSC wakes each CPU, which makes it add its current sleep to the figures. */
	{ "STATE%", "idle_STATE_pct", "time for which the kernel asked for that idle state",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_MEAN, .categories = CATEGORY_PCT_IDLE,
	  .appears = IN_LOGS | WITHOUT_HARDWARE_STATES,
	  .flags = COLUMN_CHIEF | COLUMN_SLEEP_STATE, .keep = 30, .family = FAMILY_IDLE_REQUESTS,
	  .methods = { { formula_time_pct, { "state_time", "tsc" } },
		       { formula_unwoken_state, { "state_time", "?idle_time", "?busy_time" },
			 .needs_all_variants = true } },
	  .placeholder = "STATE", .could_be = could_be_state },
	SLEEP_STATE("CPU%c1", "core_c1", "C1", SCOPE_CPU, 0,
		    "time idle, but in no deeper state than C1", TICKS_OF("core_c1"),
		    { formula_derived_c1, { "mperf", "tsc", "core_c6", "?core_c3", "?core_c7" } }),
	RESIDENCY("CPU%c3", "core_c3", "C3", SCOPE_CORE, 0, "time that the core was in C3"),
	SLEEP_STATE("CPU%c6", "core_c6", "C6", SCOPE_CORE, COLUMN_CHIEF,
		    "time that the core was in C6",
		    { formula_atom_c6, { "core_c6", "reference_tsc", "core_c7" }, has_atoms },
		    TICKS_OF("core_c6")),
	RESIDENCY("CPU%c7", "core_c7", "C7", SCOPE_CORE, 0, "time that the core was in C7"),
	RESIDENCY("Mod%c6", "module_c6", "C6", SCOPE_MODULE, 0,
		  "time that the cores which share an L2 cache were all in C6"),
	{ "CoreTmp", "core_temp_c", "the core's temperature",
	  UNIT_CELSIUS, SCOPE_CORE, COMBINE_MAX,
	  .categories = CATEGORY_POWER | CATEGORY_TEMPERATURE | CATEGORY_OTHER,
	  .appears = EVERYWHERE, .keep = 45, .family = FAMILY_TEMPERATURE,
	  .role = ROLE_HEAT, .rank = 2, .label = "core",
	  .methods = { { formula_amount, { "core_temp" } } } },
	{ "CoreThr", "core_throttle_count", "times that the core was throttled for its heat",
	  UNIT_COUNT, SCOPE_CORE, COMBINE_SUM, .categories = CATEGORY_TEMPERATURE,
	  .methods = { { formula_amount, { "core_throttles" } } } },

	DEVICE("DevWatt", "device_w", "power of the device", UNIT_WATT, COMBINE_SUM,
	       CATEGORY_POWER, KEEP_ALWAYS,
	       .methods = { { formula_watts, { "device_energy" } } }, .paired_key = "device_j"),
	{ "Dev_J", "device_j", "energy of the device", UNIT_JOULE, SCOPE_DEVICE, COMBINE_SUM,
	  .flags = COLUMN_GIVES_WAY, .keep = KEEP_ALWAYS,
	  .methods = { { formula_amount, { "device_energy" } } }, .paired_key = "device_w" },
	DEVICE("DevLim%", "device_limit_pct", "the device's power over its limit", UNIT_PERCENT,
	       COMBINE_RATIO, CATEGORY_POWER, 40,
	       .methods = { { formula_limit, { "device_energy", "device_limit" } } }),
	DEVICE("DevBusy%", "device_busy_pct", "time that the device had work", UNIT_PERCENT,
	       COMBINE_MEAN, 0, 90, .methods = { { formula_time_pct, { "device_busy" } } }),
	DEVICE("DevMHz", "device_mhz", "the device's clock", UNIT_MHZ, COMBINE_MEAN, 0, 45,
	       .methods = { { formula_millions, { "device_frequency" } } }),
	DEVICE("DevTmp", "device_temp_c", "the device's temperature", UNIT_CELSIUS, COMBINE_MAX,
	       CATEGORY_TEMPERATURE, 50, .methods = { { formula_amount, { "device_temp" } } }),
	DEVICE("DevThr", "device_throttle",
	       "what holds the device back: none, thermal, power or prochot; or asleep", UNIT_WORD,
	       COMBINE_FLAGS, 0, KEEP_ALWAYS, .word = device_state_word,
	       .methods = { { formula_device_state, { "device_throttle", "?device_energy" } } }),
};
// clang-format on

const size_t n_column_defs = ARRAY_SIZE(column_defs);
