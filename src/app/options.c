#include "app/options.h"

#include "base/parse.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_LABELS = 64, MAX_LABEL_BYTES = 1024, MAX_REPEATS = 256, MAX_IDLE_W = 1000000 };

OPTION_TAKER(take_flag)
{
	*(bool *)field = true;
	return NULL;
}

OPTION_TAKER(take_text)
{
	*(const char **)field = value;
	return *value ? NULL : "a value that is not empty";
}

OPTION_TAKER(take_another_or_empty)
{
	names_add(field, value);
	return ((struct names *)field)->count > MAX_REPEATS ? "at most 256 uses" : NULL;
}

OPTION_TAKER(take_another)
{
	return *value ? take_another_or_empty(options, field, value) : "a value that is not empty";
}

OPTION_TAKER(take_list)
{
	struct names *list = field;
	size_t before = list->count;

	names_split(list, value, ", \t\r\n");
	if (list->count > 4 * (size_t)MAX_REPEATS)
		return "at most 1024 names";
	return list->count > before ? NULL : "names with commas between them";
}

OPTION_TAKER(take_number)
{
	return parse_u64(value, field) && *(uint64_t *)field <= INT64_MAX ? NULL : "a whole number";
}

OPTION_TAKER(take_positive)
{
	return !take_number(options, field, value) && *(uint64_t *)field
		       ? NULL
		       : "a whole number from 1 up";
}

OPTION_TAKER(take_duration)
{
	return parse_duration(value, field) ? NULL : "a time such as 2, 0.5, 500ms or 1m";
}

OPTION_TAKER(take_interval)
{
	if (!take_duration(options, field, value) && *(int64_t *)field >= NS_PER_MS)
		return NULL;
	return "a time from 1ms to a year, such as 1, 0.5, 500ms or 1m";
}

static OPTION_TAKER(take_by)
{
	struct options *shared = options;
	char *word FREED = alloc_string(value);

	shared->by_host = strcasecmp(parse_trim(word), "host") == 0;
	shared->by = shared->by_host ? BY_SYSTEM : grouping_by_name(parse_trim(word));
	if (shared->by == N_GROUPINGS || shared->by == BY_MODULE)
		return "cpu, core, l3, type, node, die, package, system, device or host";
	return NULL;
}

OPTION_TAKER(take_who)
{
	struct options *shared = options;
	char *word FREED = alloc_string(value);
	const char *const *found = FIND_ROW(usage_by_names, !strcasecmp(*it, parse_trim(word)));

	shared->asks_who = true;
	shared->plan.by = found ? found - usage_by_names : 0;
	return found ? NULL : "name, process, unit, container, pod, namespace, cgroup or user";
}

OPTION_TAKER(take_idle_watts)
{
	struct options *shared = options;
	struct names figures FREED_BY(names_free) = { 0 };

	names_split(&figures, value, ",");
	bool is_valid = figures.count && figures.count <= MAX_IDLE_FIGURES;

	for (shared->n_idle = 0; is_valid && shared->n_idle < figures.count; shared->n_idle++) {
		char *figure = figures.items[shared->n_idle], *last = figure + strlen(figure) - 1;
		double *watts = &shared->idle_w[shared->n_idle];

		if (*last == 'W' || *last == 'w')
			*last = '\0';
		is_valid = parse_double(figure, watts) && *watts >= 0 && *watts <= MAX_IDLE_W;
	}
	return is_valid ? NULL : "watts, such as 220, or one figure for each package: 80,140";
}

OPTION_TAKER(take_format)
{
	struct options *shared = options;
	char *word FREED = alloc_string(value);

	shared->format = format_by_name(shared->formats, parse_trim(word));
	return shared->format ? NULL : "one of the formats that --help lists";
}

static OPTION_TAKER(take_marks)
{
	struct options *shared = options;

	shared->marks = true;
	return value ? take_text(options, &shared->marks_path, value) : NULL;
}

