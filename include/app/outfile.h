/*
 * The files and standard streams that results go to. No other code opens or writes them. A file has
 * one writer, a document replaces the old one only once it is whole, a name that ends in .zst is
 * compressed, and each file fails alone.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/draft.h"
#include "app/loop.h"
#include "format/format.h"

#include <zstd.h>

#define COMPRESSED_EXTENSION ".zst"

struct backlog;
struct spool;

struct outfile {
	const char *path; /* NULL for an inherited descriptor */
	int fd;           /* that descriptor; -1 with a path */
	enum delivery delivery;
	bool continues;   /* what the file holds is kept */
	bool is_optional; /* its failure is no news */

	/* Set by this module. */
	const char *name; /* for messages */
	bool is_compressed, is_regular;
	bool has_failed; /* or its reader has gone; only under DELIVER_REPLACE can that pass */
	struct spool
		*spool; /* while it is detached; the spool's thread then owns the sizes below */

	/* Private. */
	bool was_created, is_used, has_complained;
	off_t size, last_length;
	struct backlog *backlog;
	struct draft draft;
	struct text unpacked;
};

struct outfiles {
	const struct user *user; /* whose the files are; may be NULL */
	struct loop *loop;       /* with one, a signal ends the wait for a reader */
	bool waits_for_readers;  /* at each write; without a loop it always does */
	int status;              /* of all writes so far */

	/* Private. */
	struct outfile **items, *messages;
	size_t count;
	ZSTD_CCtx *encoder;
	struct text packed;
};

/* Nothing is touched yet. */
struct outfile *outfiles_add(struct outfiles *files, struct outfile file);

/* Locks all files and makes sure that they can be written, without changing any that exists. */
int outfiles_claim(struct outfiles *files);

/* Like say(), but it does not wait for the reader of standard error. */
void outfiles_say(struct outfiles *files, const char *format, ...) PRINTF_LIKE(2);

/* Waits until the readers have taken everything. The status covers all writes so far. */
int outfiles_drain(struct outfiles *files);

/* Files that were made but never used are removed. */
void outfiles_close(struct outfiles *files);

/* Opens the file for reading. Returns the descriptor or -errno: -ENOENT unless it is regular. */
int outfile_open_input(struct outfiles *files, const struct outfile *file);

/* Before a log's first text: keeps that many of its bytes. */
int outfile_start(struct outfiles *files, struct outfile *file, off_t n_kept);

/* If it is a stream to a remote file, a thread takes the writes over, so that none waits. */
void outfile_detach(struct outfiles *files, struct outfile *file, bool has_heading);

/* Waits until that thread has written everything, or needs a heading. */
void outfile_wait(struct outfile *file);

/* Waits until it has written everything, and ends it. */
void outfile_attach(struct outfiles *files, struct outfile *file);

/* Sends the text or, if it is to be compressed, holds it. The text is cleared. */
void outfile_write(struct outfiles *files, struct outfile *file, struct text *text);

/* Sends what is held. A document is then whole, and takes the old one's place. */
void outfile_flush(struct outfiles *files, struct outfile *file);

/* How many bytes its reader or file system has yet to take. */
size_t outfile_backlog(const struct outfile *file);

/* Whether a log is empty, as it is again after logrotate's copytruncate. */
bool outfile_needs_heading(struct outfile *file);

/* Sends it at once, ahead of any text that is held. */
void outfile_write_heading(struct outfiles *files, struct outfile *file, struct text *text);

/* If a log has been moved away, goes on in a new one at its path. It must be attached. */
void outfile_rotate(struct outfiles *files, struct outfile *file);

/* If a log has been removed, puts it back. It must be attached. */
void outfile_restore(struct outfiles *files, struct outfile *file);
