/* Puts the rows of a CSV or JSON Lines log together as the samples of one run or of several. */
#include "compare/saved.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

enum { MAX_PACKAGES = 1024, MAX_ID_BYTES = 63, MAX_IDS = 1 << 15 };

/* A spreadsheet may have rounded the times to hundredths. */
#define ROUNDING_S 0.02

#define USE_WHOLE_LOG "; use a recording, or a log made without --top"

static const char *const id_keys[] = { "package", "die", "node", "l3", "core_type", "core", "cpu" };

/* The narrower the higher, or 0 for a key that is no id. */
static size_t rank_id(const char *key)
{
	for (size_t i = 0; key && i < ARRAY_SIZE(id_keys); i++)
		if (strcasecmp(key, id_keys[i]) == 0)
			return i + 1;
	return 0;
}

/* "device" alone may be a label. */
int log_rows_note_key(struct log_rows *rows, const char *key, struct reason *why)
{
	if (strcasecmp(key, KEY_OF_WHO) == 0)
		return reason_fail(why, ROWS_OF_WHO);
	rows->has_statuses |= !strcasecmp(key, "exit_status");
	rows->saved->is_of_device |= !strcasecmp(key, "device_w") || !strcasecmp(key, "device_bus");
	if (rows->saved->is_of_device)
		rows->id_key = "device";
	else if (rank_id(key) > rank_id(rows->id_key))
		rows->id_key = id_keys[rank_id(key) - 1];
	return 0;
}

static bool is_of_packages(const char *key)
{
	for (size_t i = 0; i < n_column_defs; i++)
		if (strcmp(key, column_defs[i].key) == 0)
			return column_defs[i].scope == SCOPE_PACKAGE;
	return false;
}

size_t log_rows_add_figure(struct log_rows *rows, const char *key)
{
	struct saved *saved = rows->saved;
	size_t index = saved_add_figure(saved, key);

	if (index == TIME_FIGURE || index == NO_FIGURE)
		return NO_FIGURE;
	rows->is_of_packages[index] = is_of_packages(saved->figures[index].key);
	if (!rows->id_key || saved->is_of_device || saved->figures[index].unit == UNIT_WATT ||
	    saved->figures[index].unit == UNIT_JOULE || saved->figures[index].is_of_command)
		return index;
	saved_warn(saved,
		   "it has a row for each package, core or CPU, from which only power and energy "
		   "can be added up; a recording has everything");
	return NO_FIGURE;
}

/*
 * An empty cell may be another row's figure or a missing one, which only their number tells. A
 * sample with more of them than any before shows that all those were parts.
 */
static void keep_if_whole(struct log_rows *rows, size_t figure)
{
	size_t count = rows->counts[figure], before = rows->usual_counts[figure];
	size_t least = rows->is_of_packages[figure] ? rows->saved->packages.count : 0;
	size_t usual = MAX(MAX(count, before), least);
	bool has_grown = before && usual > before;

	if (has_grown)
		saved_forget_figure(rows->saved, figure);
	if (has_grown || (count && count < usual))
		saved_warn(
			rows->saved,
			"%s is left out of the samples that have it for only a part of the machine",
			rows->saved->figures[figure].name);
	if (count || before)
		rows->usual_counts[figure] = usual;
	if (!count || count < usual)
		rows->sample.values[figure] = NAN;
}

static int end_sample(struct log_rows *rows, struct reason *why)
{
	if (!rows->has_sample)
		return 0;
	for (size_t i = TIME_FIGURE + 1; i < rows->saved->n_figures; i++)
		keep_if_whole(rows, i);
	rows->most_rows = MAX(rows->most_rows, rows->n_rows);
	rows->n_rows = 0;
	rows->has_sample = false;
	return saved_add_sample(rows->saved, rows->phase, rows->sample.values, why);
}

static int end_run(struct log_rows *rows, struct reason *why)
{
	struct saved *saved = rows->saved;

	if (!rows->has_sample)
		return 0;
	if (fabs(rows->missing_s) > MIN(ROUNDING_S, rows->sample.values[TIME_FIGURE] / 2)) {
		saved->flaw = FLAW_ROWS_CUT;
		saved_warn(saved, "rows are cut out or repeated, as elapsed_s shows; use the whole "
				  "log or a recording");
	}
	if (rows->has_statuses && isnan(rows->sample.status)) {
		saved->flaw = FLAW_NO_END;
		saved_warn(saved, "a run lacks its last row, which has the exit status, so it was "
				  "killed or is cut short");
	}
	saved_note_status(saved, rows->sample.status);
	rows->missing_s = 0;
	return end_sample(rows, why) < 0 ? -1 : saved_end_run(saved, why);
}

