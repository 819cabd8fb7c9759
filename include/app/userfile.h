/* System calls on the user's files, pipes and terminal. Failures return a negative errno. */
#pragma once

#include "text/terminal.h"

#include <sys/types.h>

/* Opens a file, made with that mode if need be. For a FIFO it waits until there is a reader. */
int userfile_open(const char *path, int flags, mode_t mode, bool *created);

/* Under sudo, a file that root has just made goes to the person who ran sudo. */
void userfile_give_to_invoker(int fd);

/* For reading with userfile_read(). For a FIFO it waits until there is a writer. */
int userfile_open_input(const char *path);

/* Opens a FIFO, made if need be, so that writers may come and go. -EEXIST if it is no FIFO. */
int userfile_open_fifo(const char *path, bool *created);

/* Another descriptor for the same pipe or terminal. It never blocks, and the first is unchanged. */
int userfile_open_unblocked(int fd);

/* The inherited descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, or -1. */
int userfile_named_fd(const char *path);

/* A pipe whose reading end, ends[0], does not block. */
int userfile_pipe(int ends[2]);

/* Returns -EBUSY if another process has it. A file system that has no locks is no failure. */
int userfile_lock(int fd);

/* Whether the path names the very regular file or FIFO that is open. */
bool userfile_is_at(int fd, const char *path);
bool userfile_same(int fd, int other_fd);
bool userfile_are_one(const char *path, const char *other_path); /* even if neither exists yet */
bool userfile_is_regular(int fd);

/* Whether it is a pipe, a socket or a terminal. */
bool userfile_has_reader(int fd);

/* Writes it all at once if the system will; if that fails halfway, the part is taken back. */
int userfile_write(int fd, const struct text *text);

/* Writes all that the regular file `from_fd` holds. */
int userfile_copy(int fd, int from_fd);

/* Returns the number of bytes read without waiting: 0 at the end, -EAGAIN if none are there. */
long userfile_read(int fd, char *bytes, size_t size);

struct terminal terminal_of(int fd);
