/*
 * How the ranks of a node meet its recorder: in a folder in memory, since the job's own may have no
 * locks. A lock on that folder orders all that follows. Each rank holds a shared lock on the FIFO
 * in it, which even SIGKILL releases, and writes its news there for the recorder to read.
 */
#pragma once

#include "app/options.h"
#include "job/launcher.h"

#include <sys/file.h>

#define NEWS_FIFO "ranks"

/* How long a node without ranks waits for those that have yet to start. */
#define LATECOMER_NS (10 * NS_PER_S)

struct news {
	enum { RANK_STARTED, RANK_ENDED } kind;
	int status;
	uint64_t cards;      /* see launcher_cards() */
	bool is_early;       /* it could not wait for the recorder */
	bool was_terminated; /* it was asked to stop, whatever its command made of that */
};

struct node {
	struct launcher launcher;
	struct phrase path, marks_path;
	int folder_fd, news_fd;
};

/* With the folder locked, and no lock of one's own on the FIFO. */
static inline bool node_has_ranks(const struct node *node)
{
	return flock(node->news_fd, LOCK_EX | LOCK_NB) < 0 || flock(node->news_fd, LOCK_UN) < 0;
}

/*
 * In a new process: records the node until its ranks have gone. It writes a byte to `ready_fd` once
 * their commands may start, or else that exit status.
 */
void node_record(struct node node, struct options *options, int ready_fd);
