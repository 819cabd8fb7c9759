#include "app/outfile.h"

#include "app/backlog.h"
#include "app/say.h"
#include "app/spool.h"
#include "app/userfile.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each frame stands alone, so that the file is whole after each write. */
enum { MAX_FRAME_BYTES = 1 << 20, MAX_UNREAD_MESSAGE_BYTES = 16 << 20 };

struct outfile *outfiles_add(struct outfiles *files, struct outfile file)
{
	const char *dot = file.path ? strrchr(file.path, '.') : NULL;
	int named_fd = file.path && !file.continues ? userfile_named_fd(file.path) : -1;
	struct outfile *added = ALLOC(struct outfile, 1);

	file.name = file.path                  ? file.path
		    : file.fd == STDOUT_FILENO ? "standard output"
					       : "standard error";
	file.is_compressed = dot && strcasecmp(dot, COMPRESSED_EXTENSION) == 0;
	file.draft.fd = -1;
	if (named_fd >= 0) {
		file.path = NULL;
		file.fd = named_fd;
	}
	*added = file;
	return *APPEND(files->items, files->count) = added;
}

static const char *error_text(int error)
{
	return error == -EBUSY ? "another process is writing to it" : strerror(-error);
}

/* Does something to the file with the user's authority. */
static int as_user(struct outfiles *files, struct outfile *file, int (*action)(struct outfile *))
{
	int result = user_act_as(files->user);

	if (!result)
		result = action(file);
	user_act_as_self(files->user);
	return result;
}

static bool is_drafted(const struct outfile *file)
{
	return file->is_regular && file->delivery != DELIVER_STREAM;
}

static int open_path(struct outfile *file)
{
	bool is_atomic = file->delivery == DELIVER_REPLACE;
	struct stat status;

	if (is_atomic && stat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
	file_close(&file->fd);
	file->fd =
		(is_atomic ? userfile_open_to_lock : userfile_open)(file->path, &file->was_created);
	file->is_regular = userfile_is_regular(file->fd);
	return file->fd < 0 ? file->fd : 0;
}

/* A file that has just been replaced was locked by whoever did that. */
static int lock(struct outfile *file)
{
	if (!file->is_regular)
		return 0;
	if (userfile_lock(file->fd) < 0 || !userfile_is_at(file->fd, file->path)) {
		file->was_created = false;
		return -EBUSY;
	}
	draft_free(&file->draft);
	return is_drafted(file)
		       ? draft_init(&file->draft, file->path, file->delivery == DELIVER_REPLACE)
		       : 0;
}

/* Outputs to one pipe or terminal share a backlog, and so stay in order. */
static void find_backlog(struct outfiles *files, struct outfile *file)
{
	if (!files->loop || file->is_regular || !userfile_has_reader(file->fd))
		return;
	for (size_t i = 0; i < files->count && !file->backlog; i++)
		if (userfile_same(file->fd, files->items[i]->fd))
			file->backlog = files->items[i]->backlog;
	if (!file->backlog) {
		file->backlog = ALLOC(struct backlog, 1);
		backlog_open(file->backlog, file->fd, files->loop);
	}
}

int outfiles_claim(struct outfiles *files)
{
	for (size_t i = 0; i < files->count; i++) {
		struct outfile *file = files->items[i];
		int error = file->path ? as_user(files, file, open_path) : 0;

		for (size_t other = 0; other < i && file->is_regular; other++)
			if (userfile_same(file->fd, files->items[other]->fd))
				return say_bad_usage("-o names the file '%s' twice", file->path);
		if (!error)
			error = as_user(files, file, lock);
		if (error)
			return say_failure("cannot write to '%s': %s", file->path,
					   error_text(error));
		find_backlog(files, file);
	}
	return STATUS_OK;
}

static int open_if_regular(struct outfile *file)
{
	struct stat status;

	return stat(file->path, &status) == 0 && S_ISREG(status.st_mode)
		       ? userfile_open_input(file->path)
		       : -ENOENT;
}

int outfile_open_input(struct outfiles *files, const struct outfile *file)
{
	return as_user(files, &(struct outfile){ file->path }, open_if_regular);
}

int outfile_start(struct outfiles *files, struct outfile *file, off_t n_kept)
{
	if (!file->is_regular || is_drafted(file))
		return STATUS_OK;
	if (lseek(file->fd, 0, SEEK_END) > n_kept && ftruncate(file->fd, n_kept) < 0)
		return files->status =
			       say_failure("cannot write to '%s': %s", file->path, strerror(errno));
	file->is_used = true;
	return STATUS_OK;
}

void outfiles_say(struct outfiles *files, const char *format, ...)
{
	struct text text = { 0 };
	va_list args;

	if (!files->messages) {
		files->messages = outfiles_add(
			files, (struct outfile){ .fd = STDERR_FILENO, .is_optional = true });
		find_backlog(files, files->messages);
	}
	va_start(args, format);
	say_into(&text, format, args);
	va_end(args);
	if (!files->messages->backlog)
		userfile_write(STDERR_FILENO, &text);
	else if (backlog_size(files->messages->backlog) < MAX_UNREAD_MESSAGE_BYTES)
		backlog_add(files->messages->backlog, &text);
	text_free(&text);
}

static bool is_alone(const struct outfiles *files, const struct outfile *file)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i] != file && !files->items[i]->is_optional)
			return false;
	return true;
}

