/* The rules of `pwrstat why`: rows in a table, each of which judges the evidence by itself. */
#pragma once

#include "text/markup.h"
#include "why/evidence/evidence.h"

enum verdict { VERDICT_OK, VERDICT_UNKNOWN, VERDICT_SUSPECT, VERDICT_CAUSE };
static const char *const verdict_names[] = { "ok", "unknown", "suspect", "cause" };

enum { NO_PACKAGE = -1 };

struct finding {
	int rule;                  /* enum rule_id */
	const struct evidence *of; /* what it was reached from */
	int package;               /* the index of the one that the rule judges, or NO_PACKAGE */
	struct cpuset cpus;        /* those that it concerns; empty for all */
	enum verdict verdict;
	bool is_harmless; /* a cause that is no fault, such as running at the rated power */
	bool is_ignored;
	bool is_moot; /* it is unknown because the rule does not apply, which is not worth a line */
	bool was_cause;    /* by its rule alone, before the others were considered */
	struct reason gap; /* of an unknown: what could not be read, and what would help */
	struct text title; /* what is wrong, in a line; an unknown has one if something was seen */
	struct text evidence, advice, command, risk;
};

/* The order in which findings are shown. */
enum rank { RANK_CAUSE, RANK_SUSPECT, RANK_UNCONFIRMED, RANK_NOTE, RANK_UNSHOWN };

enum rank finding_rank(const struct finding *finding);

static inline bool finding_wants_privilege(const struct finding *finding)
{
	return finding->gap.obstacle == OBSTACLE_DENIED;
}

/* Takes the verdict back, and frees the words. */
void finding_withdraw(struct finding *finding);

/* Adds to the evidence. That is all that it takes to pass. */
#define finding_show(finding, ...) text_add_format(&(finding)->evidence, __VA_ARGS__)
#define finding_ok finding_show

/* Adds the figure in those words, unless it is NAN. */
#define text_add_known(text, format, value) \
	(isnan(value) ? (void)0 : text_add_format(text, format, value))

/* Gives the verdict and the title. A fault that follows an unknown is unconfirmed. */
void finding_fault(struct finding *finding, enum verdict verdict, const char *title, ...)
	PRINTF_LIKE(3);

/* Turns the verdict into unknown. What was seen of a fault is kept, and shown as unconfirmed. */
void finding_unknown(struct finding *finding, const struct reason *gap);

/* These give up for lack of something. The last blames a hypervisor, or else any gap, first. */
void finding_absent(struct finding *finding, const char *cause, const char *cure);
void finding_moot(struct finding *finding, const char *cause);
void finding_unseen(struct finding *finding, const struct reason *gap, const char *cause);

/* These give up, and return true, unless the machine is known to be quiet, or has idle states. */
bool finding_needs_quiet(struct finding *finding);
bool finding_needs_states(struct finding *finding);

void finding_show_holders(struct finding *finding, const struct holders *holders, size_t most);

/* Names the likeliest device that may not sleep, and its cure. */
void finding_name_devices(struct finding *finding);

/* Each adds a step to the command. The value and the CPUs' file are pwrstat's own words. */
void finding_run(struct finding *finding, const char *command);
void finding_write(struct finding *finding, const char *value, const char *path);
void finding_write_cpus(struct finding *finding, const char *value, const struct cpuset *cpus,
			const char *file);

/* What is at fault, and the way out. All but the first two may be NULL. */
struct remedy {
	const char *evidence, *advice, *risk;
	const char *value, *file; /* what to write, if anything; a relative file is each CPU's */
};

void finding_remedy(struct finding *finding, struct remedy remedy);
#define finding_advise(finding, ...) finding_remedy(finding, (struct remedy){ "", __VA_ARGS__ })

#define MORE_HEAT "more heat and power."
#define NO_POLICY "no cpufreq driver shows the clock's settings"

/* "CPU 2" or "CPUs 0-3,8", in full: no list takes four bytes for each CPU. */
struct cpus_phrase {
	char text[4 * MAX_CPUS];
};

struct cpus_phrase phrase_cpus(const struct cpuset *cpus);

/* "the processor", or "package 1" where there are several. */
struct phrase phrase_package(const struct evidence *evidence, int package);

/* Each is NAN unless it is known. The share of the time in suspend is so if it may be too low. */
double package_rated_w(const struct evidence *evidence, int package);
double suspends_hardware_pct(const struct suspends *suspends);
double suspends_drain_pct_per_h(const struct evidence *evidence);

/*
 * To blame a setting is to claim that it keeps some figure under a ceiling, so a rule blames
 * nothing that the figure, as measured, went beyond. This tells that for a CPU's idle states.
 */
bool sleep_went_beyond(const struct seen_cpu *cpu, ptrdiff_t state);

/*
 * Each rule: its constant, its id, which judge_ID() bears too, and the rest of its struct rule.
 * BY() is the bit of another rule, and IN() that of an input.
 */
