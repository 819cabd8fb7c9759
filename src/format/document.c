#include "format/document.h"

#include <math.h>

static json_t *document_cell(const struct column *column, struct cell cell)
{
	int decimals = column_style(column)->log_decimals;
	struct text text = { 0 };

	if (!cell_has_value(cell))
		return json_null();
	text_add_cell(&text, column, cell, decimals, 0);
	json_t *value;

	if (column_is_text(column))
		value = json_string(text_string(&text));
	else if (decimals)
		value = json_real(strtod(text_string(&text), NULL));
	else
		value = json_integer(llround(cell.value));
	text_free(&text);
	return value;
}

json_t *document_row(const struct rows *rows, int row)
{
	json_t *object = json_object();

	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = rows->columns.items[i];
		struct cell cell = rows_at(rows, row)[i];

		if (cell.state != CELL_BLANK || column->combine != COMBINE_LABEL)
			json_object_set_new(object, column->key, document_cell(column, cell));
	}
	return object;
}
