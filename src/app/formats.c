#include "app/formats.h"

#include <strings.h>

extern const struct format table_format, csv_format, jsonl_format, json_format, prom_format,
	pwr_format, html_format;

const struct format *const interval_formats[] = { &table_format, &csv_format,  &jsonl_format,
						  &json_format,  &prom_format, &pwr_format,
						  &html_format,  NULL };

const struct format *format_by_name(const struct format *const *formats, const char *name)
{
	while (*formats && strcasecmp(name, (*formats)->name) != 0)
		formats++;
	return *formats;
}

const struct format *format_for_path(const struct format *const *formats, const char *path)
{
	const char *dot = strrchr(path, '.');

	for (; dot && *formats; formats++)
		if ((*formats)->extension && strcasecmp(dot + 1, (*formats)->extension) == 0)
			return *formats;
	return NULL;
}

const struct format *format_chosen(const struct options *options, const char *path)
{
	const struct format *format = path ? format_for_path(options->formats, path) : NULL;

	return format ? format : options->format ? options->format : options->formats[0];
}
