/*
 * A file's next contents, which take the place of the old only once they are whole. The file keeps
 * its owner, its mode and the links to it. Failures return a negative errno.
 */
#pragma once

#include <stdbool.h>

struct draft {
	int fd;       /* to write to; -1 between drafts */
	char *target; /* the file itself, not a symbolic link to it */
	char *path;   /* beside it */

	/* Readers never see a part, not even for a moment. This comes before hard links. */
	bool is_atomic;
	bool is_beside, can_be_renamed;
};

/* For a file that exists. Checks what an atomic one needs. Free the draft whatever this returns. */
int draft_init(struct draft *draft, const char *path, bool is_atomic);
void draft_free(struct draft *draft);

int draft_begin(struct draft *draft);
void draft_discard(struct draft *draft);

/* `fd` is the locked file, and afterwards its successor. The draft is over either way. */
int draft_commit(struct draft *draft, int *fd);
