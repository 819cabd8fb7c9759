/* Gathers the runs and samples of a saved result, by command or phase. */
#include "compare/saved.h"

#include "base/parse.h"
#include "base/units.h"
#include "text/secrets.h"

#include <math.h>
#include <strings.h>

enum { CURVE_SLOTS = 720 };

/* Of a run's time, for its samples' mean to stand for it. */
#define LEAST_SHARE 0.9

static void forget_samples(struct part *part)
{
	timeline_free(&part->batches);
	free(part->amounts);
	part->batches = (struct timeline){ 0 };
	part->amounts = NULL;
	part->length_ns = 0;
}

void saved_free(struct saved *saved)
{
	for (size_t i = 0; i < saved->n_parts; i++) {
		forget_samples(&saved->parts[i]);
		free(saved->parts[i].name);
		free(saved->parts[i].runs);
		free(saved->parts[i].from_samples);
	}
	free(saved->parts);
	timeline_free(&saved->curves);
	json_decref(saved->info);
	json_decref(saved->labels);
	names_free(&saved->packages);
	names_free(&saved->warnings);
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
	struct figure figure;
	bool is_known = figure_by_word(&figure, key);

	if (!saved->n_figures)
		figure_by_word(&saved->figures[saved->n_figures++], "elapsed_s");
	for (size_t i = 0; i < saved->asked_for->count; i++)
		figure.is_asked_for |= !strcasecmp(saved->asked_for->items[i], figure.key) ||
				       !strcasecmp(saved->asked_for->items[i], figure.name);
	size_t found = saved_find_figure(saved, figure.key);
	bool is_usual = is_known && (figure.unit == UNIT_JOULE || figure.unit == UNIT_WATT ||
				     figure.more_is_better);

	if (found != NO_FIGURE)
		return found;
	/* Devices may contain each other, so their rows cannot be added up. */
	if (parse_prefix(figure.key, "device_") && !saved->is_of_device)
		return NO_FIGURE;
	if (!(is_usual || figure.is_asked_for) || figure.is_above_idle || figure.unit == UNIT_ID ||
	    figure.unit == UNIT_WORD || figure.unit == UNIT_HEX || figure.unit == UNIT_TEXT ||
	    saved->n_figures == MAX_FIGURES)
		return NO_FIGURE;
	saved->figures[saved->n_figures] = figure;
	return saved->n_figures++;
}

struct part *saved_find_part(struct saved *saved, const char *name)
{
	for (size_t i = 0; i < saved->n_parts; i++) {
		size_t index = ((name ? saved->last_part : 0) + i) % saved->n_parts;
		const char *own = saved->parts[index].name;

		if (name && own ? strcmp(own, name) == 0 : name == own) {
			saved->last_part = name ? index : saved->last_part;
			return &saved->parts[index];
		}
	}
	return NULL;
}

char *saved_name_command(struct saved *saved, const char *name, const char *number)
{
	char *masked = secrets_mask_line(name);
	char *own = alloc_format(saved_find_part(saved, masked) ? "%s #%s" : "%s", masked, number);

	free(masked);
	return own;
}

static struct part *find_or_add(struct saved *saved, const char *name, struct reason *why)
{
	char line[1024];

	if (name)
		parse_one_line(line, sizeof(line), name, strlen(name));
	name = name ? parse_trim(line) : NULL;
	struct part *part = saved_find_part(saved, name);

	if (!part && saved->n_parts > MAX_PARTS) {
		reason_fail(why, "it has more than 1000 %s",
			    saved->has_commands ? "commands" : "phases");
	} else if (!part) {
		part = APPEND(saved->parts, saved->n_parts);
		part->name = name ? alloc_string(name) : NULL;
	}
	return part;
}

static void add_run(const struct saved *saved, struct part *part, const double *values)
{
	for (size_t i = 0; i < saved->n_figures; i++)
		*APPEND(part->runs, part->n_values) = values[i];
	part->n_runs++;
}

int saved_add_run(struct saved *saved, const char *name, const double *values, struct reason *why)
{
	struct part *part = find_or_add(saved, name, why);

	if (part)
		add_run(saved, part, values);
	return part ? 0 : -1;
}

