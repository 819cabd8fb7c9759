/* A file or pipe of the user's that is read from start to end, with userfile_read(). */
#pragma once

#include <stdbool.h>

/* Returns the descriptor, or a negative errno. For a FIFO it waits until there is a writer. */
int userinput_open(const char *path);

/* Whether the path names the very regular file that is open. */
bool userinput_is(int fd, const char *path);
