#include "recording/time_range.h"

#include "base/parse.h"
#include "text/phrase.h"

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
	char *copy FREED_BY(string_free) = alloc_string(text);

	bound->is_date = parse_date(parse_trim(copy), &bound->ns);
	return bound->is_date || parse_duration(text, &bound->ns);
}

static bool lies_before(const struct interval *interval, struct bound bound)
{
	int64_t end_ns = bound.is_date ? interval->end_epoch_ns : interval->end_ns;

	return end_ns - interval->length_ns / 2 < bound.ns;
}

static bool holds_sum(struct time_range *range)
{
	if (range->has_given_sum)
		sample_clear(&range->sum);
	range->has_given_sum = false;
	return range->sum.interval.length_ns;
}

const struct interval *time_range_flush(struct time_range *range)
{
	range->has_given_sum = holds_sum(range);
	return range->has_given_sum ? &range->sum.interval : NULL;
}

/* As in a live run, deadlines stay on their grid. */
static const struct interval *merge(struct time_range *range, const struct interval *interval)
{
	int64_t start_ns = interval->end_ns - interval->length_ns;
	int64_t period_ns = range->period_ns;

	if (!range->sum.interval.readings)
		range->origin_ns = range->from.is_date ? start_ns : range->from.ns;
	if (!holds_sum(range))
		range->deadline_ns = range->origin_ns +
				     ((start_ns + range->slack_ns - range->origin_ns) / period_ns +
				      1) * period_ns;
	sample_merge(&range->sum, interval);
	return interval->end_ns + range->slack_ns >= range->deadline_ns ? time_range_flush(range)
									: NULL;
}

const struct interval *time_range_add(struct time_range *range, const struct interval **input)
{
	const struct interval *interval = *input;

	if (holds_sum(range) && strcmp(range->sum.interval.phase, interval->phase) != 0)
		return time_range_flush(range);
	*input = NULL;
	if (!range->n_taken)
		range->start_ns = interval->end_ns - interval->length_ns;
	range->is_over =
		!lies_before(interval, range->to) ||
		(range->duration_ns && range->n_taken &&
		 !lies_before(interval, (struct bound){ range->start_ns + range->duration_ns }));
	if (range->is_over || lies_before(interval, range->from)) {
		range->was_cut = true;
		return NULL;
	}
	if (range->phases && range->phases->count &&
	    !FIND(range->phases->items, range->phases->count,
		  !strcasecmp(*it, phase_shown(interval->phase))))
		return NULL;
	range->n_taken++;
	return range->period_ns ? merge(range, interval) : interval;
}
