#include "text/secrets.h"

#include "base/parse.h"
#include "base/text.h"

#include <ctype.h>

#define MASK "***"
#define NAME_BYTES "-._0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Each pattern is held against a name in lower case, with "_" around each of its words. */
static bool names_secret(const char *name, size_t length)
{
	static const char *const secret[] = { "token_",         "password_",   "passwd_",
					      "passphrase_",    "secret_",     "apikey_",
					      "accesskey_",     "_key_",       "_pass_",
					      "_pwd_",          "_credential", "_auth_",
					      "_authorization_" };
	static const char *const harmless_ends[] = { "_file_", "_path_",  "_size_", "_length_",
						     "_bits_", "_count_", "_type_" };
	char words[256] = "_", *end = words + 1;

	for (size_t i = 0; i < length && end < words + sizeof(words) - 3; i++) {
		if (i && isupper((unsigned char)name[i]) && islower((unsigned char)name[i - 1]))
			*end++ = '_';
		*end++ = (char)(isalpha((unsigned char)name[i]) ? tolower((unsigned char)name[i])
								: '_');
	}
	*end = '_';
	return FIND_ROW(secret, strstr(words, *it)) &&
	       !FIND_ROW(harmless_ends, (end = strstr(words, *it)) && !strcmp(end, *it));
}

/* Where the value starts in NAME=VALUE, --NAME VALUE, "NAME: VALUE" or JSON; NULL if none does. */
static const char *find_value(const char *name, const char *end)
{
	const char *next = end + strspn(end, " \t");

	if (*end == '=')
		return end + 1;
	if (*name == '-')
		return next > end && *next && !parse_prefix(next, "--") ? next : NULL;
	next = end + strspn(end, "\\\"'");
	if (*next != ':' || (next == end && next[1] != ' '))
		return NULL;
	next += 1 + strspn(next + 1, " ");
	return parse_prefix(next, "Bearer ") || parse_prefix(next, "Basic ") ? strchr(next, ' ') + 1
									     : next;
}

/* Outside a shell, a value runs to the end of its argument. */
static char *mask(const char *at, bool is_for_shell)
{
	struct text out = { 0 };

	while (*at) {
		size_t length = strspn(at, NAME_BYTES);
		const char *value =
			length && names_secret(at, length) ? find_value(at, at + length) : NULL;
		const char *end = !value         ? NULL
				  : is_for_shell ? parse_shell_word(value, " \t\n;&|")
						 : strchr(value, 0);

		/* A URL may have USER:PASSWORD or TOKEN before an @. */
		if (parse_prefix(at, "://")) {
			value = at + strlen("://");
			end = memrchr(value, '@', strcspn(value, "/ \t\n"));
			end = end ? end : value;
		}
		if (!value)
			value = end = at + (length ? length : 1);
		text_add_bytes(&out, at, value - at);
		text_add(&out, end > value ? MASK : "");
		at = end;
	}
	return text_string(&out);
}

char *secrets_mask_line(const char *line)
{
	return mask(line, true);
}

char *const *secrets_mask_words(struct names *masked, char *const *words)
{
	for (const char *before = ""; words && *words; before = *words++) {
		size_t length = strlen(before);
		bool follows_option = *before == '-' && strspn(before, NAME_BYTES) == length;
		bool is_value = follows_option && names_secret(before, length) &&
				!parse_prefix(*words, "--");
		char *word FREED = mask(*words, follows_option && before[1] != '-' &&
							before[length - 1] == 'c');

		names_add(masked, is_value ? MASK : word);
	}
	if (words)
		*APPEND(masked->items, masked->count) = NULL;
	return masked->items;
}
