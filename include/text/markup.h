/* Text and numbers for a web page or a Markdown document. */
#pragma once

#include "base/text.h"

/* Any bytes, as text that is safe between tags and in an attribute with either kind of quotes. */
void markup_add_text(struct text *out, const char *text);

/* The same as a JSON string, for an attribute in single quotes. */
void markup_add_json_string(struct text *out, const char *text);

/* Text that stays text in GitHub's Markdown, also in a cell of a table. */
void markdown_add_text(struct text *out, const char *text);

/* A number without the zeros that end its fraction. */
void text_add_trimmed(struct text *out, double value, int decimals);

/* The same for JSON, where NAN is null. */
void markup_add_number(struct text *out, double value, int decimals);

/* "12.345 s", or "1:02:03" from two minutes up. */
void markup_add_duration(struct text *out, int64_t duration_ns);

/* For a sentence: "0.25 s", "10.5 s", "3 min 20 s" or "2 h 10 min". */
void text_add_duration(struct text *out, double seconds);
