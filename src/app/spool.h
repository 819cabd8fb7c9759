/* Text on its way to a file whose file system may hang. A thread makes the calls on that file. */
#pragma once

#include "base/text.h"

/* Both are called in the thread. */
struct spool_target {
	bool (*needs_heading)(void *file);                  /* may be NULL */
	int (*write)(void *file, const struct text *bytes); /* 0 or a negative errno */
	void *file;
};

struct spool;

/* NULL if no thread can be had. */
struct spool *spool_start(struct spool_target target);

/* Waits until all is written, and frees the spool. Returns 0, or the -errno that ended it. */
int spool_stop(struct spool *spool);

/* Waits until all is written, or the rest needs a heading. Nothing below waits for the file. */
void spool_wait(struct spool *spool);

/* While this is true the text is held. */
bool spool_needs_heading(struct spool *spool);

/* What was added after the first `n_held` bytes is that heading, and goes before them. */
void spool_release(struct spool *spool, size_t n_held);

/* Returns 0, or the -errno of an earlier write, after which nothing is written. */
int spool_add(struct spool *spool, const struct text *bytes);
size_t spool_size(struct spool *spool);
