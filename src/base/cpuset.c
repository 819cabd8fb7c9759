#include "base/cpuset.h"

#include <ctype.h>
#include <errno.h>

void cpuset_add_all(struct cpuset *set, const struct cpuset *more)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		set->words[i] |= more->words[i];
}

int cpuset_next(const struct cpuset *set, int from)
{
	for (; from < MAX_CPUS; from = (from / 64 + 1) * 64) {
		uint64_t rest = set->words[from / 64] >> (from % 64);

		if (rest)
			return from + __builtin_ctzll(rest);
	}
	return -1;
}

int cpuset_count(const struct cpuset *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		if (set->words[i])
			count += __builtin_popcountll(set->words[i]);
	return count;
}

static const char *skip_space(const char *at)
{
	return at + strspn(at, " \t\r\n");
}

/* Returns what follows the number and any space after it, or NULL if there is no number. */
static const char *take_number(const char *at, unsigned long *number)
{
	char *end;

	at = skip_space(at);
	if (!isdigit((unsigned char)*at))
		return NULL;
	*number = strtoul(at, &end, 10);
	return skip_space(end);
}

static const char *take_range(const char *at, unsigned long *first, unsigned long *last)
{
	at = take_number(at, first);
	if (!at)
		return NULL;
	*last = *first;
	if (at[0] == '-')
		return take_number(at + 1, last);
	if (at[0] == '.' && at[1] == '.')
		return take_number(at + 2, last);
	return at;
}

int cpuset_parse_list(struct cpuset *set, const char *list)
{
	int result = 0;

	*set = (struct cpuset){ 0 };
	for (const char *at = skip_space(list); *at; at = skip_space(at + (*at == ','))) {
		unsigned long first, last;

		at = take_range(at, &first, &last);
		if (!at || last < first)
			return -EINVAL;
		if (last >= MAX_CPUS)
			result = -ERANGE;
		for (unsigned long cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
			cpuset_add(set, (int)cpu);
	}
	return result;
}

int cpuset_parse_mask(struct cpuset *set, const char *mask)
{
	size_t cpu = 0;

	*set = (struct cpuset){ 0 };
	for (size_t i = strlen(mask); i-- > 0;) {
		int digit = tolower((unsigned char)mask[i]);

		if (digit == ',' || isspace(digit))
			continue;
		if (!isxdigit(digit))
			return -EINVAL;
		uint64_t bits = isdigit(digit) ? digit - '0' : digit - 'a' + 10;

		if (bits && cpu >= MAX_CPUS)
			return -ERANGE;
		if (bits)
			set->words[cpu / 64] |= bits << (cpu % 64);
		cpu += 4;
	}
	return 0;
}

void text_add_cpu_list(struct text *text, const struct cpuset *set)
{
	const char *separator = "";

	for (int first = cpuset_next(set, 0); first >= 0; separator = ",") {
		int last = first;

		while (last + 1 < MAX_CPUS && cpuset_has(set, last + 1))
			last++;
		text_add_format(text, "%s%d", separator, first);
		if (last > first)
			text_add_format(text, "-%d", last);
		first = cpuset_next(set, last + 1);
	}
}
