/* Gathers the runs and samples of a saved result, by command or phase. */
#include "compare/saved.h"

#include "base/parse.h"
#include "describe/describe.h"
#include "report/page.h"
#include "text/secrets.h"

enum { CURVE_SLOTS = 720, BATCHES = 4 * N_SLICES, MAX_COVERS = 16, MAX_WARNINGS = 12 };

/* For the parts of all files together, so that a comparison stays under 100 MB. */
enum { MAX_BYTES = 76 << 20, BYTES_PER_BLOCK = 16 };
#define BYTES_PER_SERIES (BATCHES * sizeof(struct point))

/* Of a run's time, for its samples' mean to stand for it. */
#define LEAST_SHARE 0.9

struct samples {
	struct timeline batches;
	int64_t length_ns;
	double amounts[]; /* by figure */
};

static void forget_samples(struct saved *saved, struct saved_part *part)
{
	if (!part->coming)
		return;
	timeline_free(&part->coming->batches);
	free(part->coming);
	part->coming = NULL;
	saved->matching->n_bytes -= saved->n_figures * BYTES_PER_SERIES;
}

void saved_free(struct saved *saved)
{
	for (EACH(part, saved->parts, saved->n_parts)) {
		forget_samples(saved, part);
		free(part->runs);
		free(part->courses);
	}
	free(saved->parts);
	free(saved->figures);
	timeline_free(&saved->curves);
	json_decref(saved->settings);
	names_free(&saved->packages);
	names_free(&saved->covers);
	names_free(&saved->warnings);
}

static void spend(struct saved *saved, size_t n_bytes)
{
	if ((saved->matching->n_bytes += n_bytes) > MAX_BYTES)
		saved_refuse(saved, "the files together are over the limit on runs, phases and "
				    "figures; compare fewer at a time");
}

size_t saved_find_figure(const struct saved *saved, const char *key)
{
	for (size_t i = 0; i < saved->n_figures; i++)
		if (strcasecmp(saved->figures[i].key, key) == 0)
			return i;
	return NO_FIGURE;
}

/* Energy above idle is left out: files do not say how well the idle power was known. */
size_t saved_add_figure(struct saved *saved, const char *key)
{
	const struct trial_options *options = saved->matching->report.options;
	const struct names *shown = &options->shared.column_request.show;
	struct figure figure = figure_named(key);

	if (!saved->n_figures)
		*APPEND(saved->figures, saved->n_figures) = figure_named("elapsed_s");
	figure.is_asked_for = FIND(shown->items, shown->count, IS_NAMED(&figure, *it)) ||
			      FIND(options->gates, options->n_gates, IS_NAMED(&figure, it->word));
	size_t found = saved_find_figure(saved, figure.key);
	bool is_usual =
		!figure.is_guessed && (figure.unit == UNIT_JOULE || figure.unit == UNIT_WATT ||
				       figure.more_is_better || figure.is_of_command);

	if (found != NO_FIGURE)
		return found;
	/* Devices may contain each other, so their rows cannot be added up. */
	if (parse_prefix(figure.key, "device_") && !saved->is_of_device)
		return NO_FIGURE;
	if (!(is_usual || figure.is_asked_for) || figure.is_above_idle || figure.unit == UNIT_ID ||
	    figure.unit == UNIT_WORD || figure.unit == UNIT_HEX || figure.unit == UNIT_TEXT ||
	    saved->n_figures == MAX_FIGURES || saved->n_parts)
		return NO_FIGURE;
	*APPEND(saved->figures, saved->n_figures) = figure;
	return saved->n_figures - 1;
}

struct saved_part *saved_find_part(struct saved *saved, const char *name)
{
	for (size_t i = 0; i < saved->n_parts; i++) {
		size_t index = ((name ? saved->last_part : 0) + i) % saved->n_parts;

		if (saved->parts[index].name == name) {
			saved->last_part = name ? index : saved->last_part;
			return &saved->parts[index];
		}
	}
	return NULL;
}

/* The one copy of a name, on one line, that all files share. */
static const char *share_name(struct matching *matching, const char *name)
{
	char line[1024];

	parse_one_line(line, sizeof(line), name, strlen(name));
	name = parse_trim(line);
	if (!matching->part_names)
		matching->part_names = json_object();
	if (!json_object_get(matching->part_names, name)) {
		json_object_set_new_nocheck(matching->part_names, name, json_null());
		matching->n_bytes += strlen(name) + 256;
	}
	return json_object_iter_key(json_object_iter_at(matching->part_names, name));
}

