/* Which formats there are, and which of them the options choose. */
#include "app/options.h"
#include "app/outfile.h"
#include "app/say.h"
#include "report/page.h"

#include <strings.h>

extern const struct format table_format, csv_format, jsonl_format, json_format, prom_format,
	pwr_format, trace_format, steps_format;

const struct format *const interval_formats[] = {
	&table_format, &csv_format,        &jsonl_format, &json_format,  &prom_format,
	&pwr_format,   RUN_REPORT_FORMATS, &trace_format, &steps_format, NULL
};

const struct format *const usage_formats[] = { &table_format, &csv_format,  &jsonl_format,
					       &json_format,  &prom_format, &pwr_format,
					       NULL };

const struct format *format_by_name(const struct format *const *formats, const char *name)
{
	while (*formats && strcasecmp(name, (*formats)->name) != 0)
		formats++;
	return *formats;
}

static bool has_extension(const char *path, const char *extension)
{
	const char *end = strrchr(path, '.');
	size_t length = strlen(extension);

	if (!end || strcasecmp(end, COMPRESSED_EXTENSION) != 0)
		end = path + strlen(path);
	return (size_t)(end - path) > length && *(end - length - 1) == '.' &&
	       strncasecmp(end - length, extension, length) == 0;
}

const struct format *format_for_path(const struct format *const *formats, const char *path)
{
	while (*formats && !((*formats)->extension && has_extension(path, (*formats)->extension)))
		formats++;
	return *formats;
}

const struct format *format_chosen(const struct options *options, const char *path)
{
	const struct format *format = path ? format_for_path(options->formats, path) : NULL;

	return format ? format : options->format ? options->format : options->formats[0];
}

bool format_is_chosen(const struct options *options, enum format_kind kind)
{
	for (size_t i = 0; i < options->out_paths.count; i++)
		if (format_chosen(options, options->out_paths.items[i])->kind == kind)
			return true;
	return !options->out_paths.count && format_chosen(options, NULL)->kind == kind;
}

bool format_is_named(const struct options *options, const char *name)
{
	const struct names *paths = &options->out_paths;

	return paths->count ? !!FIND(paths->items, paths->count,
				     !strcmp(format_chosen(options, *it)->name, name))
			    : !strcmp(format_chosen(options, NULL)->name, name);
}

void format_check_path(const struct format *format, const char *path)
{
	static const char *const packed[] = { "gz",   "bz2", "xz", "lz4", "lzma",
					      "zstd", "zip", "7z", "tar", "tgz" };
	static const char *const others[] = { "csv",    "tsv",     "json",    "jsonl", "ndjson",
					      "prom",   "pwr",     "html",    "htm",   "md",
					      "xml",    "yaml",    "yml",     "toml",  "db",
					      "sqlite", "sqlite3", "parquet", "arrow", "feather",
					      "avro",   "h5",      "hdf5",    "npy",   "xls",
					      "xlsx",   "ods",     "pdf",     "svg",   "png",
					      "jpg",    "jpeg",    "gif",     "webp",  "tex" };

	if (!path || !format->extension || has_extension(path, format->extension))
		return;
	if (FIND_ROW(packed, has_extension(path, *it)))
		say("warning: '%s' will hold the format %s, not compressed; to compress, add .zst "
		    "to the extension, as in run.csv.zst",
		    path, format->name);
	for (EACH(other, others, ARRAY_SIZE(others)))
		if (has_extension(path, *other))
			say("warning: '%s' will hold the format %s, not %s; --help lists the "
			    "formats",
			    path, format->name, *other);
}
