/* While the screen is up, what is said on standard error is kept from it, and said afterwards. */
#pragma once

#include "base/text.h"

/* A zeroed one may be closed. */
struct messages {
	bool is_open;
	int kept_fd, stderr_fd;
	size_t n_seen; /* bytes */
};

/* Does nothing unless standard error is a terminal. */
void messages_open(struct messages *messages);
void messages_close(struct messages *messages);

/* If anything was said since the last call, puts its last line in `line` and returns true. */
bool messages_take(struct messages *messages, struct text *line);
