/* Sensors whose watts or joules are a number in a file, and the batteries. */
#include "base/parse.h"
#include "os/clock.h"
#include "source/device/sensor.h"
#include "source/supplies.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

enum { ABANDONED_AFTER_S = 120 };

double sensor_read_number(const struct root *root, int *error, const char *path, ...)
{
	char full[PATH_MAX], line[64];
	va_list args;
	double number;

	va_start(args, path);
	vsnprintf(full, sizeof(full), path, args);
	va_end(args);
	int result = root_read_line(root, line, sizeof(line), "%s", full);

	if (!result && !parse_double(line, &number))
		result = -ENODATA;
	if (error)
		*error = result;
	return result ? NAN : number;
}

int sensor_blame_file(struct reason *why, const char *path, int error)
{
	if (error == -EACCES || error == -EPERM)
		reason_give(why, OBSTACLE_DENIED, "run pwrstat with sudo",
			    "permission to read %s is denied", path);
	else if (error == -ENODATA)
		reason_fail(why, "%s holds no number", path);
	else
		reason_fail(why, "cannot read %s: %s", path, strerror(-error));
	return -1;
}

/* It is opened anew each time, since its writer may replace it by renaming another. */
static int read_file(const struct link *link, struct measurement *measurement, struct reason *why)
{
	const struct sensor *sensor = link->sensor;
	const char *path = sensor->path;
	int error;
	double value = sensor->scale * sensor_read_number(link->root, &error, "%s", path);

	if (!error && sensor->factor_path[0]) {
		path = sensor->factor_path;
		value *= sensor_read_number(link->root, &error, "%s", path);
	}
	if (error)
		return sensor_blame_file(why, path, error);
	*(sensor->counts_energy ? &measurement->joules : &measurement->watts) = value;
	return 0;
}

/* The kernel's own files take no blocks, and their times say nothing. */
static bool is_abandoned(const struct link *link)
{
	int fd = root_open(link->root, "%s", link->sensor->path);
	struct stat status;
	bool is_old = fd >= 0 && fstat(fd, &status) == 0 && status.st_blocks &&
		      clock_epoch_ns() / NS_PER_S - status.st_mtime > ABANDONED_AFTER_S;

	file_close(&fd);
	return is_old;
}

/* A shell's ">" empties the file a moment before it writes the new number. */
static int read_rewritten_file(const struct link *link, struct measurement *measurement,
			       struct reason *why)
{
	if (is_abandoned(link))
		return reason_fail(why, "nothing has written to %s for over %d s",
				   link->sensor->path, ABANDONED_AFTER_S);
	for (int tries = 10; tries; tries--) {
		if (read_file(link, measurement, &(struct reason){ 0 }) == 0)
			return 0;
		nanosleep(&(struct timespec){ .tv_nsec = 5 * NS_PER_MS }, NULL);
	}
	return read_file(link, measurement, why);
}

/* Batteries come and go, so they are found anew after an error. */
static int read_batteries(const struct link *link, struct measurement *measurement,
			  struct reason *why)
{
	struct supplies *supplies = link->state;

	if (!supplies->n_batteries) {
		supplies_close(supplies);
		supplies_open(supplies, link->root);
	}
	int64_t draw_uw = supplies_draw_uw(supplies);

	measurement->watts = (double)draw_uw / 1e6;
	if (draw_uw < 0) {
		supplies_close(supplies);
		return reason_fail(why, "the battery does not report its power");
	}
	if (!draw_uw)
		reason_give(why, OBSTACLE_ABSENT, "", "the machine is not running on its battery");
	return draw_uw ? 0 : -1;
}

/* Firmware or a slow bus may stand behind a file. */
const struct driver hwmon_file_driver = { "hwmon", 0, 2 * NS_PER_S, read_file };
const struct driver added_file_driver = { "file", 0, 0, read_rewritten_file };
const struct driver battery_driver = { "power_supply", sizeof(struct supplies), 2 * NS_PER_S,
				       read_batteries };
