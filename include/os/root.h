/*
 * The machine's own files: /sys, /proc and /dev, or their copies under --sysroot.
 * Paths are absolute and printf-style. Failures return a negative errno.
 */
#pragma once

#include "base/cpuset.h"
#include "base/names.h"
#include "base/reason.h"

#include <dirent.h>

#define CPU_DIR "/sys/devices/system/cpu"
#define PMU_DIR "/sys/bus/event_source/devices"

struct root {
	char *sysroot; /* NULL for the running machine */
};

/* `sysroot` may be NULL. Under one, only regular files that lie inside it are ever opened. */
int root_init(struct root *root, const char *sysroot);
void root_free(struct root *root);

/* Returns a read-only, close-on-exec descriptor. */
int root_open(const struct root *root, const char *path, ...) PRINTF_LIKE(2);
bool root_exists(const struct root *root, const char *path, ...) PRINTF_LIKE(2);

/* Whether it exists, and not every user may read it. */
bool root_is_restricted(const struct root *root, const char *path, ...) PRINTF_LIKE(2);

/* The owner's id, or -1 if it is missing, is a link, or may be written by anyone else. */
int64_t root_sole_writer(const struct root *root, const char *path);

/* The file's first line without trailing white space; empty on failure. */
int root_read_line(const struct root *root, char *line, size_t size, const char *path, ...)
	PRINTF_LIKE(4);

/* Leaves `value` alone on failure, which is -EINVAL if the file holds no decimal number. */
int root_read_i64(const struct root *root, int64_t *value, const char *path, ...) PRINTF_LIKE(3);

/* A list such as "0-3,8"; the set is empty if there is none. See cpuset_parse_list(). */
int root_read_cpus(const struct root *root, struct cpuset *set, const char *path, ...)
	PRINTF_LIKE(3);

int root_read_all(const struct root *root, struct text *text, const char *path, ...) PRINTF_LIKE(3);

/* The target of a symbolic link; empty on failure. */
int root_read_link(const struct root *root, char *target, size_t size, const char *path, ...)
	PRINTF_LIKE(4);

/* Sets `names` to a directory's entries that start with `prefix`, sorted; empty on failure. */
int root_list(const struct root *root, struct names *names, const char *prefix, const char *path,
	      ...) PRINTF_LIKE(4);

/* NULL, with errno, if it cannot be opened. */
DIR *root_open_folder(const struct root *root, const char *path, ...) PRINTF_LIKE(2);

/* In place of a prefix: only the folders, without links to any. */
#define ONLY_FOLDERS "/"

/* Runs over root_list()'s names, and frees them however the loop is left. */
#define FOR_EACH_IN_FOLDER(name, root, ...)                                             \
	for (struct names name##_list __attribute__((cleanup(names_free))),             \
	     *name##_once = (root_list(root, &name##_list, __VA_ARGS__), &name##_list); \
	     name##_once; name##_once = NULL)                                           \
		for (char **name##_at = name##_list.items, *(name);                     \
		     name##_at && name##_at < name##_list.items + name##_list.count &&  \
		     ((name) = *name##_at);                                             \
		     name##_at++)

/* For descriptors from root_open(), which stay open and are read again from the start. */
int file_read_line(int fd, char *line, size_t size);
int file_read_all(int fd, struct text *text, size_t pause_at); /* no one read crosses that offset */
int file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Closes `*fd` unless it is negative, and sets it to -1. */
void file_close(int *fd);

/* Gives the reason for such an error, or for -ENODATA: the file holds no number. Returns -1. */
int file_explain(struct reason *why, const char *path, int error, bool is_root);
