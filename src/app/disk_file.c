/* The calls that write one output to the file system. Any may stall, so most are queued. */
#include "app/outfile.h"
#include "app/userfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void note(struct outfile *file, int error)
{
	file->error = error;
	if (!file->first_error)
		file->first_error = error;
}

/* Readers of such a file never see a part, not even for a moment. That comes before hard links. */
static bool is_atomic(const struct outfile *file)
{
	return file->delivery == DELIVER_REPLACE;
}

/* Returns whether the new file can stand for the old in all respects. */
static bool imitate(int fd, const struct stat *old)
{
	struct stat own;

	if (fstat(fd, &own) < 0)
		return false;
	bool has_owner = (own.st_uid == old->st_uid && own.st_gid == old->st_gid) ||
			 fchown(fd, old->st_uid, old->st_gid) == 0;

	return (own.st_mode == old->st_mode || fchmod(fd, old->st_mode & ACCESSPERMS) == 0) &&
	       has_owner && old->st_nlink == 1;
}

/* Where the folder takes no new file, the draft is kept in memory. */
static int create_draft(struct outfile *file)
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

static void discard_draft(struct outfile *file)
{
	if (file->draft.fd >= 0 && file->draft.is_beside)
		unlink(file->draft.path);
	file_close(&file->draft.fd);
}

/* The name keeps no extension, so that a reader that goes by extensions passes it over. */
static int plan_drafts(struct outfile *file)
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

int disk_open(struct outfile *file)
{
	struct stat status;

	if (is_atomic(file) && stat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
	file_close(&file->fd);
	file->fd = userfile_open(file->path, is_atomic(file) ? O_RDONLY : O_WRONLY | O_APPEND,
				 file->mode, &file->was_created);
	return file->fd < 0 ? file->fd : 0;
}

/* A file that has just been replaced was locked by whoever did that. */
int disk_lock(struct outfile *file)
{
	if (!userfile_is_regular(file->fd))
		return 0;
	if (userfile_lock(file->fd) < 0 || !userfile_is_at(file->fd, file->path)) {
		file->was_created = false;
		return -EBUSY;
	}
	return file->delivery == DELIVER_STREAM ? 0 : plan_drafts(file);
}

void disk_close(struct outfile *file)
{
	char target[PATH_MAX];

	if (file->path && user_act_as(file->files->user) == 0) {
		discard_draft(file);
		if (file->was_created && !file->is_used && realpath(file->path, target) &&
		    userfile_is_at(file->fd, target))
			unlink(target);
		file_close(&file->fd);
	}
	user_act_as_self(file->files->user);
	free(file->draft.target);
	free(file->draft.path);
	text_free(&file->heading);
	text_free(&file->held);
}

#define TASK(name) void name(struct outfile *file, const struct text *bytes __attribute__((unused)))

TASK(disk_start)
{
	file->is_used = true;
	if (lseek(file->fd, 0, SEEK_END) > file->n_kept && ftruncate(file->fd, file->n_kept) < 0)
		note(file, -errno);
}

TASK(disk_cancel)
{
	file->is_used = ftruncate(file->fd, 0) < 0;
}

static int head_if_empty(struct outfile *file)
{
	if (!file->heading.length || lseek(file->fd, 0, SEEK_END) != 0)
		return 0;
	file->began_anew = true;
	return userfile_write(file->fd, &file->heading);
}

TASK(disk_set_heading)
{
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
static int open_successor(struct outfile *file)
{
	struct stat named, old;

	if (stat(file->path, &named) == 0 && (!S_ISREG(named.st_mode) || named.st_size))
		return -EEXIST;
	struct outfile new = { file->path, -1, .mode = file->mode };

	new.mode &= fstat(file->fd, &old) == 0 ? old.st_mode : 0;
	int error = disk_open(&new);

	if (!error)
		error = disk_lock(&new);
	file_close(error ? &new.fd : &file->fd);
	if (!error)
		file->fd = new.fd;
	return error;
}

TASK(disk_rotate)
{
	if (!file->error && !userfile_is_at(file->fd, file->path))
		file->rotation_error = AS_USER(file->files->user, open_successor(file));
}

static int copy_back(struct outfile *file)
{
	int old FREED_BY(file_close) =
		userfile_open_input(phrase("/proc/self/fd/%d", file->fd).text);
	int error = old < 0 ? old : open_successor(file);

	return error ? error : userfile_copy(file->fd, old);
}

TASK(disk_restore)
{
	struct stat status;

	if (!file->error && fstat(file->fd, &status) == 0 && !status.st_nlink)
		note(file, AS_USER(file->files->user, copy_back(file)));
}

/* A command, such as `make clean`, may have removed a document since it was claimed. */
static int begin_draft(struct outfile *file)
{
	int error = 0;

	if (!is_atomic(file) && !userfile_is_at(file->fd, file->path)) {
		error = disk_open(file);
		error = error ? error : disk_lock(file);
	}
	return error || !userfile_is_regular(file->fd) ? error : create_draft(file);
}

TASK(disk_add_to_draft)
{
	if (!file->error && file->draft.fd < 0)
		note(file, AS_USER(file->files->user, begin_draft(file)));
	if (!file->error)
		note(file, userfile_write(file->draft.fd >= 0 ? file->draft.fd : file->fd, bytes));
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
static int commit(struct outfile *file)
{
	struct draft *draft = &file->draft;
	int error = file->error;

	if (!error && !is_atomic(file) && fdatasync(draft->fd) < 0 && errno != EINVAL)
		error = -errno;
	userfile_lock(draft->fd);
	if (!error && draft->can_be_renamed && rename(draft->path, draft->target) == 0) {
		file_close(&file->fd);
		file->fd = draft->fd;
		draft->fd = -1;
	} else if (!error) {
		error = is_atomic(file) ? -errno : copy_into_place(draft, file->fd);
	}
	file->is_used |= !error;
	discard_draft(file);
	return error;
}

TASK(disk_commit)
{
	disk_add_to_draft(file, bytes);
	if (file->draft.fd >= 0)
		note(file, AS_USER(file->files->user, commit(file)));
}

TASK(disk_replace)
{
	if (--file->n_replacements)
		return;
	file->error = 0;
	disk_commit(file, bytes);
}