static void add_to_timeline(struct timeline *timeline, const struct part *part, int64_t length_ns,
			    const double *values)
{
	struct interval span = { .end_ns = part->length_ns, .length_ns = length_ns };

	timeline_advance(timeline, &span);
	for (size_t i = 0; i < timeline->n_series; i++)
		timeline_add(timeline, i, (struct cell){ { values[i] }, CELL_VALUE }, 1);
}

/* An amount that is missing in one sample is missing in the sum: a part is not the whole. */
static int add_sample(struct saved *saved, const char *name, const double *values,
		      struct reason *why)
{
	struct part *part = find_or_add(saved, name, why);
	int64_t length_ns = llround(fmin(fmax(values[TIME_FIGURE] * 1e9, 1), 1e18));

	if (!part)
		return -1;
	if (part->length_ns > INT64_MAX / 4)
		return reason_fail(why, "its intervals add up to decades");
	if (!part->amounts) {
		part->amounts = ALLOC(double, saved->n_figures);
		timeline_init(&part->batches, saved->n_figures, SERIES_BATCHES);
	}
	part->length_ns += length_ns;
	add_to_timeline(&part->batches, part, length_ns, values);
	for (size_t i = 0; i < saved->n_figures; i++)
		part->amounts[i] += values[i];
	if (!name && !part->n_runs) {
		if (!saved->curves.capacity)
			timeline_init(&saved->curves, saved->n_figures, CURVE_SLOTS);
		add_to_timeline(&saved->curves, part, length_ns, values);
	}
	return 0;
}

int saved_add_sample(struct saved *saved, const char *phase, const double *values,
		     struct reason *why)
{
	if (add_sample(saved, NULL, values, why) < 0)
		return -1;
	return phase && *phase ? add_sample(saved, phase, values, why) : 0;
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
	for (struct part *part = saved->parts; part && part < saved->parts + saved->n_parts;
	     part++) {
		forget_series(&part->batches, figure);
		if (part->amounts)
			part->amounts[figure] = NAN;
		if (part->from_samples)
			part->from_samples[figure] = (struct estimate){ NAN };
		for (size_t run = 0; run < part->n_runs; run++)
			part->runs[run * saved->n_figures + figure] = NAN;
	}
}

static struct estimate mean_of(struct saved *saved, const struct part *part, size_t figure)
{
	double known_s = timeline_whole(&part->batches, figure).weight;

	if (known_s >= LEAST_SHARE * to_seconds(part->length_ns))
		return series_estimate(&part->batches, figure);
	if (known_s > 0)
		saved_warn(saved,
			   "%s is missing for over a tenth of a %s, so its mean there is unknown",
			   saved->figures[figure].name, part->name ? "phase" : "run");
	return (struct estimate){ NAN };
}

static void sum_up(struct saved *saved, struct part *part)
{
	double values[MAX_FIGURES];

	if (!part->from_samples)
		part->from_samples = ALLOC(struct estimate, saved->n_figures);
	for (size_t i = 0; i < saved->n_figures; i++) {
		bool is_amount = figure_is_amount(&saved->figures[i]);

		if (!is_amount)
			part->from_samples[i] = mean_of(saved, part, i);
		values[i] = is_amount ? part->amounts[i] : part->from_samples[i].mean;
		if (is_amount && !part->name && isnan(values[i]) &&
		    timeline_whole(&part->batches, i).weight > 0)
			saved_warn(saved, "%s is missing in some samples, so its total is unknown",
				   saved->figures[i].name);
	}
	add_run(saved, part, values);
	forget_samples(part);
}

void saved_end_run(struct saved *saved)
{
	for (size_t i = 0; i < saved->n_parts; i++)
		if (saved->parts[i].length_ns)
			sum_up(saved, &saved->parts[i]);
}

void saved_warn(struct saved *saved, const char *format, ...)
{
	struct text words = { 0 };
	char line[1024];
	va_list arguments;

	text_add_format(&words, "%s: ", saved->path);
	va_start(arguments, format);
	text_add_vformat(&words, format, arguments);
	va_end(arguments);
	parse_one_line(line, sizeof(line), words.bytes, words.length);
	if (!names_have(&saved->warnings, line))
		names_add(&saved->warnings, line);
	text_free(&words);
}
