/*
 * The files and standard streams that results go to. No other code opens or writes them.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/credentials.h"
#include "format/format.h"

struct outfile {
	const char *path; /* NULL for a standard stream */
	int fd;           /* that stream; -1 with a path */
	enum delivery delivery;
	bool continues;   /* what the file holds is kept */
	bool is_optional; /* its failure is no news */
	bool has_failed;  /* or its reader has gone; it takes no more */

	/* Private. */
	bool was_created, is_used;
};

struct outfiles {
	const struct user *user; /* whose the files are; may be NULL */
	struct outfile **items;
	size_t count;
	int status; /* of all writes so far */
};

/* Nothing is touched yet. */
struct outfile *outfiles_add(struct outfiles *files, struct outfile file);

/* Makes sure that all can be written, without changing any that exists. */
int outfiles_claim(struct outfiles *files);

/* Files that were made but never used are removed. */
void outfiles_close(struct outfiles *files);

/* The first line as it stands, with its newline if it has one. Returns 0 or -errno. */
int outfile_first_line(struct outfiles *files, const struct outfile *file, struct text *line,
		       size_t limit);

/* Empties the file, or cuts a torn last line off one that is continued. */
int outfile_start(struct outfiles *files, struct outfile *file, struct notices *notices);

bool outfile_is_empty(const struct outfile *file);

/* Sends the text, and clears it. */
void outfile_write(struct outfiles *files, struct outfile *file, struct text *text);

/* Opens the path anew. Returns 0, or -errno with the old file still in use. */
int outfile_reopen(struct outfiles *files, struct outfile *file);
