/* Numbers and letter case as the C locale has them, whatever locale the process has set. */
#pragma once

#include <locale.h>
#include <stdarg.h>
#include <stddef.h>

/* For this thread only. Hand the result to uselocale() to go back. */
locale_t c_locale_enter(void);

double c_strtod(const char *string, char **end);
int c_vsnprintf(char *buffer, size_t size, const char *format, va_list args)
	__attribute__((format(printf, 3, 0)));
