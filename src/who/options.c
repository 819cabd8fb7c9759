#include "who/options.h"

#include "base/parse.h"
#include "who/output/report.h"

#include <strings.h>

#define MAX_IDLE_W 1e6

static OPTION_TAKER(take_by)
{
	enum who_by *by = field;
	char *word = alloc_string(value);
	const char *trimmed = parse_trim(word);

	for (*by = 0; *by < N_WHO_BY && strcasecmp(trimmed, who_by_names[*by]) != 0;)
		++*by;
	free(word);
	return *by < N_WHO_BY ? NULL : "name, process, unit, container, cgroup or user";
}

static OPTION_TAKER(take_idle_watts)
{
	struct who_options *own = options;
	struct names figures = { 0 };

	names_split(&figures, value, ",");
	bool is_valid = figures.count && figures.count <= MAX_IDLE_FIGURES;

	for (own->n_idle = 0; is_valid && own->n_idle < figures.count; own->n_idle++) {
		char *figure = figures.items[own->n_idle], *last = figure + strlen(figure) - 1;
		double *watts = &own->idle_w[own->n_idle];

		if (*last == 'W' || *last == 'w')
			*last = '\0';
		is_valid = parse_double(figure, watts) && *watts >= 0 && *watts <= MAX_IDLE_W;
	}
	names_free(&figures);
	return is_valid ? NULL : "watts, such as 220, or one figure for each package: 80,140";
}

static OPTION_TAKER(take_csv)
{
	((struct options *)options)->format = &who_csv_format;
	return NULL;
}

#define AT(field) offsetof(struct who_options, field)

// clang-format off
const struct option_row who_option_rows[] = {
	{ "by", 0, "WHAT", take_by, AT(by),
	  "one row for each name, process, unit, container, cgroup or user" },
	{ "wakeups", 0, NULL, take_flag, AT(wakeups), "rank what ends the CPUs' sleep, not power" },
	{ "top", 0, "N", take_positive, AT(top), "show the first N, and the rest as (others)" },
	{ "idle-watts", 0, "W", take_idle_watts, 0,
	  "what the idle packages draw: in all, or each, as in 80,140" },
	{ "csv", 0, NULL, take_csv, 0, "short for --format csv" },
	{ 0 }
};
// clang-format on
