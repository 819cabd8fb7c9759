/* Where one output's text goes. Failures return a negative errno. */
#pragma once

#include "app/userfile.h"
#include "format/format.h"

struct sink {
	const char *path; /* NULL for a standard stream */
	enum delivery delivery;
	int fd;
	bool was_created;
};

/* For messages. */
const char *sink_name(const struct sink *sink);

/* Makes sure that the file can be written, without changing one that exists. */
int sink_claim(struct sink *sink);

/* Undoes sink_claim(). */
void sink_abandon(struct sink *sink);

/* Empties the file, or if it is continued, cuts off a torn last line and then returns 1. */
int sink_prepare(struct sink *sink, bool continues);

bool sink_is_empty(const struct sink *sink);
int sink_write(struct sink *sink, const struct text *text);

/* Opens the path anew. If that fails, the old file stays in use. */
int sink_reopen(struct sink *sink);
void sink_close(struct sink *sink);
