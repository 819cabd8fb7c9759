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

#define BLANKS " \t\r\n"

/* Steps over a number and the space around it. Returns false if there is none. */
static bool take_number(char **at, unsigned long *number)
{
	*at += strspn(*at, BLANKS);
	if (!isdigit((unsigned char)**at))
		return false;
	*number = strtoul(*at, at, 10);
	*at += strspn(*at, BLANKS);
	return true;
}

int cpuset_parse_list(struct cpuset *set, const char *list)
{
	int result = 0;

	*set = (struct cpuset){ 0 };
	for (char *at = (char *)list; at[strspn(at, BLANKS)]; at += *at == ',') {
		unsigned long first, last;

		if (!take_number(&at, &first))
			return -EINVAL;
		size_t joint = *at == '-' ? 1 : strncmp(at, "..", 2) == 0 ? 2 : 0;

		at += joint;
		last = first;
		if ((joint && !take_number(&at, &last)) || last < first)
			return -EINVAL;
		result = last >= MAX_CPUS ? -ERANGE : result;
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
		set->words[cpu % MAX_CPUS / 64] |= bits << (cpu % 64);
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
