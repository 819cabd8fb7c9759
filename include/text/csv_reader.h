/* Splits CSV into records, as in RFC 4180 but with any line ends and separator. */
#pragma once

#include "base/names.h"

struct csv_reader {
	const char *at, *end;
	char separator;
	size_t next_line; /* the number of lines before `at` */

	/* Of the last record. */
	struct names cells; /* without the spaces around them */
	size_t line;
	bool has_open_quote;
	bool has_line_end;
	bool last_cell_may_be_torn; /* it lacks that end, and nothing shows the cell to be whole */
};

/* Passes over records of only empty cells. Returns false at the end, with nothing to free. */
bool csv_read(struct csv_reader *reader);
