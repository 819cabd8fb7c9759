/* Puts the rows of a CSV or JSON Lines log together as the samples of one run or of several. */
#include "compare/saved.h"

#include <sys/param.h>

enum { MAX_PACKAGES = 1024, MAX_ID_BYTES = 63, MAX_IDS = 1 << 15 };

/* A spreadsheet may have rounded the times to hundredths. */
#define ROUNDING_S 0.02

#define USE_WHOLE_LOG "; use a recording, or a log made without --top"

/* From the widest to the narrowest. */
static const char *const id_keys[] = { "package", "die", "node", "l3", "core_type", "core", "cpu" };

size_t find_cell(const struct names *cells, const char *key)
{
	char **cell = FIND(cells->items, key ? cells->count : 0, strcasecmp(*it, key) == 0);

	return cell ? (size_t)(cell - cells->items) : NO_CELL;
}

const char *log_rows_begin(struct log_rows *rows, const struct names *keys)
{
	struct saved *saved = rows->saved;
	const struct names *of_log = saved->has_commands ? &(struct names){ 0 } : keys;
	const char *repeated = NULL;

	if (has_cell(of_log, KEY_OF_WHO))
		saved_refuse(saved, ROWS_OF_WHO);
	rows->has_statuses = has_cell(of_log, "exit_status");
	/* "device" alone may be a label. */
	saved->is_of_device |= has_cell(of_log, "device_w") || has_cell(of_log, "device_bus");
	for (EACH(key, id_keys, ARRAY_SIZE(id_keys)))
		rows->id_key = has_cell(of_log, *key) ? *key : rows->id_key;
	rows->id_key = saved->is_of_device ? "device" : rows->id_key;
	for (EACH(place, rows->places, MAX_FIGURES))
		*place = NO_CELL;
	for (size_t i = 0; i < keys->count; i++) {
		size_t index = saved_add_figure(saved, keys->items[i]);

		if (index == TIME_FIGURE || index == NO_FIGURE)
			continue;
		const struct figure *figure = &saved->figures[index];

		rows->is_of_packages[index] =
			FIND(column_defs, n_column_defs,
			     it->scope == SCOPE_PACKAGE && !strcmp(it->key, figure->key));
		repeated = repeated || rows->places[index] == NO_CELL ? repeated : keys->items[i];
		if (!rows->id_key || saved->is_of_device || figure->unit == UNIT_WATT ||
		    figure->unit == UNIT_JOULE || figure->is_of_command)
			rows->places[index] = i;
		else
			saved_warn(saved,
				   "it has a row for each package, core or CPU, from which only "
				   "power and energy can be added up; a recording has everything");
	}
	return repeated;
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

static void end_sample(struct log_rows *rows)
{
	if (!rows->has_sample)
		return;
	for (size_t i = TIME_FIGURE + 1; i < rows->saved->n_figures; i++)
		keep_if_whole(rows, i);
	rows->most_rows = MAX(rows->most_rows, rows->n_rows);
	rows->n_rows = 0;
	rows->has_sample = false;
	saved_add_sample(rows->saved, rows->phase, rows->sample.values);
}

static void end_run(struct log_rows *rows)
{
	struct saved *saved = rows->saved;

	if (!rows->has_sample)
		return;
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
	end_sample(rows);
	saved_end_run(saved);
}

/* --append puts runs one after the other, and the clock of each starts at 0. */
static void begin_sample(struct log_rows *rows, const struct log_row *row)
{
	double length_s = row->values[TIME_FIGURE];
	bool starts_run = row->elapsed_s - length_s < MIN(1e-5, length_s / 2);
	double gap_s = row->elapsed_s - length_s - rows->sample.elapsed_s;

	if (!starts_run && rows->has_sample && row->elapsed_s < rows->sample.elapsed_s)
		saved_refuse(rows->saved, "the rows are out of order; sort them by time");
	if (!starts_run &&
	    fabs(gap_s) > MIN(ROUNDING_S, MAX(length_s, rows->sample.values[TIME_FIGURE]) / 2))
		rows->missing_s += rows->has_sample ? gap_s : 0;
	rows->saved->starts_late |= !rows->has_sample && gap_s > MIN(ROUNDING_S, length_s / 2);
	(starts_run ? end_run : end_sample)(rows);
	free(rows->phase);
	rows->phase = row->phase ? alloc_string(row->phase) : NULL;
	rows->sample = (struct log_row){ row->elapsed_s, .status = NAN, .values = { length_s } };
	memset(rows->counts, 0, sizeof(rows->counts));
	rows->has_sample = true;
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

void log_rows_add(struct log_rows *rows, const struct log_row *row)
{
	struct saved *saved = rows->saved;

	if (!(row->elapsed_s >= 0 && row->values[TIME_FIGURE] >= 0))
		saved_refuse(saved, "it lacks elapsed_s or interval_s, so it is no row of a log");
	else if (row->n_left_out > 0)
		saved_refuse(saved, "--top has left rows out, so the rest do not add up to the "
				    "machine" USE_WHOLE_LOG);
	else if (!rows->id_key || !rows->has_sample || row->elapsed_s != rows->sample.elapsed_s)
		begin_sample(rows, row);
	saved_add_covers(saved, row->covers);
	rows->sample.status = isnan(row->status) ? rows->sample.status : row->status;
	if (saved->is_of_device && saved->matching->device &&
	    strcmp(row->id, saved->matching->device) != 0)
		return;
	if (rows->id_key)
		note_place(rows, row);
	if (json_object_size(rows->ids) > MAX_IDS)
		saved_refuse(saved, "it has more different rows than any machine");
	if (saved->is_of_device && json_object_size(rows->ids) > 1)
		saved_refuse(saved,
			     "its rows are of several devices, which cannot be added up; "
			     "choose one, as in --device %.20s",
			     row->id);
	rows->n_rows++;
	for (size_t i = TIME_FIGURE + 1; i < saved->n_figures; i++) {
		rows->counts[i] += !isnan(row->values[i]);
		rows->sample.values[i] += isnan(row->values[i]) ? 0 : row->values[i];
	}
}

void log_rows_end(struct log_rows *rows)
{
	struct saved *saved = rows->saved;

	end_run(rows);
	if (rows->most_rows < json_object_size(rows->ids))
		saved_refuse(saved,
			     "no sample has all of its %zu different rows, so none adds up "
			     "to the machine" USE_WHOLE_LOG,
			     json_object_size(rows->ids));
	if (saved->is_of_device && saved->matching->device && !rows->most_rows)
		saved_refuse(saved, "it has no row of the device '%.40s'", saved->matching->device);
	json_decref(rows->ids);
	text_free(&rows->place);
	free(rows->phase);
}
