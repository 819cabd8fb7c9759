#include "text/terminal.h"

#include <limits.h>
#include <locale.h>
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

static int current_column(struct text *text)
{
	const char *newline = memrchr(text_string(text), '\n', text->length);

	return text_width(newline ? newline + 1 : text->bytes);
}

/* A word that no line could hold, such as a long list of CPUs, is taken up to each comma. */
static size_t piece_length(const char *word, int room, bool *is_split)
{
	size_t length = strcspn(word, " "), to_comma = strcspn(word, ", ") + 1;
	bool splits = *is_split || (room > 0 && width_of(word, length) > room);

	*is_split = splits && to_comma < length;
	return *is_split ? to_comma : length;
}

static void add_words(struct text *out, const char *paragraph, int width, int indent, int column)
{
	bool is_split = false;

	for (const char *word = paragraph; *word;) {
		int spaces = (int)strspn(word, " ");
		size_t length = piece_length(word + spaces, width - indent, &is_split);
		int taken = width_of(word + spaces, length);

		if (width && word != paragraph && column + spaces + taken > width) {
			text_add_char(out, '\n');
			text_add_spaces(out, indent);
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
	add_words(out, paragraph, width, indent, current_column(out));
	text_add_char(out, '\n');
}

void text_add_styled(struct text *out, const struct terminal *terminal, const char *style,
		     const char *paragraph)
{
	bool is_styled = style && terminal->colour;

	text_add(out, is_styled ? style : "");
	add_words(out, paragraph, terminal->columns, 0, 0);
	text_add(out, is_styled ? STYLE_PLAIN "\n" : "\n");
}

void text_add_note(struct text *out, const struct terminal *terminal, const char *note)
{
	text_add(out, terminal_style(terminal, STYLE_FAINT));
	text_add_cut(out, note, terminal->columns ? terminal->columns : INT_MAX);
	text_add(out, terminal->colour ? STYLE_PLAIN "\n" : "\n");
}
