/*
 * The files and standard streams that results go to. No other code opens or writes them. A file has
 * one writer, a document replaces the old one only once it is whole, a name that ends in .zst is
 * compressed, and each file fails or stalls alone.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/credentials.h"
#include "app/queue.h"
#include "format/format.h"

#include <zstd.h>

#define COMPRESSED_EXTENSION ".zst"

/* The most that is kept for a reader or a file system that is behind. */
enum { MAX_BACKLOG_BYTES = 4 << 20 };

struct outfile {
	const char *path; /* NULL for an inherited descriptor */
	int fd;           /* that descriptor, or the one with which the path is claimed */
	enum delivery delivery;
	bool continues;   /* what the file holds is kept */
	bool is_optional; /* its failure is no news */

	/* Set by this module. */
	struct outfiles *files; /* which it is one of */
	const char *name;       /* for messages */
	bool is_compressed, is_regular;
	bool was_empty;  /* when it was claimed */
	bool has_failed; /* or its reader has gone; only under DELIVER_REPLACE can that pass */

	off_t n_kept;        /* of a log's bytes, when it starts */
	struct text held;    /* goes out at the next flush */
	struct queue *queue; /* holds what its reader or file system has yet to take; may be NULL */
	_Atomic bool began_anew; /* it has got its heading again; whoever notices that resets it */

	/* Private. Errors are negative errnos, and end the tasks but under DELIVER_REPLACE. */
	bool has_complained, has_reader;
	_Atomic int error, first_error, rotation_error;
	_Atomic int n_replacements; /* that are queued */

	/* For the tasks alone, as is `fd` once they have a thread. */
	mode_t mode; /* if it has to be made */
	bool was_created, is_used;
	struct text heading;
	struct draft {
		int fd;       /* -1 between drafts */
		char *target; /* the file itself, not a symbolic link to it */
		char *path;   /* beside it */
		bool is_beside, can_be_renamed;
	} draft;
};

struct outfiles {
	const struct user *user; /* whose the files are; may be NULL */
	bool are_private;        /* new ones are for their owner alone */
	bool waits_for_readers;  /* at each write */
	int status;              /* of all writes so far */

	/* Private. */
	struct outfile **items, *messages;
	size_t count;
	ZSTD_CCtx *encoder;
	struct text packed;
};

/* Whether it is a regular file that grows. */
static inline bool outfile_is_log(const struct outfile *file)
{
	return file->is_regular && file->delivery == DELIVER_STREAM;
}

/* Nothing is touched yet. */
struct outfile *outfiles_add(struct outfiles *files, struct outfile file);

/* Locks all files and makes sure that they can be written, without changing any that exists. */
int outfiles_claim(struct outfiles *files);

/* From here on threads write the files; those in memory, which cannot stall, only if `all`. */
void outfiles_detach(struct outfiles *files, bool all);

/* Like say(), but it does not wait for the reader of standard error. */
void outfiles_say(struct outfiles *files, const char *format, ...) PRINTF_LIKE(2);

/* Waits until everything is written. The status covers all writes so far. */
int outfiles_drain(struct outfiles *files);

/* Files that were made but never used are removed. */
void outfiles_close(struct outfiles *files);

/*
 * Sends a stream's heading, and clears the text. A regular file gets it whenever it is empty: also
 * after logrotate's copytruncate, and not if it is continued.
 */
void outfile_set_heading(struct outfile *file, struct text *text);

/* Sends the text or, if it is to be compressed or to replace a file, holds it. It is cleared. */
void outfile_write(struct outfile *file, struct text *text);

/* Sends what is held. A document is then whole, and takes the old one's place. */
void outfile_flush(struct outfile *file);

/* Has one of the tasks below done to the file, if it is a log. */
void outfile_tend(struct outfile *file, queue_task *task);

queue_task disk_start;   /* before its first text: keeps n_kept bytes */
queue_task disk_cancel;  /* takes back the start of one that was empty */
queue_task disk_rotate;  /* if it has been moved away, goes on in a new one at its path */
queue_task disk_restore; /* if it has been removed, puts it back */

/* The rest of disk_file.c, for outfile.c. The first two return 0 or -errno. */
int disk_open(struct outfile *file); /* makes it if need be; a FIFO waits for its reader */
int disk_lock(struct outfile *file); /* -EBUSY if another process is writing to it */
void disk_close(struct outfile *file);
queue_task disk_set_heading, disk_append, disk_add_to_draft;
queue_task disk_commit;  /* adds the last bytes; the old document's owner, mode and links stay */
queue_task disk_replace; /* likewise, unless a later one is queued */

/* --append: whether the file, which stays as it is, can be continued. It adapts the config. */
int append_plan(const struct outfile *file, struct output_config *config);

/*
 * Once the file is claimed: a last line that is whole is to get its end, and one that may be torn
 * is to go. Any news of that, for the user, is a string to free.
 */
int append_find_start(struct outfile *file, const struct output_config *config, char **news);
