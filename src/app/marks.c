#include "app/marks.h"

#include "app/say.h"
#include "base/parse.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* More lines than this, all waiting at once, cannot each have had a phase worth measuring. */
enum { FLOOD_LINES = 256 };
#define FLOOD_PAUSE_NS (10 * NS_PER_MS)

static int open_fifo(struct marks *marks, const struct session *session)
{
	const char *path = session->options->marks_path;
	int error = user_act_as(marks->user);

	marks->fd = error ? error : userfile_open_fifo(path, &marks->made_fifo);
	marks->fifo = marks->fd < 0 ? NULL : realpath(path, NULL);
	user_act_as_self(marks->user);
	if (marks->fd == -EEXIST)
		return say_bad_usage("--marks '%s': that is not a FIFO", path);
	if (marks->fd < 0)
		return say_failure("cannot open the FIFO '%s': %s", path, strerror(-marks->fd));
	if (userfile_lock(marks->fd) < 0)
		return say_failure("--marks '%s': another run takes its marks from there", path);
	return STATUS_OK;
}

/* Launchers and Python's subprocess close descriptors, so the pipe has a name if it can. */
static int open_pipe(struct marks *marks)
{
	const char *folder = secure_getenv("TMPDIR");
	char *path FREED_BY(string_free) = alloc_format(
		"%s/pwrstat-marks.%d.%" PRId64, folder && *folder == '/' ? folder : P_tmpdir,
		(int)getpid(), clock_epoch_ns());
	int ends[2] = { -1, -1 }, error = 0;

	marks->made_fifo = mkfifo(path, S_IRUSR | S_IWUSR) == 0;
	if (marks->made_fifo) {
		marks->fifo = alloc_string(path);
		ends[0] = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
		ends[1] = ends[0] < 0 ? -1 : open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
		error = ends[1] < 0 ? -errno : 0;
	} else {
		error = userfile_pipe(ends);
	}
	marks->fd = ends[0];
	marks->child_fd = ends[1];
	return error;
}

int marks_open(struct marks *marks, struct session *session, bool reads_lines)
{
	const struct options *options = session->options;

	*marks = (struct marks){ .fd = -1,
				 .child_fd = -1,
				 .user = session_user(session),
				 .chunk = ALLOC(char, MARKS_CHUNK_BYTES) };
	loop_watch(&session->loop, &marks->watch);
	if (options->marks_path)
		return open_fifo(marks, session);
	if (!options->command && (options->marks || reads_lines))
		marks->fd = STDIN_FILENO;
	if (!options->command || !options->marks)
		return STATUS_OK;
	/* Only a pipe's owner may open it again as /dev/fd/N. */
	int error = AS_USER(marks->user, open_pipe(marks));

	return error ? say_failure("cannot make a pipe for --marks: %s", strerror(-error))
		     : STATUS_OK;
}

static void stop_reading(struct marks *marks)
{
	if (marks->fd != STDIN_FILENO)
		file_close(&marks->fd);
	marks->fd = -1;
}

void marks_close(struct marks *marks)
{
	if (marks->made_fifo && marks->fifo && user_act_as(marks->user) == 0 &&
	    userfile_is_at(marks->fd, marks->fifo))
		unlink(marks->fifo);
	user_act_as_self(marks->user);
	stop_reading(marks);
	file_close(&marks->child_fd);
	free(marks->fifo);
	free(marks->chunk);
}

static void skip_flood(struct marks *marks, struct notices *notices)
{
	size_t n_lines = 0, last_start = 0, next_start = 0;

	for (size_t i = 0; i < marks->chunk_length; i++) {
		if (marks->chunk[i] == '\n') {
			n_lines++;
			last_start = next_start;
			next_start = i + 1;
		}
	}
	if (n_lines <= FLOOD_LINES && marks->chunk_length < MARKS_CHUNK_BYTES / 2)
		return;
	marks->resume_ns = clock_monotonic_ns() + FLOOD_PAUSE_NS;
	if (n_lines <= FLOOD_LINES)
		return;
	marks->taken = last_start;
	marks->line_length = 0;
	notices_once(notices,
		     "marks come faster than samples can be taken, so some are passed over");
}

int64_t marks_pause_if_flooded(struct marks *marks, int64_t deadline_ns)
{
	bool pauses = marks->resume_ns && marks->resume_ns > clock_monotonic_ns();

	marks->watch = (struct watch){ pauses ? -1 : marks->fd, POLLIN };
	return pauses && marks->resume_ns < deadline_ns ? marks->resume_ns : deadline_ns;
}

void marks_read(struct marks *marks, struct notices *notices)
{
	long length =
		marks->fd < 0 ? -EAGAIN : userfile_read(marks->fd, marks->chunk, MARKS_CHUNK_BYTES);

	marks->taken = 0;
	marks->chunk_length = length > 0 ? length : 0;
	if (length > 0) {
		skip_flood(marks, notices);
	} else if (length != -EAGAIN && length != -EINTR) {
		stop_reading(marks);
		if (marks->line_length)
			marks->chunk[marks->chunk_length++] = '\n';
	}
}

bool marks_next(struct marks *marks, char name[MAX_PHASE_BYTES + 1])
{
	while (marks->taken < marks->chunk_length) {
		char byte = marks->chunk[marks->taken++];

		if (byte == '\n') {
			parse_one_line_spelt(name, MAX_PHASE_BYTES + 1, marks->line,
					     marks->line_length);
			const char *trimmed = parse_trim(name);

			memmove(name, trimmed, strlen(trimmed) + 1);
			marks->line_length = 0;
			marks->has_marked |= *name;
			return true;
		}
		if (marks->line_length < MARK_LINE_BYTES &&
		    (marks->line_length || !isspace((unsigned char)byte)))
			marks->line[marks->line_length++] = byte;
	}
	return false;
}
