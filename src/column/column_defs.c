#include "column/formulas.h"

#include <ctype.h>
#include <strings.h>

const struct unit_style unit_styles[] = {
	[UNIT_ID] = { "", 0, 0, 3, false },
	[UNIT_WORD] = { "", 0, 0, 4, false },
	[UNIT_HEX] = { "hex", 0, 0, 18, false },
	[UNIT_COUNT] = { "count", 0, 0, 5, true },
	[UNIT_NUMBER] = { "", 2, 6, 6, false },
	[UNIT_RATIO] = { "ratio", 2, 3, 4, false },
	[UNIT_PERCENT] = { "%", 2, 2, 5, false },
	[UNIT_MHZ] = { "MHz", 0, 1, 4, false },
	[UNIT_WATT] = { "W", 2, 3, 6, false },
	[UNIT_JOULE] = { "J", 2, 6, 6, true },
	[UNIT_NANOJOULE] = { "nJ", 2, 4, 5, false },
	[UNIT_CELSIUS] = { "C", 0, 1, 3, false },
	[UNIT_SECOND] = { "s", 3, 6, 6, false },
	[UNIT_MICROSECOND] = { "us", 0, 0, 5, false },
	[UNIT_MILLION_PER_S] = { "M/s", 0, 3, 4, false },
	[UNIT_EPOCH] = { "s", 6, 6, 17, false },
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
	{ "other", CATEGORY_OTHER },
};

const size_t n_category_names = ARRAY_SIZE(category_names);

/* POLL, or C and a number with a few letters after it: C1E, C6SP, C3_ACPI. */
static bool could_be_state(const char *name)
{
	static const char *const endings[] = { "", "E", "N", "S", "P", "SP", "ACPI", "_ACPI" };

	if (toupper((unsigned char)name[0]) != 'C' || !isdigit((unsigned char)name[1]))
		return strcasecmp(name, "POLL") == 0;
	name += name[1] == '1' && name[2] == '0' ? 3 : 2;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (strcasecmp(name, endings[i]) == 0)
			return true;
	return false;
}

/* Two numbers: "0.1" in a name, "0_1" in a key. */
static bool could_be_domain(const char *name)
{
	static const char digits[] = "0123456789";
	const char *between = name + strspn(name, digits);

	return between > name && (*between == '.' || *between == '_') && between[1] &&
	       !between[1 + strspn(between + 1, digits)];
}

// clang-format off
#define PLACE(its_name, its_key, its_scope, its_categories, its_help) \
	{ its_name, its_key, its_help, UNIT_ID, its_scope, COMBINE_LABEL, its_categories, OFF, \
	  .methods = { { formula_amount, { its_key "_id" } } } }

#define ENGINE(idle_name, requested_name, actual_name, engine, what) \
	{ idle_name, engine "_idle_pct", "time that the " what " slept", UNIT_PERCENT, \
	  SCOPE_SYSTEM, COMBINE_MEAN, CATEGORY_GRAPHICS | CATEGORY_HWIDLE, OFF, \
	  .methods = { { formula_time_pct, { engine "_idle" } } } }, \
	{ requested_name, engine "_mhz", "the clock last requested for the " what, UNIT_MHZ, \
	  SCOPE_SYSTEM, COMBINE_MEAN, CATEGORY_GRAPHICS | CATEGORY_FREQUENCY, OFF, \
	  .methods = { { formula_millions, { engine "_frequency" } } } }, \
	{ actual_name, engine "_actual_mhz", "the " what "'s clock at the interval's end", \
	  UNIT_MHZ, SCOPE_SYSTEM, COMBINE_MEAN, CATEGORY_GRAPHICS | CATEGORY_FREQUENCY, OFF, \
	  .methods = { { formula_millions, { engine "_actual_frequency" } } } }

#define AWAKE(its_name, counter, formula, its_help) \
	{ its_name, counter "_pct", its_help, UNIT_PERCENT, SCOPE_PACKAGE, COMBINE_MEAN, \
	  CATEGORY_HWIDLE, OFF, .methods = { { formula, { counter, "reference_tsc" } } } }

#define LOW_POWER_IDLE(its_name, counter, its_help) \
	{ its_name, counter "_pct", its_help, UNIT_PERCENT, SCOPE_SYSTEM, COMBINE_MEAN, \
	  CATEGORY_HWIDLE, OFF, .methods = { { formula_time_pct, { counter } } } }

