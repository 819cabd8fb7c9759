/* What the batteries hold, and what they deliver while the machine runs on them alone. */
#include "source/supplies.h"

#include "base/parse.h"
#include "source/source.h"

#include <math.h>

#define SUPPLY_DIR "/sys/class/power_supply"

/* More than these is a driver's way to say "unknown". */
#define MAX_DRAW_UW 1e9
#define MAX_ENERGY_UWH 2e9

/* Energy and charge have a file for each level: now, when full, and by design. */
enum { N_LEVELS = 3 };
enum { STATUS, POWER_UW, CURRENT_UA, VOLTAGE_UV, RATED_UV, ENERGY_UWH };
enum { CHARGE_UAH = ENERGY_UWH + N_LEVELS, N_FILES = CHARGE_UAH + N_LEVELS };

static const char *const files[N_FILES] = { "status",      "power_now",          "current_now",
					    "voltage_now", "voltage_min_design", "energy_now",
					    "energy_full", "energy_full_design", "charge_now",
					    "charge_full", "charge_full_design" };

struct battery {
	int fds[N_FILES];
	char serial[48], model[48];
};

static void add_battery(struct supplies *supplies, const struct root *root, const char *name)
{
	struct battery battery;
	int64_t present = 1;

	root_read_i64(root, &present, SUPPLY_DIR "/%s/present", name);
	root_read_line(root, battery.serial, sizeof(battery.serial), SUPPLY_DIR "/%s/serial_number",
		       name);
	root_read_line(root, battery.model, sizeof(battery.model), SUPPLY_DIR "/%s/model_name",
		       name);
	/* Two drivers may describe one battery, as ACPI's and a fuel gauge's own do. */
	bool is_listed =
		battery.serial[strspn(battery.serial, " 0")] &&
		FIND(supplies->batteries, supplies->n_batteries,
		     !strcmp(it->serial, battery.serial) && !strcmp(it->model, battery.model));

	supplies->listing += !present; /* so that an empty bay is looked at again */
	if (!present || is_listed || !PUSH(supplies->batteries, supplies->n_batteries, battery))
		return;
	for (int file = 0; file < N_FILES; file++)
		supplies->batteries[supplies->n_batteries - 1].fds[file] =
			root_open(root, SUPPLY_DIR "/%s/%s", name, files[file]);
}

enum kind { SUPPLY_OTHER, SUPPLY_BATTERY, SUPPLY_CHARGER };

/* Mice and headsets have batteries too. */
static enum kind kind_of(const struct root *root, const char *name)
{
	char type[16], scope[16];

	root_read_line(root, type, sizeof(type), SUPPLY_DIR "/%s/type", name);
	root_read_line(root, scope, sizeof(scope), SUPPLY_DIR "/%s/scope", name);
	if (strcmp(scope, "Device") == 0 || strcmp(type, "UPS") == 0)
		return SUPPLY_OTHER;
	return strcmp(type, "Battery") == 0 ? SUPPLY_BATTERY : SUPPLY_CHARGER;
}

bool supplies_are_batteries_alone(const struct root *root)
{
	bool has_battery = false;
	int64_t online = 0;

	FOR_EACH_IN_FOLDER(name, root, "", SUPPLY_DIR) {
		enum kind kind = kind_of(root, name);

		has_battery |= kind == SUPPLY_BATTERY;
		if (kind == SUPPLY_CHARGER && !online)
			root_read_i64(root, &online, SUPPLY_DIR "/%s/online", name);
	}
	return has_battery && !online;
}

static uint64_t hash_listing(DIR *folder)
{
	uint64_t hash = 0;

	rewinddir(folder);
	for (const struct dirent *entry; (entry = readdir(folder));)
		hash = text_hash(entry->d_name, hash + entry->d_ino);
	return hash;
}

void supplies_open(struct supplies *supplies, const struct root *root)
{
	if (supplies->n_batteries && hash_listing(supplies->folder) == supplies->listing)
		return;
	supplies_close(supplies);
	if (!(supplies->folder = root_open_folder(root, SUPPLY_DIR)))
		return;
	supplies->listing = hash_listing(supplies->folder);
	FOR_EACH_IN_FOLDER(name, root, "", SUPPLY_DIR) {
		enum kind kind = kind_of(root, name);
		int fd = kind == SUPPLY_CHARGER ? root_open(root, SUPPLY_DIR "/%s/online", name)
						: -1;

		if (kind == SUPPLY_BATTERY)
			add_battery(supplies, root, name);
		else if (fd >= 0 && !PUSH(supplies->charger_fds, supplies->n_chargers, fd))
			file_close(&fd);
	}
}

void supplies_close(struct supplies *supplies)
{
	for (EACH(battery, supplies->batteries, supplies->n_batteries))
		for (EACH(fd, battery->fds, N_FILES))
			file_close(fd);
	for (EACH(fd, supplies->charger_fds, supplies->n_chargers))
		file_close(fd);
	if (supplies->folder)
		closedir(supplies->folder);
	free(supplies->batteries);
	free(supplies->charger_fds);
	*supplies = (struct supplies){ 0 };
}

/* Drivers disagree about signs. */
static double read_magnitude(int fd)
{
	char line[32];
	int64_t value;

	if (fd < 0 || file_read_line(fd, line, sizeof(line)) < 0 || !parse_i64(line, &value))
		return NAN;
	return fabs((double)value);
}

