#include "text/terminal.h"

#include "base/parse.h"
#include "text/phrase.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <wchar.h>

/* Returns the character's length in bytes. A byte that is not UTF-8 counts as one column. */
static size_t measure_character(const char *bytes, size_t length, int *width)
{
	static locale_t utf8; /* loading it reads a file, so it is kept */
	wchar_t character;

	*width = 1;
	if ((unsigned char)*bytes < 0x80)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	locale_t previous = uselocale(utf8);
	size_t used = mbrtowc(&character, bytes, length, &(mbstate_t){ 0 });

	if (used > length)
		used = 1;
	else if (wcwidth(character) >= 0)
		*width = wcwidth(character);
	uselocale(previous);
	return used;
}

static int width_of(const char *bytes, size_t length)
{
	int total = 0, width;

	for (size_t at = 0; at < length; total += width)
		at += measure_character(bytes + at, length - at, &width);
	return total;
}

int text_width(const char *text)
{
	return width_of(text, strlen(text));
}

void text_add_cut(struct text *out, const char *text, int width)
{
	size_t length = strlen(text), kept = 0;

	if (width_of(text, length) <= width) {
		text_add(out, text);
		return;
	}
	for (int room = width - 3, taken; kept < length;) {
		size_t used = measure_character(text + kept, length - kept, &taken);

		if ((room -= taken) < 0)
			break;
		kept += used;
	}
	text_add_bytes(out, text, kept);
	text_add(out, "...");
}

/* A word that no line could hold, such as a long list of CPUs, is taken up to each comma. */
static size_t piece_length(const char *word, enum wrapping how, int room, bool *is_split)
{
	size_t length = strcspn(word, " "), to_comma = strcspn(word, ", ") + 1;
	bool splits = *is_split || (room > 0 && width_of(word, length) > room);

	if (how == WRAP_SERIES)
		return strcspn(word, ",") + !!strchr(word, ',');
	if (how == WRAP_COMMAND)
		return parse_shell_word(word, " ") - word;
	*is_split = splits && to_comma < length;
	return *is_split ? to_comma : length;
}

void text_add_broken(struct text *out, const char *words, enum wrapping how, int width, int indent)
{
	const char *newline = memrchr(text_string(out), '\n', out->length);
	int column = text_width(newline ? newline + 1 : out->bytes);
	const char *line_end = how == WRAP_COMMAND ? " \\" : "";
	bool is_split = false;

	for (const char *word = words; *word;) {
		int spaces = (int)strspn(word, " ");
		size_t length = piece_length(word + spaces, how, width - indent, &is_split);
		int taken = width_of(word + spaces, length);
		int room = width - column - (word[spaces + length] ? (int)strlen(line_end) : 0);

		if (width && word != words && spaces + taken > room) {
			text_add_format(out, "%s\n%*s", line_end, indent, "");
			column = indent;
			word += spaces;
			spaces = 0;
		}
		text_add_bytes(out, word, spaces + length);
		column += spaces + taken;
		word += spaces + length;
	}
}

void text_add_wrapped(struct text *out, const char *paragraph, int width, int indent)
{
	text_add_broken(out, paragraph, WRAP_WORDS, width, indent);
	text_add_char(out, '\n');
}

void text_add_note(struct text *out, const struct terminal *terminal, const char *note)
{
	text_add(out, terminal->colour ? STYLE_FAINT : "");
	text_add_cut(out, note, terminal->columns ? terminal->columns : INT_MAX);
	text_add(out, terminal->colour ? STYLE_PLAIN "\n" : "\n");
}

enum { BAR_WIDTH = 30, WORDS_WIDTH = 44 };

void text_add_progress(struct text *out, const struct progress *progress, int width)
{
	struct text line FREED_BY(text_free) = { 0 };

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
}

/* Spaces do on any terminal what an escape sequence would do on most. */
void progress_erase(struct text *out, int width)
{
	text_add_char(out, '\r');
	text_add_spaces(out, width - 1);
	text_add_char(out, '\r');
}
