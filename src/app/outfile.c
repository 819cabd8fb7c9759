#include "app/outfile.h"

#include "app/say.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

/* Each frame stands alone, so that the file is whole after each write. */
enum { MAX_FRAME_BYTES = 1 << 20, MAX_UNREAD_MESSAGE_BYTES = 16 << 20 };

struct outfile *outfiles_add(struct outfiles *files, struct outfile file)
{
	const char *dot = file.path ? strrchr(file.path, '.') : NULL;
	int named_fd = file.path && !file.continues ? userfile_named_fd(file.path) : -1;
	struct outfile *added = ALLOC(struct outfile, 1);

	file.is_compressed = dot && strcasecmp(dot, COMPRESSED_EXTENSION) == 0;
	file.fd = named_fd >= 0 ? named_fd : file.fd;
	file.name = file.fd == STDOUT_FILENO ? "standard output"
		    : file.path              ? file.path
					     : "standard error";
	file.path = named_fd >= 0 ? NULL : file.path;
	file.files = files;
	file.draft.fd = -1;
	*added = file;
	return *APPEND(files->items, files->count) = added;
}

static const char *error_text(int error)
{
	return error == -EBUSY    ? "another process is writing to it"
	       : error == -EEXIST ? "it holds something else"
	       : error == -EPIPE  ? "its reader has gone"
				  : strerror(-error);
}

/* Outputs to one pipe, terminal or file share a queue, and so stay in order. */
static void find_queue(struct outfile *file)
{
	struct outfiles *files = file->files;

	for (size_t i = 0; i < files->count && !file->queue; i++)
		if (files->items[i]->queue && userfile_same(file->fd, files->items[i]->fd))
			file->queue = files->items[i]->queue;
	if (!file->queue)
		file->queue = queue_open(file->has_reader ? file->fd : -1);
}

static int claim(struct outfiles *files, size_t index)
{
	struct outfile *file = files->items[index];

	file->mode = files->are_private ? S_IRUSR | S_IWUSR : DEFFILEMODE;
	int error = file->path ? AS_USER(files->user, disk_open(file)) : 0;

	file->is_regular = file->path && userfile_is_regular(file->fd);
	if (file->is_regular && FIND(files->items, index, userfile_same(file->fd, (*it)->fd)))
		return say_bad_usage("-o names the file '%s' twice", file->path);
	if (error || (file->path && (error = AS_USER(files->user, disk_lock(file)))))
		return say_failure("cannot write to '%s': %s", file->path, error_text(error));
	file->was_empty = !file->is_regular || lseek(file->fd, 0, SEEK_END) == 0;
	file->has_reader = userfile_has_reader(file->fd);
	if (file->has_reader)
		find_queue(file);
	return STATUS_OK;
}

int outfiles_claim(struct outfiles *files)
{
	int status = STATUS_OK;

	for (size_t i = 0; i < files->count && status == STATUS_OK; i++)
		status = claim(files, i);
	return status;
}

static void claim_messages(struct outfiles *files)
{
	if (files->messages)
		return;
	files->messages =
		outfiles_add(files, (struct outfile){ .fd = STDERR_FILENO, .is_optional = true });
	claim(files, files->count - 1);
}

void outfiles_detach(struct outfiles *files, bool all)
{
	struct statfs system;

	claim_messages(files);
	for (EACH(file, files->items, files->count))
		if (userfile_is_regular((*file)->fd) &&
		    (all || fstatfs((*file)->fd, &system) < 0 || system.f_type != TMPFS_MAGIC))
			find_queue(*file);
}

static void call(struct outfile *file, queue_task *task, const struct text *bytes)
{
	if (file->has_reader)
		queue_send(file->queue, bytes);
	else if (file->queue)
		queue_call(file->queue, task, file, bytes);
	else
		task(file, bytes);
}

void outfiles_say(struct outfiles *files, const char *format, ...)
{
	struct text text FREED_BY(text_free) = { 0 };
	va_list args;

	claim_messages(files);
	va_start(args, format);
	say_into(&text, format, args);
	va_end(args);
	if (text.length && queue_size(files->messages->queue) < MAX_UNREAD_MESSAGE_BYTES)
		call(files->messages, disk_append, &text);
}

