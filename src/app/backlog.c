#include "app/backlog.h"

#include "app/userfile.h"
#include "base/units.h"
#include "os/clock.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#define PATIENCE_NS NS_PER_S

/* A descriptor that blocks is given only as much as poll() promises room for. */
static ssize_t write_some(const struct backlog *backlog)
{
	const char *bytes = backlog->text.bytes + backlog->n_sent;
	size_t length = backlog_size(backlog);

	if (!backlog->is_unblocked && poll(&(struct pollfd){ backlog->fd, POLLOUT }, 1, 0) <= 0)
		return -EAGAIN;
	ssize_t written =
		write(backlog->fd, bytes, backlog->is_unblocked ? length : MIN(length, PIPE_BUF));

	return written < 0 ? -errno : written;
}

static enum event send_some(void *context)
{
	struct backlog *backlog = context;
	struct text *text = &backlog->text;
	ssize_t written = 1;

	while (!backlog->error && backlog_size(backlog) && (written = write_some(backlog)) > 0)
		backlog->n_sent += written;
	if (written < 0 && written != -EAGAIN && written != -EINTR)
		backlog->error = (int)written;
	if (backlog->error)
		backlog->n_sent = text->length;
	if (backlog->n_sent > text->length / 2) {
		text->length -= backlog->n_sent;
		memmove(text->bytes, text->bytes + backlog->n_sent, text->length);
		backlog->n_sent = 0;
	}
	backlog->watch.fd = text->length ? backlog->fd : -1;
	return EVENT_NONE;
}

void backlog_open(struct backlog *backlog, int fd, struct loop *loop)
{
	int own_fd = userfile_open_unblocked(fd);

	*backlog = (struct backlog){ .loop = loop,
				     .watch = { -1, POLLOUT, send_some, backlog },
				     .fd = own_fd < 0 ? fd : own_fd,
				     .is_unblocked = own_fd >= 0 };
	loop_watch(loop, &backlog->watch);
}

void backlog_close(struct backlog *backlog)
{
	if (backlog->is_unblocked)
		file_close(&backlog->fd);
	text_free(&backlog->text);
}

void backlog_add(struct backlog *backlog, const struct text *text)
{
	text_add_bytes(&backlog->text, text->bytes, text->length);
	send_some(backlog);
}

void backlog_drain(struct backlog *backlog)
{
	while (backlog_size(backlog)) {
		bool is_stopping = backlog->loop->stop_signal;
		enum event event = loop_wait_for(
			backlog->loop, (struct watch){ backlog->fd, POLLOUT },
			is_stopping ? clock_monotonic_ns() + PATIENCE_NS : NO_DEADLINE);

		if (event == EVENT_DEADLINE || (event == EVENT_STOP && is_stopping)) {
			backlog->n_abandoned = backlog_size(backlog);
			backlog->error = -ECANCELED;
		}
		send_some(backlog);
	}
}
