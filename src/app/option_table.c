#include "app/options.h"
#include "base/parse.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>

enum { MAX_LABELS = 64, MAX_LABEL_BYTES = 1024, MAX_REPEATS = 256 };

#define TAKER(name)                                                              \
	static const char *name(struct options *options __attribute__((unused)), \
				void *field __attribute__((unused)),             \
				const char *value __attribute__((unused)))

TAKER(take_flag)
{
	*(bool *)field = true;
	return NULL;
}

TAKER(take_text)
{
	*(const char **)field = value;
	return *value ? NULL : "a value that is not empty";
}

TAKER(take_another)
{
	names_add(field, value);
	if (((struct names *)field)->count > MAX_REPEATS)
		return "at most 256 uses";
	return *value || field == &options->prepare ? NULL : "a value that is not empty";
}

TAKER(take_list)
{
	struct names *list = field;
	size_t before = list->count;

	names_split(list, value, ", \t\r\n");
	if (list->count > 4 * (size_t)MAX_REPEATS)
		return "at most 1024 names";
	return list->count > before ? NULL : "names with commas between them";
}

TAKER(take_number)
{
	return parse_u64(value, field) && *(uint64_t *)field <= INT64_MAX ? NULL : "a whole number";
}

TAKER(take_positive)
{
	return !take_number(options, field, value) && *(uint64_t *)field
		       ? NULL
		       : "a whole number from 1 up";
}

TAKER(take_duration)
{
	return parse_duration(value, field) ? NULL : "a time such as 2, 0.5, 500ms or 1m";
}

TAKER(take_interval)
{
	if (!take_duration(options, field, value) && *(int64_t *)field >= NS_PER_MS)
		return NULL;
	return "a time from 1ms to a year, such as 1, 0.5, 500ms or 1m";
}

TAKER(take_by)
{
	char *word = alloc_string(value);

	options->by = scope_by_name(parse_trim(word));
	free(word);
	if (options->by == N_SCOPES || options->by == SCOPE_MODULE || options->by == SCOPE_DIE)
		return "cpu, core, package or system";
	return NULL;
}

TAKER(take_summary)
{
	options->by = SCOPE_SYSTEM;
	return NULL;
}

TAKER(take_cpus)
{
	int error = cpuset_parse_list(&options->cpus, value);

	options->cpu_list = value;
	if (error == -ERANGE)
		return "CPU numbers below 8192";
	return error || cpuset_next(&options->cpus, 0) < 0 ? "a list of CPUs such as 0-3,8" : NULL;
}

TAKER(take_format)
{
	char *word = alloc_string(value);

	options->format = format_by_name(parse_trim(word));
	free(word);
	return options->format ? NULL : "one of the formats that --help lists";
}

TAKER(take_csv)
{
	return take_format(options, field, "csv");
}

TAKER(take_marks)
{
	options->marks = true;
	return value ? take_text(options, &options->marks_path, value) : NULL;
}