/* --append puts runs one after the other, and the clock of each starts at 0. */
static int begin_sample(struct log_rows *rows, const struct log_row *row, struct reason *why)
{
	double length_s = row->values[TIME_FIGURE];
	bool starts_run = row->elapsed_s - length_s < MIN(1e-5, length_s / 2);
	double gap_s = row->elapsed_s - length_s - rows->sample.elapsed_s;

	if (!starts_run && rows->has_sample && row->elapsed_s < rows->sample.elapsed_s)
		return reason_fail(why, "the rows are out of order; sort them by time");
	if (!starts_run &&
	    fabs(gap_s) > MIN(ROUNDING_S, MAX(length_s, rows->sample.values[TIME_FIGURE]) / 2))
		rows->missing_s += rows->has_sample ? gap_s : 0;
	rows->saved->starts_late |= !rows->has_sample && gap_s > MIN(ROUNDING_S, length_s / 2);
	if ((starts_run ? end_run : end_sample)(rows, why) < 0)
		return -1;
	free(rows->phase);
	rows->phase = row->phase ? alloc_string(row->phase) : NULL;
	rows->sample = (struct log_row){ row->elapsed_s, .status = NAN, .values = { length_s } };
	memset(rows->counts, 0, sizeof(rows->counts));
	rows->has_sample = true;
	return 0;
}

static void note_place(struct log_rows *rows, const struct log_row *row)
{
	struct names *packages = &rows->saved->packages;
	struct text *place = &rows->place;

	text_clear(place);
	text_add_fixed(place, isnan(row->package) ? -1 : row->package, 0, 0);
	text_add_char(place, ' ');
	text_add_bytes(place, row->id, strnlen(row->id, MAX_ID_BYTES));
	if (!rows->ids)
		rows->ids = json_object();
	if (json_object_get(rows->ids, text_string(place)))
		return;
	json_object_set_new_nocheck(rows->ids, place->bytes, json_null());
	*strchr(place->bytes, ' ') = '\0';
	if (!isnan(row->package) && packages->count < MAX_PACKAGES &&
	    !names_have(packages, place->bytes))
		names_add(packages, place->bytes);
}

int log_rows_add(struct log_rows *rows, const struct log_row *row, struct reason *why)
{
	bool continues =
		rows->id_key && rows->has_sample && row->elapsed_s == rows->sample.elapsed_s;

	if (!(row->elapsed_s >= 0 && row->values[TIME_FIGURE] >= 0))
		return reason_fail(why,
				   "it lacks elapsed_s or interval_s, so it is no row of a log");
	if (row->n_left_out > 0)
		return reason_fail(why, "--top has left rows out, so the rest do not add up to the "
					"machine" USE_WHOLE_LOG);
	if ((!continues && begin_sample(rows, row, why) < 0) ||
	    saved_add_covers(rows->saved, row->covers, why) < 0)
		return -1;
	rows->sample.status = isnan(row->status) ? rows->sample.status : row->status;
	if (rows->saved->is_of_device && rows->saved->intake->device &&
	    strcmp(row->id, rows->saved->intake->device) != 0)
		return 0;
	if (rows->id_key)
		note_place(rows, row);
	if (json_object_size(rows->ids) > MAX_IDS)
		return reason_fail(why, "it has more different rows than any machine");
	if (rows->saved->is_of_device && json_object_size(rows->ids) > 1)
		return reason_fail(why,
				   "its rows are of several devices, which cannot be added up; "
				   "choose one, as in --device %.20s",
				   row->id);
	rows->n_rows++;
	for (size_t i = TIME_FIGURE + 1; i < rows->saved->n_figures; i++) {
		rows->counts[i] += !isnan(row->values[i]);
		rows->sample.values[i] += isnan(row->values[i]) ? 0 : row->values[i];
	}
	return 0;
}

int log_rows_end(struct log_rows *rows, struct reason *why)
{
	int result = end_run(rows, why);

	if (!result && rows->most_rows < json_object_size(rows->ids))
		result = reason_fail(why,
				     "no sample has all of its %zu different rows, so none adds up "
				     "to the machine" USE_WHOLE_LOG,
				     json_object_size(rows->ids));
	if (!result && rows->saved->is_of_device && rows->saved->intake->device && !rows->most_rows)
		result = reason_fail(why, "it has no row of the device '%.40s'",
				     rows->saved->intake->device);
	json_decref(rows->ids);
	text_free(&rows->place);
	free(rows->phase);
	return result;
}