char *saved_name_command(struct saved *saved, const char *name, const char *number)
{
	char *masked FREED = secrets_mask_line(name);
	bool is_taken = saved_find_part(saved, share_name(saved->matching, masked));

	return alloc_format(is_taken ? "%s #%s" : "%s", masked, number);
}

void saved_describe(struct saved *saved, const json_t *info, json_t *labels)
{
	saved->is_described = json_is_object(info);
	saved->settings = describe_compared(info);
	FOR_EACH_KEY(labels, key, value)
		json_object_set_new(saved->settings, phrase("Label %s", key).text,
				    document_string(json_string_value(value)));
}

void saved_add_covers(struct saved *saved, const char *covers)
{
	if (covers && *covers && !names_have(&saved->covers, covers))
		names_add(&saved->covers, covers);
	if (saved->covers.count > MAX_COVERS)
		saved_refuse(saved, "its rows cover many different parts of the machine");
}

static struct saved_part *find_or_add(struct saved *saved, const char *name)
{
	name = name ? share_name(saved->matching, name) : NULL;
	struct saved_part *part = saved_find_part(saved, name);

	if (!part && saved->n_parts > MAX_PARTS) {
		saved_refuse(saved, "it has more than 1000 %s",
			     saved->has_commands ? "commands" : "phases");
	} else if (!part) {
		part = APPEND(saved->parts, saved->n_parts);
		part->name = name;
		saved->matching->n_bytes += sizeof(*part) + BYTES_PER_BLOCK;
	}
	return part;
}

/* Further runs count more, since a trial copies them and sorts each figure's. */
static void add_run(struct saved *saved, struct saved_part *part, const double *values)
{
	size_t row_bytes = saved->n_figures * sizeof(*values), n_runs = part->n_runs++;

	memcpy(alloc_append(&part->runs, &n_runs, row_bytes), values, row_bytes);
	spend(saved, n_runs == 1 ? row_bytes : 2 * (row_bytes + sizeof(*values)));
}

static bool has_failed(struct saved *saved, double status)
{
	if (isnan(status) || !run_has_failed(saved->matching->report.options, status))
		return false;
	saved_warn(saved,
		   "a run failed with exit status %.0f; if that is as it should be, give "
		   "--expect-status %.0f",
		   status, status);
	return true;
}

void saved_note_status(struct saved *saved, double status)
{
	if (has_failed(saved, status))
		saved->flaw = FLAW_FAILED_RUNS;
}

void saved_add_run(struct saved *saved, const char *name, const double *values, double status)
{
	struct saved_part *part = find_or_add(saved, name);

	if (!part)
		return;
	part->has_failed = part->has_failed || has_failed(saved, status);
	add_run(saved, part, values);
}

static void add_to_timeline(struct timeline *timeline, int64_t end_ns, int64_t length_ns,
			    const double *values)
{
	struct interval span = { .end_ns = end_ns, .length_ns = length_ns };

	timeline_advance(timeline, &span);
	for (size_t i = 0; i < timeline->n_series; i++)
		timeline_add(timeline, i, (struct cell){ { values[i] }, CELL_VALUE }, 1);
}

/* An amount that is missing in one sample is missing in the sum: a part is not the whole. */
static void add_sample(struct saved *saved, const char *name, const double *values)
{
	struct saved_part *part = find_or_add(saved, name);
	int64_t length_ns = llround(fmin(fmax(values[TIME_FIGURE] * 1e9, 1), 1e18));

	if (!part)
		return;
	if (!part->coming) {
		part->coming =
			alloc_zeroed(1, sizeof(struct samples) + saved->n_figures * sizeof(double));
		timeline_init(&part->coming->batches, saved->n_figures, BATCHES);
		spend(saved, saved->n_figures * BYTES_PER_SERIES);
	}
	struct samples *coming = part->coming;

	if (coming->length_ns > INT64_MAX / 4)
		return saved_refuse(saved, "its intervals add up to decades");
	coming->length_ns += length_ns;
	part->n_samples += !part->n_runs;
	add_to_timeline(&coming->batches, coming->length_ns, length_ns, values);
	for (size_t i = 0; i < saved->n_figures; i++)
		if (!saved->figures[i].is_of_command || !isnan(values[i]))
			coming->amounts[i] += values[i];
	if (!name && !part->n_runs && part->n_samples == 1 &&
	    saved->matching->n_curves++ < MAX_CURVES)
		timeline_init(&saved->curves, saved->n_figures, CURVE_SLOTS);
	if (!name && !part->n_runs && saved->curves.capacity)
		add_to_timeline(&saved->curves, coming->length_ns, length_ns, values);
}

void saved_add_sample(struct saved *saved, const char *phase, const double *values)
{
	add_sample(saved, NULL, values);
	if (phase)
		add_sample(saved, phase_shown(phase), values);
}

