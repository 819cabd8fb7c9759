/*
 * The sources whose counts come from readers: the devices, and the Arm and POWER packages whose
 * hwmon sensors mean the same as RAPL's. A device's first reading settles which sums it is part of.
 */

#include "base/parse.h"
#include "source/device/reader.h"
#include "source/hwmon_list.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

static const struct figure {
	const char *counter;
	double scale;
	enum feed feed;
	int level; /* for FEEDS_LEVELS */
} figures[] = {
	{ "device_energy", 1e-6, FEEDS_DEVICE },
	{ "device_limit", 1e-3, FEEDS_LEVELS, LEVEL_LIMIT_W },
	{ "device_busy", 1e-6, FEEDS_LEVELS, LEVEL_BUSY_SHARE },
	{ "device_frequency", 1, FEEDS_LEVELS, LEVEL_HZ },
	{ "device_temp", 1e-3, FEEDS_LEVELS, LEVEL_CELSIUS },
	{ "device_throttle", 1, FEEDS_LEVELS, LEVEL_THROTTLE },
	{ "pkg_energy", 1e-6, FEEDS_PKG },
	{ "cores_energy", 1e-6, FEEDS_CORES },
	{ "ram_energy", 1e-6, FEEDS_RAM },
};

static const struct figure *figure_of(const struct counter *counter)
{
	return FIND_ROW(figures, counter_is(counter, it->counter));
}

static void add_device(struct readers *readers, struct topology *topology,
		       const struct sensor *sensor)
{
	struct device *device =
		topology_add_device(topology, sensor_is_gpu(sensor) ? DEVICE_GPU : DEVICE_METER);

	if (!device)
		return;
	struct reader reader = { *sensor, .unit = (int)(device - topology->devices),
				 .why = sensor->lack };

	reader.sensor.feeds = FEEDS_DEVICE | (device->kind == DEVICE_GPU ? FEEDS_LEVELS : 0);
	COPY_LINE(reader.id, device->id);
	COPY_LINE(device->name, sensor->name);
	COPY_LINE(device->bus, sensor->bus);
	COPY_LINE(device->source, sensor->lack.obstacle ? "" : drivers[sensor->driver]->name);
	device->role = sensor->role;
	device->step_ns = sensor->step_ns;
	PUSH(readers->items, readers->count, reader);
}

#define FIND_READER(readers, ...) FIND((readers)->items, (readers)->count, __VA_ARGS__)

/* Where only NVML knows how many cards there are, the first is started and asked. */
static void add_unlisted_cards(struct readers *readers, const struct source_context *context)
{
	struct reader *first =
		FIND_READER(readers, it->sensor.driver == DRIVER_NVML && !it->sensor.bus[0]);

	if (!first || first->asked)
		return;
	readers_start(&(struct readers){ first, 1 }, context);
	struct sensor card = first->sensor;

	for (unsigned count = MIN(first->latest.found.n_cards, MAX_DEVICES); ++card.index < count;)
		add_device(readers, (struct topology *)&context->machine->topology, &card);
}

void devices_find(struct source *source, struct topology *topology, bool needs_all)
{
	struct sensors sensors = { 0 };

	find_sensors(&sensors, source->context->root);
	for (EACH(sensor, sensors.items, sensors.count))
		if (sensor->role != ROLE_PROCESSOR)
			add_device(source->state, topology, sensor);
	free(sensors.items);
	if (needs_all)
		add_unlisted_cards(source->state, source->context);
}

/* Nothing says how often the file is written, so it is read often and never called coarse. */
void devices_add_file(struct source *source, struct topology *topology, const char *path,
		      const char *name, double scale, bool holds_joules)
{
	struct sensor sensor = { DRIVER_ADDED_FILE,
				 ROLE_ADDED_METER,
				 .scale = scale,
				 .counts_energy = holds_joules,
				 .may_be_zero = true,
				 .found_epoch_ns = clock_epoch_ns(),
				 .power_period_ns = 50 * NS_PER_MS };
	struct readers *readers = source->state;

	COPY_LINE(sensor.name, name);
	snprintf(sensor.path, sizeof(sensor.path), "%s", path);
	if (!FIND_READER(readers, it->sensor.role == sensor.role && !strcmp(it->sensor.path, path)))
		add_device(readers, topology, &sensor);
}

enum { NO_SENSORS = -1 };

/* Several ACPI meters may repeat each other, so one is used. Those of other roles add up. */
static bool is_member(const struct readers *readers, const struct reader *reader, int role)
{
	return (int)reader->sensor.role == role &&
	       !(role == ROLE_ACPI_METER &&
		 FIND_READER(readers,
			     it->sensor.role == ROLE_ACPI_METER &&
				     (it->has_worked == reader->has_worked ? it < reader
									   : it->has_worked)));
}

/* By the first readings of a role's members; NAN if a meter has only a counter. */
static double watts_of(const struct readers *readers, int role)
{
	double watts = 0;

	for (EACH(reader, readers->items, readers->count)) {
		const struct sensor_tally *tally = &reader->latest.tally;

		if (is_member(readers, reader, role))
			watts += tally->watts || tally->is_integrated || role == ROLE_DISCRETE_GPU
					 ? tally->watts
					 : NAN;
	}
	return watts;
}