/* The only reader may leave when it has seen enough, as head does. */
static void note_result(struct outfiles *files, struct outfile *file, int error)
{
	file->has_failed = error;
	if (!error || file->has_complained || file->is_optional ||
	    (error == -EPIPE && is_alone(files, file)))
		return;
	file->has_complained = true;
	files->status = STATUS_FAILURE;
	if (error == -ECANCELED)
		outfiles_say(files, "the last %zu bytes for %s were not read, and are lost",
			     file->backlog->n_abandoned, file->name);
	else
		outfiles_say(files, "cannot write to %s: %s", file->name,
			     error == -EPIPE ? "its reader has gone" : error_text(error));
}

/* A command, such as `make clean`, may have removed a document since it was claimed. */
static int begin_draft(struct outfile *file)
{
	int error = 0;

	if (file->delivery == DELIVER_AT_END && !userfile_is_at(file->fd, file->path)) {
		error = open_path(file);
		error = error ? error : lock(file);
	}
	return error || !file->is_regular ? error : draft_begin(&file->draft);
}

static int commit_draft(struct outfile *file)
{
	if (file->has_failed) {
		draft_discard(&file->draft);
		return 0;
	}
	int error = draft_commit(&file->draft, &file->fd);

	file->is_used |= !error;
	return error;
}

static int write_bytes(void *context, const struct text *bytes)
{
	struct outfile *file = context;

	file->size += file->last_length = (off_t)bytes->length;
	return userfile_write(is_drafted(file) ? file->draft.fd : file->fd, bytes);
}

static int send_bytes(struct outfiles *files, struct outfile *file, const struct text *bytes)
{
	if (file->spool)
		return spool_add(file->spool, bytes);
	if (file->backlog) {
		backlog_add(file->backlog, bytes);
		if (files->waits_for_readers)
			backlog_drain(file->backlog);
		return file->backlog->error;
	}
	int error = is_drafted(file) && file->draft.fd < 0 ? as_user(files, file, begin_draft) : 0;

	return error ? error : write_bytes(file, bytes);
}

static int send_frame(struct outfiles *files, struct outfile *file, const struct text *text)
{
	size_t room = ZSTD_compressBound(text->length);

	if (!files->encoder && !(files->encoder = ZSTD_createCCtx()))
		return -ENOMEM;
	ZSTD_CCtx_setParameter(files->encoder, ZSTD_c_checksumFlag, true);
	text_clear(&files->packed);
	size_t length = ZSTD_compress2(files->encoder, text_room(&files->packed, room), room,
				       text->bytes, text->length);

	if (ZSTD_isError(length))
		return -ENOMEM;
	files->packed.length = length;
	return send_bytes(files, file, &files->packed);
}

static void send_text(struct outfiles *files, struct outfile *file, struct text *text)
{
	if (text->length && (!file->has_failed || file->delivery == DELIVER_REPLACE))
		note_result(files, file,
			    (file->is_compressed ? send_frame : send_bytes)(files, file, text));
	text_clear(text);
}

void outfile_write(struct outfiles *files, struct outfile *file, struct text *text)
{
	if (!file->is_compressed || !text->length) {
		send_text(files, file, text);
		return;
	}
	text_add_bytes(&file->unpacked, text->bytes, text->length);
	text_clear(text);
	if (file->unpacked.length >= MAX_FRAME_BYTES)
		send_text(files, file, &file->unpacked);
}

void outfile_flush(struct outfiles *files, struct outfile *file)
{
	send_text(files, file, &file->unpacked);
	int error = file->draft.fd >= 0 ? as_user(files, file, commit_draft) : 0;

	if (error)
		note_result(files, file, error);
}

