#include "bench/child.h"

#include "bench/shell_words.h"
#include "os/clock.h"

bool job_init(struct job *job, const char *line, bool with_shell)
{
	*job = (struct job){ .line = line };
	bool is_whole = shell_words_split(&job->words, line);

	if (!job->words.count)
		return true;
	if (with_shell) {
		names_free(&job->words);
		names_split(&job->words, "/bin/sh -c --", " ");
		names_add(&job->words, line);
	}
	job->argv = ALLOC(char *, job->words.count + 1);
	for (size_t i = 0; i < job->words.count; i++)
		job->argv[i] = job->words.items[i];
	return is_whole || with_shell;
}

void job_free(struct job *job)
{
	names_free(&job->words);
	free((void *)job->argv);
}

int job_run(struct session *session, const struct job *job)
{
	struct launch launch = session_launch(session, job->argv);
	struct loop *loop = &session->loop;

	launch.streams = (const int[]){ -1, -1, -1 };
	loop->second_signal_kills = true;
	int error = loop_start_child(loop, &launch);

	while (loop->child)
		loop_wait(loop, NO_DEADLINE);
	return error ? error : loop->child_status;
}

bool pause_for(struct session *session, int64_t pause_ns)
{
	int64_t deadline_ns = clock_monotonic_ns() + pause_ns;

	while (!session->loop.stop_signal)
		if (loop_wait(&session->loop, deadline_ns) == EVENT_DEADLINE)
			return true;
	return false;
}