static bool make_key(char *key)
{
	for (char *at = key; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return isalpha((unsigned char)*key) && strlen(key) < MAX_COLUMN_NAME &&
	       !key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

TAKER(take_label)
{
	const char *equals = strchr(value, '=');
	char text[MAX_LABEL_BYTES + 1];

	if (!equals || strlen(value) > MAX_LABEL_BYTES || options->n_labels == MAX_LABELS)
		return "KEY=VALUE, of up to 1024 bytes, and at most 64 times";
	struct label *label = APPEND(options->labels, options->n_labels);

	parse_one_line(text, sizeof(text), value, equals - value);
	label->key = alloc_string(parse_trim(text));
	parse_one_line(text, sizeof(text), equals + 1, strlen(equals + 1));
	label->value = alloc_string(parse_trim(text));
	if (!make_key(label->key))
		return "a KEY of letters, digits and _ that starts with a letter";
	for (const struct label *other = options->labels; other < label; other++)
		if (strcmp(other->key, label->key) == 0)
			return "each KEY once";
	return NULL;
}

#define AT(field) offsetof(struct options, field)
#define IN(subcommand) (1U << (subcommand))

enum {
	ANYWHERE = IN(N_SUBCOMMANDS) - 1,
	LIVE = ANYWHERE & ~IN(REPLAY),
	WITH_ROWS = IN(RUN) | IN(REPLAY),
	WITH_COLUMNS = WITH_ROWS | IN(BENCH),
};

// clang-format off
const struct option_row option_rows[] = {
	{ "interval", 'i', "T", WITH_ROWS | IN(WHY), take_interval, AT(period_ns),
	  "the length of a sample: 1, 0.5, 500ms, 2s, 1m" },
	{ "count", 'n', "N", WITH_ROWS, take_positive, AT(count), "stop after N samples" },
	{ "by", 0, "LEVEL", WITH_ROWS, take_by, 0, "one row for each cpu, core, package or system" },
	{ "summary", 'S', NULL, WITH_ROWS, take_summary, 0, "short for --by system" },
	{ "Summary", 0, NULL, WITH_ROWS, take_summary, 0, NULL },
	{ "cpu", 'c', "LIST", WITH_COLUMNS | IN(WHY), take_cpus, 0,
	  "only these CPUs, with their cores and packages: 0-3,8" },
	{ "show", 's', "LIST", WITH_COLUMNS, take_list, AT(column_request.show),
	  "only these columns or categories, in this order" },
	{ "hide", 0, "LIST", WITH_COLUMNS, take_list, AT(column_request.hide), "leave these columns out" },
	{ "enable", 'e', "LIST", WITH_COLUMNS, take_list, AT(column_request.enable), "these columns too" },
	{ "require", 0, "LIST", WITH_COLUMNS, take_list, AT(column_request.require),
	  "fail at once unless these columns can be measured" },
	{ "list", 'l', NULL, WITH_ROWS, take_flag, AT(list),
	  "list every column, and whether this machine has it" },
	{ "Joules", 'J', NULL, WITH_ROWS, take_flag, AT(column_request.joules),
	  "energy in place of power in the table" },
	{ "joules", 0, NULL, WITH_ROWS, take_flag, AT(column_request.joules), NULL },
	{ "add", 'a', "SPEC", IN(RUN) | IN(BENCH), take_another, AT(added),
	  "one more column, from a perf event, an MSR or a file" },
	{ "format", 'f', "FORMAT", WITH_ROWS, take_format, 0, "the format of standard output" },
	{ "csv", 0, NULL, WITH_ROWS, take_csv, 0, "short for --format csv" },
	{ "out", 'o', "FILE", WITH_COLUMNS, take_another, AT(out_paths),
	  "write to FILE, in the format of its extension; may be repeated" },
	{ "append", 0, NULL, WITH_ROWS, take_flag, AT(append),
	  "continue a log, in the columns that it has" },
	{ "label", 0, "KEY=VALUE", WITH_ROWS, take_label, 0, "a constant column in the logs" },
	{ "marks", 0, "[FIFO]", IN(RUN), take_marks, 0,
	  "begin a named phase at each line that the command writes to $PWRSTAT_MARK_FD, or "
	  "that comes from standard input or FIFO" },
	{ "user", 0, "NAME", IN(RUN) | IN(BENCH) | IN(WHY), take_text, AT(user),
	  "under sudo, run commands and make files as this user" },

	{ "verbose", 'v', NULL, IN(INFO), take_flag, AT(verbose), "also the processor's settings" },
	{ "json", 0, NULL, IN(INFO) | IN(WHY), take_flag, AT(json), "all of it, as JSON" },
	{ "check", 0, NULL, IN(WHY), take_flag, AT(check),
	  "exit with 3 if there is a cause, or 4 if privilege hides one" },
	{ "ignore", 0, "RULES", IN(WHY), take_list, AT(ignored_rules), "excuse these rules" },
	{ "pid", 0, "PID", IN(WHY), take_positive, AT(pid), "look at this process's cgroup" },
	{ "devices", 0, NULL, IN(WHY), take_flag, AT(devices),
	  "list the devices that may keep a package awake" },

	{ "runs", 'r', "N", IN(BENCH), take_positive, AT(runs), "measure each command N times" },
	{ "warmup", 'w', "N", IN(BENCH), take_number, AT(warmup), "first run each N times unmeasured" },
	{ "prepare", 'p', "CMD", IN(BENCH), take_another, AT(prepare),
	  "run CMD before each run; once for all commands, or once for each" },
	{ "name", 0, "NAME", IN(BENCH), take_another, AT(names),
	  "what to call a command; once for all, or once for each" },
	{ "no-shell", 'N', NULL, IN(BENCH), take_flag, AT(no_shell), "run the commands without sh" },
	{ "ignore-failure", 0, NULL, IN(BENCH), take_flag, AT(ignore_failure),
	  "go on when a command fails" },
	{ "seed", 0, "N", IN(BENCH), take_number, AT(seed), "repeat the same shuffled order" },
	{ "settle", 0, "T", IN(BENCH), take_duration, AT(settle_ns), "wait this long before each run" },
	{ "baseline", 0, NULL, IN(BENCH), take_flag, AT(baseline),
	  "measure idle power first, and also give the energy above it" },

	{ "from", 0, "T", IN(REPLAY), take_text, AT(from), "start this far into the recording" },
	{ "to", 0, "T", IN(REPLAY), take_text, AT(to), "stop this far into the recording" },

	{ "no-perf", 0, NULL, LIVE, take_flag, AT(no_perf), "open no perf event" },
	{ "no-msr", 0, NULL, LIVE, take_flag, AT(no_msr), "read no MSR through /dev/cpu" },
	{ "no-powercap", 0, NULL, LIVE, take_flag, AT(no_powercap), "read nothing from powercap" },
	{ "sysroot", 0, "DIR", LIVE, take_text, AT(sysroot),
	  "read sys, proc and dev under DIR, not this machine's" },
	{ "quiet", 'q', NULL, ANYWHERE, take_flag, AT(quiet), "no banner or notices" },
	{ "debug", 'd', NULL, LIVE, take_flag, AT(debug),
	  "show each perf event as it is opened, and the kernel's answer" },
	{ "help", 'h', NULL, ANYWHERE, take_flag, AT(help), "show this help" },
	{ "version", 'V', NULL, ANYWHERE, take_flag, AT(version), "show the version" },
};
// clang-format on

const size_t n_option_rows = ARRAY_SIZE(option_rows);
