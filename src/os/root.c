#include "os/root.h"

#include "base/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* /proc/interrupts on 8192 CPUs with a thousand rows is about 90 MB. */
#define MAX_FILE_BYTES ((size_t)512 << 20)

/* Declares a buffer of that name, and prints the caller's last arguments into it. */
#define FORMAT_PATH(buffer, last_argument)                      \
	char buffer[PATH_MAX];                                  \
	va_list args;                                           \
	va_start(args, last_argument);                          \
	vsnprintf(buffer, sizeof(buffer), last_argument, args); \
	va_end(args)

int root_init(struct root *root, const char *sysroot)
{
	struct stat status;

	root->sysroot = sysroot ? realpath(sysroot, NULL) : NULL;
	if (!sysroot)
		return 0;
	if (!root->sysroot || stat(root->sysroot, &status) < 0)
		return -errno;
	return S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
}

void root_free(struct root *root)
{
	free(root->sysroot);
	root->sysroot = NULL;
}

/* Turns a path of the machine into one of this system, unless links lead it out of the sysroot. */
static int locate(const struct root *root, char path[PATH_MAX])
{
	char joined[PATH_MAX];

	if (!root->sysroot || strcmp(root->sysroot, "/") == 0)
		return 0;
	if (snprintf(joined, sizeof(joined), "%s%s", root->sysroot, path) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (!realpath(joined, path))
		return -errno;
	const char *inside = parse_prefix(path, root->sysroot);

	return inside && (*inside == '/' || *inside == '\0') ? 0 : -ENOENT;
}

int root_open(const struct root *root, const char *path, ...)
{
	FORMAT_PATH(full, path);
	struct stat status;
	int error = locate(root, full);

	if (error)
		return error;
	if (root->sysroot && (stat(full, &status) < 0 || !S_ISREG(status.st_mode)))
		return -ENOENT;
	int fd = open(full, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

int root_read_line(const struct root *root, char *line, size_t size, const char *path, ...)
{
	FORMAT_PATH(full, path);
	int fd FREED_BY(file_close) = root_open(root, "%s", full);

	line[0] = '\0';
	return fd < 0 ? fd : file_read_line(fd, line, size);
}

int root_read_all(const struct root *root, struct text *text, const char *path, ...)
{
	FORMAT_PATH(full, path);
	int fd FREED_BY(file_close) = root_open(root, "%s", full);

	text_clear(text);
	return fd < 0 ? fd : file_read_all(fd, text, 0);
}

bool root_exists(const struct root *root, const char *path, ...)
{
	FORMAT_PATH(full, path);
	return locate(root, full) == 0 && access(full, F_OK) == 0;
}

bool root_is_restricted(const struct root *root, const char *path, ...)
{
	FORMAT_PATH(full, path);
	struct stat status;

	return locate(root, full) == 0 && stat(full, &status) == 0 && !(status.st_mode & S_IROTH);
}

int64_t root_sole_writer(const struct root *root, const char *path)
{
	char full[PATH_MAX];
	struct stat status;

	snprintf(full, sizeof(full), "%s", path);
	if (locate(root, full) < 0 || lstat(full, &status) < 0 ||
	    status.st_mode & (S_IWGRP | S_IWOTH))
		return -1;
	return status.st_uid;
}

int root_read_i64(const struct root *root, int64_t *value, const char *path, ...)
{
	char line[64];
	int64_t number;

	FORMAT_PATH(full, path);
	int error = root_read_line(root, line, sizeof(line), "%s", full);

	if (error || !parse_i64(line, &number))
		return error ? error : -EINVAL;
	*value = number;
	return 0;
}

int root_read_cpus(const struct root *root, struct cpuset *set, const char *path, ...)
{
	struct text list FREED_BY(text_free) = { 0 };

	FORMAT_PATH(full, path);
	int error = root_read_all(root, &list, "%s", full);

	if (!error)
		error = cpuset_parse_list(set, text_string(&list));
	if (error && error != -ERANGE)
		*set = (struct cpuset){ 0 };
	return error;
}

/* The link itself is not followed, so only its folder must lie inside the sysroot. */
int root_read_link(const struct root *root, char *target, size_t size, const char *path, ...)
{
	FORMAT_PATH(full, path);
	const char *name = strrchr(full, '/');
	char link[2 * PATH_MAX];

	snprintf(link, PATH_MAX, "%.*s", name ? (int)(name - full) : 0, full);
	int error = name ? locate(root, link) : -EINVAL;
	ssize_t length = 0;

	if (!error) {
		snprintf(link + strlen(link), PATH_MAX, "%s", name);
		length = readlink(link, target, size - 1);
	}
	target[MAX(length, 0)] = '\0';
	return length < 0 ? -errno : error;
}

DIR *root_open_folder(const struct root *root, const char *path, ...)
{
	FORMAT_PATH(full, path);
	errno = -locate(root, full);
	DIR *folder = errno ? NULL : opendir(full);

	if (!folder && errno == ENOMEM)
		alloc_on_failure();
	return folder;
}

int root_list(const struct root *root, struct names *names, const char *prefix, const char *path,
	      ...)
{
	FORMAT_PATH(full, path);
	*names = (struct names){ 0 };
	DIR *folder = root_open_folder(root, "%s", full);

	if (!folder)
		return -errno;
	for (struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.' &&
		    (*prefix == *ONLY_FOLDERS ? entry->d_type == DT_DIR
					      : parse_prefix(entry->d_name, prefix) != NULL))
			names_add(names, entry->d_name);
	closedir(folder);
	names_sort(names);
	return 0;
}

int file_read_line(int fd, char *line, size_t size)
{
	ssize_t length = pread(fd, line, size - 1, 0);

	if (length < 0) {
		line[0] = '\0';
		return -errno;
	}
	const char *newline = memchr(line, '\n', length);

	if (newline)
		length = newline - line;
	while (length && (unsigned char)line[length - 1] <= ' ')
		length--;
	line[length] = '\0';
	return 0;
}

int file_read_all(int fd, struct text *text, size_t pause_at)
{
	text_clear(text);
	while (text->length < MAX_FILE_BYTES) {
		char *end = text_room(text, 512);

		if (!end)
			return -ENOMEM;
		size_t until = text->length < pause_at ? MIN(pause_at, text->capacity - 1)
						       : text->capacity - 1;
		ssize_t length = pread(fd, end, until - text->length, (off_t)text->length);

		if (length <= 0)
			return length < 0 ? -errno : 0;
		text->length += length;
	}
	return -EFBIG;
}

int file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	ssize_t length = pread(fd, bytes, size, (off_t)offset);

	return length < 0 ? -errno : (size_t)length == size ? 0 : -EIO;
}

void file_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

int file_explain(struct reason *why, const char *path, int error, bool is_root)
{
	if (error == -EACCES || error == -EPERM)
		reason_deny(why, is_root, "permission to read %s is denied", path);
	else if (error == -ENODATA)
		reason_give(why, OBSTACLE_FAULT, "", "%s holds no number", path);
	else
		reason_give(why, OBSTACLE_FAULT, "", "cannot read %s: %s", path, strerror(-error));
	return -1;
}