static void forget_series(struct timeline *timeline, size_t series)
{
	for (size_t slot = 0; slot < timeline->n_slots; slot++)
		timeline->points[slot * timeline->n_series + series] =
			(struct point){ .gap_from_ns = timeline->edges_ns[slot],
					.gap_to_ns = timeline->edges_ns[slot + 1] };
}

void saved_forget_figure(struct saved *saved, size_t figure)
{
	forget_series(&saved->curves, figure);
	for (EACH(part, saved->parts, saved->n_parts)) {
		if (part->coming) {
			forget_series(&part->coming->batches, figure);
			part->coming->amounts[figure] = NAN;
		}
		for (size_t run = 0; run < part->n_runs; run++)
			part->runs[run * saved->n_figures + figure] = NAN;
	}
}

static struct course course_of(const struct timeline *batches, size_t figure, double mean)
{
	double length_ns = (double)batches->edges_ns[batches->n_slots];
	double known = timeline_whole(batches, figure).weight * NS_PER_S / length_ns;
	struct course course = { .unknown = (int16_t)lround((1 - known) * COURSE_UNIT) };

	for (int i = 0; i < N_SLICES; i++) {
		double excess = 0;

		for (size_t slot = 0; slot < batches->n_slots; slot++) {
			double from = (double)batches->edges_ns[slot] / length_ns * N_SLICES;
			double to = (double)batches->edges_ns[slot + 1] / length_ns * N_SLICES;
			double overlap = fmin(to, i + 1) - fmax(from, i);
			double own = overlap > 0 ? point_mean(timeline_point(batches, slot, figure))
						 : NAN;

			excess += isfinite(own / mean) ? overlap * (own / mean - 1) : 0;
		}
		course.slices[i] =
			(int16_t)lround(fmin(fmax(excess, -N_SLICES), N_SLICES) * COURSE_UNIT);
	}
	return course;
}

/* An amount's sum, or else the mean over time. */
static double value_of(struct saved *saved, const struct saved_part *part, size_t index)
{
	const struct figure *figure = &saved->figures[index];
	struct point whole = timeline_whole(&part->coming->batches, index);
	double amount = part->coming->amounts[index];

	if (!(whole.weight > 0) || (figure->is_of_command && part->name))
		return NAN;
	if (figure_is_amount(figure) && isnan(amount) && !part->name)
		saved_warn(saved, "%s is missing in some samples, so its total is unknown",
			   figure->name);
	if (figure_is_amount(figure))
		return amount;
	if (whole.weight >= LEAST_SHARE * to_seconds(part->coming->length_ns))
		return point_mean(&whole);
	saved_warn(saved, "%s is missing for over a tenth of a %s, so its mean there is unknown",
		   figure->name, part->name ? "phase" : "run");
	return NAN;
}

static void sum_up(struct saved *saved, struct saved_part *part)
{
	struct course courses[MAX_FIGURES];
	double values[MAX_FIGURES];
	size_t n_courses = 0;

	for (size_t i = 0; i < saved->n_figures; i++) {
		values[i] = value_of(saved, part, i);
		if (!part->n_runs && !figure_is_amount(&saved->figures[i]))
			courses[n_courses++] = course_of(&part->coming->batches, i, values[i]);
	}
	if (n_courses) {
		part->courses = memcpy(ALLOC(struct course, n_courses), courses,
				       n_courses * sizeof(*courses));
		saved->matching->n_bytes += n_courses * sizeof(*courses) + BYTES_PER_BLOCK;
	}
	forget_samples(saved, part);
	add_run(saved, part, values);
}

void saved_end_run(struct saved *saved)
{
	for (size_t i = 0; i < saved->n_parts && !saved_is_refused(saved); i++)
		if (saved->parts[i].coming)
			sum_up(saved, &saved->parts[i]);
}

void saved_warn(struct saved *saved, const char *format, ...)
{
	struct text words FREED_BY(text_free) = { 0 };
	char line[1024];
	va_list arguments;

	text_add_format(&words, "%s: ", saved->path);
	va_start(arguments, format);
	text_add_vformat(&words, format, arguments);
	va_end(arguments);
	parse_one_line(line, sizeof(line), words.bytes, words.length);
	if (saved->warnings.count < MAX_WARNINGS && !names_have(&saved->warnings, line))
		names_add(&saved->warnings, line);
}

void saved_keep_cause(struct saved *saved, struct phrase cause)
{
	if (!saved_is_refused(saved))
		reason_fail(&saved->why, "%s%s",
			    saved->line ? phrase("line %zu: ", saved->line).text : "", cause.text);
}
