#include "base/parse.h"

#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <strings.h>
#include <sys/param.h>

static const char *skip_space(const char *string)
{
	while (isspace((unsigned char)*string))
		string++;
	return string;
}

char *parse_trim(char *string)
{
	size_t length = strlen(string);

	while (length && isspace((unsigned char)string[length - 1]))
		string[--length] = '\0';
	return string + (skip_space(string) - string);
}

const char *parse_prefix(const char *string, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}

const char *parse_shell_word(const char *at, const char *enders)
{
	for (char quote = 0; *at && (quote || !strchr(enders, *at)); at++) {
		if (*at == '\\' && at[1] && quote != '\'')
			at++;
		else if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
	}
	return at;
}

bool name_fits(const char *name, const char *pattern)
{
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool consumed_all(const char *string, const char *end)
{
	return errno == 0 && end != string && *skip_space(end) == '\0';
}

bool parse_i64(const char *string, int64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoll(string, &end, 10);
	return consumed_all(string, end);
}

bool parse_u64(const char *string, uint64_t *value)
{
	char *end;

	string = skip_space(string);
	if (!isdigit((unsigned char)*string))
		return false;
	errno = 0;
	*value = strtoull(string, &end, string[0] == '0' && tolower(string[1]) == 'x' ? 16 : 10);
	return consumed_all(string, end);
}

bool parse_double(const char *string, double *value)
{
	char *end;

	errno = 0;
	*value = c_strtod(string, &end);
	return consumed_all(string, end) && isfinite(*value);
}

bool parse_duration(const char *string, int64_t *duration_ns)
{
	static const struct duration_unit {
		const char *name;
		double seconds;
	} units[] = { { "", 1 },   { "us", 1e-6 }, { "ms", 1e-3 }, { "s", 1 },    { "sec", 1 },
		      { "m", 60 }, { "min", 60 },  { "h", 3600 },  { "d", 86400 } };
	char *end;
	double number = c_strtod(string, &end);
	const char *word = skip_space(end);
	const struct duration_unit *unit =
		FIND_ROW(units, !strncasecmp(word, it->name, strlen(it->name)) &&
					!*skip_space(word + strlen(it->name)));
	double seconds = unit ? number * unit->seconds : NAN;

	if (end == string || strpbrk(string, "xX") || !(seconds >= 0 && seconds <= 366 * 86400.0))
		return false;
	*duration_ns = llround(seconds * NS_PER_S);
	return true;
}

/* The length of the UTF-8 character at `bytes`, or 0 if it is not one (RFC 3629, section 4). */
static size_t character_length(const unsigned char *bytes, size_t available)
{
	unsigned char lead = bytes[0];
	size_t length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	unsigned char lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	unsigned char highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;

	if (length > available || (lead >= 0x80 && lead < 0xc2) || lead > 0xf4)
		return 0;
	for (size_t i = 1; i < length; i++, lowest = 0x80, highest = 0xbf)
		if (bytes[i] < lowest || bytes[i] > highest)
			return 0;
	return length;
}

void parse_clean(char *clean, size_t size, const char *bytes, size_t length, bool spells)
{
	static const char digits[] = "0123456789abcdef";
	size_t used = 0;

	for (size_t at = 0; at < length;) {
		const unsigned char *next = (const unsigned char *)bytes + at;

		if (*next >= ' ' && *next < 0x7f && used + 1 < size) {
			clean[used++] = bytes[at++];
			continue;
		}
		size_t step = character_length(next, length - at);
		bool control = *next < ' ' || *next == 0x7f ||
			       (step == 2 && next[0] == 0xc2 && next[1] < 0xa0);
		char spelt[] = { '\\', 'x', digits[*next >> 4], digits[*next & 0xf] };
		size_t kept = control ? 1 : step ? step : spells ? sizeof(spelt) : 1;

		if (used + kept >= size)
			break;
		memcpy(clean + used,
		       control  ? " "
		       : step   ? bytes + at
		       : spells ? spelt
				: "?",
		       kept);
		used += kept;
		at += step ? step : 1;
	}
	clean[used] = '\0';
}

/* Counts the edits that turn one name into the other, letter case aside. */
void nearest_offer(struct nearest *nearest, const char *name)
{
	enum { LONGEST = 64 };
	const char *typed = nearest->typed;
	int length = (int)strnlen(name, LONGEST);
	int edits[LONGEST + 1];

	for (int j = 0; j <= LONGEST; j++)
		edits[j] = j;
	for (int i = 0; i < LONGEST && typed[i]; i++) {
		int diagonal = edits[0]++;

		for (int j = 1; j <= length; j++) {
			int replace = diagonal + (strncasecmp(&typed[i], &name[j - 1], 1) != 0);
			int insert = MIN(edits[j], edits[j - 1]) + 1;

			diagonal = edits[j];
			edits[j] = MIN(replace, insert);
		}
	}
	if (!nearest->name || edits[length] < nearest->distance)
		*nearest = (struct nearest){ typed, name, edits[length] };
}

const char *nearest_if_near(const struct nearest *nearest)
{
	return nearest->distance <= ((int)strlen(nearest->typed) + 1) / 3 ? nearest->name : NULL;
}
