/* No record of perf's names a user, so changes of user come from the kernel's process connector. */
#include "usage/trace/trace.h"

#include <arpa/inet.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/uio.h>

enum { BODY_AT = NLMSG_HDRLEN + sizeof(struct cn_msg) };

static bool ask(int fd, enum proc_cn_mcast_op wish)
{
	struct nlmsghdr outer = { BODY_AT + sizeof(wish), NLMSG_DONE };
	struct cn_msg inner = { { CN_IDX_PROC, CN_VAL_PROC }, .len = sizeof(wish) };
	struct iovec parts[] = { { &outer, sizeof(outer) },
				 { &inner, sizeof(inner) },
				 { &wish, sizeof(wish) } };

	return writev(fd, parts, ARRAY_SIZE(parts)) > 0;
}

static bool receive(int fd, struct proc_event *news)
{
	char headers[BODY_AT];

	return readv(fd, (struct iovec[]){ { headers, BODY_AT }, { news, sizeof(*news) } }, 2) > 0;
}

/* The kernel answers at once, or in a container not at all. Forks and exits are filtered out. */
void user_changes_open(struct user_changes *changes)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, BODY_AT),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, ~htonl(PROC_EVENT_UID), 1, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { ARRAY_SIZE(code), code };
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR);
	struct proc_event answer = { 0 };

	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    !ask(fd, PROC_CN_MCAST_LISTEN) || !receive(fd, &answer) ||
	    (answer.what == PROC_EVENT_NONE && answer.event_data.ack.err))
		file_close(&fd);
	*changes = (struct user_changes){ fd };
}

void user_changes_close(struct user_changes *changes)
{
	if (changes->fd >= 0)
		ask(changes->fd, PROC_CN_MCAST_IGNORE);
	file_close(&changes->fd);
}

void user_changes_read(struct user_changes *changes)
{
	struct proc_event news = { 0 };

	while (changes->fd >= 0 && !changes->next.type) {
		if (!receive(changes->fd, &news)) {
			changes->next =
				(struct trace_event){ errno == ENOBUFS ? TRACE_LOST : TRACE_NONE };
			return;
		}
		if (news.what == PROC_EVENT_UID &&
		    news.event_data.id.process_pid == news.event_data.id.process_tgid)
			changes->next = (struct trace_event){ TRACE_USER, (int)news.cpu,
							      (int64_t)news.timestamp_ns,
							      news.event_data.id.process_pid,
							      .value = news.event_data.id.e.euid };
	}
}
