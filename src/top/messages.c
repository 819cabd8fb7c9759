#include "top/messages.h"

#include "app/say.h"
#include "base/parse.h"
#include "os/root.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

void messages_open(struct messages *messages)
{
	if (!isatty(STDERR_FILENO))
		return;
	*messages = (struct messages){ true, memfd_create("messages", MFD_CLOEXEC),
				       fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) };
	if (messages->stderr_fd >= 0)
		dup2(messages->kept_fd, STDERR_FILENO);
}

void messages_close(struct messages *messages)
{
	struct text all = { 0 };

	if (!messages->is_open)
		return;
	dup2(messages->stderr_fd, STDERR_FILENO);
	file_read_all(messages->kept_fd, &all, 0);
	userfile_write(STDERR_FILENO, &all);
	text_free(&all);
	file_close(&messages->kept_fd);
	file_close(&messages->stderr_fd);
	messages->is_open = false;
}

bool messages_take(struct messages *messages, struct text *line)
{
	char bytes[4096];
	bool has_news = false;

	for (ssize_t length;
	     messages->is_open && (length = pread(messages->kept_fd, bytes, sizeof(bytes) - 1,
						  (off_t)messages->n_seen)) > 0;) {
		messages->n_seen += length;
		bytes[length] = '\0';
		const char *all = parse_trim(bytes), *newline = strrchr(all, '\n');
		const char *last = newline ? newline + 1 : all;
		const char *words = parse_prefix(last, "pwrstat: ");

		text_clear(line);
		text_add(line, words ? words : last);
		has_news = true;
	}
	return has_news;
}
