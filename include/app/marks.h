/* Lines of input that end the current interval and name the phase that begins. */
#pragma once

#include "app/session.h"

enum { MARKS_CHUNK_BYTES = 64 << 10, MARK_LINE_BYTES = 2 * MAX_PHASE_BYTES };

struct marks {
	int fd;       /* -1 without marks, or once their input has ended */
	int child_fd; /* the end that a command inherits, or -1 */
	struct watch watch;
	char *fifo; /* its full path, if there is one */
	bool made_fifo, has_marked;
	const struct user *user; /* who made it */
	int64_t resume_ns;       /* input is left alone until then, during a flood */
	char *chunk;
	size_t chunk_length, taken;
	char line[MARK_LINE_BYTES];
	size_t line_length;
};

/* Says what went wrong, and returns the exit status. Close the marks either way. */
int marks_open(struct marks *marks, struct session *session, bool reads_lines);
void marks_close(struct marks *marks);

/* Call it before each wait. Returns the deadline, or the earlier end of a pause. */
int64_t marks_pause_if_flooded(struct marks *marks, int64_t deadline_ns);

/* Takes in what has been written, without waiting. Of a flood of lines it keeps only the last. */
void marks_read(struct marks *marks, struct notices *notices);

/* Gives the next whole line of what was read, made fit to be a name. It may be empty. */
bool marks_next(struct marks *marks, char name[MAX_PHASE_BYTES + 1]);
