/* A column, described once for every machine. Selection, help and all formats read these rows. */
#pragma once

#include "sample/interval.h"

enum { MAX_INPUTS = 6, MAX_METHODS = 4 };

/* One input of a formula, in base units. */
struct operand {
	double amount;  /* a count's rise, or a level */
	double per_s;   /* the rise over the counter's own elapsed time, or the level again */
	double seconds; /* that time */
	uint64_t bits;
	bool known;   /* always so, unless the input is optional; the rest is then 0 */
	bool is_lost; /* it is optional and should have been measured, but was not */
};

struct operands {
	struct operand in[MAX_INPUTS];
	const struct topology *topology;
	const struct interval *interval;
	const struct cpu *cpu;       /* the unit's first */
	const struct device *device; /* for a column of SCOPE_DEVICE */
	enum grouping by;            /* whose id a column of ids gives */
};

/*
 * One unit's value is top / bottom, and there is none unless the bottom is above 0. Under
 * COMBINE_RATIO the bottom is also its weight.
 */
struct fraction {
	union {
		double top;
		uint64_t bits;    /* for UNIT_HEX */
		const char *text; /* for UNIT_TEXT */
	};
	double bottom;
};

typedef struct fraction formula_fn(const struct operands *of);

/*
 * One way to work a column out. An input whose name starts with '?' is optional. One that starts
 * with '+' is left out if the machine lacks it, and is otherwise needed.
 */
struct column_method {
	formula_fn *formula;
	const char *inputs[MAX_INPUTS];                   /* counters' names */
	bool (*applies)(const struct topology *topology); /* optional */
	enum device_set devices; /* if set, an input of the devices is added up over these */
	bool holds_parts;        /* it is one reading, which is held against the parts inside it */
	bool needs_all_variants; /* of its first input */
	bool explains;           /* if no method works, its reason wins a tie with an earlier one */
};

/* How the values of finer units make up a row's. */
enum combine {
	COMBINE_SUM,   /* missing if any online member is */
	COMBINE_MEAN,  /* these use the members that were measured, if that is most of them */
	COMBINE_RATIO, /* summed tops over summed bottoms */
	COMBINE_MAX,
	COMBINE_FLAGS,
	COMBINE_NONE,  /* wider rows have no value */
	COMBINE_LABEL, /* likewise, and it is repeated on each narrower row */
};

/* Whether the values are quantities, and not flags, words or labels. */
static inline bool combine_is_arithmetic(enum combine combine)
{
	return combine <= COMBINE_MAX;
}

enum column_unit {
	UNIT_ID,
	UNIT_WORD, /* the definition's word() names the value */
	UNIT_TEXT, /* the machine's own words, which an output must quote or escape */
	UNIT_HEX,
	UNIT_COUNT,
	UNIT_NUMBER,
	UNIT_RATIO,
	UNIT_PERCENT,
	UNIT_MHZ,
	UNIT_WATT,
	UNIT_KILOWATT, /* only in charts */
	UNIT_JOULE,
	UNIT_NANOJOULE,
	UNIT_CELSIUS,
	UNIT_SECOND,
	UNIT_MICROSECOND,
	UNIT_MILLION_PER_S,
	UNIT_EPOCH, /* seconds since 1970 */
};

struct unit_style {
	const char *symbol;
	int table_decimals, log_decimals;
	int table_width; /* of a usual value */
	bool is_amount;  /* it grows with the interval, so no part of that may be missing */
};

enum category {
	CATEGORY_TOPOLOGY = 1 << 0,
	CATEGORY_FREQUENCY = 1 << 1,
	CATEGORY_HWIDLE = 1 << 2,
	CATEGORY_PCT_IDLE = 1 << 3,
	CATEGORY_CPUIDLE = 1 << 4,
	CATEGORY_SWIDLE = 1 << 5,
	CATEGORY_POWER = 1 << 6,
	CATEGORY_TEMPERATURE = 1 << 7,
	CATEGORY_CACHE = 1 << 8,
	CATEGORY_OTHER = 1 << 9,
	CATEGORY_GRAPHICS = 1 << 10,
	CATEGORY_UNCORE = 1 << 11,
	CATEGORY_DEVICES = 1 << 12,
};

