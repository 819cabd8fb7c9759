/* Parses what --add asks for, and makes a counter and a column of it. */
#include "column/addition.h"

#include "base/parse.h"
#include "column/formulas.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define BLANKS " \t\r\n"

enum choice { CHOICE_SCOPE, CHOICE_IS_32_BITS, CHOICE_FORMAT, CHOICE_IN_MICROSECONDS, N_CHOICES };

/* Each choice's default is 0. */
static const struct keyword {
	const char *word;
	enum choice choice;
	int value;
} keywords[] = {
	{ "cpu", CHOICE_SCOPE, SCOPE_CPU },           { "core", CHOICE_SCOPE, SCOPE_CORE },
	{ "package", CHOICE_SCOPE, SCOPE_PACKAGE },   { "u64", CHOICE_IS_32_BITS, false },
	{ "u32", CHOICE_IS_32_BITS, true },           { "delta", CHOICE_FORMAT, ADDED_DELTA },
	{ "percent", CHOICE_FORMAT, ADDED_PERCENT },  { "raw", CHOICE_FORMAT, ADDED_RAW },
	{ "average", CHOICE_FORMAT, ADDED_AVERAGE },  { "cycles", CHOICE_IN_MICROSECONDS, false },
	{ "seconds", CHOICE_IN_MICROSECONDS, false }, { "usec", CHOICE_IN_MICROSECONDS, true },
};

struct parser {
	struct origin *origin;
	struct keyword chosen[N_CHOICES];
	const char *name, *meter_word, *scale_part;
	struct reason *why;
};

static int refuse(const struct parser *parser, const char *part, const char *complaint)
{
	return reason_fail(parser->why, "'%.64s' %s", part, complaint);
}

static bool starts_with(const char *part, const char *prefix)
{
	return strncasecmp(part, prefix, strlen(prefix)) == 0;
}

/* A comma does not end a part within the slashes of "perf/PMU/TERM,TERM/". */
static char *next_part(char **rest)
{
	char *part = *rest + strspn(*rest, BLANKS);
	char *slash = starts_with(part, "perf/") ? strpbrk(part + strlen("perf/"), "/,") : NULL;

	slash = slash && *slash == '/' ? strchr(slash + 1, '/') : NULL;
	*rest = slash && strchr(",", slash[1 + strspn(slash + 1, BLANKS)]) ? slash : part;
	strsep(rest, ",");
	return parse_trim(part);
}

