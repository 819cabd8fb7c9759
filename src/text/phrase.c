#include "text/phrase.h"

#include <math.h>
#include <stdio.h>

struct phrase phrase(const char *format, ...)
{
	struct phrase words;
	va_list args;

	va_start(args, format);
	vsnprintf(words.text, sizeof(words.text), format, args);
	va_end(args);
	return words;
}

struct phrase phrase_fixed(double value, int decimals)
{
	struct text digits FREED_BY(text_free) = { 0 };

	text_add_fixed(&digits, value, decimals, 0);
	return phrase("%s", isnan(value) ? "-" : text_string(&digits));
}

struct phrase phrase_clock(double seconds)
{
	long long whole = llround(seconds);

	if (whole < 3600)
		return phrase("%lld:%02lld", whole / 60, whole % 60);
	return phrase("%lld:%02lld:%02lld", whole / 3600, whole / 60 % 60, whole % 60);
}
