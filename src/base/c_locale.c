#include "base/c_locale.h"

#include <stdio.h>
#include <stdlib.h>

/* For "C", glibc and musl give a constant object, so this neither fails nor needs freeing. */
locale_t c_locale_enter(void)
{
	return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

double c_strtod(const char *string, char **end)
{
	locale_t before = c_locale_enter();
	double value = strtod(string, end);

	uselocale(before);
	return value;
}

int c_vsnprintf(char *buffer, size_t size, const char *format, va_list args)
{
	locale_t before = c_locale_enter();
	int length = vsnprintf(buffer, size, format, args);

	uselocale(before);
	return length;
}
