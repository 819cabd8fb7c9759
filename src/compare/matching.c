/* Lines the files' parts up as trials, and finds the settings in which the files differ. */
#include "compare/saved.h"

enum { MAX_TRIALS = 4000 };

#define FLAW_OTHER_EXTENT "the results cover different parts of the machine"

/* Of a run. Less time than this before the first mark is judged only as a part of the whole. */
#define LEAST_START_SHARE 0.01

static bool has_values(const struct saved *file, const char *key)
{
	size_t figure = saved_find_figure(file, key);

	for (size_t i = 0; figure != NO_FIGURE && i < file->n_parts; i++)
		for (size_t run = 0; run < file->parts[i].n_runs; run++)
			if (!isnan(file->parts[i].runs[run * file->n_figures + figure]))
				return true;
	return false;
}

/* A file that does not say what its total is made of shows it by the kinds of power it has. */
static bool has_power_of(const struct saved *file, const struct saved *other)
{
	return !FIND(other->figures, other->n_figures,
		     it->unit == UNIT_WATT && has_values(other, it->key) &&
			     !has_values(file, it->key));
}

/* Whether the file has the figure of the same hardware throughout as the first has. */
static bool covers_alike(const struct saved *first, const struct saved *file,
			 const struct figure *figure)
{
	const char *key = figure->key, *usual = first->covers.count ? first->covers.items[0] : "";

	if (strcmp(key, "work_per_j") == 0)
		key = has_values(first, "total_j") || has_values(file, "total_j") ? "total_j"
										  : "pkg_j";
	else if (figure->unit == UNIT_SECOND || figure->is_of_command || figure->more_is_better)
		return true;
	if (!coverage_agrees("pkg", "psys", key) && !(first->covers.count && file->covers.count)) {
		if (!has_power_of(file, first) || !has_power_of(first, file))
			return false;
		key = "pkg_j";
	}
	return file->covers.count ? !FIND(file->covers.items, file->covers.count,
					  !coverage_agrees(usual, *it, key))
				  : coverage_agrees(usual, "", key);
}

static void check_coverage(struct saved *first, struct saved *file)
{
	struct text unlike FREED_BY(text_free) = { 0 };

	for (size_t i = 0; i < file->n_figures; i++) {
		file->is_unlike[i] = has_values(file, file->figures[i].key) &&
				     has_values(first, file->figures[i].key) &&
				     !covers_alike(first, file, &file->figures[i]);
		if (file->is_unlike[i])
			text_add_item(&unlike, ", ", "%s", file->figures[i].name);
	}
	if (unlike.length)
		saved_warn(file, "%s cannot be compared: it covers '%s', and %s covers '%s'",
			   text_string(&unlike),
			   file->covers.count ? file->covers.items[file->covers.count - 1]
					      : "what it could read",
			   first->path,
			   first->covers.count ? first->covers.items[0] : "what it could read");
}

/* The part is NULL if the file lacks it. */
static void add_candidate(struct trial *trial, const char *name, const struct saved *file,
			  const struct saved_part *part)
{
	struct candidate *candidate = trial_add_candidate(trial, name, NULL);
	size_t n_courses = 0;

	for (size_t i = 0; part && i < file->n_figures; i++) {
		size_t figure = trial_find(trial, file->figures[i].key);

		if (figure == NO_FIGURE)
			continue;
		struct result *result = &candidate->results[figure];

		for (size_t run = 0; run < part->n_runs; run++)
			trial_add_value(trial, trial->n_candidates - 1, figure,
					part->runs[run * file->n_figures + i]);
		if (part->courses && part->n_runs == 1 && !figure_is_amount(&file->figures[i])) {
			result->n_samples = part->n_samples;
			result->course = part->courses[n_courses++];
		}
		result->flaw = file->is_unlike[i] ? FLAW_OTHER_EXTENT : NULL;
		if (part->is_incomplete && i != TIME_FIGURE && !file->figures[i].is_of_command)
			result->flaw = "the result is incomplete";
	}
	candidate->is_one_run = part && part->n_runs == 1 && !file->has_commands;
	if (file->flaw || (part && part->has_failed))
		trial_add_flaw(trial, trial->n_candidates - 1,
			       file->flaw ? file->flaw : FLAW_FAILED_RUNS);
}

const struct trial *matching_make_trial(void *subject, size_t index)
{
	struct matching *matching = subject;
	struct trial *trial = index ? &matching->latest : &matching->first;
	struct saved *files = matching->files, *end = files + matching->n_files;
	const char *name = matching->names[index];

	trial_free(trial);
	*trial = (struct trial){ name, .index = index };
	*APPEND(trial->figures, trial->n_figures) = figure_named("elapsed_s");
	trial->drift = matching->n_files > 1 ? matching->drift : 0;
	trial->is_phase =
		name && !matching->names[0] && !FIND(files, matching->n_files, it->has_commands);
	for (const struct saved *file = files; file < end; file++)
		for (size_t i = 0; i < file->n_figures; i++)
			if (trial_find(trial, file->figures[i].key) == NO_FIGURE &&
			    !(trial->is_phase && file->figures[i].is_of_command))
				*APPEND(trial->figures, trial->n_figures) = file->figures[i];
	for (struct saved *file = files; matching->n_files > 1 && file < end; file++)
		add_candidate(trial, file->path, file, saved_find_part(file, name));
	for (size_t i = 0; matching->n_files == 1 && i < files->n_parts; i++)
		add_candidate(trial, files->parts[i].name, files, &files->parts[i]);
	trial_conclude(trial, matching->report.n_trials);
	return trial;
}

