/* Reads the meters: a number in a file, the batteries, and a server's controller (BMC). */
#include "base/parse.h"
#include "os/clock.h"
#include "source/device/sensor.h"
#include "source/supplies.h"

#include <ctype.h>
#include <errno.h>
#include <linux/ipmi.h>
#include <math.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Ages of a file: it stands in for its next value; that is waited for; its writer has stopped. */
enum { RECENT_S = 3, AWAITED_S = 15, ABANDONED_AFTER_S = 120 };

double sensor_read_number(const struct link *link, const char *folder, const char *file, int *error)
{
	char line[64];
	double number;
	int result = root_read_line(link->root, line, sizeof(line), "%s%s%s", folder,
				    *file ? "/" : "", file);

	if (!result && !parse_double(line, &number))
		result = -ENODATA;
	if (error)
		*error = result;
	return result ? NAN : number;
}

double meter_parse_text(char *text, bool counts_energy, double scale)
{
	static const struct unit {
		const char *word;
		bool is_energy;
		double scale;
	} units[] = { { "W", false, 1 },     { "watts", false, 1 }, { "kW", false, 1e3 },
		      { "mW", false, 1e-3 }, { "uW", false, 1e-6 }, { "J", true, 1 },
		      { "joules", true, 1 }, { "kJ", true, 1e3 },   { "mJ", true, 1e-3 },
		      { "uJ", true, 1e-6 },  { "Wh", true, 3.6e3 }, { "kWh", true, 3.6e6 } };
	char *end = strrchr(text, '\n'), *word;

	/* What follows the last newline is still being written. */
	if (end)
		*end = '\0';
	text = parse_trim(text);
	text = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
	double number = c_strtod(text, &word);

	if (word == text || !isfinite(number))
		return NAN;
	word += strspn(word, " \t");
	word[strcspn(word, " \t")] = '\0';
	/* Letter case tells only milli from mega. */
	const struct unit *unit = FIND_ROW(units, strcasecmp(word, it->word) == 0 && *word != 'M');

	if (unit && unit->is_energy == counts_energy)
		return number * (scale == 1 ? unit->scale : scale);
	return !*word || (!unit && scale != 1 && isalpha((unsigned char)*word)) ? number * scale
										: NAN;
}

/*
 * It is opened anew each time, since its writer may replace it by renaming another. The kernel's
 * own files take no blocks, and their sizes and times say nothing.
 */
static int read_file(const struct link *link, struct measurement *measurement, struct reason *why)
{
	struct stat *status = link->state;
	const struct sensor *sensor = link->sensor;
	char text[1024];
	int fd FREED_BY(file_close) = root_open(link->root, "%s", sensor->path);
	int error = 0;

	if (fd < 0)
		return file_explain(why, sensor->path, fd, false);
	off_t tail = fstat(fd, status) == 0 && status->st_blocks
			     ? status->st_size - (off_t)sizeof(text) + 1
			     : 0;
	ssize_t length = pread(fd, text, sizeof(text) - 1, MAX(tail, 0));

	if (length < 0)
		return file_explain(why, sensor->path, -errno, false);
	text[length] = '\0';
	double value = meter_parse_text(text, sensor->counts_energy, sensor->scale);

	if (isnan(value))
		return reason_fail(why, "%s holds no number of %s", sensor->path,
				   sensor->counts_energy ? "joules" : "watts");
	if (sensor->factor_path[0])
		value *= sensor_read_number(link, sensor->factor_path, "", &error);
	*(sensor->counts_energy ? &measurement->joules : &measurement->watts) = value;
	return error ? file_explain(why, sensor->factor_path, error, false) : 0;
}

/* A shell's ">" empties the file a moment before it writes the new number. */
static int read_added_file(const struct link *link, struct measurement *measurement,
			   struct reason *why)
{
	const char *path = link->sensor->path;
	struct stat *status = memset(link->state, 0, sizeof(*status));
	int result = read_file(link, measurement, why);

	for (int tries = 10; result < 0 && tries; tries--) {
		nanosleep(&(struct timespec){ .tv_nsec = 5 * NS_PER_MS }, NULL);
		*why = (struct reason){ 0 };
		result = read_file(link, measurement, why);
	}
	int64_t written_ns = status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
	double age_s = to_seconds(clock_epoch_ns() - written_ns);
	bool is_earlier = written_ns < link->sensor->found_epoch_ns;

