/* Lines the files' parts up as trials, and finds the settings in which the files differ. */
#include "compare/matching.h"

#include "describe/describe.h"

#include <math.h>

static struct trial *add_trial(struct matching *matching, const char *name)
{
	struct trial *trial = APPEND(matching->trials, matching->n_trials);

	trial_init(trial);
	trial->name = name ? alloc_string(name) : NULL;
	for (const struct saved *file = matching->files; file < matching->files + matching->n_files;
	     file++)
		for (size_t i = 0; i < file->n_figures; i++)
			if (trial_find(trial, file->figures[i].key) == NO_FIGURE)
				trial_add_figure(trial, file->figures[i]);
	return trial;
}

/* The part is NULL if the file lacks it. */
static void add_candidate(struct trial *trial, const char *name, const struct saved *file,
			  const struct part *part)
{
	struct candidate *candidate = trial_add_candidate(trial, name, NULL);
	size_t *indexes = ALLOC(size_t, trial->n_figures);
	double *values = ALLOC(double, trial->n_figures);

	for (size_t i = 0; part && i < trial->n_figures; i++) {
		struct result *result = &candidate->results[i];
		bool has_samples = part->from_samples && !figure_is_amount(&trial->figures[i]);

		indexes[i] = saved_find_figure(file, trial->figures[i].key);
		if (part->n_runs > 1 || file->has_commands || indexes[i] == NO_FIGURE)
			continue;
		result->why_unjudged =
			has_samples ? "too few independent samples" : "only one total of each run";
		trial->rests_on_samples |= has_samples;
		if (has_samples)
			result->from_samples = part->from_samples[indexes[i]];
	}
	for (size_t run = 0; part && run < part->n_runs; run++) {
		for (size_t i = 0; i < trial->n_figures; i++)
			values[i] = indexes[i] == NO_FIGURE
					    ? NAN
					    : part->runs[run * file->n_figures + indexes[i]];
		trial_add_run(trial, trial->n_candidates - 1, values);
	}
	free(indexes);
	free(values);
}

static int match_within(struct matching *matching, struct reason *why)
{
	const struct saved *file = matching->files;

	if (!file->has_commands || file->n_parts < 2)
		return reason_fail(why,
				   "%.200s holds one result; name another file to compare it with",
				   file->path);
	struct trial *trial = add_trial(matching, NULL);

	for (size_t i = 0; i < file->n_parts; i++)
		add_candidate(trial, file->parts[i].name, file, &file->parts[i]);
	return 0;
}

/* Unless some benchmark has several commands, a lone one is a whole run, whatever its name. */
static void unname_lone_commands(struct matching *matching)
{
	for (size_t i = 0; i < matching->n_files; i++)
		if (matching->files[i].has_commands && matching->files[i].n_parts > 1)
			return;
	for (size_t i = 0; i < matching->n_files; i++) {
		if (matching->files[i].has_commands) {
			free(matching->files[i].parts->name);
			matching->files[i].parts->name = NULL;
		}
	}
}

/* Warns of the parts of `file` that `other` lacks, and returns how many they share. */
static size_t count_shared(struct saved *file, struct saved *other)
{
	const struct part *lacking = NULL;
	size_t n_lacking = 0;

	for (size_t i = file->n_parts; i-- > 0;) {
		if (!saved_find_part(other, file->parts[i].name)) {
			lacking = &file->parts[i];
			n_lacking++;
		}
	}
	if (lacking)
		saved_warn(other, "it lacks '%.80s'%s %s has",
			   lacking->name ? lacking->name : "a whole run",
			   n_lacking == 1 ? ", which"
					  : phrase(" and %zu more that", n_lacking - 1).text,
			   file->path);
	return file->n_parts - n_lacking;
}

/* Two whole machines may be of any size. */
static int check_extent(const struct saved *file, const struct saved *other, struct reason *why)
{
	for (size_t i = 0; i < other->packages.count; i++)
		if (file->packages.count && !file->is_whole_machine &&
		    !names_have(&file->packages, other->packages.items[i]))
			return reason_fail(why,
					   "%.60s lacks package %s, which %.60s has; use "
					   "recordings made without --cpu",
					   file->path, other->packages.items[i], other->path);
	return 0;
}

static int match_across(struct matching *matching, struct reason *why)
{
	struct saved *files = matching->files;

	for (size_t i = 0; i < matching->n_files; i++)
		for (size_t other = 0; other < matching->n_files; other++)
			if (check_extent(&files[i], &files[other], why) < 0)
				return -1;
	unname_lone_commands(matching);
	for (size_t i = 1; i < matching->n_files; i++)
		if (!count_shared(files, &files[i]) || !count_shared(&files[i], files))
			return reason_fail(
				why,
				"%.80s and %.80s have no command in common; those of two "
				"benchmarks are matched by name, which bench --name sets",
				files->path, files[i].path);
	for (const struct part *part = files->parts; part < files->parts + files->n_parts; part++) {
		struct trial *trial = add_trial(matching, part->name);

		trial->is_ungated = !part->name && !files->has_commands && files->n_parts > 1 &&
				    part->n_runs == 1;
		for (size_t i = 0; i < matching->n_files; i++)
			add_candidate(trial, files[i].path, &files[i],
				      saved_find_part(&files[i], part->name));
	}
	return 0;
}

/* A file's labels count as settings. */
static json_t *settings_of(const struct saved *file)
{
	json_t *settings = describe_compared(file->info), *value;
	const char *key;

	FOR_EACH_KEY(file->labels, key, value)
		json_object_set_new(settings, phrase("Label %s", key).text,
				    document_string(json_string_value(value)));
	return settings;
}

static json_t *find_differences(const struct matching *matching)
{
	json_t *files = json_array(), *all = json_object(), *differences = json_array(), *file,
	       *some;
	const char *name;

	for (size_t i = 0; i < matching->n_files; i++) {
		json_array_append_new(files, settings_of(&matching->files[i]));
		json_object_update(all, json_array_get(files, i));
	}
	FOR_EACH_KEY(all, name, some) {
		json_t *values = json_array(), *known = NULL;
		bool differs = false;

		FOR_EACH_ENTRY(file, files) {
			json_t *value = json_object_get(file, name);

			json_array_append(values, value ? value : json_null());
			differs |= json_is_string(value) && known && !json_equal(known, value);
			known = json_is_string(value) ? value : known;
		}
		if (differs)
			json_array_append_new(differences,
					      json_pack("{ss sO}", "name", name, "values", values));
		json_decref(values);
	}
	json_decref(files);
	json_decref(all);
	return differences;
}

int matching_make(struct matching *matching, struct reason *why)
{
	if ((matching->n_files == 1 ? match_within : match_across)(matching, why) < 0)
		return -1;
	for (size_t i = 0; i < matching->n_trials; i++)
		trial_conclude(&matching->trials[i], matching->n_trials);
	matching->differences = find_differences(matching);
	return 0;
}

void matching_free(struct matching *matching)
{
	for (size_t i = 0; i < matching->n_trials; i++)
		trial_free(&matching->trials[i]);
	for (size_t i = 0; i < matching->n_files; i++)
		saved_free(&matching->files[i]);
	free(matching->trials);
	free(matching->files);
	json_decref(matching->differences);
}
