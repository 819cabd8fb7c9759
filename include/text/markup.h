/* Text and numbers for a sentence, a web page or a Markdown document. */
#pragma once

#include "base/names.h"
#include "base/text.h"

/* Adds any bytes as parse_one_line() gives them, and returns where they start. */
const char *text_add_one_line(struct text *out, const char *text);

/* Adds one line to a list of them, and returns it. */
const char *names_add_format(struct names *lines, const char *format, ...) PRINTF_LIKE(2);

/* Adds to a list, after the joint unless it is the first. */
void text_add_item(struct text *list, const char *joint, const char *format, ...) PRINTF_LIKE(3);

/* Between two pieces of markup, any bytes as text that is safe there, also in either quotes. */
void markup_add_within(struct text *out, const char *before, const char *text, const char *after);

/* The same as an attribute, unless the value is NULL. */
void markup_add_attribute(struct text *out, const char *name, const char *value);

/* Text that stays text in GitHub's Markdown, also in a cell of a table. */
void markdown_add_text(struct text *out, const char *text);

/* A number without the zeros that end its fraction. */
void text_add_trimmed(struct text *out, double value, int decimals);

/* For a sentence: "0.25 s", "10.5 s", "3 min 20 s" or "2 h 10 min". */
void text_add_duration(struct text *out, double seconds);
