/* The ring of readings that objects.h describes. */
#include "lib/failure.h"
#include "lib/objects.h"

struct interval *reading_interval_new(const struct catalogue *catalogue)
{
	struct interval *interval = ALLOC(struct interval, 1);

	if (interval)
		interval_init(interval, catalogue);
	return interval;
}

void reading_interval_free(struct interval *interval)
{
	if (interval)
		interval_free(interval);
	free(interval);
}

static void swap_intervals(struct pwrstat_reading *one, struct pwrstat_reading *other)
{
	struct interval *kept = one->interval;

	one->interval = other->interval;
	other->interval = kept;
}

static void insert_before(struct pwrstat_reading *reading, struct pwrstat_reading *next)
{
	reading->previous = next->previous;
	reading->next = next;
	reading->previous->next = next->previous = reading;
}

/* Its time goes to the next reading, so that the regions around it stay whole. */
static void take_out(struct pwrstat_reading *reading)
{
	if (reading->previous->serial) {
		interval_merge(reading->interval, reading->next->interval,
			       &reading->meter->core.catalogue);
		swap_intervals(reading, reading->next);
	}
	reading->previous->next = reading->next;
	reading->next->previous = reading->previous;
}

struct pwrstat_reading *pwrstat_reading_new(struct pwrstat_meter *meter)
{
	if (meter_lock(meter) < 0)
		return NULL;
	struct pwrstat_reading *reading = ALLOC(struct pwrstat_reading, 1);

	if (reading) {
		reading->meter = meter;
		reading->interval = reading_interval_new(&meter->core.catalogue);
		insert_before(reading, meter->present.next);
	}
	if (meter_unlock(meter, 0) == 0)
		return reading;
	pwrstat_reading_free(reading);
	return NULL;
}

int pwrstat_reading_take(struct pwrstat_reading *reading)
{
	struct pwrstat_meter *meter = reading->meter;
	struct pwrstat_reading *present = &meter->present;

	if (meter_lock(meter) < 0)
		return -1;
	const struct interval *latest = meter_take(&meter->core);

	meter->ran_out_of_memory = !latest;
	if (latest) {
		take_out(reading);
		interval_merge(present->interval, latest, &meter->core.catalogue);
		swap_intervals(reading, present);
		interval_clear(present->interval, &meter->core.catalogue);
		insert_before(reading, present);
		reading->serial = ++meter->n_taken;
	}
	return meter_unlock(meter, 0);
}

void pwrstat_reading_free(struct pwrstat_reading *reading)
{
	if (!reading || !*reading->meter->is_own)
		return;
	pthread_mutex_lock(&reading->meter->lock);
	take_out(reading);
	pthread_mutex_unlock(&reading->meter->lock);
	reading_interval_free(reading->interval);
	free(reading);
}
