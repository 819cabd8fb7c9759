#include "app/outfile.h"

#include "app/say.h"
#include "app/userfile.h"

#include <errno.h>
#include <unistd.h>

struct outfile *outfiles_add(struct outfiles *files, struct outfile file)
{
	struct outfile *added = ALLOC(struct outfile, 1);

	*added = file;
	return *APPEND(files->items, files->count) = added;
}

static bool is_replaced(const struct outfile *file)
{
	return file->path && file->delivery == DELIVER_REPLACE;
}

static bool has_own_fd(const struct outfile *file)
{
	return file->path && file->fd >= 0;
}

static int refuse(const struct outfile *file, int error)
{
	return say_failure("cannot write to '%s': %s", file->path, strerror(-error));
}

int outfile_reopen(struct outfiles *files, struct outfile *file)
{
	int fd = user_act_as(files->user);

	if (!fd)
		fd = userfile_open(file->path, &file->was_created);
	user_act_as_self(files->user);
	if (fd < 0)
		return fd;
	file_close(&file->fd);
	file->fd = fd;
	return 0;
}

static int claim(struct outfiles *files, struct outfile *file)
{
	if (!is_replaced(file))
		return outfile_reopen(files, file);
	int error = user_act_as(files->user);

	if (!error)
		error = userfile_can_replace(file->path);
	user_act_as_self(files->user);
	return error;
}

int outfiles_claim(struct outfiles *files)
{
	for (size_t i = 0; i < files->count; i++) {
		struct outfile *file = files->items[i];
		int error = file->path ? claim(files, file) : 0;

		if (error)
			return refuse(file, error);
		for (size_t other = 0; other < i && file->path; other++)
			if (userfile_same(file->fd, files->items[other]->fd))
				return say_bad_usage("-o names the file '%s' twice", file->path);
	}
	return STATUS_OK;
}

void outfiles_close(struct outfiles *files)
{
	for (size_t i = 0; i < files->count; i++) {
		struct outfile *file = files->items[i];

		if (file->was_created && !file->is_used) {
			if (!user_act_as(files->user))
				userfile_remove(file->path);
			user_act_as_self(files->user);
		}
		if (has_own_fd(file))
			file_close(&file->fd);
		free(file);
	}
	free((void *)files->items);
}

int outfile_first_line(struct outfiles *files, const struct outfile *file, struct text *line,
		       size_t limit)
{
	int error = user_act_as(files->user);

	if (!error)
		error = userfile_first_line(file->path, line, limit);
	user_act_as_self(files->user);
	return error;
}

int outfile_start(struct outfiles *files, struct outfile *file, struct notices *notices)
{
	if (!has_own_fd(file))
		return STATUS_OK;
	int error = user_act_as(files->user);

	if (!error)
		error = file->continues ? userfile_cut_torn_line(file->fd, file->path)
					: userfile_truncate(file->fd);
	user_act_as_self(files->user);
	file->is_used = error >= 0;
	if (error > 0)
		notices_add(notices, "the last line of '%s' had no end, and was removed",
			    file->path);
	return error < 0 ? refuse(file, error) : STATUS_OK;
}

bool outfile_is_empty(const struct outfile *file)
{
	return !has_own_fd(file) || userfile_is_empty(file->fd);
}

static int replace(struct outfiles *files, const struct outfile *file, const struct text *text)
{
	int error = user_act_as(files->user);

	if (!error)
		error = userfile_replace(file->path, text);
	user_act_as_self(files->user);
	return error;
}

void outfile_write(struct outfiles *files, struct outfile *file, struct text *text)
{
	int error = !text->length       ? 0
		    : is_replaced(file) ? replace(files, file, text)
					: userfile_write(file->fd, text);

	text_clear(text);
	file->has_failed = error;
	if (error && error != -EPIPE && !file->is_optional)
		files->status = say_failure("cannot write to %s: %s",
					    file->path                  ? file->path
					    : file->fd == STDOUT_FILENO ? "standard output"
									: "standard error",
					    strerror(-error));
}
