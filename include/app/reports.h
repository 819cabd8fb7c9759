/*
 * -f and -o for a subcommand whose result is made once, at its end. Without
 * -o it goes to standard output, or to standard error if a command has that.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/options.h"
#include "app/outfile.h"

struct reports {
	struct outfiles files;
	const struct format **formats; /* by file */
	size_t n_formats;
	struct outfile *being_written; /* a long report may send its start to that, and go on */
};

/* Adds a file in a format of its own, which may be "-", before outfiles_claim(). */
void reports_add(struct reports *reports, const char *path, const struct format *format);

/*
 * Adds to zeroed reports what -f and -o ask for, and claims it. That shows a bad path before the
 * work is done; what a file holds stays until there is a result for it.
 * Lent capabilities must be gone. Close the reports whatever this returns; zeroed ones may be too.
 */
int reports_open(struct reports *reports, const struct options *options, const struct user *user);
void reports_close(struct reports *reports);

/* A format with a medium gets the subject's blocks. The title is that of a page. */
int reports_write(struct reports *reports, const char *title,
		  void (*add_blocks)(struct doc *doc, const void *subject), const void *subject);

/* A subcommand's list of formats: text, its own for data, and the rest of the document's. */
// clang-format off
#define REPORT_FORMATS(...) \
	{ &(const struct format){ "table", "txt", "for people", .medium = &text_medium }, \
	  __VA_ARGS__, &(const struct format){ MARKDOWN_FORMAT }, \
	  &(const struct format){ HTML_FORMAT }, NULL }
// clang-format on
