#include "format/format.h"

#include <strings.h>

extern const struct format table_format, csv_format, jsonl_format, json_format, prom_format,
	pwr_format, html_format;

const struct format *const all_formats[] = { &table_format, &csv_format,  &jsonl_format,
					     &json_format,  &prom_format, &pwr_format,
					     &html_format };
const size_t n_formats = ARRAY_SIZE(all_formats);

const struct format *format_by_name(const char *name)
{
	for (size_t i = 0; i < n_formats; i++)
		if (strcasecmp(name, all_formats[i]->name) == 0)
			return all_formats[i];
	return NULL;
}

const struct format *format_for_path(const char *path)
{
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < n_formats; i++)
		if (all_formats[i]->extension &&
		    strcasecmp(dot + 1, all_formats[i]->extension) == 0)
			return all_formats[i];
	return NULL;
}