#define ROW_ID(its_name, its_key, its_scope, its_keep, its_help) \
	{ its_name, its_key, its_help, UNIT_ID, its_scope, COMBINE_LABEL, CATEGORY_TOPOLOGY, \
	  EVERYWHERE, COLUMN_ROW_ID, its_keep, .methods = { { formula_id } } }

#define RESIDENCY(its_name, counter, its_scope, its_help) \
	{ its_name, counter "_pct", its_help, UNIT_PERCENT, its_scope, COMBINE_MEAN, \
	  CATEGORY_HWIDLE, EVERYWHERE, COLUMN_SLEEP_STATE, 30, \
	  .methods = { { formula_residency, { counter, "reference_tsc" } } } }

#define IDLE_COUNT(its_name, its_key, counter, its_help) \
	{ its_name, its_key, its_help, UNIT_COUNT, SCOPE_CPU, COMBINE_SUM, CATEGORY_CPUIDLE, OFF, \
	  .methods = { { formula_amount, { counter } } }, \
	  .placeholder = "STATE", .could_be = could_be_state }

#define ENERGY(watts_name, joules_name, domain, its_scope, its_flags, its_help) \
	{ watts_name, domain "_w", "power " its_help, UNIT_WATT, its_scope, COMBINE_SUM, \
	  CATEGORY_POWER, EVERYWHERE, its_flags, KEEP_ALWAYS, \
	  { { formula_watts, { domain "_energy" } } }, .paired_key = domain "_j" }, \
	{ joules_name, domain "_j", "energy " its_help, UNIT_JOULE, its_scope, COMBINE_SUM, \
	  0, OFF, its_flags, KEEP_ALWAYS, \
	  { { formula_amount, { domain "_energy" } } }, .paired_key = domain "_w" }

/*
 * In the order in which they are shown. A row is: name, key, help;
 * unit, scope, combining, categories, appearance, flags, keep; methods.
 */
