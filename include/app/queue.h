/*
 * What is on its way to a reader or a file that may stall. A thread does the waiting, so that the
 * caller never has to. Failures are negative errnos.
 */
#pragma once

#include "base/text.h"

struct queue;
struct outfile;

/* The descriptor is a pipe, terminal or socket for queue_send(), or else -1. */
struct queue *queue_open(int reader_fd);

/* Follows queue_wait(). NULL may be closed too. */
void queue_close(struct queue *queue);

/* What the reader takes at once needs no thread. After a failure nothing more is sent. */
void queue_send(struct queue *queue, const struct text *bytes);
int queue_error(struct queue *queue);

/* Has the thread call the task, with a copy of the bytes. */
typedef void queue_task(struct outfile *file, const struct text *bytes);
void queue_call(struct queue *queue, queue_task *task, struct outfile *file,
		const struct text *bytes);

/* How many bytes have yet to go; none for NULL. */
size_t queue_size(struct queue *queue);

/*
 * Waits until none have. While a signal to stop is pending, a reader that stands still for a second
 * is given up, and the error is then -ECANCELED.
 */
void queue_wait(struct queue *queue);
