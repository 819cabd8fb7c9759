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
		topology_add_device(topology, sensor_is_gpu(sensor) ? DEVICE_GPU : DEVICE_METER);

	if (!device)
		return;
	struct reader reader = { .sensor = *sensor, .unit = (int)(device - topology->devices) };

	snprintf(reader.id, sizeof(reader.id), "%s", device->id);
	snprintf(device->name, sizeof(device->name), "%s", sensor->name);
	snprintf(device->bus, sizeof(device->bus), "%s", sensor->bus);
	snprintf(device->source, sizeof(device->source), "%s", drivers[sensor->driver]->name);
	device->role = sensor->role;
	device->step_ns = sensor->step_ns;
	PUSH(readers->items, readers->count, reader);
}

/* Where only NVML knows how many cards there are, the first is started and asked. */
static void add_unlisted_cards(struct readers *readers, const struct source_context *context)
{
	struct reader *first = FIND(readers->items, readers->count,
				    it->sensor.driver == DRIVER_NVML && !it->sensor.bus[0]);

	if (!first || first->asked)
		return;
	readers_start(&(struct readers){ first, 1 }, context);
	struct sensor card = first->sensor;

	for (unsigned count = MIN(first->latest.n_cards, MAX_DEVICES); ++card.index < count;)
		add_device(readers, (struct topology *)&context->machine->topology, &card);
}

void devices_find(struct source *source, struct topology *topology, bool needs_all)
{
	struct sensors sensors = find_sensors(source->context->root);

	for (size_t i = 0; i < sensors.count; i++)
		if (sensors.items[i].role != ROLE_PROCESSOR)
			add_device(source->state, topology, &sensors.items[i]);
	free(sensors.items);
	if (needs_all)
		add_unlisted_cards(source->state, source->context);
}