const struct column_def column_defs[] = {
	ROW_ID("Package", "package", SCOPE_PACKAGE, KEEP_ALWAYS, "the package (socket)"),
	ROW_ID("Core", "core", SCOPE_CORE, KEEP_ALWAYS, "the core within its package"),
	ROW_ID("CPU", "cpu", SCOPE_CPU, KEEP_ALWAYS, "the kernel's number for the hardware thread"),
	PLACE("Die", "die", SCOPE_DIE, CATEGORY_TOPOLOGY, "the die"),
	PLACE("L3", "l3", SCOPE_CORE, CATEGORY_TOPOLOGY, "the L3 cache that the core uses"),
	PLACE("Node", "node", SCOPE_CORE, CATEGORY_TOPOLOGY, "the NUMA node"),
	PLACE("Module", "module", SCOPE_MODULE, CATEGORY_TOPOLOGY,
	      "the group of cores that share an L2 cache"),
	{ "Type", "core_type", "on a hybrid, the type of the core: P, E or LP-E",
	  UNIT_WORD, SCOPE_CORE, COMBINE_LABEL, CATEGORY_TOPOLOGY, OFF, .word = core_kind_word,
	  .methods = { { formula_word, { "core_kind" } } } },
	PLACE("APIC", "apic", SCOPE_CPU, 0, "the low 8 bits of the CPU's APIC id"),
	PLACE("X2APIC", "x2apic", SCOPE_CPU, 0, "the CPU's whole APIC id"),
	{ "usec", "read_us", "the time that reading all the counters took",
	  UNIT_MICROSECOND, SCOPE_SYSTEM, COMBINE_MAX, 0, OFF,
	  .methods = { { formula_microseconds_between, { "sweep_start", "sweep_end" } } } },
	{ "Time_Of_Day_Seconds", "epoch_s", "the interval's end, in seconds since 1970",
	  UNIT_EPOCH, SCOPE_SYSTEM, COMBINE_MAX, 0, OFF,
	  .methods = { { formula_amount, { "date" } } } },

	ENERGY("PkgWatt", "Pkg_J", "pkg", SCOPE_PACKAGE, 0, "of the package"),
	ENERGY("CorWatt", "Cor_J", "cores", SCOPE_PACKAGE, COLUMN_MAY_NARROW,
	       "of the cores, which is part of the package's"),
	ENERGY("GFXWatt", "GFX_J", "gpu", SCOPE_PACKAGE, 0,
	       "of the integrated graphics, which is part of the package's"),
	ENERGY("RAMWatt", "RAM_J", "ram", SCOPE_PACKAGE, 0,
	       "of the memory, which is not part of the package's"),
	ENERGY("SysWatt", "Sys_J", "psys", SCOPE_SYSTEM, 0,
	       "of the platform, which includes the others"),
	{ "BatWatt", "battery_w", "the whole machine's power, while it runs on its battery",
	  UNIT_WATT, SCOPE_SYSTEM, COMBINE_SUM, CATEGORY_POWER, EVERYWHERE, 0, KEEP_ALWAYS,
	  .methods = { { formula_amount, { "battery_power" } } } },
	{ "MeterWatt", "meter_w", "the whole machine's power by its own meter, which can be slow",
	  UNIT_WATT, SCOPE_SYSTEM, COMBINE_SUM, 0, OFF, 0, KEEP_ALWAYS,
	  .methods = { { formula_amount, { "meter_power" } } } },
	{ "Limit%", "pkg_limit_pct", "package power over the long-term limit then in force",
	  UNIT_PERCENT, SCOPE_PACKAGE, COMBINE_RATIO, CATEGORY_POWER, EVERYWHERE, COLUMN_WHOLE_UNIT,
	  40, .methods = { { formula_limit, { "pkg_energy", "pkg_limit" } } } },
	{ "PKG_%", "pkg_throttled_pct", "time that the package's power limit held it back",
	  UNIT_PERCENT, SCOPE_PACKAGE, COMBINE_MEAN, CATEGORY_POWER, IN_LOGS,
	  .methods = { { formula_time_pct, { "pkg_throttled" } } } },
	{ "RAM_%", "ram_throttled_pct", "time that the memory's power limit held it back",
	  UNIT_PERCENT, SCOPE_PACKAGE, COMBINE_MEAN, CATEGORY_POWER, IN_LOGS,
	  .methods = { { formula_time_pct, { "ram_throttled" } } } },
	{ "Throttle", "throttle", "what holds the package back: none, thermal, power or prochot",
	  UNIT_WORD, SCOPE_PACKAGE, COMBINE_FLAGS, 0, OFF, .word = throttle_word,
	  .methods = { { formula_throttle,
			 { "pkg_status", "?limit_reasons", "?pkg_throttled", "?pkg_throttles" } } } },
	{ "nJ/Ins", "nj_per_instruction", "package energy over its CPUs' instructions",
	  UNIT_NANOJOULE, SCOPE_PACKAGE, COMBINE_RATIO, CATEGORY_OTHER, IN_LOGS,
	  COLUMN_WHOLE_UNIT | COLUMN_DERIVED, 42,
	  .methods = { { formula_nanojoules, { "pkg_energy", "instructions" } } } },
	RESIDENCY("Pkg%pc2", "pkg_c2", SCOPE_PACKAGE, "time that the package was in C2"),
	RESIDENCY("Pkg%pc3", "pkg_c3", SCOPE_PACKAGE, "time that the package was in C3"),
	RESIDENCY("Pkg%pc6", "pkg_c6", SCOPE_PACKAGE, "time that the package was in C6"),
	RESIDENCY("Pkg%pc7", "pkg_c7", SCOPE_PACKAGE, "time that the package was in C7"),
	RESIDENCY("Pkg%pc8", "pkg_c8", SCOPE_PACKAGE, "time that the package was in C8"),
	RESIDENCY("Pkg%pc9", "pkg_c9", SCOPE_PACKAGE, "time that the package was in C9"),
	RESIDENCY("Pk%pc10", "pkg_c10", SCOPE_PACKAGE, "time that the package was in C10"),
	LOW_POWER_IDLE("CPU%LPI", "cpu_lpi", "time that the processor was in low-power idle"),
	LOW_POWER_IDLE("SYS%LPI", "system_lpi", "time that the whole platform was in it (S0ix)"),
	AWAKE("Totl%C0", "total_c0", formula_summed_residency, "the cores' busy times, added up"),
	AWAKE("Any%C0", "any_core_c0", formula_residency, "time that any core was busy"),
	AWAKE("GFX%C0", "gpu_c0", formula_residency, "time that the graphics engine was busy"),
	AWAKE("CPUGFX%", "core_and_gpu_c0", formula_residency,
	      "time that a core and the graphics engine were both busy"),
	ENGINE("GFX%rc6", "GFXMHz", "GFXAMHz", "gpu", "graphics engine"),
	ENGINE("SAM%mc6", "SAMMHz", "SAMAMHz", "media", "media engine"),
	{ "UncMHz", "uncore_mhz", "the uncore's clock at the interval's end",
	  UNIT_MHZ, SCOPE_PACKAGE, COMBINE_MEAN, CATEGORY_UNCORE | CATEGORY_FREQUENCY, OFF,
	  .methods = { { formula_millions, { "uncore_frequency" } } } },
	{ "UMHzD.F", "uncore_D.F_mhz", "the same for uncore domain D and its fabric cluster F",
	  UNIT_MHZ, SCOPE_PACKAGE, COMBINE_MEAN, CATEGORY_UNCORE | CATEGORY_FREQUENCY, OFF,
	  .methods = { { formula_millions, { "uncore_domain_frequency" } } },
	  .placeholder = "D.F", .could_be = could_be_domain },
	{ "PkgTmp", "pkg_temp_c", "the package's temperature",
	  UNIT_CELSIUS, SCOPE_PACKAGE, COMBINE_MAX, CATEGORY_POWER | CATEGORY_TEMPERATURE,
	  EVERYWHERE, 0, 50, .methods = { { formula_amount, { "pkg_temp" } } } },

	{ "Avg_MHz", "avg_mhz", "cycles run over all the time, idle time included",
	  UNIT_MHZ, SCOPE_CPU, COMBINE_MEAN, CATEGORY_FREQUENCY, EVERYWHERE, 0, 20,
	  .methods = { { formula_millions, { "aperf" } } } },
	{ "Busy%", "busy_pct", "time spent running instructions (C0)",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_RATIO,
	  CATEGORY_FREQUENCY | CATEGORY_HWIDLE | CATEGORY_SWIDLE, EVERYWHERE, 0, KEEP_ALWAYS,
	  .methods = { { formula_residency, { "mperf", "tsc" } },
		       { formula_tick_share, { "busy_time", "idle_time", "?steal_time" } } } },
	{ "Bzy_MHz", "bzy_mhz", "the clock while busy",
	  UNIT_MHZ, SCOPE_CPU, COMBINE_RATIO, CATEGORY_FREQUENCY, EVERYWHERE, 0, KEEP_ALWAYS,
	  .methods = { { formula_busy_mhz, { "aperf", "mperf", "tsc" } } } },
	{ "TSC_MHz", "tsc_mhz", "the rate of the time stamp counter",
	  UNIT_MHZ, SCOPE_CPU, COMBINE_MEAN, CATEGORY_FREQUENCY, IN_LOGS,
	  .methods = { { formula_millions, { "tsc" } } } },
	{ "Cur_MHz", "cur_mhz", "the clock that cpufreq last saw; not a mean over the interval",
	  UNIT_MHZ, SCOPE_CPU, COMBINE_MEAN, 0, WITHOUT_APERF, 0, 90,
	  .methods = { { formula_millions, { "frequency" } } } },
	{ "Turbo", "turbo_ratio", "the clock while busy over the base frequency",
	  UNIT_RATIO, SCOPE_CPU, COMBINE_RATIO, CATEGORY_FREQUENCY, IN_LOGS, COLUMN_DERIVED, 25,
	  .methods = { { formula_turbo, { "aperf", "mperf", "tsc" } } } },
	{ "Scal%", "scalability_pct", "cycles that were not stalled: how much a higher clock helps",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_RATIO, CATEGORY_FREQUENCY, IN_LOGS, COLUMN_DERIVED, 25,
	  .methods = { { formula_scalability, { "pperf", "aperf" } } } },
	{ "Steal%", "steal_pct", "time that the host gave to others while this guest wanted it",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_RATIO, 0, IN_GUESTS, 0, 60,
	  .methods = { { formula_tick_share, { "steal_time", "busy_time", "idle_time" } } } },
	{ "IPC", "ipc", "instructions for each cycle",
	  UNIT_RATIO, SCOPE_CPU, COMBINE_RATIO, CATEGORY_OTHER, EVERYWHERE, 0, 35,
	  .methods = { { formula_ipc, { "instructions", "aperf" } },
		       { formula_ipc, { "instructions", "cycles" } } } },
	{ "IRQ", "irq", "interrupts of every kind",
	  UNIT_COUNT, SCOPE_CPU, COMBINE_SUM, CATEGORY_OTHER, IN_LOGS_OR_WITHOUT_APERF, 0, 15,
	  .methods = { { formula_amount, { "irq" } } } },
	{ "NMI", "nmi", "non-maskable interrupts",
	  UNIT_COUNT, SCOPE_CPU, COMBINE_SUM, CATEGORY_OTHER, IN_LOGS,
	  .methods = { { formula_amount, { "nmi" } } } },
	{ "SMI", "smi", "firmware interrupts; each stops every CPU, so they are not added up",
	  UNIT_COUNT, SCOPE_CPU, COMBINE_MAX, CATEGORY_OTHER, IN_LOGS,
	  .methods = { { formula_amount, { "smi" } } } },
	{ "LLCMRPS", "llc_mrefs_per_s", "millions of references to the last-level cache a second",
	  UNIT_MILLION_PER_S, SCOPE_CPU, COMBINE_SUM, CATEGORY_CACHE, OFF,
	  .methods = { { formula_millions, { "llc_references" } } } },
	{ "LLC%hit", "llc_hit_pct", "the share of them that hit",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_RATIO, CATEGORY_CACHE, OFF,
	  .methods = { { formula_hit_pct, { "llc_references", "llc_misses" } } } },
	IDLE_COUNT("STATE", "idle_STATE_count", "state_usage",
		   "times that the kernel asked for that idle state"),
	IDLE_COUNT("STATE-", "idle_STATE_above_count", "state_above",
		   "times that it woke so soon that a shallower state would have been better"),
	IDLE_COUNT("STATE+", "idle_STATE_below_count", "state_below",
		   "times that it slept so long that a deeper state would have been better"),
	/* Reading the TSC wakes each CPU, which makes it add its current sleep to the figures. */
	{ "STATE%", "idle_STATE_pct", "time for which the kernel asked for that idle state",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_MEAN, CATEGORY_PCT_IDLE,
	  IN_LOGS_OR_WITHOUT_HARDWARE_STATES, COLUMN_SLEEP_STATE, 30,
	  .methods = { { formula_time_pct, { "state_time", "tsc" } },
		       { formula_unwoken_state, { "state_time", "?idle_time", "?busy_time" } } },
	  .placeholder = "STATE", .could_be = could_be_state },
	{ "CPU%c1", "core_c1_pct", "time idle, but in no deeper state than C1",
	  UNIT_PERCENT, SCOPE_CPU, COMBINE_MEAN, CATEGORY_HWIDLE, EVERYWHERE, COLUMN_SLEEP_STATE, 30,
	  .methods = { { formula_residency, { "core_c1", "reference_tsc" } },
		       { formula_derived_c1,
			 { "mperf", "tsc", "core_c6", "?core_c3", "?core_c7" } } } },
	RESIDENCY("CPU%c3", "core_c3", SCOPE_CORE, "time that the core was in C3"),
	{ "CPU%c6", "core_c6_pct", "time that the core was in C6",
	  UNIT_PERCENT, SCOPE_CORE, COMBINE_MEAN, CATEGORY_HWIDLE, EVERYWHERE, COLUMN_SLEEP_STATE, 30,
	  .methods = { { formula_atom_c6, { "core_c6", "reference_tsc", "core_c7" },
			 topology_is_hybrid },
		       { formula_residency, { "core_c6", "reference_tsc" } } } },
	RESIDENCY("CPU%c7", "core_c7", SCOPE_CORE, "time that the core was in C7"),
	RESIDENCY("Mod%c6", "module_c6", SCOPE_MODULE,
		  "time that the cores which share an L2 cache were all in C6"),
	{ "CoreTmp", "core_temp_c", "the core's temperature",
	  UNIT_CELSIUS, SCOPE_CORE, COMBINE_MAX, CATEGORY_POWER | CATEGORY_TEMPERATURE | CATEGORY_OTHER,
	  EVERYWHERE, 0, 45, .methods = { { formula_amount, { "core_temp" } } } },
	{ "CoreThr", "core_throttle_count", "times that the core was throttled for its heat",
	  UNIT_COUNT, SCOPE_CORE, COMBINE_SUM, CATEGORY_TEMPERATURE, OFF,
	  .methods = { { formula_amount, { "core_throttles" } } } },
};
// clang-format on

const size_t n_column_defs = ARRAY_SIZE(column_defs);
