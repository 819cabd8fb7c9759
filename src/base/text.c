/* Text that grows, and numbers that are written alike in every locale. */
#include "base/text.h"

#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>
#include <time.h>

/* For "C", glibc and musl give a constant object, so this neither fails nor needs freeing. */
locale_t c_locale_enter(void)
{
	return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

double c_strtod(const char *string, char **end)
{
	return strtod_l(string, end, newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

int c_vsnprintf(char *buffer, size_t size, const char *format, va_list args)
{
	locale_t before = c_locale_enter();
	int length = vsnprintf(buffer, size, format, args);

	uselocale(before);
	return length;
}

bool text_grow(struct text *text, size_t more)
{
	size_t capacity = 2 * (text->length + more) + 256;
	char *bytes = alloc_resize(text->bytes, capacity);

	if (bytes)
		*text = (struct text){ bytes, text->length, capacity };
	return bytes;
}

void text_free(struct text *text)
{
	free(text->bytes);
	*text = (struct text){ 0 };
}

void text_add_vformat(struct text *text, const char *format, va_list args)
{
	va_list again;

	va_copy(again, args);
	char *end = text_room(text, 64);
	size_t room = text->capacity - text->length;
	int length = end ? c_vsnprintf(end, room, format, args) : 0;

	if (length > 0 && (size_t)length >= room) {
		end = text_room(text, length);
		length = end ? c_vsnprintf(end, (size_t)length + 1, format, again) : 0;
	}
	if (length > 0)
		text->length += length;
	va_end(again);
}

void text_add_format(struct text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_add_vformat(text, format, args);
	va_end(args);
}

void text_add_spaces(struct text *text, int count)
{
	char *end = count > 0 ? text_room(text, count) : NULL;

	if (!end)
		return;
	memset(end, ' ', count);
	text->length += count;
}

/* "00" to "99" */
#define TEN_PAIRS(tens) \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"
static const char digit_pairs[] = TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3")
	TEN_PAIRS("4") TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");

/* Writes the last two digits before `at`, and takes them off. */
static char *put_pair(char *at, uint64_t *rest)
{
	memcpy(at - 2, &digit_pairs[*rest % 100 * 2], 2);
	*rest /= 100;
	return at - 2;
}

/* Cells are most of a sample's cost, so this calls nothing: all copies have a fixed size. */
void text_add_fixed(struct text *text, double value, int decimals, int width)
{
	enum { WIDEST = 24 };
	static const double tens[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9 };
	double scaled = fabs(value) * tens[decimals] + 0.5;
	char digits[2 * WIDEST];
	char *end = digits + WIDEST, *at = end;

	if (!(scaled < 0x1p52) || width > WIDEST) {
		text_add_format(text, "%*.*f", width, decimals, scaled < 1 ? 0 : value);
		return;
	}
	uint64_t rest = (uint64_t)(int64_t)scaled;

	memset(digits, ' ', sizeof(digits));
	if (decimals) {
		for (; decimals >= 2; decimals -= 2)
			at = put_pair(at, &rest);
		if (decimals) {
			*--at = (char)('0' + rest % 10);
			rest /= 10;
		}
		*--at = '.';
	}
	while (rest >= 100)
		at = put_pair(at, &rest);
	if (rest >= 10)
		at = put_pair(at, &rest);
	else
		*--at = (char)('0' + rest);
	if (value < 0 && scaled >= 1)
		*--at = '-';
	size_t length = MAX(end - at, width);
	char *room = text_room(text, WIDEST);

	if (!room)
		return;
	memcpy(room, end - length, WIDEST);
	text->length += length;
}

void text_add_time(struct text *text, int64_t epoch_ns)
{
	time_t seconds = epoch_ns / NS_PER_S;
	struct tm utc = { 0 };

	gmtime_r(&seconds, &utc);
	text_add_format(text, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", utc.tm_year + 1900,
			utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
			(int)(llabs(epoch_ns % NS_PER_S) / NS_PER_MS));
}

uint64_t text_hash(const char *string, uint64_t seed)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325) ^ seed << 8;

	for (; *string; string++)
		hash = (hash ^ (unsigned char)*string) * UINT64_C(0x100000001b3);
	return hash;
}
