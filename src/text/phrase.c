#include "text/phrase.h"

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