static int take_perf(struct parser *parser, char *part)
{
	struct names terms FREED_BY(names_free) = { 0 };
	struct origin *origin = parser->origin;
	char *pmu = part + strlen("perf/"), *slash = strchr(pmu, '/');
	char *end = slash ? strchrnul(slash + 1, '/') : NULL;

	if (!slash || pmu + strspn(pmu, BLANKS) == slash ||
	    slash + 1 + strspn(slash + 1, BLANKS) == end || (*end && end[1]))
		return refuse(parser, part, "should be perf/PMU/EVENT or perf/PMU/TERM=N,TERM=N/");
	*slash = *end = '\0';
	*origin = (struct origin){ ORIGIN_PERF, parse_trim(pmu), parse_trim(slash + 1) };
	for (char *letter = origin->pmu; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (strcmp(origin->pmu, "tracepoint") == 0 && !strpbrk(origin->event, ":="))
		return refuse(parser, origin->event, "should be GROUP:NAME, like power:cpu_idle");
	names_split(&terms, origin->event, ",");
	for (EACH(term, terms.items, terms.count)) {
		const char *equals = strchr(*term, '=');

		if (equals && (equals == *term || !parse_u64(equals + 1, &(uint64_t){ 0 })))
			return refuse(parser, *term,
				      "should be a term and a number, like umask=0x1");
	}
	return terms.count ? 0 : refuse(parser, origin->event, "names no event");
}

static int take_counter(struct parser *parser, char *part)
{
	uint64_t address = 0;

	if (parser->origin->kind)
		return refuse(parser, part, "is a second counter; add each by itself");
	if (starts_with(part, "perf/"))
		return take_perf(parser, part);
	if (*part == '/' && part[strlen(part) - 1] == '/')
		return refuse(parser, part, "should be a file, not a folder");
	if (*part != '/' && (!parse_u64(part + strlen("msr"), &address) || address > UINT32_MAX))
		return refuse(parser, part, "should be msr and a 32-bit address, like msr0x10");
	*parser->origin = *part == '/' ? (struct origin){ ORIGIN_FILE, .path = part }
				       : (struct origin){ ORIGIN_MSR, .msr = (uint32_t)address };
	return 0;
}

static int take_name(struct parser *parser, const char *part)
{
	if (strcasecmp(part, "pmt") == 0 && !parser->origin->kind)
		return refuse(parser, part, "telemetry is not supported");
	if (strchr(part, '='))
		return refuse(parser, part,
			      "stands outside the slashes of perf/PMU/TERM=N,TERM=N/");
	if (parser->name)
		return reason_fail(
			parser->why,
			"'%.48s' and '%.48s' cannot both be the name; the keywords are cpu, "
			"core, package, u64, u32, delta, percent, raw, average and usec",
			parser->name, part);
	if (strlen(part) > MAX_ADDED_NAME)
		return refuse(parser, part, "is too long for a name, which has up to 48 bytes");
	parser->name = part;
	return 0;
}

static int take_part(struct parser *parser, char *part)
{
	const struct keyword *keyword = FIND_ROW(keywords, strcasecmp(part, it->word) == 0);
	const char *earlier = keyword ? parser->chosen[keyword->choice].word : NULL;

	/* Once the counter is known, a word like MSR10 is the column's name. */
	if (*part == '/' || starts_with(part, "perf/") || parse_prefix(part, "msr") ||
	    (!parser->origin->kind && starts_with(part, "msr") &&
	     isdigit((unsigned char)part[strlen("msr")])))
		return take_counter(parser, part);
	if (earlier && earlier != keyword->word)
		return reason_fail(parser->why, "'%s' contradicts '%s'", keyword->word, earlier);
	if (keyword)
		parser->chosen[keyword->choice] = *keyword;
	else if (starts_with(part, "scale=") && !parser->scale_part)
		parser->scale_part = part;
	else if (strcasecmp(part, "watts") != 0 && strcasecmp(part, "joules") != 0)
		return *part ? take_name(parser, part) : 0;
	else if (parser->meter_word)
		return reason_fail(parser->why, "'%s' contradicts '%s'", part, parser->meter_word);
	else
		parser->meter_word = part;
	return 0;
}

/* Beside another keyword, or after a counter that is no file, "watts" is a column's name. */
static int settle_meter(struct parser *parser, struct addition *addition)
{
	const char *word = parser->meter_word, *scale = parser->scale_part;

	if (!word || parser->origin->kind != ORIGIN_FILE || FIND_ROW(parser->chosen, it->word))
		return scale  ? refuse(parser, scale, "goes only with /PATH,watts or /PATH,joules")
		       : word ? take_name(parser, word)
			      : 0;
	addition->meter = strcasecmp(word, "watts") ? METER_OF_JOULES : METER_OF_WATTS;
	if (!parse_double(scale ? scale + strlen("scale=") : "1", &addition->meter_scale) ||
	    addition->meter_scale <= 0)
		return refuse(parser, scale, "should give a number above 0");
	return 0;
}

/* An MSR and a perf event get the names that turbostat gives them. */
static void make_name(struct addition *addition, const char *given)
{
	const struct origin *origin = &addition->origin;
	struct text name FREED_BY(text_free) = { 0 };

	if (given)
		text_add(&name, given);
	else if (origin->kind == ORIGIN_FILE)
		text_add(&name, strrchr(origin->path, '/') + 1);
	else if (origin->kind == ORIGIN_PERF)
		text_add_format(&name, "perf/%s", origin->event);
	else
		text_add_format(&name, "M0%c%x%s", origin->range ? 'x' : 'X', origin->msr,
				addition->format == ADDED_PERCENT ? "%" : "");
	parse_one_line(addition->name, sizeof(addition->name), name.bytes, name.length);
	for (char *at = addition->name; (at = strpbrk(at, " ,"));)
		*at = '_';
}

int addition_parse(struct addition *addition, const char *spec, struct reason *why)
{
	struct parser parser = { &addition->origin, .why = why };

	*addition = (struct addition){ 0 };
	if (strlen(spec) > MAX_ADDITION_BYTES)
		return reason_fail(why, "it is longer than %d bytes", MAX_ADDITION_BYTES);
	snprintf(addition->words, sizeof(addition->words), "%s", spec);
	for (char *rest = addition->words; rest;)
		if (take_part(&parser, next_part(&rest)) < 0)
			return -1;
	if (!addition->origin.kind)
		return refuse(&parser, parser.name ? parser.name : spec,
			      "is no counter: expected msrADDRESS, /PATH or perf/PMU/EVENT");
	if (settle_meter(&parser, addition) < 0)
		return -1;
	addition->scope = parser.chosen[CHOICE_SCOPE].value;
	addition->format = parser.chosen[CHOICE_FORMAT].value;
	addition->origin.range = parser.chosen[CHOICE_IS_32_BITS].value ? UINT64_C(1) << 32 : 0;
	make_name(addition, parser.name);
	if (addition->format == ADDED_PERCENT && parser.chosen[CHOICE_IN_MICROSECONDS].value)
		addition->format = ADDED_TIME_PERCENT;
	return 0;
}

/* A delta that the kernel scales, say to joules, has fractions. It uses the plain one's counter. */
enum { SCALED_DELTA = N_ADDED_FORMATS, N_SHAPES, N_ADDED_SCOPES = 3 };

/* A register of 32 bits may count cycles, and is then read often enough not to wrap unseen. */
#define FASTEST_CLOCK_HZ 8e9

// clang-format off
#define ADDED(counter, its_scope, its_unit, its_combine, formula, reference) \
	{ "NAME", "NAME", "added by the user", its_unit, its_scope, its_combine, \
	  .flags = COLUMN_ADDED, .keep = KEEP_ALWAYS, \
	  .methods = { { formula, { counter, reference } } }, .placeholder = "NAME" }

#define AT_EACH_SCOPE(format, ...) { \
	ADDED("added_cpu_" format, SCOPE_CPU, __VA_ARGS__), \
	ADDED("added_core_" format, SCOPE_CORE, __VA_ARGS__), \
	ADDED("added_package_" format, SCOPE_PACKAGE, __VA_ARGS__) }