/* Some drivers have a power file that stays at 0. */
static double battery_draw_uw(const int *fds)
{
	double uw = read_magnitude(fds[POWER_UW]);

	if (uw > 0 && uw < MAX_DRAW_UW)
		return uw;
	double product_uw = read_magnitude(fds[CURRENT_UA]) * read_magnitude(fds[VOLTAGE_UV]) / 1e6;

	return isnan(product_uw) ? uw : product_uw;
}

/* A battery also discharges beside a charger that is too weak, and then gives only a part. */
static int64_t draw_uw(const struct supplies *supplies)
{
	bool discharges = false;
	double sum_uw = 0;

	if (FIND(supplies->charger_fds, supplies->n_chargers, read_magnitude(*it) > 0))
		return 0;
	for (EACH(battery, supplies->batteries, supplies->n_batteries)) {
		char status[32] = "";
		int fd = battery->fds[STATUS];
		int error = fd < 0 ? fd : file_read_line(fd, status, sizeof(status));

		if ((error && error != -ENOENT) || strcmp(status, "Charging") == 0)
			return error;
		if (strcmp(status, "Discharging") == 0) {
			sum_uw += battery_draw_uw(battery->fds);
			discharges = true;
		} else if (supplies->n_chargers) {
			/* With every charger unplugged, "Full" or "Unknown" may be out of date. */
			sum_uw += fmax(battery_draw_uw(battery->fds), 0);
		}
	}
	return sum_uw < MAX_DRAW_UW && (sum_uw > 0 || !discharges) ? llround(sum_uw) : -ENODATA;
}

#define JOULES_PER_UWH 3.6e-3

/* The present voltage moves with the load, so a charge is converted at the rated one. */
int64_t supplies_read(const struct supplies *supplies, const char *counter)
{
	int level = !strcmp(counter, "battery_design") ? 2 : !strcmp(counter, "battery_full");
	double sum_uwh = 0;

	if (strcmp(counter, "battery_power") == 0)
		return draw_uw(supplies);
	for (EACH(battery, supplies->batteries, supplies->n_batteries)) {
		double uwh = read_magnitude(battery->fds[ENERGY_UWH + level]);
		double uv = isnan(uwh) ? read_magnitude(battery->fds[RATED_UV]) : 0;

		if (isnan(uwh))
			uwh = read_magnitude(battery->fds[CHARGE_UAH + level]) *
			      (uv > 0 ? uv : read_magnitude(battery->fds[VOLTAGE_UV])) / 1e6;
		sum_uwh += uwh;
	}
	return sum_uwh < MAX_ENERGY_UWH ? llround(sum_uwh) : -ENODATA;
}

static enum availability probe(struct source *source, struct counter *counter)
{
	bool is_power = counter_is(counter, "battery_power");
	struct supplies supplies FREED_BY(supplies_close) = { 0 };

	if (!parse_prefix(counter->name, "battery_"))
		return UNAVAILABLE;
	counter->scope = SCOPE_SYSTEM;
	counter->scale = is_power ? 1e-6 : JOULES_PER_UWH;
	supplies_open(&supplies, source->context->root);
	int64_t value = supplies_read(&supplies, counter->name);

	if (!supplies.n_batteries)
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "this machine has no battery");
	else if (value < 0)
		reason_give(&counter->why, OBSTACLE_FAULT, "", "the battery does not report its %s",
			    is_power ? "power" : "charge");
	else if (is_power && !value)
		reason_give(&counter->why, OBSTACLE_ABSENT, "unplug the charger",
			    "the machine is not running on its battery");
	else
		return AVAILABLE;
	return supplies.n_batteries ? FAILING : UNAVAILABLE;
}

static void close_supplies(struct source *source)
{
	supplies_close(source->state);
}

/* One reading of the power does not stand for a long interval, where a helper has made many. */
static bool read_supplies(struct source *source, struct raw *snapshot)
{
	const struct topology *topology = &source->context->machine->topology;
	const struct device *device =
		FIND(topology->devices, topology->count[SCOPE_DEVICE],
		     it->role == ROLE_BATTERY && it->mean_w >= 0 && it->mean_s > 1.5);

	supplies_open(source->state, source->context->root);
	for (size_t i = 0; i < source->n_counters; i++) {
		const struct counter *counter = source->counters[i];
		bool is_power = counter_is(counter, "battery_power");
		int64_t value = supplies_read(source->state, counter->name);

		if (is_power && value > 0 && device)
			value = llround(device->mean_w * 1e6);
		bool is_plugged_in = is_power && !value;

		snapshot[counter->slot] =
			(struct raw){ .value = value,
				      .at_ns = clock_raw_ns(),
				      .valid = value >= is_power,
				      .error = value < 0 ? (int)value
							 : is_plugged_in * ERROR_EXPLAINED };
		if (is_plugged_in && counter->availability == AVAILABLE)
			notices_once(
				source->context->notices,
				"the battery's power is missing while a charger is plugged in");
	}
	return true;
}

const struct source_ops battery_source = {
	.name = "power_supply",
	.state_size = sizeof(struct supplies),
	.probe = probe,
	.read = read_supplies,
	.close = close_supplies,
};
