/* Text on its way to a pipe, terminal or socket, kept for as long as the reader is not ready. */
#pragma once

#include "app/loop.h"

struct backlog {
	int error;          /* a negative errno, after which nothing is sent */
	size_t n_abandoned; /* bytes */

	/* Private. */
	struct loop *loop;
	struct watch watch;
	int fd;
	bool is_unblocked;
	struct text text;
	size_t n_sent;
};

/* The loop sends the rest whenever it can, so the backlog must stay where it is. */
void backlog_open(struct backlog *backlog, int fd, struct loop *loop);
void backlog_close(struct backlog *backlog);

/* Never waits. */
void backlog_add(struct backlog *backlog, const struct text *text);

static inline size_t backlog_size(const struct backlog *backlog)
{
	return backlog->text.length - backlog->n_sent;
}

/* Waits until all is sent. After a signal to stop, a reader that stands still is given up. */
void backlog_drain(struct backlog *backlog);
