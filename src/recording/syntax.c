#include "recording/syntax.h"

#include <inttypes.h>

#define SEAL_START ",\"check\":\""
#define SEAL SEAL_START "01234567\"}"
#define FNV_BASIS 2166136261U

int pwr_find_word(const char *const *words, int count, const char *word)
{
	const char *const *found = FIND(words, word ? count : 0, *it && strcmp(*it, word) == 0);

	return found ? (int)(found - words) : -1;
}

json_t *pwr_time(int64_t ns)
{
	return json_sprintf("%" PRId64, ns);
}

int64_t pwr_parse_time(const char *digits)
{
	int64_t ns;

	return digits && parse_i64(digits, &ns) && ns >= 0 ? ns : -1;
}

int64_t pwr_read_time(const struct token *object, const char *key)
{
	return pwr_parse_time(token_string(token_member(object, key)));
}

static void spell_checksum(char digits[8], struct checksum sum)
{
	checksum_advance(&sum, sum.end - sum.at);
	for (int i = 7; i >= 0; i--, sum.hash >>= 4)
		digits[i] = "0123456789abcdef"[sum.hash & 0xf];
}

void pwr_seal_line(struct text *out, size_t start)
{
	char seal[] = SEAL "\n";

	spell_checksum(
		seal + strlen(SEAL_START),
		(struct checksum){ out->bytes + start, out->bytes + out->length, FNV_BASIS });
	text_add(out, seal);
}

struct checksum pwr_find_seal(const char *line, size_t length)
{
	if (length < strlen(SEAL) || !parse_prefix(line + length - strlen(SEAL), SEAL_START))
		return (struct checksum){ 0 };
	return (struct checksum){ line, line + length - strlen(SEAL), FNV_BASIS };
}

bool pwr_seal_is_broken(struct checksum sum)
{
	char seal[] = SEAL;

	spell_checksum(seal + strlen(SEAL_START), sum);
	return sum.end && memcmp(sum.end, seal, strlen(SEAL)) != 0;
}