// clang-format off
#define RULES(RULE) \
	RULE(GUEST, guest, "virtualisation") \
	RULE(BUSY, busy, "load") \
	RULE(IDLE_POLL, idle_poll, "idle spinning", \
	     .also_reads = IN(ACTIVE_TIME), .shows_causes_to_all = true, .explained_by = STATE_BARRED) \
	RULE(NO_IDLE_DRIVER, no_idle_driver, "the sleep driver", \
	     .explained_by = BY(IDLE_POLL), .always_yields = true) \
	RULE(STATE_DISABLED, state_disabled, "disabled states", HAS_STATES) \
	RULE(LATENCY_LIMIT, latency_limit, "wake-time limits", HAS_STATES, \
	     .needs = IN(LATENCY), .explained_by = BY(IDLE_POLL)) \
	RULE(WAKEUPS, wakeups, "wake-ups", HAS_STATES | IS_QUIET, \
	     .explained_by = BY(IDLE_POLL) | STATE_BARRED) \
	RULE(DEMOTION, demotion, "core sleep", \
	     .needs = IN(CORE_SLEEP), .explained_by = CPUS_KEPT_AWAKE, .always_yields = true) \
	RULE(FIRMWARE_LIMIT, firmware_limit, "the firmware's sleep limit", .per_package = true) \
	RULE(PACKAGE_BLOCKED, package_blocked, "package sleep", .per_package = true, \
	     .needs = IN(PACKAGE_SLEEP), .explained_by = PACKAGE_KEPT_AWAKE) \
	RULE(THERMAL_THROTTLE, thermal_throttle, "overheating", .per_package = true, \
	     .also_reads = IN(STATUS)) \
	RULE(POWER_CAP, power_cap, "power limits", .per_package = true, \
	     .needs = IN(THROTTLED_TIME), .also_reads = IN(WATTS) | IN(STATUS) | IN(POWER_LIMITS)) \
	RULE(FREQUENCY_CAP, frequency_cap, "clock limits", \
	     .also_reads = IN(ACTIVE_TIME) | IN(REGISTERS)) \
	RULE(PROCHOT, prochot, "forced slowdowns", .per_package = true, \
	     .needs = IN(STATUS) | IN(CLOCK), \
	     .explained_by = BY(THERMAL_THROTTLE) | BY(POWER_CAP) | BY(FREQUENCY_CAP)) \
	RULE(CGROUP_QUOTA, cgroup_quota, "CPU quotas") \
	RULE(SMI, smi, "firmware interrupts", .needs = IN(SMI)) \
	RULE(PERFORMANCE_BIAS, performance_bias, "the power profile", .needs = IN(CLOCK)) \
	RULE(IDLE_POWER, idle_power, "idle power", IS_QUIET, .per_package = true, \
	     .explained_by = PACKAGE_KEPT_AWAKE) \
	RULE(BACKLIGHT, backlight, "the screen", ON_BATTERY) \
	RULE(GPU_AWAKE, gpu_awake, "the GPU", ON_BATTERY) \
	RULE(BATTERY_DRAIN, battery_drain, "the battery's drain", ON_BATTERY) \
	RULE(BATTERY_WORN, battery_worn, "battery wear", HAS_BATTERY) \
	RULE(SUSPEND_FAILED, suspend_failed, "failed suspends") \
	RULE(SUSPEND_SHALLOW, suspend_shallow, "sleep in suspend") \
	RULE(SUSPEND_DRAIN, suspend_drain, "drain in suspend", ON_BATTERY)
// clang-format on

#define RULE_CONSTANT(constant, ...) RULE_##constant,
enum rule_id { RULES(RULE_CONSTANT) N_RULES };

/* The rules from here on are about speed and power; those before, about sleep. */
enum { FIRST_SPEED_RULE = RULE_THERMAL_THROTTLE };

/* Those before this one need a watch of a machine that is awake. */
enum { FIRST_HISTORY_RULE = RULE_BATTERY_WORN };

/* A bit for each rule, by its id. */
typedef unsigned rule_set;
_Static_assert(N_RULES < 8 * sizeof(rule_set), "a rule_set has a bit for each rule");

#define RULE_BIT(name) (1U << RULE_##name)
#define ALL_RULES ((1U << N_RULES) - 1)

/* The finding comes empty, but for its `package` and that package's `cpus`. */
typedef void judge_fn(const struct evidence *evidence, struct finding *finding);
#define RULE_JUDGE(constant, id, ...) judge_fn judge_##id;
RULES(RULE_JUDGE)

enum premise { HAS_STATES = 1, IS_QUIET = 2, HAS_BATTERY = 4, ON_BATTERY = 8 | HAS_BATTERY };

struct rule {
	const char *id;
	judge_fn *judge;
	const char *topic; /* in plain words, for the list of what was not tested */
	unsigned only_if;  /* bits of enum premise: without them it is not asked, and is unknown */
	bool per_package;  /* it is asked once for each watched package */

	/*
	 * Bits of enum rule_input. Nothing is cleared unless what the rule `needs` was read. If
	 * privilege hides any of either set, only a proven fault stands, and any other verdict is
	 * unknown.
	 */
	unsigned needs, also_reads;
	bool shows_causes_to_all; /* privilege would add no more than a suspect */

	rule_set explained_by; /* a cause among these rules clears what this one suspects */
	bool always_yields;    /* it also clears what this one would call a cause */
};

extern const struct rule rules[N_RULES];

/* The statuses of --check. */
enum health { HEALTH_GOOD = 0, HEALTH_FAULTY = 3, HEALTH_HIDDEN_BY_PRIVILEGE = 4 };

struct diagnosis {
	struct finding *findings; /* in the order of the rules, and of the packages */
	size_t count;
	struct finding *worst[N_RULES]; /* it stands for the rule as a whole; NULL if not judged */
	enum health health;
	struct finding **shown;   /* those that have something to report, the worst first */
	size_t n_shown, n_faults; /* the faults are all but the notes at the end */
};

#define FOR_EACH_FINDING(one, diagnosis) for (EACH(one, (diagnosis)->findings, (diagnosis)->count))

/* Replaces the diagnosis, which starts zeroed. Rules in `ignored` are judged, but do not count. */
void diagnose(struct diagnosis *diagnosis, const struct evidence *evidence, rule_set judged,
	      rule_set ignored);

void diagnosis_free(struct diagnosis *diagnosis);

/* One of the devices that package_blocked lists, as a suspect of its own. Withdraw it later. */
struct finding finding_of_device(const struct evidence *evidence,
				 const struct sleep_blocker *device);