static OPTION_TAKER(take_label)
{
	struct options *shared = options;
	const char *equals = strchr(value, '=');
	char text[MAX_LABEL_BYTES + 1];

	if (!equals || strlen(value) > MAX_LABEL_BYTES || shared->n_labels == MAX_LABELS)
		return "KEY=VALUE, of up to 1024 bytes, and at most 64 times";
	struct label *label = APPEND(shared->labels, shared->n_labels);

	parse_one_line(text, sizeof(text), value, equals - value);
	label->key = alloc_string(parse_trim(text));
	parse_one_line(text, sizeof(text), equals + 1, strlen(equals + 1));
	label->value = alloc_string(parse_trim(text));
	for (char *at = label->key; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (!key_is_valid(label->key))
		return "a KEY of letters, digits and _ that starts with a letter";
	return FIND(shared->labels, shared->n_labels - 1, !strcmp(it->key, label->key))
		       ? "each KEY once"
		       : NULL;
}

static OPTION_TAKER(take_factor)
{
	struct factor *factor = field;
	bool is_pue = factor == &((struct options *)options)->factors.items[FACTOR_PUE];

	factor->is_given = true;
	if (parse_double(value, &factor->value) && factor->value >= is_pue && factor->value <= 1e9)
		return NULL;
	return is_pue ? "a factor of 1 or more, such as 1.4"
		      : "a number from 0 up, without a unit, such as 350 or 0.25";
}

#define AT(field) offsetof(struct options, field)

// clang-format off
const struct option_row interval_option[] = {
	{ "interval", 'i', "T", take_interval, AT(period_ns),
	  "the length of a sample: 1, 0.5, 500ms, 2s, 1m" },
	{ 0 }
};

const struct option_row count_options[] = {
	{ "count", 'n', "N", take_positive, AT(count), "stop after N samples" },
	{ "duration", 0, "T", take_interval, AT(duration_ns), "stop after this long: 30, 10m, 8h" },
	{ 0 }
};

/* The column is shown too, so that it is measured and its name is checked. */
static OPTION_TAKER(take_sort)
{
	struct column_request *request = field;

	request->sort = value;
	names_add(&request->enable, value);
	return NULL;
}

const struct option_row row_options[] = {
	{ "by", 0, "LEVEL", take_by, 0, "one row for each cpu, core, l3, type, node, die, package, system, device or a job's host" },
	{ "summary", 'S', NULL, take_by, 0, "short for --by system", .implies = "system" },
	{ "Summary", 0, NULL, take_by, .implies = "system" },
	{ "sort", 0, "COLUMN", take_sort, AT(column_request),
	  "order the rows by that column, highest first",
	  .is_rare = true },
	{ "top", 0, "N", take_positive, AT(column_request.top),
	  "keep the first N rows; without --sort, the busiest" },
	{ "list", 'l', NULL, take_flag, AT(list),
	  "list every column, and whether this machine has it" },
	{ "Joules", 'J', NULL, take_flag, AT(column_request.joules),
	  "energy in place of power in the table",
	  .is_rare = true },
	{ "joules", 0, NULL, take_flag, AT(column_request.joules) },
	{ 0 }
};

const struct option_row cpu_option[] = {
	{ "cpu", 'c', "LIST", take_text, AT(cpu_list), "only these CPUs: 0-3,8 or P, E, node1, package0" },
	{ 0 }
};

const struct option_row column_options[] = {
	{ "show", 's', "LIST", take_list, AT(column_request.show),
	  "only these columns or categories, in this order" },
	{ "hide", 0, "LIST", take_list, AT(column_request.hide), "leave these columns out",
	  .is_rare = true },
	{ "enable", 'e', "LIST", take_list, AT(column_request.enable), "these columns too",
	  .is_rare = true },
	{ "require", 0, "LIST", take_list, AT(column_request.require),
	  "fail at once unless these columns can be measured",
	  .is_rare = true },
	{ "gpu", 0, "LIST", take_text, AT(gpu_list), "only these GPUs, by index or PCI address",
	  .is_rare = true },
	{ 0 }
};

const struct option_row add_option[] = {
	{ "add", 'a', "SPEC", take_another, AT(added),
	  "one more column, from a perf event, an MSR or a file",
	  .is_rare = true },
	{ 0 }
};

const struct option_row output_options[] = {
	{ "format", 'f', "FORMAT", take_format, 0, "the format of standard output" },
	{ "json", 0, NULL, take_format, 0, "short for --format json", .implies = "json" },
	{ "out", 'o', "FILE", take_another, AT(out_paths),
	  "write to FILE in its extension's format; repeatable" },
	{ 0 }
};

const struct option_row log_options[] = {
	{ "csv", 0, NULL, take_format, 0, "short for --format csv", .implies = "csv" },
	{ "append", 0, NULL, take_flag, AT(append), "continue a log, in the columns that it has",
	  .is_rare = true },
	{ 0 }
};

const struct option_row label_option[] = {
	{ "label", 0, "KEY=VALUE", take_label, 0, "a constant column in the logs",
	  .is_rare = true },
	{ 0 }
};

const struct option_row factor_options[] = {
	{ "co2", 0, "G_PER_KWH", take_factor, AT(factors.items[FACTOR_CO2]),
	  "add the emissions; see also --price and --pue", .is_exact = true },
	{ "price", 0, "PER_KWH", take_factor, AT(factors.items[FACTOR_PRICE]),
	  "add the cost of the energy", .is_exact = true, .is_rare = true },
	{ "pue", 0, "FACTOR", take_factor, AT(factors.items[FACTOR_PUE]),
	  "count the facility's overhead into both", .is_exact = true, .is_rare = true },
	{ "trace-with", 0, "FILE", take_text, AT(trace_with),
	  "make -o NAME.trace a copy of this PyTorch or Chrome trace, with the power added",
	  .is_exact = true, .is_rare = true },
	{ 0 }
};

const struct option_row marks_option[] = {
	{ "marks", 0, "[FIFO]", take_marks, 0,
	  "begin a phase at each line that the command writes to $PWRSTAT_MARK_FD, or to FIFO" },
	{ 0 }
};

const struct option_row user_option[] = {
	{ "user", 0, "NAME", take_text, AT(user),
	  "under sudo, run commands and make files as this user" },
	{ 0 }
};

const struct option_row machine_options[] = {
	{ "no-perf", 0, NULL, take_flag, AT(no_perf), "open no perf event",
	  .is_rare = true },
	{ "no-msr", 0, NULL, take_flag, AT(no_msr), "read no MSR through /dev/cpu",
	  .is_rare = true },
	{ "no-powercap", 0, NULL, take_flag, AT(no_powercap), "read nothing from powercap",
	  .is_rare = true },
	{ "sysroot", 0, "DIR", take_text, AT(sysroot),
	  "read sys, proc and dev under DIR, not this machine's",
	  .is_rare = true },
	{ "debug", 'd', NULL, take_flag, AT(debug),
	  "show each perf event as it is opened, and the kernel's answer",
	  .is_rare = true },
	{ 0 }
};

const struct option_row common_options[] = {
	{ "quiet", 'q', NULL, take_flag, AT(quiet), "no banner or notices" },
	{ "help", 'h', NULL, take_flag, AT(help), "show this help" },
	{ "help-all", 0, NULL, take_flag, AT(help_all), "show every option, format and category of columns",
	  .is_exact = true },
	{ "version", 'V', NULL, take_flag, AT(version), "show the version" },
	{ 0 }
};
// clang-format on
