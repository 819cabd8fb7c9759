/* What the batteries deliver, which is the whole machine's draw only while it runs on them. */
#include "base/parse.h"
#include "os/clock.h"
#include "source/source.h"

#include <errno.h>
#include <math.h>

#define SUPPLY_DIR "/sys/class/power_supply"

enum { STATUS, POWER_UW, CURRENT_UA, VOLTAGE_UV, N_FILES };

static const char *const files[N_FILES] = { "status", "power_now", "current_now", "voltage_now" };

struct battery {
	int fds[N_FILES];
};

struct batteries {
	struct battery *items;
	size_t count;
};

/* Mice and headsets have batteries too. */
static bool powers_the_machine(const struct root *root, const char *supply)
{
	char type[16], scope[16];

	root_read_line(root, type, sizeof(type), SUPPLY_DIR "/%s/type", supply);
	root_read_line(root, scope, sizeof(scope), SUPPLY_DIR "/%s/scope", supply);
	return strcmp(type, "Battery") == 0 && strcmp(scope, "Device") != 0;
}

static void close_batteries(struct source *source)
{
	struct batteries *batteries = source->state;

	for (size_t i = 0; i < batteries->count; i++)
		for (int file = 0; file < N_FILES; file++)
			file_close(&batteries->items[i].fds[file]);
	free(batteries->items);
	*batteries = (struct batteries){ 0 };
}

static void open_batteries(struct source *source, struct raw *latest)
{
	const struct root *root = source->context->root;
	struct batteries *batteries = source->state;
	struct names supplies;

	(void)latest;
	close_batteries(source);
	root_list(root, &supplies, "", SUPPLY_DIR);
	for (size_t i = 0; i < supplies.count; i++) {
		if (!powers_the_machine(root, supplies.items[i]))
			continue;
		struct battery *battery = APPEND(batteries->items, batteries->count);

		for (int file = 0; battery && file < N_FILES; file++)
			battery->fds[file] = root_open(root, SUPPLY_DIR "/%s/%s", supplies.items[i],
						       files[file]);
	}
	names_free(&supplies);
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

/* Returns the microwatts, 0 on mains power, or a negative errno. */
static int64_t read_draw_uw(const struct batteries *batteries)
{
	double sum_uw = 0;

	for (size_t i = 0; i < batteries->count; i++) {
		const int *fds = batteries->items[i].fds;
		char status[32] = "";
		int error =
			fds[STATUS] < 0 ? 0 : file_read_line(fds[STATUS], status, sizeof(status));

		if (error || strcmp(status, "Charging") == 0)
			return error;
		if (strcmp(status, "Discharging") != 0)
			continue;
		double uw = read_magnitude(fds[POWER_UW]);

		sum_uw += isnan(uw) ? read_magnitude(fds[CURRENT_UA]) *
					      read_magnitude(fds[VOLTAGE_UV]) / 1e6
				    : uw;
	}
	return sum_uw < 1e12 ? llround(sum_uw) : -ENODATA;
}

static enum availability probe(struct source *source, struct counter *counter)
{
	const struct batteries *batteries = source->state;

	if (!counter_is(counter, "battery_power"))
		return UNAVAILABLE;
	open_batteries(source, NULL);
	bool present = batteries->count;
	int64_t draw_uw = read_draw_uw(batteries);

	close_batteries(source);
	counter->scope = SCOPE_SYSTEM;
	counter->scale = 1e-6;
	if (draw_uw > 0)
		return AVAILABLE;
	if (!present)
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "this machine has no battery");
	else if (draw_uw == 0)
		reason_give(&counter->why, OBSTACLE_ABSENT, "unplug the charger",
			    "the machine is not running on its battery");
	else
		reason_give(&counter->why, OBSTACLE_FAULT, "",
			    "the battery does not report its power");
	return present ? FAILING : UNAVAILABLE;
}

static bool read_batteries(struct source *source, struct raw *snapshot)
{
	int64_t draw_uw = read_draw_uw(source->state);

	snapshot[source->counters[0]->slot] =
		(struct raw){ .value = draw_uw,
			      .at_ns = clock_raw_ns(),
			      .valid = draw_uw > 0,
			      .error = draw_uw < 0 ? (int)draw_uw : 0 };
	return draw_uw != -ENODEV;
}

const struct source_ops battery_source = {
	.name = "power_supply",
	.state_size = sizeof(struct batteries),
	.probe = probe,
	.attach = open_batteries,
	.read = read_batteries,
	.close = close_batteries,
};