/*
 * The most trusted role whose members all work. Some servers' meters leave out the GPUs, and some
 * supplies all read 0 W: those lose their role.
 */
static int choose_whole(struct readers *readers, struct notices *notices)
{
	for (int role = ROLE_ADDED_METER; role <= ROLE_MODULE; role++) {
		const struct reader *first = FIND_READER(readers, is_member(readers, it, role));
		bool holds_gpus =
			role != ROLE_MODULE || FIND_READER(readers, it->sensor.is_in_module);
		double least_w =
			holds_gpus * LEAST_SHARE_OF_PARTS * watts_of(readers, ROLE_DISCRETE_GPU);
		double watts = watts_of(readers, role);

		/* An added meter may be about to start. Nothing else has a socket's GPU. */
		if (first && (role == ROLE_ADDED_METER || sensor_is_gpu(&first->sensor)))
			return role;
		if (!first || FIND_READER(readers, is_member(readers, it, role) && !it->has_worked))
			continue;
		if (role == ROLE_BATTERY || !(watts == 0 || watts < least_w))
			return role;
		notices_add(notices,
			    "the total does not use the meter (%s): at %.0f W it cannot be the "
			    "whole machine's%s",
			    role_names[role], watts,
			    least_w ? ", since the GPUs alone draw more" : "");
		for (EACH(reader, readers->items, readers->count))
			if ((int)reader->sensor.role == role)
				reader->sensor.role = ROLE_INSIDE;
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
		meter = FIND_READER(readers, (int)it->sensor.role == role) ? role : NO_SENSORS;
	for (EACH(reader, readers->items, readers->count)) {
		struct device *device = &devices[reader->unit];
		bool is_outside = whole == NO_SENSORS ||
				  (whole == ROLE_MODULE && !reader->sensor.is_in_module);

		COPY_LINE(device->name, reader->sensor.name);
		device->why = reader->why;
		device->is_integrated = reader->latest.tally.is_integrated;
		device->is_left_alone = reader->latest.tally.state == SENSOR_ASLEEP;
		device->role = reader->sensor.role;
		device->is_dgpu = device->role == ROLE_DISCRETE_GPU &&
				  reader->why.obstacle != OBSTACLE_DENIED &&
				  reader->why.obstacle != OBSTACLE_ABSENT;
		device->in_meter = is_member(readers, reader, meter);
		device->covers_cpus = is_member(readers, reader, whole);
		device->in_total = device->covers_cpus || (device->is_dgpu && is_outside);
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
static void explain_start(const struct topology *topology, const struct device *device,
			  struct notices *notices)
{
	struct text ids FREED_BY(text_free) = { 0 };

	for (EACH(it, topology->devices, topology->count[SCOPE_DEVICE]))
		if (is_told_at_start(it) && strcmp(it->why.cause, device->why.cause) == 0)
			text_add_format(&ids, "%s%s", ids.length ? ", " : "", it->id);
	notices_once(notices,
		     device->role == ROLE_DISCRETE_GPU && !device->is_dgpu
			     ? "the sums leave out %s: %s"
			     : "figures of %s are missing: %s",
		     text_string(&ids), reason_text(&device->why).text);
}

static void start(struct readers *readers, const struct source_context *context)
{
	const struct topology *topology = &context->machine->topology;

	for (EACH(reader, readers->items, readers->count))
		reader->sensor.wants_users = topology->devices[reader->unit].wants_users;
	add_unlisted_cards(readers, context);
	for (size_t i = readers->count; i--;)
		if (!topology->units[SCOPE_DEVICE][readers->items[i].unit].watched)
			readers_drop(readers, i);
	readers_start(readers, context);
	for (EACH(reader, readers->items, readers->count))
		if (reader->latest.found.role == ROLE_INSIDE ||
		    reader->latest.found.role == ROLE_MODULE)
			reader->sensor.role = reader->latest.found.role;
	choose_members(topology->devices, readers, context->notices);
	for (EACH(device, topology->devices, topology->count[SCOPE_DEVICE]))
		if (is_told_at_start(device))
			explain_start(topology, device, context->notices);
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
static void add_package_readers(struct source *source, unsigned feed, struct reason *why)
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

/* Over the time since the last sample; NAN if the device did not give it. */
static double level_of(const struct reader *reader, int level)
{
	const struct window *window = &reader->latest.tally.window;

	return reader->has_levels && window->seconds[level] ? window->levels[level] : NAN;
}

/* Which figures a GPU has may show only once it has woken. */
static enum availability offer(const struct source *source, const struct figure *figure,
			       struct counter *counter)
{
	const struct readers *readers = source->state;
	const struct root *root = source->context->root;
	enum availability verdict = UNAVAILABLE;
	bool is_level = figure->feed == FEEDS_LEVELS;

	counter->scope = source->ops == &device_source ? SCOPE_DEVICE : SCOPE_PACKAGE;
	counter->scale = figure->scale;
	for (EACH(reader, readers->items, readers->count)) {
		const struct reason *why = &reader->why;
		bool has_figure =
			!why->obstacle || (is_level && !isnan(level_of(reader, figure->level)));

		if (!(reader->sensor.feeds & figure->feed))
			continue;
		verdict = MAX(verdict, has_figure ? AVAILABLE : FAILING);
		if (has_figure && !is_level &&
		    (root_is_restricted(root, "%s", reader->sensor.path) ||
		     root_is_restricted(root, "%s/energy1_input", reader->sensor.path)))
			counter->access = ACCESS_PRIVILEGED;
		if (counter->scope == SCOPE_DEVICE)
			reason_give(&counter->why, why->obstacle, why->cure, "%s (%s): %s",
				    reader->id, reader->sensor.name, why->cause);
		else
			reason_give(&counter->why, why->obstacle, why->cure, "%s: %s", reader->id,
				    why->cause);
	}
	return verdict;
}

static enum availability probe_devices(struct source *source, struct counter *counter)
{
	const struct figure *figure = figure_of(counter);
	struct readers *readers = source->state;

	if (counter_is(counter, "meter_power"))
		find_unknown_sensor(source->context->root, source->context->wording.add,
				    &counter->why);
	if (!figure || figure->feed < FEEDS_DEVICE)
		return UNAVAILABLE;
	if (!readers->have_started && FIND_READER(readers, it->sensor.feeds & figure->feed))
		start(readers, source->context);
	enum availability verdict = offer(source, figure, counter);

	reason_give(&counter->why, OBSTACLE_ABSENT, "",
		    "this machine has no GPU%s that can be read",
		    figure->feed == FEEDS_DEVICE ? " or power meter" : "");
	return verdict;
}

static enum availability probe_packages(struct source *source, struct counter *counter)
{
	const struct figure *figure = figure_of(counter);

	if (!figure || figure->feed >= FEEDS_DEVICE || source->context->machine->identity.maker)
		return UNAVAILABLE;
	add_package_readers(source, figure->feed, &counter->why);
	readers_start(source->state, source->context);
	enum availability verdict = offer(source, figure, counter);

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
			  figure_of(*it)->feed & readers->items[i].sensor.feeds))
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

/* A device that is in no sum and has never had energy leaves no gap in the run's figures. */
static void take_figure(struct raw *raw, const struct reader *reader, const struct figure *figure)
{
	double level = figure->feed == FEEDS_LEVELS
			       ? level_of(reader, figure->level) / figure->scale
			       : NAN;

	if (fabs(level) < 1e18)
		*raw = (struct raw){ .value = llround(level), .valid = true };
	else if (figure->feed == FEEDS_DEVICE && (reader->has_worked || !reader->is_in_no_sum))
		*raw = reader->energy;
	else if (figure->feed < FEEDS_DEVICE && reader->sensor.feeds & figure->feed)
		add_rail(raw, reader);
}

static bool read_all(struct source *source, struct raw *snapshot)
{
	const struct source_context *context = source->context;
	struct readers *readers = source->state;

	readers_update(readers, context);
	for (EACH(reader, readers->items, readers->count)) {
		struct device *device = source->ops == &device_source
						? &context->machine->topology.devices[reader->unit]
						: NULL;
		const struct sensor_tally *tally = &reader->latest.tally;

		for (EACH(counter, source->counters, source->n_counters))
			take_figure(&snapshot[(*counter)->slot + reader->unit], reader,
				    figure_of(*counter));
		/* Whoever asked for counters that failed from the start has been told already. */
		if (!device || reader->has_worked ||
		    (source->counters[0]->availability == AVAILABLE && !is_told_at_start(device)))
			reader_explain(reader, context->notices);
		if (!device && tally->is_integrated)
			notices_once(context->notices,
				     "the processor's energy is integrated from readings of power");
		if (!device)
			continue;
		if (reader->latest.is_glimpsed && reader->longest_gap_ns > 2 * NS_PER_S &&
		    FIND_ROW(tally->window.seconds, *it > 0))
			notices_once(context->notices,
				     "a device that is in no sum is read once for each sample, so "
				     "its figures are estimates");
		if (reader->sensor.wants_users)
			device->users = reader->latest.found.users;
		device->was_belied = reader->has_just_revised;
		device->is_left_alone =
			tally->state == SENSOR_RESTING || tally->state == SENSOR_ASLEEP;
		device->mean_w = tally->window.lapsed_s > 0 ? 0 : level_of(reader, N_LEVELS);
		device->mean_s = tally->window.seconds[N_LEVELS] + tally->window.lapsed_s;
	}
	return true;
}

#define OF_READERS .state_size = sizeof(struct readers), .read = read_all, .close = readers_close

const struct source_ops device_source = { "device", .probe = probe_devices, OF_READERS };
const struct source_ops processor_source = { "hwmon power", .probe = probe_packages,
					     .attach = attach, OF_READERS };
