/*
 * The calls that write one output to the file system. Any of them may stall, so most are tasks for
 * app/queue.h, which leave their results in the struct. Failures are negative errnos.
 */
#pragma once

#include "app/credentials.h"
#include "app/queue.h"
#include "format/format.h"

struct disk_file {
	const char *path; /* NULL for an inherited descriptor, which is only added to */
	int fd;
	enum delivery delivery;
	const struct user *user;
	mode_t mode; /* if it has to be made */
	off_t n_kept;

	/* For any thread. Only under DELIVER_REPLACE do the tasks go on after an error. */
	_Atomic int error, first_error;
	_Atomic int rotation_error; /* -EEXIST if something else has taken the path */
	_Atomic int n_replacements; /* its user counts each disk_replace() that it queues */
	_Atomic bool began_anew;

	/* Private. */
	bool is_regular, was_created, is_used;
	struct text heading;
	struct draft {
		int fd;       /* -1 between drafts */
		char *target; /* the file itself, not a symbolic link to it */
		char *path;   /* beside it */
		bool is_beside, can_be_renamed;
	} draft;
};

/* Opens the path, made if need be, without changing what is there. A FIFO waits for its reader. */
int disk_open(struct disk_file *file);

/* Returns -EBUSY if another process is writing to it. */
int disk_lock(struct disk_file *file);
void disk_close(struct disk_file *file);

/* For logs. */
queue_task disk_start; /* keeps n_kept bytes */
queue_task disk_cancel;
queue_task disk_set_heading;
queue_task disk_append;
queue_task disk_rotate;
queue_task disk_restore;

/* For documents. The new one keeps the old one's owner and mode, and the links to it. */
queue_task disk_add_to_draft;
queue_task disk_commit;  /* adds the last bytes */
queue_task disk_replace; /* likewise, unless a later one is queued */
