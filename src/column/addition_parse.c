#include "base/names.h"
#include "base/parse.h"
#include "column/addition.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

enum choice { CHOICE_SCOPE, CHOICE_WIDTH, CHOICE_FORMAT, CHOICE_UNIT, N_CHOICES };
enum { IN_TICKS, IN_MICROSECONDS };

/* Each choice's first word is its default. */
static const struct keyword {
	const char *word;
	enum choice choice;
	int value;
} keywords[] = {
	{ "cpu", CHOICE_SCOPE, SCOPE_CPU },
	{ "core", CHOICE_SCOPE, SCOPE_CORE },
	{ "package", CHOICE_SCOPE, SCOPE_PACKAGE },
	{ "u64", CHOICE_WIDTH, 64 },
	{ "u32", CHOICE_WIDTH, 32 },
	{ "delta", CHOICE_FORMAT, ADDED_DELTA },
	{ "percent", CHOICE_FORMAT, ADDED_PERCENT },
	{ "raw", CHOICE_FORMAT, ADDED_RAW },
	{ "average", CHOICE_FORMAT, ADDED_AVERAGE },
	{ "cycles", CHOICE_UNIT, IN_TICKS },
	{ "seconds", CHOICE_UNIT, IN_TICKS },
	{ "usec", CHOICE_UNIT, IN_MICROSECONDS },
};