	link->found->is_pending = false;
	if (!written_ns || (result == 0 && !status->st_blocks) || parse_prefix(path, "/sys/"))
		return result;
	/* A writer that has only just been started may have made its file, and no more. */
	link->found->is_pending =
		age_s < AWAITED_S && (result < 0 ? S_ISREG(status->st_mode) && !status->st_size
						 : is_earlier && age_s > RECENT_S);
	if (result < 0)
		return result;
	if (is_earlier && age_s > RECENT_S)
		return reason_fail(why, "nothing has written to %s since the run began", path);
	if (age_s > ABANDONED_AFTER_S)
		return reason_fail(why, "nothing has written to %s for over %d s", path,
				   ABANDONED_AFTER_S);
	return 0;
}

static int read_batteries(const struct link *link, struct measurement *measurement,
			  struct reason *why)
{
	struct supplies *supplies = link->state;

	supplies_open(supplies, link->root);
	int64_t draw_uw = supplies_read(supplies, "battery_power");

	measurement->watts = (double)draw_uw / 1e6;
	if (draw_uw < 0) {
		supplies_close(supplies);
		return reason_fail(why, "the battery does not report its power");
	}
	return draw_uw ? 0 : LACKS(why, "the machine is not running on its battery");
}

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
	if (length && reply[0] == IPMI_INVALID_CMD_COMPLETION_CODE)
		return LACKS(why, "the BMC has no DCMI power reading");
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

/* Returns the reply's length or a negative errno. Late replies to earlier requests are dropped. */
static int ask_bmc(struct bmc *bmc, uint8_t reply[IPMI_MAX_MSG_LENGTH])
{
	unsigned char data[] = { DCMI, SYSTEM_POWER, 0, 0 };
	struct ipmi_addr address = { IPMI_SYSTEM_INTERFACE_ADDR_TYPE, IPMI_BMC_CHANNEL };
	struct ipmi_req request = { (unsigned char *)&address,
				    sizeof(struct ipmi_system_interface_addr),
				    ++bmc->last_id,
				    { GROUP_EXTENSION, GET_POWER_READING, sizeof(data), data } };

	if (ioctl(bmc->fd, IPMICTL_SEND_COMMAND, &request) < 0)
		return -errno;
	for (;;) {
		struct ipmi_recv received = { .addr = request.addr,
					      .addr_len = sizeof(address),
					      .msg = { .data_len = IPMI_MAX_MSG_LENGTH,
						       .data = reply } };
		int ready = poll(&(struct pollfd){ bmc->fd, POLLIN }, 1, REPLY_TIMEOUT_MS);

		if (ready <= 0 || ioctl(bmc->fd, IPMICTL_RECEIVE_MSG_TRUNC, &received) < 0)
			return ready ? -errno : -ETIMEDOUT;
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
	int length = bmc->is_open ? ask_bmc(bmc, reply) : bmc->fd;

	if (length < 0)
		return file_explain(why, link->sensor->path, length, false);
	return dcmi_parse_reply(reply, length, &measurement->watts, why);
}

/* Firmware or a slow bus may stand behind a file. */
const struct driver *const drivers[N_DRIVERS] = {
	[DRIVER_FILE] =
		&(const struct driver){ "hwmon", sizeof(struct stat), 2 * NS_PER_S, read_file },
	[DRIVER_ADDED_FILE] = &(const struct driver){ "file", sizeof(struct stat),
						      USUAL_PATIENCE_NS, read_added_file },
	[DRIVER_BATTERY] = &(const struct driver){ "power_supply", sizeof(struct supplies),
						   2 * NS_PER_S, read_batteries },
	[DRIVER_IPMI] =
		&(const struct driver){ "IPMI", sizeof(struct bmc), 2 * NS_PER_S, read_bmc },
	[DRIVER_NVML] = &nvml_driver,
	[DRIVER_AMDGPU] = &amdgpu_driver,
	[DRIVER_INTEL_GPU] = &intel_gpu_driver,
};
