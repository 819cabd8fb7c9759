#include "text/progress.h"

#include "text/phrase.h"
#include "text/terminal.h"

#include <inttypes.h>
#include <math.h>

enum { BAR_WIDTH = 30, WORDS_WIDTH = 44 };

void text_add_progress(struct text *out, const struct progress *progress, int width)
{
	struct text line = { 0 };

	if (progress->total && width > BAR_WIDTH + WORDS_WIDTH) {
		text_add_char(&line, '[');
		for (uint64_t i = 0; i < BAR_WIDTH; i++)
			text_add_char(&line,
				      i < BAR_WIDTH * progress->done / progress->total ? '#' : '.');
		text_add(&line, "] ");
	}
	text_add(&line, progress->activity);
	if (progress->total)
		text_add_format(&line, ": %" PRIu64 " of %" PRIu64, progress->done + 1,
				progress->total);
	if (progress->left_s > 0)
		text_add_format(&line, ", %s left", phrase_clock(ceil(progress->left_s)).text);
	progress_erase(out, width);
	text_add_cut(out, text_string(&line), width - 1);
	text_free(&line);
}

/* Spaces do on any terminal what an escape sequence would do on most. */
void progress_erase(struct text *out, int width)
{
	text_add_char(out, '\r');
	text_add_spaces(out, width - 1);
	text_add_char(out, '\r');
}
