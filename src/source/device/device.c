/*
 * The source of every device's counters. Each device has a reader of its own, and its first reading
 * settles which sums it is part of.
 */
#include "source/source.h"

#include "source/device/reader.h"
#include "source/device/sensor.h"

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

static void add_device(struct readers *readers, struct topology *topology,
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
	device->role = sensor->role;
	device->step_ns = sensor->step_ns;
	PUSH(readers->items, readers->count, reader);
}

void devices_find(struct source *source, struct topology *topology)
{
	struct sensors sensors = find_sensors(source->context->root);

	for (size_t i = 0; i < sensors.count; i++)
		if (sensors.items[i].role != ROLE_PROCESSOR)
			add_device(source->state, topology, &sensors.items[i]);
	free(sensors.items);
}

void devices_add_file(struct source *source, struct topology *topology, const char *path,
		      const char *name, double scale, bool holds_joules)
{
	struct sensor sensor = sensor_for_added_file(path, name, scale, holds_joules);

	add_device(source->state, topology, &sensor);
}

enum { NO_SENSORS = -1 };

/* Several ACPI meters may repeat each other, so one is used. Those of other roles add up. */
static bool is_member(const struct readers *readers, const struct reader *reader, int role)
{
	return (int)reader->sensor.role == role &&
	       !(role == ROLE_ACPI_METER &&
		 FIND(readers->items, readers->count,
		      it->sensor.role == ROLE_ACPI_METER &&
			      (it->has_worked == reader->has_worked ? it < reader
								    : it->has_worked)));
}

/* The most trusted role that has members, all of which work if they must. */
static int choose_role(const struct readers *readers, enum role last, bool must_work)
{
	for (int role = 0; role <= (int)last; role++) {
		size_t members = 0, working = 0;

		for (size_t i = 0; i < readers->count; i++) {
			bool counts = is_member(readers, &readers->items[i], role);

			members += counts;
			working += counts && readers->items[i].has_worked;
		}
		/* The user's own meter is never passed over: its writer may be about to start. */
		if (members && (working == members || !must_work || role == ROLE_ADDED_METER))
			return role;
	}
	return NO_SENSORS;
}

/*
 * Decides by the readers' first readings. A reader's unit is its index in `devices`. If no meter
 * works, one is chosen all the same, so that it is used should it recover.
 */
static void choose_members(struct device *devices, const struct readers *readers)
{
	int whole = choose_role(readers, ROLE_MODULE, true);
	int meter = choose_role(readers, ROLE_SUPPLY, true);

	if (meter == NO_SENSORS)
		meter = choose_role(readers, ROLE_SUPPLY, false);
	for (size_t i = 0; i < readers->count; i++) {
		const struct reader *reader = &readers->items[i];
		struct device *device = &devices[reader->unit];

		device->is_dgpu = reader->sensor.role == ROLE_DISCRETE_GPU;
		device->in_meter = is_member(readers, reader, meter);
		device->covers_cpus = is_member(readers, reader, whole);
		device->in_total = whole == NO_SENSORS ? device->is_dgpu : device->covers_cpus;
	}
}

static void start(struct readers *readers, const struct source_context *context)
{
	const struct topology *topology = &context->machine->topology;
	size_t kept = 0;

	for (size_t i = 0; i < readers->count; i++) {
		struct reader *reader = &readers->items[i];

		reader->sensor.wants_users = topology->devices[reader->unit].wants_users;
		if (topology->units[SCOPE_DEVICE][reader->unit].watched)
			readers->items[kept++] = *reader;
	}
	readers->count = kept;
	readers_start(readers, context);
	choose_members(topology->devices, readers);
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
	struct readers *readers = source->state;
	enum availability verdict = UNAVAILABLE;
	int figure = figure_of(counter);

	if (figure == N_FIGURES)
		return UNAVAILABLE;
	counter->scope = SCOPE_DEVICE;
	counter->scale = figures[figure].scale;
	for (size_t i = 0; i < readers->count && !readers->have_started; i++)
		if (figure == FIGURE_ENERGY || readers->items[i].sensor.pci_folder[0])
			start(readers, source->context);
	for (size_t i = 0; i < readers->count; i++) {
		const struct reader *reader = &readers->items[i];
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

/* A device that is in no sum and has never worked leaves no gap in the run's figures. */
static bool read_devices(struct source *source, struct raw *snapshot)
{
	struct readers *readers = source->state;

	readers_update(readers);
	for (size_t i = 0; i < readers->count; i++) {
		struct reader *reader = &readers->items[i];
		struct device *device = &source->context->machine->topology.devices[reader->unit];
		bool matters = reader->has_worked || device->is_dgpu || device->in_meter;

		if (device->wants_users)
			device->users = reader->latest.tally.users;
		for (size_t n = 0; matters && n < source->n_counters; n++) {
			struct raw *raw = &snapshot[source->counters[n]->slot + reader->unit];
			int figure = figure_of(source->counters[n]);
			double value = figure == FIGURE_ENERGY
					       ? NAN
					       : level_of(reader, figure) / figures[figure].scale;

			*raw = figure == FIGURE_ENERGY ? reader->energy : (struct raw){ 0 };
			if (fabs(value) < 1e18)
				*raw = (struct raw){ .value = llround(value), .valid = true };
		}
		/* Whoever asked for counters that failed from the start has been told already. */
		if (source->counters[0]->availability == AVAILABLE || reader->has_worked)
			reader_explain(reader, source->context->notices);
	}
	return true;
}

const struct source_ops device_source = {
	.name = "device",
	.state_size = sizeof(struct readers),
	.probe = probe,
	.read = read_devices,
	.close = readers_close,
};
