#include "bench/report.h"

static void add_text(struct text *out, const void *subject, struct terminal terminal)
{
	struct bench_report report = *(const struct bench_report *)subject;

	report.terminal = terminal;
	bench_add_text(out, &report);
	for (size_t i = 0; i < report.trial->warnings.count; i++)
		text_add_format(out, "Warning: %s\n", report.trial->warnings.items[i]);
}

static void add_csv(struct text *out, const void *report, struct terminal terminal)
{
	(void)terminal;
	bench_add_csv(out, report);
}

static void add_json(struct text *out, const void *report, struct terminal terminal)
{
	(void)terminal;
	bench_add_json(out, report);
}

static void add_markdown(struct text *out, const void *report, struct terminal terminal)
{
	(void)terminal;
	bench_add_markdown(out, report);
}

const struct format *const bench_formats[] = {
	&(const struct format){ "table", "txt", "for people", .report = add_text },
	&(const struct format){ "csv", "csv", "one row for each run", .report = add_csv },
	&(const struct format){ "json", "json", "every run, the statistics and the machine",
				.needs_info = true, .report = add_json },
	&(const struct format){ "markdown", "md", "for a pull request", .report = add_markdown },
	NULL,
};
