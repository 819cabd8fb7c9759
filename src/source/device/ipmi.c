/* The watts that a server's management controller (BMC) measures, through the kernel's IPMI driver.
 */
#include "source/device/ipmi.h"

#include "source/device/sensor.h"

#include <errno.h>
#include <linux/ipmi.h>
#include <poll.h>
#include <sys/ioctl.h>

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
		return sensor_blame_file(why, link->sensor->path, result);
	return dcmi_parse_reply(reply, result, &measurement->watts, why);
}

const struct driver ipmi_driver = { "IPMI", sizeof(struct bmc), 2 * NS_PER_S, read_bmc };
