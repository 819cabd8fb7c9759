#include "text/csv.h"

#include "base/parse.h"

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
		text_add_char(out, *string);
	}
	if (quoted)
		text_add_char(out, '"');
}
