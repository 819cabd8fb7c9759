/* The source of every device's counters. Each device has a reader of its own. */
#include "source/device.h"

#include "source/device/find.h"
#include "source/device/sums.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum figure { FIGURE_THROTTLE = N_LEVELS, FIGURE_ENERGY, N_FIGURES };

static const struct {
	const char *counter;
	double scale;
} figures[N_FIGURES] = {
	[LEVEL_LIMIT_W] = { "device_limit", 1e-3 },   [LEVEL_BUSY_SHARE] = { "device_busy", 1e-6 },
	[LEVEL_HZ] = { "device_frequency", 1 },       [LEVEL_CELSIUS] = { "device_temp", 1e-3 },
	[FIGURE_THROTTLE] = { "device_throttle", 1 }, [FIGURE_ENERGY] = { "device_energy", 1e-6 },
};

struct devices {
	struct readers readers;
	bool have_started;
};

static void add_device(struct devices *devices, struct topology *topology,
		       const struct sensor *sensor)
{
	struct device *device =
		topology_add_device(topology, sensor->pci_folder[0] ? DEVICE_GPU : DEVICE_METER);

	if (!device)
		return;
	struct reader reader = { .sensor = *sensor, .unit = (int)(device - topology->devices) };

	snprintf(reader.id, sizeof(reader.id), "%s", device->id);
	snprintf(device->name, sizeof(device->name), "%s", sensor->name);
	snprintf(device->bus, sizeof(device->bus), "%s", sensor->bus);
	snprintf(device->source, sizeof(device->source), "%s", sensor->driver->name);
	device->step_ns = sensor->step_ns;
	PUSH(devices->readers.items, devices->readers.count, reader);
}

void devices_find(struct source *source, struct topology *topology)
{
	const struct root *root = source->context->root;
	struct hwmons hwmons = hwmon_list(root);
	struct sensors sensors = { 0 };

	find_gpus(&sensors, root, &hwmons);
	find_hwmon_sensors(&sensors, root, &hwmons);
	find_other_meters(&sensors, root);
	for (size_t i = 0; i < sensors.count; i++)
		if (sensors.items[i].role != ROLE_PROCESSOR)
			add_device(source->state, topology, &sensors.items[i]);
	free(sensors.items);
	free(hwmons.items);
}

void devices_add_file(struct source *source, struct topology *topology, const char *path,
		      const char *name, double scale, bool holds_joules)
{
	struct sensor sensor = sensor_for_added_file(path, name, scale, holds_joules);

	add_device(source->state, topology, &sensor);
}

static void start(struct devices *devices, const struct source_context *context)
{
	const struct topology *topology = &context->machine->topology;
	struct readers *readers = &devices->readers;
	size_t kept = 0;

	devices->have_started = true;
	for (size_t i = 0; i < readers->count; i++)
		if (topology->units[SCOPE_DEVICE][readers->items[i].unit].watched)
			readers->items[kept++] = readers->items[i];
	readers->count = kept;
	for (size_t i = 0; i < readers->count; i++)
		readers->items[i].sensor.wants_users =
			topology->devices[readers->items[i].unit].wants_users;
	readers_start(readers, context);
	sums_choose_members(topology->devices, readers);
	for (size_t i = 0; i < readers->count; i++) {
		struct reader *reader = &readers->items[i];
		struct device *device = &topology->devices[reader->unit];

		snprintf(device->name, sizeof(device->name), "%s", reader->sensor.name);
		device->why = reader->why;
		device->is_integrated = reader->latest.tally.is_integrated;
		/* The user asked for it, and its columns may be left out unless they were named. */
		if (reader->sensor.role == ROLE_ADDED_METER && reader->why.obstacle)
			reader_explain(reader, context->notices);
	}
}

static int figure_of(const struct counter *counter)
{
	int figure = 0;

	while (figure < N_FIGURES && !counter_is(counter, figures[figure].counter))
		figure++;
	return figure;
}

/* Over the time since the last sample; NAN if the device did not give it. */
static double level_of(const struct reader *reader, int figure)
{
	const struct window *window = &reader->latest.tally.window;

	if (reader->why.obstacle)
		return NAN;
	if (figure == FIGURE_THROTTLE)
		return window->throttle;
	if (figure == LEVEL_CELSIUS)
		return window->peak_celsius;
	return window->seconds[figure] ? window->sums[figure] / window->seconds[figure] : NAN;
}

/* Which figures a GPU has may show only once it has woken. */
static enum availability probe(struct source *source, struct counter *counter)
{
	struct devices *devices = source->state;
	enum availability verdict = UNAVAILABLE;
	int figure = figure_of(counter);

	if (figure == N_FIGURES)
		return UNAVAILABLE;
	counter->scope = SCOPE_DEVICE;
	counter->scale = figures[figure].scale;
	for (size_t i = 0; i < devices->readers.count && !devices->have_started; i++)
		if (figure == FIGURE_ENERGY || devices->readers.items[i].sensor.pci_folder[0])
			start(devices, source->context);
	for (size_t i = 0; i < devices->readers.count; i++) {
		const struct reader *reader = &devices->readers.items[i];
		const struct reason *why = &reader->why;

		if (figure != FIGURE_ENERGY && !reader->sensor.pci_folder[0])
			continue;
		verdict = MAX(verdict, why->obstacle ? FAILING : AVAILABLE);
		reason_give(&counter->why, why->obstacle, why->cure, "%s (%s): %s", reader->id,
			    reader->sensor.name, why->cause);
	}
	reason_give(&counter->why, OBSTACLE_ABSENT, "",
		    "this machine has no GPU%s that can be read",
		    figure == FIGURE_ENERGY ? " or power meter" : "");
	return verdict;
}

static struct raw raw_of(const struct reader *reader, int figure)
{
	if (figure == FIGURE_ENERGY)
		return reader->energy;
	double value = level_of(reader, figure) / figures[figure].scale;

	return fabs(value) < 1e18 ? (struct raw){ .value = llround(value), .valid = true }
				  : (struct raw){ 0 };
}

/* A device that is in no sum and has never worked leaves no gap in the run's figures. */
static bool read_devices(struct source *source, struct raw *snapshot)
{
	struct readers *readers = &((struct devices *)source->state)->readers;

	readers_update(readers);
	for (size_t i = 0; i < readers->count; i++) {
		struct reader *reader = &readers->items[i];
		struct device *device = &source->context->machine->topology.devices[reader->unit];
		bool matters = reader->has_worked || device->is_dgpu || device->in_meter;

		if (device->wants_users)
			device->users = reader->latest.tally.users;
		for (size_t n = 0; matters && n < source->n_counters; n++)
			snapshot[source->counters[n]->slot + reader->unit] =
				raw_of(reader, figure_of(source->counters[n]));
		/* Whoever asked for counters that failed from the start has been told already. */
		if (source->counters[0]->availability == AVAILABLE || reader->has_worked)
			reader_explain(reader, source->context->notices);
	}
	return true;
}

static void close_readers(struct source *source)
{
	readers_close(&((struct devices *)source->state)->readers);
}

const struct source_ops device_source = {
	.name = "device",
	.state_size = sizeof(struct devices),
	.probe = probe,
	.read = read_devices,
	.close = close_readers,
};