/* The counters' names are stored in recordings, and so never change. */
static const struct column_def defs[N_SHAPES][N_ADDED_SCOPES] = {
	[ADDED_DELTA] = AT_EACH_SCOPE("delta", UNIT_COUNT, COMBINE_SUM, formula_amount, NULL),
	[ADDED_PERCENT] = AT_EACH_SCOPE("percent", UNIT_PERCENT, COMBINE_MEAN, formula_residency,
					"reference_tsc"),
	[ADDED_TIME_PERCENT] = AT_EACH_SCOPE("usec", UNIT_PERCENT, COMBINE_MEAN,
					     formula_microseconds_pct, NULL),
	[ADDED_RAW] = AT_EACH_SCOPE("raw", UNIT_HEX, COMBINE_NONE, formula_bits, NULL),
	[ADDED_AVERAGE] = AT_EACH_SCOPE("average", UNIT_NUMBER, COMBINE_MEAN, formula_amount, NULL),
	[SCALED_DELTA] = AT_EACH_SCOPE("delta", UNIT_NUMBER, COMBINE_SUM, formula_amount, NULL),
};
// clang-format on

static const char *counter_name(const struct column_def *def)
{
	return def->methods[0].inputs[0];
}

void addition_declare(const struct addition *addition, struct catalogue *catalogue)
{
	const struct column_def *def =
		FIND_ROW(defs[addition->format], it->scope == addition->scope);
	char name[MAX_COLUMN_NAME];

	snprintf(name, sizeof(name), "%s", addition->name);
	for (int suffix = 2; FIND(catalogue->counters, catalogue->count,
				  (*it)->origin.kind && strcmp((*it)->variant, name) == 0);
	     suffix++)
		snprintf(name, sizeof(name), "%s_%d", addition->name, suffix);
	struct counter *counter = catalogue_add(catalogue, counter_name(def), name);

	if (!counter)
		return;
	if (addition->format == ADDED_RAW)
		counter->kind = KIND_LAST;
	/* A perf event's count since it was opened is no level. */
	else if (addition->format == ADDED_AVERAGE && addition->origin.kind != ORIGIN_PERF)
		counter->kind = KIND_MEAN;
	counter->scope = addition->scope;
	counter->origin = addition->origin;
	counter->origin.pmu = catalogue_keep(catalogue, addition->origin.pmu);
	counter->origin.event = catalogue_keep(catalogue, addition->origin.event);
	counter->origin.path = catalogue_keep(catalogue, addition->origin.path);
	if (addition->origin.kind == ORIGIN_MSR && addition->origin.range)
		counter->max_per_s = FASTEST_CLOCK_HZ;
	/* A PMU may cover only some CPUs, such as one kind of core. */
	counter->traits = addition->origin.kind == ORIGIN_PERF ? COUNTER_SPARSE : 0;
	if (!alloc_failed())
		catalogue_probe(catalogue, counter);
}

void additions_make_columns(struct columns *columns)
{
	for (EACH_COUNTER(counter, columns->catalogue->counters, columns->catalogue->count)) {
		for (int format = 0; format < N_ADDED_FORMATS; format++) {
			int shape = format == ADDED_DELTA && counter->scale != 1 ? SCALED_DELTA
										 : format;

			for (EACH(def, defs[shape], N_ADDED_SCOPES))
				if (counter_is(counter, counter_name(def)))
					columns_add(columns, def, counter->variant);
		}
	}
}

const struct origin *addition_origin(const struct columns *columns, const struct column *column)
{
	return &catalogue_find(columns->catalogue, counter_name(column->def), column->variant)
			->origin;
}
