/* The user's files, pipes and terminal. Failures return a negative errno. */
#pragma once

#include "text/terminal.h"

/* Opens for writing at the end, without changing what is there. Says whether it was made now. */
int userfile_open(const char *path, bool *created);

/* For reading with userfile_read(). For a FIFO it waits until there is a writer. */
int userfile_open_input(const char *path);

/* Whether the path names the very regular file that is open. */
bool userfile_is_at(int fd, const char *path);

int userfile_remove(const char *path);
bool userfile_same(int fd, int other_fd);
bool userfile_is_regular(int fd);

/* These three treat anything but a regular file as empty. */
bool userfile_is_empty(int fd);
int userfile_truncate(int fd);
int userfile_cut_torn_line(int fd, const char *path); /* 1 if there was one */

/* The first line, with its newline if it has one; empty if there is no such regular file. */
int userfile_first_line(const char *path, struct text *line, size_t limit);

/* Writes it all at once if the system will; if that fails halfway, the part is taken back. */
int userfile_write(int fd, const struct text *text);

/* Readers of `path` see either its old contents or all of the new. */
int userfile_replace(const char *path, const struct text *text);

/* Whether userfile_replace() has what it needs. The file itself is not touched. */
int userfile_can_replace(const char *path);

/* A pipe whose reading end, ends[0], does not block. */
int userfile_pipe(int ends[2]);

/* Opens a FIFO, made if need be, so that writers may come and go. -EEXIST if it is no FIFO. */
int userfile_open_fifo(const char *path, bool *created);

/* Returns the number of bytes read without waiting: 0 at the end, -EAGAIN if none are there. */
long userfile_read(int fd, char *bytes, size_t size);

struct terminal terminal_of(int fd);
