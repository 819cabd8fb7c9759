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

	for (size_t i = 0; i < sensors->count; i++) {
		const struct sensor *sensor = &sensors->items[i];

		count += sensor->feeds & feed && sensor->socket < socket &&
			 !FIND(sensors->items, i, it->feeds & feed && it->socket == sensor->socket);
	}
	return count;
}

/* The firmware's numbers for sockets are not the kernel's, so the two are paired in order. */
static void add_readers(struct source *source, const struct sensors *sensors, unsigned feed,
			struct reason *why)
{
	struct readers *readers = source->state;
	size_t n_sockets = sockets_below(sensors, feed, INT32_MAX);
	int *packages;

	if (!n_sockets)
		return;
	bool matches = machine_sockets(source->context->machine, source->context->root,
				       &packages) == n_sockets;

	for (size_t i = 0; matches && i < sensors->count; i++) {
		struct reader reader = { .sensor = sensors->items[i] };

		if (!(reader.sensor.feeds & feed) ||
		    FIND(readers->items, readers->count,
			 strcmp(it->sensor.path, reader.sensor.path) == 0))
			continue;
		reader.unit = packages[sockets_below(sensors, feed, reader.sensor.socket)];
		snprintf(reader.id, sizeof(reader.id), "the sensor '%s'", reader.sensor.name);
		if (reader.unit >= 0)
			PUSH(readers->items, readers->count, reader);
	}
	if (!matches)
		reason_give(why, OBSTACLE_FAULT, "",
			    "the power sensors in " HWMON_DIR " cannot be matched to the packages");
	free(packages);
}

static enum availability probe(struct source *source, struct counter *counter)
{
	const struct source_context *context = source->context;
	struct readers *readers = source->state;
	enum availability verdict = UNAVAILABLE;
	unsigned feed = feed_of(counter);

	if (!feed || context->machine->identity.maker)
		return UNAVAILABLE;
	struct sensors sensors = find_sensors(context->root);

	add_readers(source, &sensors, feed, &counter->why);
	free(sensors.items);
	readers_start(readers, context);
	counter->scope = SCOPE_PACKAGE;
	counter->scale = 1e-6;
	for (size_t i = 0; i < readers->count; i++) {
		const struct reason *why = &readers->items[i].why;

		if (!(readers->items[i].sensor.feeds & feed))
			continue;
		reader_note_access(&readers->items[i], context->root, counter);
		verdict = MAX(verdict, why->obstacle ? FAILING : AVAILABLE);
		reason_give(&counter->why, why->obstacle, why->cure, "%s: %s", readers->items[i].id,
			    why->cause);
	}
	reason_give(&counter->why, OBSTACLE_ABSENT, "",
		    "no sensor that pwrstat knows measures %s here", counter->what);
	return verdict;
}

/* Stops the readers that only a probe needed. */
static void attach(struct source *source, struct raw *latest)
{
	struct readers *readers = source->state;
	unsigned wanted = 0;
	size_t kept = 0;

	(void)latest;
	for (size_t i = 0; i < source->n_counters; i++)
		wanted |= feed_of(source->counters[i]);
	for (size_t i = 0; i < readers->count; i++) {
		if (readers->items[i].sensor.feeds & wanted)
			readers->items[kept++] = readers->items[i];
		else
			helper_stop(&readers->items[i].helper);
	}
	readers->count = kept;
}

/* A package may be the sum of several rails. A gap in either is a gap in the sum. */
static void add_rail(struct raw *sum, const struct reader *reader)
{
	const struct raw *rail = &reader->energy;

	if (sum->error)
		return;
	if (reader->why.obstacle) {
		*sum = (struct raw){ .error = ERROR_EXPLAINED };
	} else if (!sum->valid) {
		*sum = *rail;
	} else {
		sum->value += rail->value;
		sum->n_breaks += rail->n_breaks;
		sum->at_ns -= reader->last_unseen_ns;
	}
}

static bool read_packages(struct source *source, struct raw *snapshot)
{
	struct readers *readers = source->state;

	readers_update(readers, source->context);
	for (size_t i = 0; i < readers->count; i++) {
		struct reader *reader = &readers->items[i];

		for (size_t n = 0; n < source->n_counters; n++)
			if (reader->sensor.feeds & feed_of(source->counters[n]))
				add_rail(&snapshot[source->counters[n]->slot + reader->unit],
					 reader);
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
