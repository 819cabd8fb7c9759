#include "os/uevent.h"

#include "base/parse.h"
#include "os/root.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/socket.h>

/*
 * The filter passes only messages that start "onli" or "offl". Without it, the other devices'
 * messages could fill the queue during a long interval, and every CPU would have to count as
 * disturbed.
 */
int uevent_open(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x6f6e6c69, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x6f66666c, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { .len = ARRAY_SIZE(code), .filter = code };
	struct sockaddr_nl kernel_events = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) == 0 &&
	    bind(fd, (struct sockaddr *)&kernel_events, sizeof(kernel_events)) == 0)
		return fd;
	int error = -errno;

	file_close(&fd);
	return error;
}

int uevent_next_cpu(int fd)
{
	for (;;) {
		char message[128];
		ssize_t length = recv(fd, message, sizeof(message) - 1, 0);
		uint64_t cpu;

		if (length < 0)
			return errno == ENOBUFS ? UEVENT_OVERFLOW : UEVENT_NONE;
		message[length] = '\0';
		const char *number =
			parse_prefix(strchrnul(message, '@'), "@/devices/system/cpu/cpu");

		if (number && parse_u64(number, &cpu) && cpu < MAX_CPUS)
			return (int)cpu;
	}
}
