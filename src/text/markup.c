#include "text/markup.h"

#include "base/parse.h"
#include "text/phrase.h"

#include <ctype.h>
#include <math.h>

const char *text_add_one_line(struct text *out, const char *text)
{
	size_t length = strlen(text);
	char *clean = text_room(out, length);

	parse_one_line(clean, length + 1, text, length);
	out->length += strlen(clean);
	return clean;
}

const char *names_add_format(struct names *lines, const char *format, ...)
{
	struct text words FREED_BY(text_free) = { 0 };
	va_list args;

	va_start(args, format);
	text_add_vformat(&words, format, args);
	va_end(args);
	return names_add(lines, text_string(&words));
}

void text_add_item(struct text *list, const char *joint, const char *format, ...)
{
	va_list args;

	text_add(list, list->length ? joint : "");
	va_start(args, format);
	text_add_vformat(list, format, args);
	va_end(args);
}

void markup_add_within(struct text *out, const char *before, const char *text, const char *after)
{
	struct text line FREED_BY(text_free) = { 0 };

	text_add(out, before);
	for (const char *at = text_add_one_line(&line, text); *at; at++)
		if (strchr("&<>\"'", *at))
			text_add_format(out, "&#%d;", *at);
		else
			text_add_char(out, *at);
	text_add(out, after);
}

void markup_add_attribute(struct text *out, const char *name, const char *value)
{
	if (value)
		markup_add_within(out, phrase(" %s=\"", name).text, value, "\"");
}

/* Marks are escaped only where they could mean something, so that the source stays readable. */
void markdown_add_text(struct text *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		bool is_inside_word = at > text && isalnum((unsigned char)at[-1]) &&
				      isalnum((unsigned char)at[1]);

		if (strchr("<>&", *at)) {
			text_add(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
			continue;
		}
		if (strchr("\\`*[]|~$#", *at) || (*at == '_' && !is_inside_word))
			text_add_char(out, '\\');
		text_add_char(out, *at);
	}
}

void text_add_trimmed(struct text *out, double value, int decimals)
{
	text_add_fixed(out, value, decimals, 0);
	while (decimals && out->bytes[out->length - 1] == '0')
		out->length--;
	out->length -= out->bytes[out->length - 1] == '.';
}

void text_add_duration(struct text *out, double seconds)
{
	bool has_hours = round(seconds) >= 3600;
	double count = round(has_hours ? seconds / 60 : seconds);

	if (seconds < 120) {
		text_add_trimmed(out, seconds, seconds < 1 ? 3 : 1);
		text_add(out, " s");
		return;
	}
	text_add_format(out, "%.0f %s", floor(count / 60), has_hours ? "h" : "min");
	if (fmod(count, 60) > 0)
		text_add_format(out, " %.0f %s", fmod(count, 60), has_hours ? "min" : "s");
}
