#include "app/spool.h"

#include <pthread.h>
#include <signal.h>

struct spool {
	struct spool_target target;
	pthread_t thread;
	struct text taken; /* the thread's own */

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t changed;
	struct text queued;
	size_t n_unwritten;
	bool needs_heading, has_heading, is_stopping;
	int error;
};

static bool has_work(const struct spool *spool)
{
	return spool->n_unwritten && !spool->needs_heading && !spool->error;
}

/* This and the next give the lock up while they touch the file. */
static void look_at_file(struct spool *spool)
{
	if (!spool->target.needs_heading || spool->is_stopping)
		return;
	pthread_mutex_unlock(&spool->lock);
	bool is_empty = spool->target.needs_heading(spool->target.file);

	pthread_mutex_lock(&spool->lock);
	spool->needs_heading = is_empty && !spool->has_heading && !spool->is_stopping;
}

static void write_queued(struct spool *spool)
{
	struct text spare = spool->taken;

	spool->taken = spool->queued;
	spool->queued = spare;
	spool->has_heading = false;
	pthread_mutex_unlock(&spool->lock);
	int error = spool->target.write(spool->target.file, &spool->taken);

	pthread_mutex_lock(&spool->lock);
	spool->error = error;
	spool->n_unwritten -= spool->taken.length;
	text_clear(&spool->taken);
}

static void *run(void *context)
{
	struct spool *spool = context;

	pthread_mutex_lock(&spool->lock);
	while (has_work(spool) || !spool->is_stopping) {
		if (!has_work(spool)) {
			pthread_cond_wait(&spool->changed, &spool->lock);
			continue;
		}
		look_at_file(spool);
		if (!spool->needs_heading)
			write_queued(spool);
		pthread_cond_broadcast(&spool->changed);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

struct spool *spool_start(struct spool_target target)
{
	struct spool *spool = ALLOC(struct spool, 1);
	sigset_t all, callers;

	*spool = (struct spool){ target, .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER, .has_heading = true };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	int error = pthread_create(&spool->thread, NULL, run, spool);

	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	if (error)
		free(spool);
	return error ? NULL : spool;
}

int spool_stop(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	spool->is_stopping = true;
	spool->needs_heading = false;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_broadcast(&spool->changed);
	pthread_join(spool->thread, NULL);
	int error = spool->error;

	text_free(&spool->queued);
	text_free(&spool->taken);
	free(spool);
	return error;
}

void spool_wait(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	while (has_work(spool))
		pthread_cond_wait(&spool->changed, &spool->lock);
	pthread_mutex_unlock(&spool->lock);
}

bool spool_needs_heading(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	bool needs_heading = spool->needs_heading;

	pthread_mutex_unlock(&spool->lock);
	return needs_heading;
}

void spool_release(struct spool *spool, size_t n_held)
{
	struct text in_order = { 0 };

	pthread_mutex_lock(&spool->lock);
	text_add_bytes(&in_order, spool->queued.bytes + n_held, spool->queued.length - n_held);
	text_add_bytes(&in_order, spool->queued.bytes, n_held);
	text_free(&spool->queued);
	spool->queued = in_order;
	spool->has_heading = true;
	spool->needs_heading = false;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_broadcast(&spool->changed);
}

int spool_add(struct spool *spool, const struct text *bytes)
{
	pthread_mutex_lock(&spool->lock);
	text_add_bytes(&spool->queued, bytes->bytes, bytes->length);
	spool->n_unwritten += bytes->length;
	int error = spool->error;

	pthread_mutex_unlock(&spool->lock);
	pthread_cond_broadcast(&spool->changed);
	return error;
}

size_t spool_size(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	size_t size = spool->n_unwritten;

	pthread_mutex_unlock(&spool->lock);
	return size;
}
