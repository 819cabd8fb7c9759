/* A few words, returned by value so that they can stand in the arguments of a format. */
#pragma once

#include "base/text.h"

struct phrase {
	char text[256];
};

struct phrase phrase(const char *format, ...) PRINTF_LIKE(1);

/* As text_add_fixed() gives it, or "-" for NAN. */
struct phrase phrase_fixed(double value, int decimals);

/* A phase's name for people. */
static inline const char *phase_shown(const char *phase)
{
	return *phase ? phase : "(start)";
}

/* "2:03", or "1:02:03". */
struct phrase phrase_clock(double seconds);
