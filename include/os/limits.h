#pragma once

/* How many files the process may have open. */
unsigned long process_open_file_limit(void);

/*
 * Has the kernel make room for descriptors up to that number, by copying an open one there. Once a
 * process has threads, each doubling of that table holds it up for tens of milliseconds.
 */
void process_make_room_for_fds(int open_fd, int highest_fd);
