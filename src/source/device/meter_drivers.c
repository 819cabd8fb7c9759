/*
 * Reads the meters: a number in a file, the batteries, and a server's management controller (BMC).
 */
#include "base/parse.h"
#include "os/clock.h"
#include "source/device/sensor.h"
#include "source/supplies.h"

#include <errno.h>
#include <limits.h>
#include <linux/ipmi.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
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
		return file_explain(why, path, error, false);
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

/* DCMI 1.5, section 6.6.1: Get Power Reading, through the kernel's IPMI driver. */
enum { GROUP_EXTENSION = 0x2c, GET_POWER_READING = 0x02, DCMI = 0xdc, SYSTEM_POWER = 0x01 };
enum { AT_GROUP = 1, AT_WATTS = 2, AT_STATE = 18, STATE_ACTIVE = 0x40 };

/* The kernel gives up on a step after 5 s, and then answers with a code of its own. */
enum { REPLY_TIMEOUT_MS = 10000 };

struct bmc {
	int fd;
	bool is_open;
	long last_id;
};

/* Some BMCs repeat a stale figure while they say that they do not measure. */
int dcmi_parse_reply(const uint8_t *reply, size_t length, double *watts, struct reason *why)
{
	if (length && reply[0] == IPMI_INVALID_CMD_COMPLETION_CODE) {
		reason_give(why, OBSTACLE_ABSENT, "", "the BMC has no DCMI power reading");
		return -1;
	}
	if (length && reply[0] == IPMI_TIMEOUT_COMPLETION_CODE)
		return reason_fail(why, "the BMC does not answer");
	if (length && reply[0])
		return reason_fail(why, "the BMC refuses the reading, with code 0x%02x", reply[0]);
	if (length <= AT_STATE || reply[AT_GROUP] != DCMI)
		return reason_fail(why, "the BMC's reply is no DCMI power reading");
	if (!(reply[AT_STATE] & STATE_ACTIVE))
		return reason_fail(why, "the BMC says that its power measurement is off");
	*watts = reply[AT_WATTS] | reply[AT_WATTS + 1] << 8;
	return *watts < UINT16_MAX ? 0 : reason_fail(why, "the BMC does not know the power");
}

static int send_request(struct bmc *bmc)
{
	unsigned char data[] = { DCMI, SYSTEM_POWER, 0, 0 };
	struct ipmi_system_interface_addr address = { .addr_type = IPMI_SYSTEM_INTERFACE_ADDR_TYPE,
						      .channel = IPMI_BMC_CHANNEL };
	struct ipmi_req request = { .addr = (unsigned char *)&address,
				    .addr_len = sizeof(address),
				    .msgid = ++bmc->last_id,
				    .msg = { GROUP_EXTENSION, GET_POWER_READING, sizeof(data),
					     data } };

	return ioctl(bmc->fd, IPMICTL_SEND_COMMAND, &request) < 0 ? -errno : 0;
}

/* Returns the reply's length or a negative errno. Late replies to earlier requests are dropped. */
static int receive_reply(const struct bmc *bmc, uint8_t reply[IPMI_MAX_MSG_LENGTH])
{
	for (;;) {
		struct ipmi_addr address;
		struct ipmi_recv received = { .addr = (unsigned char *)&address,
					      .addr_len = sizeof(address),
					      .msg = { .data_len = IPMI_MAX_MSG_LENGTH,
						       .data = reply } };
		int ready = poll(&(struct pollfd){ bmc->fd, POLLIN }, 1, REPLY_TIMEOUT_MS);

		if (ready <= 0)
			return ready ? -errno : -ETIMEDOUT;
		if (ioctl(bmc->fd, IPMICTL_RECEIVE_MSG_TRUNC, &received) < 0)
			return -errno;
		if (received.msgid == bmc->last_id)
			return received.msg.data_len;
	}
}

static int read_bmc(const struct link *link, struct measurement *measurement, struct reason *why)
{
	struct bmc *bmc = link->state;
	uint8_t reply[IPMI_MAX_MSG_LENGTH] = { 0 };

	if (!bmc->is_open)
		bmc->fd = root_open(link->root, "%s", link->sensor->path);
	bmc->is_open = bmc->fd >= 0;
	int result = bmc->is_open ? send_request(bmc) : bmc->fd;

	if (result == 0)
		result = receive_reply(bmc, reply);
	if (result < 0)
		return file_explain(why, link->sensor->path, result, false);
	return dcmi_parse_reply(reply, result, &measurement->watts, why);
}

const struct driver ipmi_driver = { "IPMI", sizeof(struct bmc), 2 * NS_PER_S, read_bmc };
