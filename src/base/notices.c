#include "base/notices.h"

#include "base/c_locale.h"
#include <stdarg.h>
#include <stdio.h>

void notices_add(struct notices *notices, const char *format, ...)
{
	va_list args;

	if (notices->count == MAX_NOTICES)
		return;
	va_start(args, format);
	c_vsnprintf(notices->items[notices->count++], NOTICE_BYTES, format, args);
	va_end(args);
}

/* FNV-1a */
static uint64_t fingerprint(const char *string)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (; *string; string++)
		hash = (hash ^ (unsigned char)*string) * UINT64_C(0x100000001b3);
	return hash;
}

void notices_once(struct notices *notices, const char *format, ...)
{
	va_list args;

	if (notices->count == MAX_NOTICES || notices->n_remembered == MAX_REMEMBERED_NOTICES)
		return;
	va_start(args, format);
	c_vsnprintf(notices->items[notices->count], NOTICE_BYTES, format, args);
	va_end(args);
	uint64_t hash = fingerprint(notices->items[notices->count]);

	for (int i = 0; i < notices->n_remembered; i++)
		if (notices->remembered[i] == hash)
			return;
	notices->remembered[notices->n_remembered++] = hash;
	notices->count++;
}