size_t outfile_backlog(const struct outfile *file)
{
	if (file->spool)
		return spool_size(file->spool);
	return file->backlog ? backlog_size(file->backlog) : 0;
}

/* It may be emptied between this look and the write. That write is then all that it holds. */
static bool is_empty_log(void *context)
{
	struct outfile *file = context;

	if (!file->is_regular || is_drafted(file))
		return false;
	off_t size = lseek(file->fd, 0, SEEK_END);

	if (size < file->size && size == file->last_length && userfile_truncate(file->fd) == 0)
		size = 0;
	file->size = size;
	return !size;
}

bool outfile_needs_heading(struct outfile *file)
{
	return file->spool ? spool_needs_heading(file->spool) : is_empty_log(file);
}

void outfile_write_heading(struct outfiles *files, struct outfile *file, struct text *text)
{
	size_t n_held = outfile_backlog(file);

	send_text(files, file, text);
	if (file->spool)
		spool_release(file->spool, n_held);
}

void outfile_detach(struct outfiles *files, struct outfile *file, bool has_heading)
{
	if (file->delivery == DELIVER_STREAM && !file->is_optional && !files->waits_for_readers &&
	    userfile_is_remote(file->fd))
		file->spool = spool_start((struct spool_target){ has_heading ? is_empty_log : NULL,
								 write_bytes, file });
}

void outfile_wait(struct outfile *file)
{
	if (file->spool)
		spool_wait(file->spool);
}

void outfile_attach(struct outfiles *files, struct outfile *file)
{
	int error = file->spool ? spool_stop(file->spool) : 0;

	file->spool = NULL;
	if (error)
		note_result(files, file, error);
}

/* Claims the path anew. Returns -EEXIST if something else has taken it. */
static int open_successor(struct outfile *file)
{
	struct stat status;

	if (stat(file->path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size))
		return -EEXIST;
	struct outfile new = { file->path, -1, .draft.fd = -1 };
	int error = open_path(&new);

	if (!error)
		error = lock(&new);
	if (!error) {
		file_close(&file->fd);
		file->fd = new.fd;
		file->size = 0;
	} else {
		file_close(&new.fd);
	}
	return error;
}

static bool is_open_log(const struct outfile *file)
{
	return file->is_regular && !is_drafted(file) && !file->has_failed;
}

void outfile_rotate(struct outfiles *files, struct outfile *file)
{
	if (!is_open_log(file) || userfile_is_at(file->fd, file->path))
		return;
	outfile_flush(files, file);
	int error = as_user(files, file, open_successor);

	if (error)
		outfiles_say(files, "cannot reopen '%s': %s; the old file stays in use", file->path,
			     error == -EEXIST ? "it holds something else" : error_text(error));
}

static int copy_back(struct outfile *file)
{
	int old = userfile_open_again(file->fd);
	int error = old < 0 ? old : open_successor(file);

	if (!error)
		error = userfile_copy(file->fd, old);
	file_close(&old);
	return error;
}

void outfile_restore(struct outfiles *files, struct outfile *file)
{
	if (is_open_log(file) && userfile_is_removed(file->fd))
		note_result(files, file, as_user(files, file, copy_back));
}

/* A failure adds a message, so those come last. */
int outfiles_drain(struct outfiles *files)
{
	for (size_t i = 0; i < files->count; i++) {
		struct outfile *file = files->items[i];

		if (file->backlog) {
			backlog_drain(file->backlog);
			note_result(files, file, file->backlog->error);
		}
	}
	if (files->messages && files->messages->backlog)
		backlog_drain(files->messages->backlog);
	return files->status;
}

static int clean_up(struct outfile *file)
{
	draft_free(&file->draft);
	if (file->was_created && !file->is_used && userfile_is_at(file->fd, file->path))
		unlink(file->path);
	file_close(&file->fd);
	return 0;
}

static void close_backlog(struct outfiles *files, struct backlog *backlog)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i]->backlog == backlog)
			files->items[i]->backlog = NULL;
	backlog_close(backlog);
	free(backlog);
}

void outfiles_close(struct outfiles *files)
{
	while (files->count) {
		struct outfile *file = files->items[files->count - 1];

		if (file->spool)
			spool_stop(file->spool);
		if (file->backlog)
			close_backlog(files, file->backlog);
		if (file->path)
			as_user(files, file, clean_up);
		text_free(&file->unpacked);
		free(files->items[--files->count]);
	}
	free((void *)files->items);
	ZSTD_freeCCtx(files->encoder);
	text_free(&files->packed);
}
