#include "replay/time_range.h"

#include "base/parse.h"
#include "base/units.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

static bool parse_date(char *text, int64_t *epoch_ns)
{
	struct tm utc = { 0 };
	char *rest = strptime(text, "%Y-%m-%d", &utc);
	double fraction_s = 0;

	if (!rest || (toupper((unsigned char)*rest) != 'T' && *rest != ' '))
		return false;
	rest = strptime(rest + 1, "%H:%M:%S", &utc);
	if (rest && *rest == '.')
		fraction_s = strtod(rest, &rest);
	if (!rest || strcasecmp(rest, "Z") != 0 || !(fraction_s < 1) || utc.tm_year < 70 ||
	    utc.tm_year > 350)
		return false;
	*epoch_ns = timegm(&utc) * NS_PER_S + (int64_t)(fraction_s * 1e9);
	return true;
}

bool bound_parse(struct bound *bound, const char *text)
{
	char *copy = alloc_string(text);

	bound->is_date = parse_date(parse_trim(copy), &bound->ns);
	free(copy);
	return bound->is_date || parse_duration(text, &bound->ns);
}

static bool lies_before(const struct interval *interval, struct bound bound)
{
	int64_t end_ns = bound.is_date ? interval->end_epoch_ns : interval->end_ns;

	return end_ns - interval->length_ns / 2 < bound.ns;
}

void excerpt_flush(struct excerpt *excerpt)
{
	if (!excerpt->sum.length_ns)
		return;
	excerpt->give(excerpt->context, &excerpt->sum);
	interval_clear(&excerpt->sum, excerpt->catalogue);
}

/* As in a live run, deadlines stay on their grid, and a new phase ends the interval early. */
static void merge(struct excerpt *excerpt, const struct interval *interval)
{
	int64_t period_ns = excerpt->period_ns;
	int64_t start_ns = interval->end_ns - interval->length_ns + excerpt->slack_ns;

	if (!excerpt->sum.readings) {
		interval_init(&excerpt->sum, excerpt->catalogue);
		excerpt->origin_ns = excerpt->from.ns;
		if (excerpt->from.is_date)
			excerpt->origin_ns = interval->end_ns - interval->length_ns;
	}
	if (strcmp(excerpt->sum.phase, interval->phase) != 0)
		excerpt_flush(excerpt);
	if (!excerpt->sum.length_ns)
		excerpt->deadline_ns =
			excerpt->origin_ns +
			((start_ns - excerpt->origin_ns) / period_ns + 1) * period_ns;
	interval_merge(&excerpt->sum, interval, excerpt->catalogue);
	if (interval->end_ns + excerpt->slack_ns >= excerpt->deadline_ns)
		excerpt_flush(excerpt);
}

bool excerpt_add(struct excerpt *excerpt, const struct interval *interval)
{
	bool is_over = !lies_before(interval, excerpt->to);

	if (is_over || lies_before(interval, excerpt->from))
		excerpt->was_cut = true;
	else if (excerpt->period_ns)
		merge(excerpt, interval);
	else
		excerpt->give(excerpt->context, interval);
	return !is_over;
}

void excerpt_free(struct excerpt *excerpt)
{
	interval_free(&excerpt->sum);
}
