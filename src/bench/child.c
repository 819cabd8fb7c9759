#include "bench/child.h"

#include "app/say.h"
#include "app/userfile.h"
#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 64 << 10, KEPT_BYTES = 1 << 20 };

static bool is_word(const char *value, const char *word)
{
	return value && strcmp(value, word) == 0;
}

bool runner_shows_output(const struct runner *runner)
{
	return is_word(runner->options->output, "inherit");
}

/* Whole lines only, since the end of a number is another number. */
static void forget_early_output(struct text *output)
{
	char *end = output->bytes + output->length;
	char *kept = memchr(end - KEPT_BYTES, '\n', KEPT_BYTES);

	output->length = kept ? end - kept : 0;
	memmove(output->bytes, kept ? kept : end, output->length);
}

static bool read_output(struct runner *runner)
{
	struct text *output = &runner->output;
	char *bytes = text_room(output, CHUNK_BYTES);
	long length = userfile_read(runner->pipe.fd, bytes, CHUNK_BYTES);

	if (length <= 0 && length != -EAGAIN)
		file_close(&runner->pipe.fd);
	if (length <= 0)
		return false;
	if (runner->copy_fd >= 0)
		userfile_write(runner->copy_fd, &(struct text){ bytes, length });
	output->length += length;
	if (output->length > 2 * (size_t)KEPT_BYTES)
		forget_early_output(output);
	return true;
}

static enum event on_output(void *runner)
{
	read_output(runner);
	return EVENT_NONE;
}

static void use_hook_streams(struct runner *runner)
{
	bool shows = runner_shows_output(runner);

	runner->streams[STDIN_FILENO] = -1;
	runner->streams[STDOUT_FILENO] = shows ? runner->shown_fd : -1;
	runner->streams[STDERR_FILENO] = shows ? STDERR_FILENO : -1;
}

void runner_open(struct runner *runner, struct session *session,
		 const struct bench_options *options, int shown_fd)
{
	*runner = (struct runner){ session, options, shown_fd,
				   .pipe = { -1, POLLIN, on_output, runner },
				   .own_fds = { -1, -1, -1 } };
	session->loop.second_signal_kills = true;
	loop_watch(&session->loop, &runner->pipe);
	use_hook_streams(runner);
}

void runner_close(struct runner *runner)
{
	text_free(&runner->output);
}

/* As a shell's < or > would. */
static int open_stream(struct runner *runner, int stream, const char *path)
{
	const struct user *user = session_user(runner->session);
	bool was_created;
	int fd = user_act_as(user);

	if (!fd)
		fd = stream == STDIN_FILENO ? userfile_open_input(path)
					    : userfile_open(path, O_WRONLY | O_TRUNC | O_APPEND,
							    DEFFILEMODE, &was_created);
	user_act_as_self(user);
	if (fd < 0)
		return say_failure("cannot open '%s': %s", path, strerror(-fd));
	runner->streams[stream] = runner->own_fds[stream] = fd;
	return STATUS_OK;
}

static int open_pipe(struct runner *runner, bool takes_errors)
{
	int ends[2];
	int error = userfile_pipe(ends);

	if (error)
		return say_failure("cannot make a pipe: %s", strerror(-error));
	runner->pipe.fd = ends[0];
	runner->copy_fd = runner->streams[STDOUT_FILENO];
	runner->streams[STDOUT_FILENO] = runner->own_fds[STDERR_FILENO] = ends[1];
	if (takes_errors)
		runner->streams[STDERR_FILENO] = ends[1];
	return STATUS_OK;
}

int runner_open_streams(struct runner *runner)
{
	const char *input = runner->options->input, *output = runner->options->output;
	bool is_searched = runner->options->work || runner->options->rate;
	bool is_piped = is_word(output, "pipe");
	int status = STATUS_OK;

	text_clear(&runner->output);
	if (input && !is_word(input, "null"))
		status = open_stream(runner, STDIN_FILENO, input);
	if (!status && output && !is_word(output, "null") && !is_piped &&
	    !runner_shows_output(runner))
		status = open_stream(runner, STDOUT_FILENO, output);
	return !status && (is_piped || is_searched) ? open_pipe(runner, is_searched) : status;
}

/* A process that the command left behind may go on writing, so the reading is bounded. */
void runner_close_streams(struct runner *runner)
{
	struct text *output = &runner->output;

	for (int left = KEPT_BYTES / CHUNK_BYTES; left && runner->pipe.fd >= 0; left--)
		if (!read_output(runner))
			break;
	file_close(&runner->pipe.fd);
	for (size_t i = 0; i < ARRAY_SIZE(runner->own_fds); i++)
		file_close(&runner->own_fds[i]);
	for (size_t i = 0; i < output->length; i++)
		if (!output->bytes[i])
			output->bytes[i] = ' ';
	use_hook_streams(runner);
}

int runner_run(struct runner *runner, const struct job *job)
{
	struct launch launch = session_launch(runner->session, job->argv);
	struct loop *loop = &runner->session->loop;

	launch.streams = runner->streams;
	loop->missed_child_end = false;
	int error = loop_start_child(loop, &launch);

	while (loop->child)
		loop_wait(loop, NO_DEADLINE);
	return error ? error : loop->child_status;
}

bool runner_pause(struct runner *runner, int64_t pause_ns)
{
	struct loop *loop = &runner->session->loop;
	int64_t deadline_ns = clock_monotonic_ns() + pause_ns;

	while (!loop->stop_signal)
		if (loop_wait(loop, deadline_ns) == EVENT_DEADLINE)
			return true;
	return false;
}
