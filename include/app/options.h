/*
 * The options that several subcommands share, and the rows that describe any option for both
 * parsing and help; and the formats that they choose. A subcommand's own struct of options starts
 * with a `struct options`.
 */
#pragma once

#include "format/format.h"

enum { MAX_IDLE_FIGURES = 64 };

struct options {
	char *const *argv;
	const struct format *const *formats; /* those that the subcommand writes */
	struct names operands;
	char *const *command; /* what follows "--", or NULL */
	bool help, help_all, version, quiet;

	/* What is measured. */
	const char *sysroot;
	const char *cpu_list, *gpu_list; /* as typed; NULL for all */
	struct column_request column_request;
	struct names added;
	bool no_perf, no_msr, no_powercap, debug, list;
	int tjmax_c;          /* 0: the processor's own */
	bool shows_only_rows; /* so columns that --show leaves out need not be looked for */

	/* Among whom the energy is shared out. */
	bool asks_who; /* so the plan's `by` was chosen */
	struct usage_plan plan;
	double idle_w[MAX_IDLE_FIGURES];
	size_t n_idle;

	/* When. */
	int64_t period_ns;   /* 0 if not given */
	int64_t duration_ns; /* likewise */
	uint64_t count;      /* likewise */
	bool marks;
	const char *marks_path;

	/* Where it goes. */
	enum grouping by;            /* N_GROUPINGS if not given */
	const struct format *format; /* NULL if not given */
	struct names out_paths;
	const char *trace_with;
	bool append, totals_only, by_host;
	struct label *labels;
	size_t n_labels;
	const char *user;
	struct factors factors;
};

/* Stores one value at `field`, a part of `options`. Returns NULL, or what it should have been. */
typedef const char *option_taker(void *options, void *field, const char *value);

#define OPTION_TAKER(name)                                      \
	const char *name(void *options __attribute__((unused)), \
			 void *field __attribute__((unused)),   \
			 const char *value __attribute__((unused)))

/* A table of these ends with a zeroed row. */
struct option_row {
	const char *name;
	char letter; /* or 0 */

	/*
	 * The value's name in the help: NULL for none, "[FIFO]" if it is optional, "NAME MIN MAX"
	 * for several, which are taken one after the other.
	 */
	const char *argument;
	option_taker *take;
	size_t field_offset;
	const char *help;    /* NULL hides the row */
	int refusal;         /* the exit status after a bad value, if it is not the usual one */
	bool is_exact;       /* it cannot be abbreviated, and so spoils no other's abbreviation */
	bool is_rare;        /* only --help-all shows it */
	const char *implies; /* the value of one that takes none, and is short for another */
};

option_taker take_flag;     /* bool */
option_taker take_text;     /* const char *, not empty */
option_taker take_number;   /* uint64_t, up to INT64_MAX */
option_taker take_positive; /* likewise, from 1 */
option_taker take_duration; /* int64_t, in nanoseconds */
option_taker take_interval; /* likewise, from 1 ms */

/* These set their own fields of the options. */
option_taker take_format, take_who, take_idle_watts;

/* These three fill a `struct names`, which options_free() frees. */
option_taker take_list; /* names with commas between them */
option_taker take_another;
option_taker take_another_or_empty;

/* The shared groups. */
extern const struct option_row interval_option[]; /* -i */
extern const struct option_row count_options[];   /* -n, --duration */
extern const struct option_row row_options[];     /* --by, -S, -l, -J */
extern const struct option_row cpu_option[];      /* -c */
extern const struct option_row column_options[];  /* -s, --hide, -e, --require */
extern const struct option_row add_option[];      /* -a */
extern const struct option_row output_options[];  /* -f, --json, -o */
extern const struct option_row log_options[];     /* --csv, --append */
extern const struct option_row label_option[];    /* --label */
extern const struct option_row factor_options[];  /* --co2, --price, --pue, --trace-with */
extern const struct option_row marks_option[];    /* --marks */
extern const struct option_row user_option[];     /* --user */
extern const struct option_row machine_options[]; /* --no-perf and the like, --sysroot, -d */
extern const struct option_row common_options[];  /* -q, -h, -V */

/* Formats. A list of them ends with NULL, and its first is the default. */

/* Those for the intervals of a run, live or replayed; and those that can show its usage. */
extern const struct format *const interval_formats[], *const usage_formats[];

/* By name, or by the path's extension before any .zst, in any letter case; or NULL. */
const struct format *format_by_name(const struct format *const *formats, const char *name);
const struct format *format_for_path(const struct format *const *formats, const char *path);

/* That of the path's extension, or else of -f, or else the default. The path may be NULL. */
const struct format *format_chosen(const struct options *options, const char *path);

/* Whether -f or -o asks for a format of that kind, or of that name. */
bool format_is_chosen(const struct options *options, enum format_kind kind);
bool format_is_named(const struct options *options, const char *name);

/* Warns if the path, which may be NULL, ends as files of another format do. */
void format_check_path(const struct format *format, const char *path);
