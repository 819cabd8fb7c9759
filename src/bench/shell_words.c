#include "bench/shell_words.h"

#include "base/text.h"

#define BLANKS " \t\r\n"

/* Returns where the word ends, or NULL if it ends inside quotes. */
static const char *take_word(struct text *word, const char *at)
{
	char quote = 0;

	for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
		bool escapes = *at == '\\' && at[1] && quote != '\'' &&
			       (!quote || strchr("\"\\$`\n", at[1]));

		if (escapes && *++at == '\n')
			continue;
		if (!escapes && *at == quote)
			quote = 0;
		else if (!escapes && !quote && strchr("'\"", *at))
			quote = *at;
		else
			text_add_char(word, *at);
	}
	return quote ? NULL : at;
}

static const char *skip_blanks(const char *at)
{
	while ((*at && strchr(BLANKS, *at)) || (at[0] == '\\' && at[1] == '\n'))
		at++;
	return at;
}

bool shell_words_split(struct names *words, const char *line)
{
	struct text word = { 0 };

	while (line && *(line = skip_blanks(line))) {
		text_clear(&word);
		line = take_word(&word, line);
		names_add(words, text_string(&word));
	}
	text_free(&word);
	return line;
}
