/* A few words, returned by value so that they can stand in the arguments of a format. */
#pragma once

#include "base/text.h"

struct phrase {
	char text[64];
};

struct phrase phrase(const char *format, ...) PRINTF_LIKE(1);