struct parser {
	struct addition *addition;
	const struct keyword *chosen[N_CHOICES];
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

/* The slash that closes "perf/PMU/TERM,TERM/", or NULL if the part is not of that form. */
static char *find_closing_slash(char *part)
{
	char *slash = starts_with(part, "perf/") ? strpbrk(part + strlen("perf/"), "/,") : NULL;

	slash = slash && *slash == '/' ? strchr(slash + 1, '/') : NULL;
	if (!slash)
		return NULL;
	char after = slash[1 + strspn(slash + 1, " \t\r\n")];

	return !after || after == ',' ? slash : NULL;
}

static char *next_part(char **rest)
{
	char *part = *rest + strspn(*rest, " \t\r\n");
	char *slash = find_closing_slash(part);

	*rest = slash ? slash : part;
	strsep(rest, ",");
	return parse_trim(part);
}

static int check_terms(const struct parser *parser, const char *event)
{
	struct names terms = { 0 };
	int result = 0;

	names_split(&terms, event, ",");
	for (size_t i = 0; i < terms.count && !result; i++) {
		const char *term = terms.items[i], *equals = strchr(term, '=');
		uint64_t value;

		if (equals && (equals == term || !parse_u64(equals + 1, &value)))
			result = refuse(parser, term,
					"should be a term and a number, like umask=0x1");
	}
	if (!terms.count)
		result = refuse(parser, event, "names no event");
	names_free(&terms);
	return result;
}

static void lower_case(char *word)
{
	for (; *word; word++)
		*word = (char)tolower((unsigned char)*word);
}

static bool is_blank(const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	return start == end;
}

static int take_perf(struct parser *parser, char *part)
{
	struct origin *origin = &parser->addition->origin;
	char *pmu = part + strlen("perf/"), *slash = strchr(pmu, '/');
	char *end = slash ? strchrnul(slash + 1, '/') : NULL;

	if (!slash || is_blank(pmu, slash) || is_blank(slash + 1, end) || (*end && end[1]))
		return refuse(parser, part, "should be perf/PMU/EVENT or perf/PMU/TERM=N,TERM=N/");
	*slash = *end = '\0';
	*origin = (struct origin){ ORIGIN_PERF, parse_trim(pmu), parse_trim(slash + 1) };
	lower_case(origin->pmu);
	if (strcmp(origin->pmu, "tracepoint") == 0 && !strpbrk(origin->event, ":="))
		return refuse(parser, origin->event, "should be GROUP:NAME, like power:cpu_idle");
	return check_terms(parser, origin->event);
}

static int take_msr(struct parser *parser, const char *part)
{
	uint64_t address;

	if (!parse_u64(part + strlen("msr"), &address) || address > UINT32_MAX)
		return refuse(parser, part, "should be msr and a 32-bit address, like msr0x10");
	parser->addition->origin = (struct origin){ ORIGIN_MSR, .msr = (uint32_t)address };
	return 0;
}

/* Once the counter is known, a word like MSR10 is the column's name. */
static bool names_a_counter(const struct parser *parser, const char *part)
{
	if (*part == '/' || starts_with(part, "perf/") || parse_prefix(part, "msr"))
		return true;
	return !parser->addition->origin.kind && starts_with(part, "msr") &&
	       isdigit((unsigned char)part[strlen("msr")]);
}

static int take_counter(struct parser *parser, char *part)
{
	if (parser->addition->origin.kind)
		return refuse(parser, part, "is a second counter; add each by itself");
	if (*part != '/')
		return starts_with(part, "msr") ? take_msr(parser, part) : take_perf(parser, part);
	if (part[strlen(part) - 1] == '/')
		return refuse(parser, part, "should be a file, not a folder");
	parser->addition->origin = (struct origin){ ORIGIN_FILE, .path = part };
	return 0;
}

static int take_keyword(struct parser *parser, const struct keyword *keyword)
{
	const struct keyword **chosen = &parser->chosen[keyword->choice];

	if (*chosen && *chosen != keyword)
		return reason_fail(parser->why, "'%s' contradicts '%s'", keyword->word,
				   (*chosen)->word);
	*chosen = keyword;
	return 0;
}

static int take_name(struct parser *parser, const char *part)
{
	if (strcasecmp(part, "pmt") == 0 && !parser->addition->origin.kind)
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

static int take_meter_word(struct parser *parser, const char *part)
{
	if (parser->meter_word)
		return reason_fail(parser->why, "'%s' contradicts '%s'", part, parser->meter_word);
	parser->meter_word = part;
	return 0;
}

static int take_part(struct parser *parser, char *part)
{
	if (names_a_counter(parser, part))
		return take_counter(parser, part);
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (strcasecmp(part, keywords[i].word) == 0)
			return take_keyword(parser, &keywords[i]);
	if (starts_with(part, "scale=") && !parser->scale_part)
		parser->scale_part = part;
	else if (strcasecmp(part, "watts") == 0 || strcasecmp(part, "joules") == 0)
		return take_meter_word(parser, part);
	else if (*part)
		return take_name(parser, part);
	return 0;
}

/* Beside another keyword, or after a counter that is no file, "watts" is a column's name. */
static int settle_meter(struct parser *parser)
{
	struct addition *addition = parser->addition;
	bool is_meter = parser->meter_word && addition->origin.kind == ORIGIN_FILE;

	for (enum choice choice = 0; choice < N_CHOICES; choice++)
		is_meter &= !parser->chosen[choice];
	if (!is_meter && parser->scale_part)
		return refuse(parser, parser->scale_part,
			      "goes only with /PATH,watts or /PATH,joules");
	if (!is_meter)
		return parser->meter_word ? take_name(parser, parser->meter_word) : 0;
	addition->meter =
		strcasecmp(parser->meter_word, "watts") ? METER_OF_JOULES : METER_OF_WATTS;
	addition->meter_scale = 1;
	if (parser->scale_part &&
	    (!parse_double(parser->scale_part + strlen("scale="), &addition->meter_scale) ||
	     addition->meter_scale <= 0))
		return refuse(parser, parser->scale_part, "should give a number above 0");
	return 0;
}

static int chosen_value(const struct parser *parser, enum choice choice)
{
	const struct keyword *first = keywords;

	while (first->choice != choice)
		first++;
	return (parser->chosen[choice] ? parser->chosen[choice] : first)->value;
}

/* An MSR and a perf event get the names that turbostat gives them. */
static void make_name(struct addition *addition, const char *given)
{
	const struct origin *origin = &addition->origin;
	struct text name = { 0 };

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
	text_free(&name);
}

int addition_parse(struct addition *addition, const char *spec, struct reason *why)
{
	struct parser parser = { .addition = addition, .why = why };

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
	if (settle_meter(&parser) < 0)
		return -1;
	addition->scope = chosen_value(&parser, CHOICE_SCOPE);
	addition->format = chosen_value(&parser, CHOICE_FORMAT);
	if (chosen_value(&parser, CHOICE_WIDTH) == 32)
		addition->origin.range = UINT64_C(1) << 32;
	make_name(addition, parser.name);
	if (addition->format == ADDED_PERCENT &&
	    chosen_value(&parser, CHOICE_UNIT) == IN_MICROSECONDS)
		addition->format = ADDED_TIME_PERCENT;
	return 0;
}