/* Columns that come from the same hardware, and so are there or missing together. */
enum family {
	FAMILY_NONE,
	FAMILY_POWER,
	FAMILY_MACHINE_POWER,
	FAMILY_THROTTLING,
	FAMILY_FREQUENCY,
	FAMILY_LOAD,
	FAMILY_INSTRUCTIONS,
	FAMILY_CORE_STATES,
	FAMILY_PACKAGE_STATES,
	FAMILY_IDLE_REQUESTS,
	FAMILY_TEMPERATURE,
	FAMILY_INTERRUPTS,
	FAMILY_UNCORE,
	FAMILY_GRAPHICS,
	N_FAMILIES
};

/* Where a column stands without being asked for. Any one of its conditions is enough. */
enum appearance {
	OFF = 0,
	EVERYWHERE = 1 << 0,
	IN_LOGS = 1 << 1,
	IN_GUESTS = 1 << 2,
	WITH_DEVICES = 1 << 3,
	WITHOUT_APERF = 1 << 4,
	WITHOUT_HARDWARE_STATES = 1 << 5,
};

enum column_flag {
	COLUMN_ROW_ID = 1 << 0,      /* it tells rows apart, and always comes first */
	COLUMN_WHOLE_UNIT = 1 << 1,  /* its inputs are added up to its scope before the formula */
	COLUMN_MAY_NARROW = 1 << 2,  /* it is a core's figure if its counter is */
	COLUMN_SLEEP_STATE = 1 << 3, /* a residency; a block lists its shallowest first */
	COLUMN_ADDED = 1 << 4,       /* by the user, and so shown whatever else is */
	COLUMN_DERIVED = 1 << 5,     /* a ratio that the table gives only in a command's totals */
	COLUMN_CHIEF = 1 << 6,       /* a family that has none of these has something to explain */
	COLUMN_GIVES_WAY = 1 << 7,   /* its key is newer than users' labels, which may have it */
};

/* What a figure is good for. Of those with one role, columns_best() picks by rank. */
enum column_role {
	NO_ROLE,
	ROLE_POWER, /* of the machine, or of as much of it as can be measured */
	ROLE_ENERGY,
	ROLE_CLOCK,
	ROLE_HEAT,
	ROLE_LOAD,
	ROLE_PACKAGE_PART, /* power that is part of the package's */
};

enum { WORST_RANK = 5 };

/* On a narrow terminal the lowest go first. */
enum { KEEP_ALWAYS = 100 };

struct column_def {
	const char *name, *key, *help;
	enum column_unit unit;
	enum scope scope;
	enum combine combine;
	unsigned categories;
	unsigned appears;
	unsigned flags;
	int keep;
	struct column_method methods[MAX_METHODS]; /* best first */
	enum family family;
	enum column_role role;
	int rank; /* within its role, from 1 for the best; 0 if it never stands for the role */
	const char *label;      /* a word or two that set it apart from its like; optional */
	const char *paired_key; /* power and energy name each other */
	const char *(*word)(unsigned value);

	/*
	 * If set, there is one column for each variant of the first input, which takes the place of
	 * this part of the name and key. could_be() knows the variants of other machines.
	 */
	const char *placeholder;
	bool (*could_be)(const char *variant);
};

struct category_name {
	const char *name;
	unsigned categories; /* 0 for every column */
};

extern const struct column_def column_defs[];
extern const size_t n_column_defs;
extern const struct category_name category_names[];
extern const size_t n_category_names;
extern const char *const family_names[N_FAMILIES];
extern const struct unit_style unit_styles[];
