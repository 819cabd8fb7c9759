#include "bench/report.h"

#include <strings.h>

static void add_text_with_warnings(struct text *out, const struct bench_report *report)
{
	bench_add_text(out, report);
	for (size_t i = 0; i < report->trial->warnings.count; i++)
		text_add_format(out, "Warning: %s\n", report->trial->warnings.items[i]);
}

bench_writer *bench_writer_for_path(const char *path)
{
	static const struct {
		const char *extension;
		bench_writer *write;
	} writers[] = { { ".csv", bench_add_csv },
			{ ".json", bench_add_json },
			{ ".md", bench_add_markdown },
			{ ".txt", add_text_with_warnings } };
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < ARRAY_SIZE(writers); i++)
		if (strcasecmp(dot, writers[i].extension) == 0)
			return writers[i].write;
	return NULL;
}
