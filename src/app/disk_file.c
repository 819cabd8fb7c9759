#include "app/disk_file.h"

#include "app/userfile.h"
#include "os/root.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int as_user(struct disk_file *file, int (*action)(struct disk_file *))
{
	int result = user_act_as(file->user);

	if (!result)
		result = action(file);
	user_act_as_self(file->user);
	return result;
}

static void note(struct disk_file *file, int error)
{
	file->error = error;
	if (!file->first_error)
		file->first_error = error;
}

/* Readers of such a file never see a part, not even for a moment. That comes before hard links. */
static bool is_atomic(const struct disk_file *file)
{
	return file->delivery == DELIVER_REPLACE;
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
static int create_draft(struct disk_file *file)
{
	enum { FLAGS = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC };
	struct draft *draft = &file->draft;
	struct stat old;
	bool exists = stat(draft->target, &old) == 0;
	mode_t mode = exists ? old.st_mode & ACCESSPERMS : file->mode;

	draft->fd = open(draft->path, FLAGS, mode);
	if (draft->fd < 0 && errno == EEXIST && unlink(draft->path) == 0)
		draft->fd = open(draft->path, FLAGS, mode);
	draft->is_beside = draft->fd >= 0;
	if (draft->is_beside && !exists)
		userfile_give_to_invoker(draft->fd);
	draft->can_be_renamed =
		draft->is_beside && (!exists || imitate(draft->fd, &old) || is_atomic(file));
	if (!draft->is_beside && !is_atomic(file))
		draft->fd = memfd_create("draft", MFD_CLOEXEC);
	return draft->fd < 0 ? -errno : 0;
}

static int discard_draft(struct disk_file *file)
{
	if (file->draft.fd >= 0 && file->draft.is_beside)
		unlink(file->draft.path);
	file_close(&file->draft.fd);
	return 0;
}

/* The name keeps no extension, so that a reader that goes by extensions passes it over. */
static int plan_drafts(struct disk_file *file)
{
	struct draft *draft = &file->draft;
	bool is_link = readlink(file->path, &(char){ 0 }, 1) > 0;

	free(draft->target);
	draft->target = is_link ? realpath(file->path, NULL) : alloc_string(file->path);
	if (!draft->target)
		return -errno;
	free(draft->path);
	draft->path = alloc_format("%s.%d~", draft->target, (int)getpid());
	int error = is_atomic(file) ? create_draft(file) : 0;

	discard_draft(file);
	return error;
}

static int open_path(struct disk_file *file)
{
	struct stat status;

	if (is_atomic(file) && stat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
	file_close(&file->fd);
	file->fd = userfile_open(file->path, is_atomic(file) ? O_RDONLY : O_WRONLY | O_APPEND,
				 file->mode, &file->was_created);
	file->is_regular = userfile_is_regular(file->fd);
	return file->fd < 0 ? file->fd : 0;
}

/* A file that has just been replaced was locked by whoever did that. */
static int lock(struct disk_file *file)
{
	if (!file->is_regular)
		return 0;
	if (userfile_lock(file->fd) < 0 || !userfile_is_at(file->fd, file->path)) {
		file->was_created = false;
		return -EBUSY;
	}
	return file->delivery == DELIVER_STREAM ? 0 : plan_drafts(file);
}

int disk_open(struct disk_file *file)
{
	return as_user(file, open_path);
}

int disk_lock(struct disk_file *file)
{
	return as_user(file, lock);
}

static int clean_up(struct disk_file *file)
{
	char target[PATH_MAX];

	discard_draft(file);
	if (file->was_created && !file->is_used && realpath(file->path, target) &&
	    userfile_is_at(file->fd, target))
		unlink(target);
	file_close(&file->fd);
	return 0;
}

void disk_close(struct disk_file *file)
{
	if (file->path)
		as_user(file, clean_up);
	free(file->draft.target);
	free(file->draft.path);
	text_free(&file->heading);
}

#define TASK(name) void name(void *context, const struct text *bytes __attribute__((unused)))

TASK(disk_start)
{
	struct disk_file *file = context;

	file->is_used = true;
	if (lseek(file->fd, 0, SEEK_END) > file->n_kept && ftruncate(file->fd, file->n_kept) < 0)
		note(file, -errno);
}

TASK(disk_cancel)
{
	struct disk_file *file = context;

	file->is_used = ftruncate(file->fd, 0) < 0;
}

static int head_if_empty(struct disk_file *file)
{
	if (!file->heading.length || lseek(file->fd, 0, SEEK_END) != 0)
		return 0;
	file->began_anew = true;
	return userfile_write(file->fd, &file->heading);
}

TASK(disk_set_heading)
{
	struct disk_file *file = context;

	text_clear(&file->heading);
	if (bytes->length)
		text_add_bytes(&file->heading, bytes->bytes, bytes->length);
	if (!file->error)
		note(file, head_if_empty(file));
	file->began_anew = false;
}

/* A log may be emptied between the look and the write. It then holds just that, and begins anew. */
TASK(disk_append)
{
	struct disk_file *file = context;

	while (!file->error) {
		int error = head_if_empty(file);

		note(file, error ? error : userfile_write(file->fd, bytes));
		if (file->error || !file->heading.length ||
		    lseek(file->fd, 0, SEEK_CUR) != (off_t)bytes->length)
			return;
		if (ftruncate(file->fd, 0) < 0)
			note(file, -errno);
	}
}

/* Claims the path anew. The new file is open to no more people than the old one was. */
static int open_successor(struct disk_file *file)
{
	struct stat named, old;

	if (stat(file->path, &named) == 0 && (!S_ISREG(named.st_mode) || named.st_size))
		return -EEXIST;
	struct disk_file new = { file->path, -1, .mode = file->mode };

	new.mode &= fstat(file->fd, &old) == 0 ? old.st_mode : 0;
	int error = open_path(&new);

	if (!error)
		error = lock(&new);
	file_close(error ? &new.fd : &file->fd);
	if (!error)
		file->fd = new.fd;
	return error;
}

TASK(disk_rotate)
{
	struct disk_file *file = context;

	if (!file->error && !userfile_is_at(file->fd, file->path))
		file->rotation_error = as_user(file, open_successor);
}

static int copy_back(struct disk_file *file)
{
	int old = userfile_open_again(file->fd);
	int error = old < 0 ? old : open_successor(file);

	if (!error)
		error = userfile_copy(file->fd, old);
	file_close(&old);
	return error;
}

TASK(disk_restore)
{
	struct disk_file *file = context;
	struct stat status;

	if (!file->error && fstat(file->fd, &status) == 0 && !status.st_nlink)
		note(file, as_user(file, copy_back));
}

/* A command, such as `make clean`, may have removed a document since it was claimed. */
static int begin_draft(struct disk_file *file)
{
	int error = 0;

	if (!is_atomic(file) && !userfile_is_at(file->fd, file->path)) {
		error = open_path(file);
		error = error ? error : lock(file);
	}
	return error || !file->is_regular ? error : create_draft(file);
}

TASK(disk_add_to_draft)
{
	struct disk_file *file = context;

	if (!file->error && file->draft.fd < 0)
		note(file, as_user(file, begin_draft));
	if (!file->error)
		note(file, userfile_write(file->is_regular ? file->draft.fd : file->fd, bytes));
}

static int move_into_place(struct disk_file *file)
{
	struct draft *draft = &file->draft;

	userfile_lock(draft->fd);
	if (rename(draft->path, draft->target) < 0)
		return -errno;
	file_close(&file->fd);
	file->fd = draft->fd;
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
static int commit(struct disk_file *file)
{
	struct draft *draft = &file->draft;
	int error = file->error;

	if (!error && !is_atomic(file) && fdatasync(draft->fd) < 0 && errno != EINVAL)
		error = -errno;
	if (!error) {
		error = draft->can_be_renamed ? move_into_place(file) : -EXDEV;
		if (error && !is_atomic(file))
			error = copy_into_place(draft, file->fd);
	}
	file->is_used |= !error;
	discard_draft(file);
	return error;
}

TASK(disk_commit)
{
	struct disk_file *file = context;

	disk_add_to_draft(file, bytes);
	if (file->draft.fd >= 0)
		note(file, as_user(file, commit));
}

TASK(disk_replace)
{
	struct disk_file *file = context;

	if (--file->n_replacements)
		return;
	file->error = 0;
	disk_commit(file, bytes);
}
