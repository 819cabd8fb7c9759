/* Splits CSV into records, as in RFC 4180 but with any line ends and separator. */
#pragma once

#include "base/names.h"

struct csv_records {
	const char *at, *end;
	char separator;
	size_t next_line; /* the number of lines before `at` */

	/* Of the last record. */
	struct names cells; /* without the spaces around them */
	size_t line;
	bool is_whole; /* it has its line end */
	bool has_open_quote;
};

/* Passes over records that have only empty cells. Returns false at the end, with nothing to free.
 */
bool csv_records_next(struct csv_records *records);
