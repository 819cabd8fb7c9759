/* A text of any length, read in bounded memory. */
#pragma once

#include "app/input.h"
#include "base/reason.h"
#include "base/text.h"

/* No line of a log, and no part of a document that is parsed at once, may be longer. */
enum { WINDOW_BYTES = 1 << 20 };

/* It starts zeroed, but for the first two members. */
struct window {
	struct input *input;
	size_t most_bytes; /* after that many, the text is too large */

	const char *at, *end; /* what has not been taken yet; a NUL follows it */
	bool has_ended;       /* there is no more behind that */
	struct reason why;    /* if it has a cause, the text was not read to its end */

	/* Private. */
	struct text bytes;
	size_t n_read, n_lines;
};

/* Sees that WINDOW_BYTES or all the rest are there, which may move them. Returns whether any are.
 */
bool window_fill(struct window *window);

/* Lowers the limit on its size. */
void window_limit(struct window *window, size_t most_bytes);

/* The number of the line that `at` is in. */
size_t window_line(const struct window *window);
