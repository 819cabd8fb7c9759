/* The energy of Arm and POWER packages, from the hwmon sensors that mean the same as RAPL's. */
#include "source/device/reader.h"
#include "source/hwmon_list.h"

#include <stdio.h>
#include <sys/param.h>

static unsigned feed_of(const struct counter *counter)
{
	return counter_is(counter, "pkg_energy")     ? FEEDS_PKG
	       : counter_is(counter, "cores_energy") ? FEEDS_CORES
	       : counter_is(counter, "ram_energy")   ? FEEDS_RAM
						     : 0;
}

/* How many different sockets with a lower number have a sensor of that feed. */
static size_t sockets_below(const struct sensors *sensors, unsigned feed, int socket)
{
	size_t count = 0;

	for (EACH(sensor, sensors->items, sensors->count))
		count += sensor->socket < socket &&
			 sensor == FIND(sensors->items, sensors->count,
					it->feeds & feed && it->socket == sensor->socket);
	return count;
}

/* The firmware's numbers for sockets are not the kernel's, so the two are paired in order. */
static void add_readers(struct source *source, unsigned feed, struct reason *why)
{
	const struct source_context *context = source->context;
	struct readers *readers = source->state;
	struct sensors sensors = { 0 };
	int *packages FREED = NULL;

	find_sensors(&sensors, context->root);
	size_t n_sockets = sockets_below(&sensors, feed, INT32_MAX);
	bool matches = !n_sockets ||
		       machine_sockets(context->machine, context->root, &packages) == n_sockets;

	if (!matches)
		reason_give(why, OBSTACLE_FAULT, "",
			    "the power sensors in " HWMON_DIR " cannot be matched to the packages");
	for (EACH(sensor, sensors.items, sensors.count)) {
		if (!matches || !packages || !(sensor->feeds & feed) ||
		    FIND(readers->items, readers->count, !strcmp(it->sensor.path, sensor->path)))
			continue;
		struct reader reader = {
			*sensor, .unit = packages[sockets_below(&sensors, feed, sensor->socket)]
		};

		snprintf(reader.id, sizeof(reader.id), "the sensor '%s'", sensor->name);
		if (reader.unit >= 0)
			PUSH(readers->items, readers->count, reader);
	}
	free(sensors.items);
}

static enum availability probe(struct source *source, struct counter *counter)
{
	struct readers *readers = source->state;
	enum availability verdict = UNAVAILABLE;
	unsigned feed = feed_of(counter);

	if (!feed || source->context->machine->identity.maker)
		return UNAVAILABLE;
	add_readers(source, feed, &counter->why);
	readers_start(readers, source->context);
	counter->scope = SCOPE_PACKAGE;
	counter->scale = 1e-6;
	for (EACH(reader, readers->items, readers->count)) {
		if (!(reader->sensor.feeds & feed))
			continue;
		reader_note_access(reader, source->context->root, counter);
		verdict = MAX(verdict, reader->why.obstacle ? FAILING : AVAILABLE);
		reason_give(&counter->why, reader->why.obstacle, reader->why.cure, "%s: %s",
			    reader->id, reader->why.cause);
	}
	reason_give(&counter->why, OBSTACLE_ABSENT, "",
		    "no sensor that pwrstat knows measures %s here", counter->what);
	return verdict;
}

/* Stops the readers that only a probe needed. */
static void attach(struct source *source, struct raw *latest)
{
	struct readers *readers = source->state;

	(void)latest;
	for (size_t i = readers->count; i--;)
		if (!FIND(source->counters, source->n_counters,
			  feed_of(*it) & readers->items[i].sensor.feeds))
			readers_drop(readers, i);
}

/* A package may be the sum of several rails. A gap in either is a gap in the sum. */
static void add_rail(struct raw *sum, const struct reader *reader)
{
	if (sum->error || reader->why.obstacle) {
		*sum = (struct raw){ .error = ERROR_EXPLAINED };
	} else if (!sum->valid) {
		*sum = reader->energy;
	} else {
		sum->value += reader->energy.value;
		sum->n_breaks += reader->energy.n_breaks;
		sum->at_ns -= reader->last_unseen_ns;
	}
}

static bool read_packages(struct source *source, struct raw *snapshot)
{
	struct readers *readers = source->state;

	readers_update(readers, source->context);
	for (EACH(reader, readers->items, readers->count)) {
		for (EACH(counter, source->counters, source->n_counters))
			if (reader->sensor.feeds & feed_of(*counter))
				add_rail(&snapshot[(*counter)->slot + reader->unit], reader);
		reader_explain(reader, source->context->notices);
		if (reader->latest.tally.is_integrated)
			notices_once(source->context->notices,
				     "the processor's energy is integrated from readings of power");
	}
	return true;
}

const struct source_ops processor_source = {
	.name = "hwmon power",
	.state_size = sizeof(struct readers),
	.probe = probe,
	.attach = attach,
	.read = read_packages,
	.close = readers_close,
};