/* The only reader may leave when it has seen enough, as head does. */
static void note_results(struct outfile *file)
{
	struct outfiles *files = file->files;
	int error = file->has_reader ? queue_error(file->queue) : file->first_error;
	int rotation_error = atomic_exchange(&file->rotation_error, 0);

	if (rotation_error)
		outfiles_say(files, "cannot reopen '%s': %s; the old file stays in use", file->path,
			     error_text(rotation_error));
	file->has_failed = file->has_reader ? error : file->error;
	if (!error || file->has_complained || file->is_optional ||
	    (error == -EPIPE &&
	     !FIND(files->items, files->count, *it != file && !(*it)->is_optional)))
		return;
	file->has_complained = true;
	files->status = STATUS_FAILURE;
	if (error == -ECANCELED)
		outfiles_say(files, "the last %zu bytes for %s were not read, and are lost",
			     queue_size(file->queue), file->name);
	else
		outfiles_say(files, "cannot write to %s: %s", file->name, error_text(error));
}

static const struct text *pack(struct outfiles *files, const struct text *text)
{
	size_t room = ZSTD_compressBound(text->length);

	if (!files->encoder && !(files->encoder = ZSTD_createCCtx()))
		alloc_on_failure();
	ZSTD_CCtx_setParameter(files->encoder, ZSTD_c_checksumFlag, true);
	text_clear(&files->packed);
	files->packed.length = ZSTD_compress2(files->encoder, text_room(&files->packed, room), room,
					      text->bytes, text->length);
	if (ZSTD_isError(files->packed.length))
		alloc_on_failure();
	return &files->packed;
}

/* A long document waits for its file, so that it is never all in memory. */
static void send_text(struct outfile *file, queue_task *task, struct text *text)
{
	call(file, task, file->is_compressed && text->length ? pack(file->files, text) : text);
	text_clear(text);
	if (file->queue &&
	    (file->files->waits_for_readers ||
	     (file->delivery == DELIVER_AT_END && queue_size(file->queue) > MAX_BACKLOG_BYTES)))
		queue_wait(file->queue);
	note_results(file);
}

void outfile_tend(struct outfile *file, queue_task *task)
{
	if (outfile_is_log(file))
		send_text(file, task, &(struct text){ 0 });
}

void outfile_set_heading(struct outfile *file, struct text *text)
{
	if (outfile_is_log(file)) {
		send_text(file, disk_set_heading, text);
	} else if (text->length) {
		outfile_write(file, text);
		if (file->delivery != DELIVER_AT_END)
			outfile_flush(file);
	}
}

void outfile_write(struct outfile *file, struct text *text)
{
	bool is_replaced = file->delivery == DELIVER_REPLACE;

	if (text->length && (file->is_compressed || is_replaced)) {
		text_add_bytes(&file->held, text->bytes, text->length);
		text_clear(text);
		if (!is_replaced && file->held.length >= MAX_FRAME_BYTES)
			text = &file->held;
	}
	if (text->length)
		send_text(file,
			  file->is_regular && !outfile_is_log(file) ? disk_add_to_draft
								    : disk_append,
			  text);
}

void outfile_flush(struct outfile *file)
{
	if (file->is_regular && file->delivery == DELIVER_AT_END) {
		send_text(file, disk_commit, &file->held);
	} else if (file->held.length && file->is_regular && !outfile_is_log(file)) {
		file->n_replacements++;
		send_text(file, disk_replace, &file->held);
	} else if (file->held.length) {
		send_text(file, disk_append, &file->held);
	}
}

/* A failure adds a message, and those are the last file. */
int outfiles_drain(struct outfiles *files)
{
	for (size_t i = 0; i < files->count; i++) {
		if (files->items[i]->queue)
			queue_wait(files->items[i]->queue);
		note_results(files->items[i]);
	}
	return files->status;
}

void outfiles_close(struct outfiles *files)
{
	outfiles_drain(files);
	for (size_t i = 0; i < files->count; i++) {
		struct outfile *file = files->items[i];

		if (!FIND(&files->items[i + 1], files->count - i - 1, (*it)->queue == file->queue))
			queue_close(file->queue);
		disk_close(file);
		free(file);
	}
	free((void *)files->items);
	ZSTD_freeCCtx(files->encoder);
	text_free(&files->packed);
}
