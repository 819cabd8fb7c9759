#include "format/timeline.h"

#include <sys/param.h>

void timeline_init(struct timeline *timeline, size_t n_series, size_t capacity)
{
	*timeline = (struct timeline){ .n_series = n_series,
				       .capacity = capacity,
				       .points = ALLOC(struct point, n_series * capacity),
				       .edges_ns = ALLOC(int64_t, capacity + 1),
				       .samples_per_slot = 1,
				       .samples_in_last = 1 };
}

void timeline_free(struct timeline *timeline)
{
	free(timeline->points);
	free(timeline->edges_ns);
}

static void merge(struct point *sum, const struct point *later)
{
	if (later->weight > 0) {
		sum->low = sum->weight > 0 && sum->low < later->low ? sum->low : later->low;
		sum->high = sum->weight > 0 && sum->high > later->high ? sum->high : later->high;
		sum->sum += later->sum;
		sum->weight += later->weight;
	}
	if (!sum->gap_to_ns)
		sum->gap_from_ns = later->gap_from_ns;
	if (later->gap_to_ns)
		sum->gap_to_ns = later->gap_to_ns;
}

void timeline_init_even(struct timeline *timeline, size_t n_series, int64_t length_ns,
			int64_t slot_ns)
{
	timeline_init(timeline, n_series, howmany(length_ns, slot_ns));
	for (int64_t from_ns = 0; from_ns < length_ns; from_ns += slot_ns) {
		int64_t to_ns = MIN(from_ns + slot_ns, length_ns);

		for (size_t series = 0; series < n_series; series++)
			*timeline_point(timeline, timeline->n_slots, series) =
				(struct point){ .gap_from_ns = from_ns, .gap_to_ns = to_ns };
		timeline->edges_ns[++timeline->n_slots] = to_ns;
	}
}

void timeline_put(struct timeline *timeline, size_t slot, size_t series, double value,
		  double weight)
{
	struct point *point = timeline_point(timeline, slot, series);

	merge(point, &(struct point){ value, value, value * weight, weight });
	point->gap_from_ns = point->gap_to_ns = 0;
}

static void halve(struct timeline *timeline)
{
	size_t n_series = timeline->n_series;

	timeline->n_slots /= 2;
	for (size_t slot = 0; slot < timeline->n_slots; slot++) {
		for (size_t series = 0; series < n_series; series++) {
			struct point sum = *timeline_point(timeline, 2 * slot, series);

			merge(&sum, timeline_point(timeline, 2 * slot + 1, series));
			*timeline_point(timeline, slot, series) = sum;
		}
		timeline->edges_ns[slot + 1] = timeline->edges_ns[2 * slot + 2];
	}
	memset(timeline_point(timeline, timeline->n_slots, 0), 0,
	       timeline->n_slots * n_series * sizeof(struct point));
	timeline->samples_per_slot *= 2;
}

void timeline_advance(struct timeline *timeline, const struct interval *interval)
{
	timeline->sample_start_ns = interval->end_ns - interval->length_ns;
	if (!timeline->n_slots)
		timeline->edges_ns[0] = timeline->sample_start_ns;
	if (timeline->samples_in_last == timeline->samples_per_slot) {
		if (timeline->n_slots == timeline->capacity)
			halve(timeline);
		timeline->n_slots++;
		timeline->samples_in_last = 0;
	}
	timeline->samples_in_last++;
	timeline->edges_ns[timeline->n_slots] = interval->end_ns;
}

void timeline_add(struct timeline *timeline, size_t series, struct cell cell, double share)
{
	int64_t start_ns = timeline->sample_start_ns;
	int64_t end_ns = timeline->edges_ns[timeline->n_slots];
	double weight = to_seconds(end_ns - start_ns) * share;
	struct point sample = { .gap_from_ns = start_ns, .gap_to_ns = end_ns };

	if (cell_has_value(cell) && isfinite(cell.value))
		sample = (struct point){ cell.value, cell.value, cell.value * weight, weight };
	merge(timeline_point(timeline, timeline->n_slots - 1, series), &sample);
}

double timeline_share(const struct timeline *timeline, int64_t at_ns)
{
	int64_t start_ns = timeline->edges_ns[0], end_ns = timeline->edges_ns[timeline->n_slots];

	return fmin(fmax((double)(at_ns - start_ns) / (double)(end_ns - start_ns), 0), 1);
}

/* A lone value comes back to its last bit. */
double point_mean(const struct point *point)
{
	return point->weight > 0 ? fmin(fmax(point->sum / point->weight, point->low), point->high)
				 : NAN;
}

struct point timeline_whole(const struct timeline *timeline, size_t series)
{
	struct point whole = { 0 };

	for (size_t slot = 0; slot < timeline->n_slots; slot++)
		merge(&whole, timeline_point(timeline, slot, series));
	return whole;
}

/* No more than a quarter can be long, so about half are left at most. */
static void pool_short_stretches(struct stretches *stretches)
{
	struct stretch *items = stretches->items;
	int64_t long_ns = (items[MAX_STRETCHES - 1].to_ns - items[0].from_ns) / (MAX_STRETCHES / 4);
	bool last_is_short = false;

	stretches->count = 0;
	for (size_t i = 0; i < MAX_STRETCHES; i++) {
		bool is_short = items[i].to_ns - items[i].from_ns <= long_ns + NS_PER_US ||
				strcmp(items[i].phase, POOLED_STRETCHES) == 0;

		if (is_short && last_is_short) {
			struct stretch *pool = &items[stretches->count - 1];

			pool->to_ns = items[i].to_ns;
			memcpy(pool->phase, POOLED_STRETCHES, sizeof(POOLED_STRETCHES));
		} else {
			items[stretches->count++] = items[i];
		}
		last_is_short = is_short;
	}
}

void stretches_add(struct stretches *stretches, const struct interval *interval)
{
	if (!stretches->count ||
	    strcmp(stretches->items[stretches->count - 1].phase, interval->phase) != 0) {
		if (stretches->count == MAX_STRETCHES)
			pool_short_stretches(stretches);
		struct stretch *stretch = &stretches->items[stretches->count++];

		stretch->from_ns = interval->end_ns - interval->length_ns;
		memcpy(stretch->phase, interval->phase, sizeof(stretch->phase));
	}
	stretches->items[stretches->count - 1].to_ns = interval->end_ns;
}