void devices_add_file(struct source *source, struct topology *topology, const char *path,
		      const char *name, double scale, bool holds_joules)
{
	struct sensor sensor = sensor_for_added_file(path, name, scale, holds_joules);
	struct readers *readers = source->state;

	if (!FIND(readers->items, readers->count,
		  it->sensor.role == ROLE_ADDED_METER && strcmp(it->sensor.path, path) == 0))
		add_device(readers, topology, &sensor);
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

/* A role's members, by their first readings. Their watts are NAN if one has only a counter. */
struct members {
	size_t count, working;
	double watts;
};

static struct members members_of(const struct readers *readers, int role)
{
	struct members members = { 0 };

	for (const struct reader *it = readers->items; it < readers->items + readers->count; it++) {
		const struct sensor_tally *tally = &it->latest.tally;

		if (!is_member(readers, it, role))
			continue;
		members.count++;
		members.working += it->has_worked;
		members.watts += tally->watts || tally->is_integrated || role == ROLE_DISCRETE_GPU
					 ? tally->watts
					 : NAN;
	}
	return members;
}

/*
 * The most trusted role whose members all work. Some servers' meters leave out the GPUs, and some
 * supplies all read 0 W: those lose their role.
 */
static int choose_whole(struct readers *readers, struct notices *notices)
{
	double least_w = LEAST_SHARE_OF_PARTS * members_of(readers, ROLE_DISCRETE_GPU).watts;

	/* The user's own meter is never passed over: its writer may be about to start. */
	if (members_of(readers, ROLE_ADDED_METER).count)
		return ROLE_ADDED_METER;
	for (int role = ROLE_ACPI_METER; role <= ROLE_MODULE; role++) {
		struct members members = members_of(readers, role);

		/* No sum of other sensors has the GPUs in these sockets. */
		if (role == ROLE_MODULE &&
		    FIND(readers->items, readers->count, it->latest.holds_cpus))
			return role;
		if (!members.count || members.working < members.count)
			continue;
		if (role == ROLE_MODULE &&
		    !FIND(readers->items, readers->count, it->sensor.is_in_module))
			least_w = 0;
		if (role == ROLE_BATTERY || !(members.watts == 0 || members.watts < least_w))
			return role;
		notices_add(notices,
			    "the total does not use the meter (%s): at %.0f W it cannot be the "
			    "whole machine's%s",
			    role_names[role], members.watts,
			    least_w ? ", since the GPUs alone draw more" : "");
		for (size_t i = 0; i < readers->count; i++)
			if ((int)readers->items[i].sensor.role == role)
				readers->items[i].sensor.role = ROLE_INSIDE;
	}
	return NO_SENSORS;
}

/*
 * Decides by the readers' first readings. A reader's unit is its index in `devices`. If no meter
 * works, one is chosen all the same, so that it is used should it recover. A card that fails stays
 * in the sums, which are then missing, unless it is not this process's to read or has no sensor.
 */
static void choose_members(struct device *devices, struct readers *readers, struct notices *notices)
{
	int whole = choose_whole(readers, notices);
	int meter = whole <= ROLE_SUPPLY ? whole : NO_SENSORS;

	for (int role = 0; role <= ROLE_SUPPLY && meter == NO_SENSORS; role++)
		meter = members_of(readers, role).count ? role : NO_SENSORS;
	for (size_t i = 0; i < readers->count; i++) {
		struct reader *reader = &readers->items[i];
		struct device *device = &devices[reader->unit];

		snprintf(device->name, sizeof(device->name), "%s", reader->sensor.name);
		device->why = reader->why;
		device->is_integrated = reader->latest.tally.is_integrated;
		device->role = reader->sensor.role;
		device->is_dgpu = device->role == ROLE_DISCRETE_GPU &&
				  reader->why.obstacle != OBSTACLE_DENIED &&
				  reader->why.obstacle != OBSTACLE_ABSENT;
		device->in_meter = is_member(readers, reader, meter);
		device->covers_cpus = is_member(readers, reader, whole);
		device->in_total = device->covers_cpus ||
				   (device->is_dgpu &&
				    (whole == NO_SENSORS ||
				     (whole == ROLE_MODULE && !reader->sensor.is_in_module)));
		reader->is_in_no_sum = !device->is_dgpu && !device->in_meter && !device->in_total;
	}
}

/* The columns of these may be left out, unless they were named, so the user is told at once. */
static bool is_told_at_start(const struct device *device)
{
	return device->why.obstacle &&
	       (device->kind == DEVICE_GPU || device->role == ROLE_ADDED_METER);
}

/* Devices that fail alike are named together. */
static void explain_start(const struct topology *topology, struct notices *notices)
{
	const struct device *devices = topology->devices,
			    *end = devices + topology->count[SCOPE_DEVICE];
	struct text ids = { 0 };

	for (const struct device *device = devices; device < end; device++) {
		bool is_left_out = device->role == ROLE_DISCRETE_GPU && !device->is_dgpu;

		text_clear(&ids);
		for (const struct device *it = devices; it < end && is_told_at_start(device); it++)
			if (is_told_at_start(it) && strcmp(it->why.cause, device->why.cause) == 0)
				text_add_format(&ids, "%s%s", ids.length ? ", " : "", it->id);
		if (ids.length)
			notices_once(notices,
				     is_left_out ? "the sums leave out %s: %s"
						 : "figures of %s are missing: %s",
				     text_string(&ids), reason_text(&device->why).text);
	}
	text_free(&ids);
}

static void start(struct readers *readers, const struct source_context *context)
{
	const struct topology *topology = &context->machine->topology;
	size_t kept = 0;

	for (size_t i = 0; i < readers->count; i++)
		readers->items[i].sensor.wants_users =
			topology->devices[readers->items[i].unit].wants_users;
	add_unlisted_cards(readers, context);
	for (size_t i = 0; i < readers->count; i++) {
		if (topology->units[SCOPE_DEVICE][readers->items[i].unit].watched)
			readers->items[kept++] = readers->items[i];
		else
			helper_stop(&readers->items[i].helper);
	}
	readers->count = kept;
	readers_start(readers, context);
	for (struct reader *it = readers->items; it < readers->items + readers->count; it++) {
		topology->devices[it->unit].is_left_alone = it->latest.tally.state == SENSOR_ASLEEP;
		if (it->latest.is_inside || it->latest.holds_cpus)
			it->sensor.role = it->latest.is_inside ? ROLE_INSIDE : ROLE_MODULE;
	}
	choose_members(topology->devices, readers, context->notices);
	explain_start(topology, context->notices);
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

	if (!reader->has_levels)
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

	if (counter_is(counter, "meter_power"))
		find_unknown_sensor(source->context->root, source->context->wording.add,
				    &counter->why);
	if (figure == N_FIGURES)
		return UNAVAILABLE;
	counter->scope = SCOPE_DEVICE;
	counter->scale = figures[figure].scale;
	for (size_t i = 0; i < readers->count && !readers->have_started; i++)
		if (figure == FIGURE_ENERGY || sensor_is_gpu(&readers->items[i].sensor))
			start(readers, source->context);
	for (size_t i = 0; i < readers->count; i++) {
		const struct reader *reader = &readers->items[i];
		const struct reason *why = &reader->why;

		if (figure != FIGURE_ENERGY && !sensor_is_gpu(&reader->sensor))
			continue;
		bool has_figure = !why->obstacle ||
				  (figure != FIGURE_ENERGY && !isnan(level_of(reader, figure)));

		verdict = MAX(verdict, has_figure ? AVAILABLE : FAILING);
		if (figure == FIGURE_ENERGY)
			reader_note_access(reader, source->context->root, counter);
		reason_give(&counter->why, why->obstacle, why->cure, "%s (%s): %s", reader->id,
			    reader->sensor.name, why->cause);
	}
	reason_give(&counter->why, OBSTACLE_ABSENT, "",
		    "this machine has no GPU%s that can be read",
		    figure == FIGURE_ENERGY ? " or power meter" : "");
	return verdict;
}

/* A device that is in no sum and has never had energy leaves no gap in the run's figures. */
static bool read_devices(struct source *source, struct raw *snapshot)
{
	struct readers *readers = source->state;
	struct notices *notices = source->context->notices;

	readers_update(readers, source->context);
	for (size_t i = 0; i < readers->count; i++) {
		struct reader *reader = &readers->items[i];
		struct device *device = &source->context->machine->topology.devices[reader->unit];
		enum sensor_state state = reader->latest.tally.state;

		if (reader->sensor.wants_users)
			device->users = reader->latest.tally.users;
		device->is_left_alone = state == SENSOR_RESTING || state == SENSOR_ASLEEP;
		for (size_t n = 0; n < source->n_counters; n++) {
			struct raw *raw = &snapshot[source->counters[n]->slot + reader->unit];
			int figure = figure_of(source->counters[n]);
			double value = figure == FIGURE_ENERGY
					       ? NAN
					       : level_of(reader, figure) / figures[figure].scale;

			*raw = figure == FIGURE_ENERGY &&
					       (reader->has_worked || !reader->is_in_no_sum)
				       ? reader->energy
				       : (struct raw){ 0 };
			if (fabs(value) < 1e18)
				*raw = (struct raw){ .value = llround(value), .valid = true };
		}
		/* Whoever asked for counters that failed from the start has been told already. */
		if (reader->has_worked ||
		    (source->counters[0]->availability == AVAILABLE && !is_told_at_start(device)))
			reader_explain(reader, notices);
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
