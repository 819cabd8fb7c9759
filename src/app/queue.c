#include "app/queue.h"

#include "app/userfile.h"
#include "app/wait.h"
#include "os/pinned.h"
#include "os/privilege.h"
#include "os/root.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PATIENCE_S = 1 };

/* In a list of calls, its bytes follow it. */
struct call {
	queue_task *task; /* NULL sends them to the reader */
	struct outfile *file;
	size_t length;
};

struct queue {
	int reader_fd;
	int unblocked_fd; /* the same reader, or -1 */
	_Atomic int error;
	bool has_thread;
	pthread_t thread;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t changed;
	struct text waiting;
	size_t n_calls;         /* with those that the thread has taken */
	_Atomic size_t n_bytes; /* likewise; it may be read without the lock */
	bool is_closed;
};

struct queue *queue_open(int reader_fd)
{
	struct queue *queue = ALLOC(struct queue, 1);
	pthread_condattr_t clock;

	queue->reader_fd = reader_fd;
	queue->unblocked_fd = reader_fd < 0 ? -1 : userfile_open_unblocked(reader_fd);
	pthread_mutex_init(&queue->lock, NULL);
	pthread_condattr_init(&clock);
	pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
	pthread_cond_init(&queue->changed, &clock);
	return queue;
}

static void perform(struct queue *queue, struct call call, char *start)
{
	struct text bytes = { start, call.length };
	int fd = queue->unblocked_fd >= 0 ? queue->unblocked_fd : queue->reader_fd, error;

	if (call.task)
		call.task(call.file, &bytes);
	else if (!queue->error && (error = userfile_write(fd, &bytes)))
		queue->error = error;
}

static void *run(void *context)
{
	struct queue *queue = context;
	struct text running FREED_BY(text_free) = { 0 }; /* the thread's own list */
	struct call call;

	if (queue->reader_fd >= 0)
		privilege_give_up();
	pthread_mutex_lock(&queue->lock);
	while (!queue->is_closed) {
		struct text spare = running;

		running = queue->waiting;
		queue->waiting = spare;
		for (size_t at = 0; at < running.length; at += sizeof(call) + call.length) {
			memcpy(&call, running.bytes + at, sizeof(call));
			pthread_mutex_unlock(&queue->lock);
			perform(queue, call, running.bytes + at + sizeof(call));
			pthread_mutex_lock(&queue->lock);
			queue->n_calls--;
			queue->n_bytes -= call.length;
		}
		text_clear(&running);
		pthread_cond_broadcast(&queue->changed);
		while (!queue->n_calls && !queue->is_closed)
			pthread_cond_wait(&queue->changed, &queue->lock);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

/* Under a limit on processes there may be no thread, and then the caller has to wait after all. */
void queue_call(struct queue *queue, queue_task *task, struct outfile *file,
		const struct text *bytes)
{
	struct call call = { task, file, bytes->length };

	if (!queue->has_thread)
		queue->has_thread = thread_start(&queue->thread, NULL, run, queue) == 0;
	if (!queue->has_thread) {
		perform(queue, call, bytes->bytes);
		return;
	}
	pthread_mutex_lock(&queue->lock);
	text_add_bytes(&queue->waiting, (const char *)&call, sizeof(call));
	if (bytes->length)
		text_add_bytes(&queue->waiting, bytes->bytes, bytes->length);
	queue->n_calls++;
	queue->n_bytes += bytes->length;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
}

/* The rest goes in small pieces, so that a slow reader can be told from one that stands still. */
void queue_send(struct queue *queue, const struct text *bytes)
{
	ssize_t sent = 0;

	if (queue->error || !bytes->length)
		return;
	if (!queue_size(queue))
		sent = queue->unblocked_fd >= 0
			       ? write(queue->unblocked_fd, bytes->bytes, bytes->length)
			       : send(queue->reader_fd, bytes->bytes, bytes->length, MSG_DONTWAIT);
	if (sent < 0 && errno == EPIPE)
		queue->error = -EPIPE;
	for (size_t at = MAX(sent, 0); at < bytes->length && !queue->error; at += PIPE_BUF)
		queue_call(queue, NULL, NULL,
			   &(struct text){ bytes->bytes + at, MIN(bytes->length - at, PIPE_BUF) });
}

int queue_error(struct queue *queue)
{
	return queue->error;
}

size_t queue_size(struct queue *queue)
{
	return queue ? queue->n_bytes : 0;
}

void queue_wait(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->n_calls && queue->error != -ECANCELED) {
		size_t n_before = queue->n_calls;
		struct timespec until;

		clock_gettime(CLOCK_MONOTONIC, &until);
		until.tv_sec += PATIENCE_S;
		if (pthread_cond_timedwait(&queue->changed, &queue->lock, &until) == ETIMEDOUT &&
		    queue->n_calls == n_before && queue->reader_fd >= 0 && stop_is_pending())
			queue->error = -ECANCELED;
	}
	pthread_mutex_unlock(&queue->lock);
}

/* A thread whose reader was given up is left waiting, with its queue, until the program ends. */
void queue_close(struct queue *queue)
{
	if (!queue || queue->error == -ECANCELED)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->is_closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
	if (queue->has_thread)
		pthread_join(queue->thread, NULL);
	file_close(&queue->unblocked_fd);
	text_free(&queue->waiting);
	free(queue);
}
