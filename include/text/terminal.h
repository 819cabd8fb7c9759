/* Text for a terminal: its styles, and widths in the terminal's columns. All text is UTF-8. */
#pragma once

#include "base/text.h"

/* Zeroed for a file or a pipe, which has no size and no colour. */
struct terminal {
	int columns, rows;
	bool colour;
};

#define STYLE_BOLD "\033[1m"
#define STYLE_FAINT "\033[2m"
#define STYLE_CYAN "\033[36m"
#define STYLE_ALERT "\033[1;31m"
#define STYLE_PLAIN "\033[0m"

/* The columns that the text takes, whatever the user's locale. */
int text_width(const char *text);

/* Adds the text; if it is wider than `width`, as much as fits before "...". */
void text_add_cut(struct text *out, const char *text, int width);

/* Between what a line may end. A command's lines end with a backslash. */
enum wrapping { WRAP_WORDS, WRAP_SERIES /* figures between commas */, WRAP_COMMAND };

/* Adds words in lines of at most `width` (0: one line), later ones indented; and a paragraph. */
void text_add_broken(struct text *out, const char *words, enum wrapping how, int width, int indent);
void text_add_wrapped(struct text *out, const char *paragraph, int width, int indent);

/* Adds one faint line, cut at the terminal's width. */
void text_add_note(struct text *out, const struct terminal *terminal, const char *note);

/* A progress bar: one line of a terminal, which each call's text overwrites. */
struct progress {
	const char *activity;
	uint64_t done, total; /* the total is 0 until it is known */
	double left_s;        /* likewise */
};

void text_add_progress(struct text *out, const struct progress *progress, int width);

/* Leaves the line empty, with the cursor at its start. */
void progress_erase(struct text *out, int width);
