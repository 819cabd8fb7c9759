/*
 * The files and standard streams that results go to. No other code opens or writes them. A file has
 * one writer, a document replaces the old one only once it is whole, a name that ends in .zst is
 * compressed, and each file fails or stalls alone.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/credentials.h"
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
	const char *name; /* for messages */
	bool is_compressed, is_regular;
	bool was_empty;  /* when it was claimed */
	bool has_failed; /* or its reader has gone; only under DELIVER_REPLACE can that pass */

	/* Private. */
	bool has_complained, has_reader;
	struct disk_file *disk; /* once it is claimed */
	struct queue *queue;
	struct text held;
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

/* Opens the file for reading. Returns the descriptor or -errno: -ENOENT unless it is regular. */
int outfile_open_input(struct outfiles *files, const struct outfile *file);

/* Before a log's first text: keeps that many of its bytes. */
void outfile_start(struct outfiles *files, struct outfile *file, off_t n_kept);

/* Takes back the start of a log that was empty. */
void outfile_cancel(struct outfiles *files, struct outfile *file);

/*
 * Sends a stream's heading, and clears the text. A regular file gets it whenever it is empty: also
 * after logrotate's copytruncate, and not if it is continued.
 */
void outfile_set_heading(struct outfiles *files, struct outfile *file, struct text *text);

/* Whether the file has got its heading again since this was last asked. */
bool outfile_began_anew(struct outfile *file);

/* Sends the text or, if it is to be compressed or to replace a file, holds it. It is cleared. */
void outfile_write(struct outfiles *files, struct outfile *file, struct text *text);

/* Sends what is held. A document is then whole, and takes the old one's place. */
void outfile_flush(struct outfiles *files, struct outfile *file);

/* How many bytes its reader or file system has yet to take. */
size_t outfile_backlog(const struct outfile *file);

/* If a log has been moved away, goes on in a new one at its path. */
void outfile_rotate(struct outfiles *files, struct outfile *file);

/* If a log has been removed, puts it back. */
void outfile_restore(struct outfiles *files, struct outfile *file);
