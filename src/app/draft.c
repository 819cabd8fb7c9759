#include "app/draft.h"

#include "app/userfile.h"
#include "os/root.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int create(const char *path, mode_t mode)
{
	enum { FLAGS = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC };
	int fd = open(path, FLAGS, mode);

	return fd < 0 && errno == EEXIST && unlink(path) == 0 ? open(path, FLAGS, mode) : fd;
}

/* Returns whether the new file can stand for the old in all respects. */
static bool imitate(int fd, const struct stat *old)
{
	struct stat new;

	if (fstat(fd, &new) < 0)
		return false;
	bool has_owner = (new.st_uid == old->st_uid &&new.st_gid == old->st_gid) ||
			 fchown(fd, old->st_uid, old->st_gid) == 0;

	return (new.st_mode == old->st_mode || fchmod(fd, old->st_mode & ACCESSPERMS) == 0) &&
	       has_owner && old->st_nlink == 1;
}

/* Where the folder takes no new file, the draft is kept in memory. */
int draft_begin(struct draft *draft)
{
	struct stat old;
	bool exists = stat(draft->target, &old) == 0;

	draft->fd = create(draft->path, exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE);
	draft->is_beside = draft->fd >= 0;
	draft->can_be_renamed =
		draft->is_beside && (!exists || imitate(draft->fd, &old) || draft->is_atomic);
	if (!draft->is_beside && !draft->is_atomic)
		draft->fd = memfd_create("draft", MFD_CLOEXEC);
	return draft->fd < 0 ? -errno : 0;
}

void draft_discard(struct draft *draft)
{
	if (draft->fd >= 0 && draft->is_beside)
		unlink(draft->path);
	file_close(&draft->fd);
}

/* The name keeps no extension, so that a reader that goes by extensions passes it over. */
int draft_init(struct draft *draft, const char *path, bool is_atomic)
{
	bool is_link = readlink(path, &(char){ 0 }, 1) > 0;

	*draft = (struct draft){ .fd = -1, .is_atomic = is_atomic };
	draft->target = is_link ? realpath(path, NULL) : alloc_string(path);
	if (!draft->target)
		return -errno;
	draft->path = alloc_format("%s.%d~", draft->target, (int)getpid());
	int error = is_atomic ? draft_begin(draft) : 0;

	draft_discard(draft);
	return error;
}

void draft_free(struct draft *draft)
{
	if (draft->target)
		draft_discard(draft);
	free(draft->target);
	free(draft->path);
	*draft = (struct draft){ .fd = -1 };
}

static int move_into_place(struct draft *draft, int *fd)
{
	userfile_lock(draft->fd);
	if (rename(draft->path, draft->target) < 0)
		return -errno;
	file_close(fd);
	*fd = draft->fd;
	draft->fd = -1;
	return 0;
}

/* Room is reserved first, so that a full disk cannot spoil the old contents. */
static int copy_into_place(const struct draft *draft, int fd)
{
	off_t size = lseek(draft->fd, 0, SEEK_END);

	if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) < 0 && (errno == ENOSPC || errno == EDQUOT))
		return -errno;
	if (fcntl(fd, F_SETFL, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return -errno;
	int error = userfile_copy(fd, draft->fd);

	return error || ftruncate(fd, size) == 0 ? error : -errno;
}

/* Some file systems report a full disk only when they are made to write. */
int draft_commit(struct draft *draft, int *fd)
{
	int error = !draft->is_atomic && fdatasync(draft->fd) < 0 && errno != EINVAL ? -errno : 0;

	if (!error) {
		error = draft->can_be_renamed ? move_into_place(draft, fd) : -EXDEV;
		if (error && !draft->is_atomic)
			error = copy_into_place(draft, *fd);
	}
	draft_discard(draft);
	return error;
}
