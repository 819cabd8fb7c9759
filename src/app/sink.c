#include "app/sink.h"

#include <unistd.h>

const char *sink_name(const struct sink *sink)
{
	return sink->path                  ? sink->path
	       : sink->fd == STDOUT_FILENO ? "standard output"
					   : "standard error";
}

static bool is_replaced(const struct sink *sink)
{
	return sink->path && sink->delivery == DELIVER_REPLACE;
}

static bool has_own_fd(const struct sink *sink)
{
	return sink->path && sink->fd >= 0;
}

int sink_claim(struct sink *sink)
{
	if (!sink->path)
		return 0;
	if (is_replaced(sink))
		return userfile_can_replace(sink->path);
	sink->fd = userfile_open(sink->path, &sink->was_created);
	return sink->fd < 0 ? sink->fd : 0;
}

void sink_abandon(struct sink *sink)
{
	if (sink->was_created)
		userfile_remove(sink->path);
}

int sink_prepare(struct sink *sink, bool continues)
{
	if (!has_own_fd(sink))
		return 0;
	return continues ? userfile_cut_torn_line(sink->fd, sink->path)
			 : userfile_truncate(sink->fd);
}

bool sink_is_empty(const struct sink *sink)
{
	return !has_own_fd(sink) || userfile_is_empty(sink->fd);
}

int sink_write(struct sink *sink, const struct text *text)
{
	if (!text->length)
		return 0;
	return is_replaced(sink) ? userfile_replace(sink->path, text)
				 : userfile_write(sink->fd, text);
}

int sink_reopen(struct sink *sink)
{
	int fd = userfile_open(sink->path, &sink->was_created);

	if (fd < 0)
		return fd;
	sink_close(sink);
	sink->fd = fd;
	return 0;
}

void sink_close(struct sink *sink)
{
	if (has_own_fd(sink))
		file_close(&sink->fd);
}
