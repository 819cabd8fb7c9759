#include "text/csv.h"

#include "base/parse.h"

/* Whether a terminal would act on it, line breaks and tabs aside. Steps onto its last byte. */
static bool is_control(const char **at)
{
	const unsigned char *bytes = (const unsigned char *)*at;
	bool is_wide = bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0;

	*at += is_wide;
	return is_wide || *bytes == 0x7f || (*bytes < ' ' && !strchr("\t\r\n", *bytes));
}

/* Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first. */
void csv_add_string(struct text *out, const char *string)
{
	const char *first = string + strspn(string, " ");
	double number;
	bool like_formula = *first && strchr("=+-@\t\r", *first) && !parse_double(string, &number);
	bool quoted = strpbrk(string, ",;\"\t\r\n");

	if (quoted)
		text_add_char(out, '"');
	if (like_formula)
		text_add_char(out, '\'');
	for (; *string; string++) {
		if (*string == '"')
			text_add_char(out, '"');
		text_add_char(out, (char)(is_control(&string) ? ' ' : *string));
	}
	if (quoted)
		text_add_char(out, '"');
}
