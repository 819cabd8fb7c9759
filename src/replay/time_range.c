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

void time_range_flush(struct time_range *time_range)
{
	if (!time_range->sum.length_ns)
		return;
	time_range->give(time_range->context, &time_range->sum);
	interval_clear(&time_range->sum, time_range->catalogue);
}

/* As in a live run, deadlines stay on their grid, and a new phase ends the interval early. */
static void merge(struct time_range *time_range, const struct interval *interval)
{
	int64_t period_ns = time_range->period_ns;
	int64_t start_ns = interval->end_ns - interval->length_ns + time_range->slack_ns;

	if (!time_range->sum.readings) {
		interval_init(&time_range->sum, time_range->catalogue);
		time_range->origin_ns = time_range->from.ns;
		if (time_range->from.is_date)
			time_range->origin_ns = interval->end_ns - interval->length_ns;
	}
	if (strcmp(time_range->sum.phase, interval->phase) != 0)
		time_range_flush(time_range);
	if (!time_range->sum.length_ns)
		time_range->deadline_ns =
			time_range->origin_ns +
			((start_ns - time_range->origin_ns) / period_ns + 1) * period_ns;
	interval_merge(&time_range->sum, interval, time_range->catalogue);
	if (interval->end_ns + time_range->slack_ns >= time_range->deadline_ns)
		time_range_flush(time_range);
}

bool time_range_add(struct time_range *time_range, const struct interval *interval)
{
	bool is_over = !lies_before(interval, time_range->to);

	if (is_over || lies_before(interval, time_range->from))
		time_range->was_cut = true;
	else if (time_range->period_ns)
		merge(time_range, interval);
	else
		time_range->give(time_range->context, interval);
	return !is_over;
}

void time_range_free(struct time_range *time_range)
{
	interval_free(&time_range->sum);
}
