#include "compare/log_rows.h"

#include <math.h>
#include <strings.h>
#include <sys/param.h>

static bool is_id(const char *key)
{
	static const char *const ids[] = { "package", "core",      "cpu",   "node",
					   "l3",      "core_type", "device" };

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		if (strcasecmp(key, ids[i]) == 0)
			return true;
	return false;
}

int log_rows_note_key(struct log_rows *rows, const char *key, struct reason *why)
{
	if (strcasecmp(key, "wakeups_per_s") == 0)
		return reason_fail(why, "its rows are those of who, which cannot be compared; "
					"a recording of who gives its power");
	if (strcasecmp(key, "device_w") == 0)
		return reason_fail(why, "its rows are devices, which cannot be added up; use a "
					"recording, or a log made without --by device");
	rows->has_ids |= is_id(key);
	return 0;
}

size_t log_rows_add_figure(struct log_rows *rows, const char *key)
{
	struct saved *saved = rows->saved;
	size_t index = saved_add_figure(saved, key);

	if (index == TIME_FIGURE)
		return NO_FIGURE;
	if (index == NO_FIGURE || !rows->has_ids || saved->figures[index].unit == UNIT_WATT ||
	    saved->figures[index].unit == UNIT_JOULE)
		return index;
	saved_warn(saved,
		   "it has a row for each package, core or CPU, from which only power and energy "
		   "can be added up; a recording has everything");
	return NO_FIGURE;
}

/* An empty cell may be another row's figure or a missing one, which only their number tells. */
static int end_sample(struct log_rows *rows, struct reason *why)
{
	if (!rows->has_sample)
		return 0;
	for (size_t i = TIME_FIGURE + 1; i < rows->saved->n_figures; i++) {
		if (rows->counts[i] > rows->usual_counts[i] && rows->usual_counts[i])
			saved_warn(rows->saved, "%s covers more of the machine in later samples",
				   rows->saved->figures[i].name);
		rows->usual_counts[i] = MAX(rows->usual_counts[i], rows->counts[i]);
		if (!rows->counts[i] || rows->counts[i] < rows->usual_counts[i])
			rows->sample.values[i] = NAN;
	}
	rows->has_sample = false;
	return saved_add_sample(rows->saved, rows->phase, rows->sample.values, why);
}

/* --append puts runs one after the other, and the clock of each starts at 0. */
static int begin_sample(struct log_rows *rows, const struct log_row *row, struct reason *why)
{
	double length_s = row->values[TIME_FIGURE];
	bool starts_run = row->elapsed_s - length_s < MIN(1e-5, length_s / 2);

	if (!starts_run && rows->has_sample && row->elapsed_s < rows->sample.elapsed_s)
		return reason_fail(why, "the rows are out of order; sort them by time");
	if (end_sample(rows, why) < 0)
		return -1;
	if (starts_run)
		saved_end_run(rows->saved);
	free(rows->phase);
	rows->phase = row->phase ? alloc_string(row->phase) : NULL;
	rows->sample = (struct log_row){ row->elapsed_s, .values = { length_s } };
	memset(rows->counts, 0, sizeof(rows->counts));
	rows->has_sample = true;
	return 0;
}

int log_rows_add(struct log_rows *rows, const struct log_row *row, struct reason *why)
{
	bool continues =
		rows->has_ids && rows->has_sample && row->elapsed_s == rows->sample.elapsed_s;

	if (!(row->elapsed_s >= 0 && row->values[TIME_FIGURE] >= 0))
		return reason_fail(why,
				   "it lacks elapsed_s or interval_s, so it is no row of a log");
	if (!continues && begin_sample(rows, row, why) < 0)
		return -1;
	for (size_t i = TIME_FIGURE + 1; i < rows->saved->n_figures; i++) {
		rows->counts[i] += !isnan(row->values[i]);
		rows->sample.values[i] += isnan(row->values[i]) ? 0 : row->values[i];
	}
	return 0;
}

int log_rows_end(struct log_rows *rows, struct reason *why)
{
	int result = end_sample(rows, why);

	saved_end_run(rows->saved);
	free(rows->phase);
	return result;
}