/* The time before the first mark is a phase like the others, unless it is next to none, or all. */
static bool is_trial(struct saved *file, const struct saved_part *part)
{
	bool is_start =
		!file->has_commands && part->name && strcmp(part->name, phase_shown("")) == 0;
	const struct saved_part *whole = is_start ? saved_find_part(file, NULL) : NULL;

	return !whole || (file->n_parts > 2 &&
			  part->runs[TIME_FIGURE] >= LEAST_START_SHARE * whole->runs[TIME_FIGURE]);
}

/* Adds a trial for the part unless there is one, and warns of the files that lack it. */
static void list_trial(struct matching *matching, const struct saved *owner, const char *name)
{
	if (matching->report.n_trials > MAX_TRIALS ||
	    FIND(matching->names, matching->report.n_trials, *it == name))
		return;
	*APPEND(matching->names, matching->report.n_trials) = name;
	for (size_t i = 0; i < matching->n_files; i++)
		if (!saved_find_part(&matching->files[i], name))
			saved_warn(&matching->files[i], "it lacks '%.80s', which %s has",
				   name ? name : "a whole run", owner->path);
}

static int match_across(struct matching *matching, struct reason *why)
{
	struct saved *files = matching->files, *end = files + matching->n_files;
	bool has_several = FIND(files, matching->n_files, it->has_commands && it->n_parts > 1);

	for (struct saved *file = files; file < end; file++) {
		/* Two whole machines may be of any size. */
		for (struct saved *other = files;
		     other < end && file->packages.count && !file->is_whole_machine; other++) {
			char **lacked = FIND(other->packages.items, other->packages.count,
					     !names_have(&file->packages, *it));

			if (lacked)
				return reason_fail(why,
						   "%.60s lacks package %s, which %.60s has; use "
						   "recordings made without --cpu",
						   file->path, *lacked, other->path);
		}
		/* Unless some benchmark has several commands, a lone one is a whole run. */
		if (file->has_commands && !has_several)
			file->parts->name = NULL;
	}
	if (saved_find_part(files, NULL))
		list_trial(matching, files, NULL);
	for (struct saved *file = files; file < end; file++) {
		if (!FIND(file->parts, file->n_parts, saved_find_part(files, it->name)))
			return reason_fail(
				why,
				"%.80s and %.80s have no command in common; those of two "
				"benchmarks are matched by name, which bench --name sets",
				files->path, file->path);
		/* Logs that all start late were trimmed or rotated alike. */
		if (file->starts_late && (file->parts->n_runs != 1 ||
					  FIND(files, matching->n_files, !it->starts_late))) {
			file->flaw = FLAW_ROWS_CUT;
			saved_warn(file,
				   "it lacks the start of its run; cut all files alike, or none");
		}
		check_coverage(files, file);
		for (size_t i = 0; i < file->n_parts; i++)
			if (is_trial(file, &file->parts[i]))
				list_trial(matching, file, file->parts[i].name);
	}
	if (matching->report.n_trials > MAX_TRIALS)
		return reason_fail(why, "the files have over %d different phases or commands",
				   MAX_TRIALS);
	return 0;
}

static json_t *find_differences(const struct matching *matching)
{
	json_auto_t *all = json_object();
	json_t *differences = json_array();

	for (size_t i = 0; i < matching->n_files; i++)
		json_object_update(all, matching->files[i].settings);
	FOR_EACH_KEY(all, name, some) {
		json_auto_t *values = json_array();
		json_t *known = NULL;
		bool differs = false;

		for (size_t i = 0; i < matching->n_files; i++) {
			json_t *value = json_object_get(matching->files[i].settings, name);

			json_array_append(values, value ? value : json_null());
			differs |= json_is_string(value) && known && !json_equal(known, value);
			known = json_is_string(value) ? value : known;
		}
		if (differs)
			json_array_append_new(differences,
					      json_pack("{ss sO}", "name", name, "values", values));
	}
	return differences;
}

int matching_make(struct matching *matching, struct reason *why)
{
	if (matching->n_files == 1 &&
	    (!matching->files->has_commands || matching->files->n_parts < 2))
		return reason_fail(why,
				   "%.200s holds one result; name another file to compare it with",
				   matching->files->path);
	if (matching->n_files == 1)
		*APPEND(matching->names, matching->report.n_trials) = NULL;
	else if (match_across(matching, why) < 0)
		return -1;
	matching_make_trial(matching, 0);
	matching->differences = find_differences(matching);
	return 0;
}

void matching_free(struct matching *matching)
{
	trial_free(&matching->first);
	trial_free(&matching->latest);
	for (size_t i = 0; i < matching->n_files; i++)
		saved_free(&matching->files[i]);
	free((void *)matching->names);
	json_decref(matching->part_names);
	free(matching->files);
	json_decref(matching->differences);
}
