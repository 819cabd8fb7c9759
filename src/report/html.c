/* The report: one page of totals and charts, which needs nothing but itself. */
#include "base/units.h"
#include "format/summary.h"
#include "report/charts.h"
#include "report/html_totals.h"
#include "report/page.h"
#include "report/setup.h"
#include "text/markup.h"

#include <inttypes.h>

enum { MAX_COMMAND_BYTES = 4096 };

struct html {
	const struct output_config *config;
	struct charts charts;
	struct highlights highlights;
};

static void select_highlights(struct output_config *config)
{
	highlights_want(config);
}

static void open_html(void *state, const struct output_config *config)
{
	struct html *html = state;

	html->config = config;
	charts_open(&html->charts, config);
	highlights_init(&html->highlights, config);
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct html *html = state;

	(void)out;
	charts_add(&html->charts, interval);
	highlights_add(&html->highlights, interval, so_far);
}

/* Returns a string to free. */
static char *join_words(char *const *words)
{
	struct text line = { 0 };

	for (; *words; words++) {
		const char *quote = !**words || strchr(*words, ' ') ? "'" : "";

		text_add_format(&line, "%s%s%s%s", line.length ? " " : "", quote, *words, quote);
	}
	if (line.length > MAX_COMMAND_BYTES) {
		line.length = MAX_COMMAND_BYTES;
		text_add(&line, " ...");
	}
	char *joined = alloc_string(text_string(&line));

	text_free(&line);
	return joined;
}

static char *make_title(const struct run_info *run)
{
	char *command = run->command ? join_words(run->command) : NULL;
	char *title =
		alloc_format("pwrstat report%s%s", command ? ": " : "", command ? command : "");

	free(command);
	return title;
}

static void add_heading(struct text *out, const char *title, const struct run_info *run,
			const struct totals *totals)
{
	struct text machine = { 0 };

	text_add(out, "<header><h1>");
	markup_add_text(out, title);
	text_add(out, "</h1>\n<ul class=\"facts\"><li>");
	text_add_machine_summary(&machine, run->machine);
	if (!run->machine->topology.watches_all) {
		text_add(&machine, ", of which are shown: ");
		text_add_cpu_list(&machine, &run->machine->topology.chosen);
	}
	markup_add_text(out, text_string(&machine));
	text_add(out, "</li><li>from ");
	text_add_time(out, totals->start_epoch_ns);
	if (totals->has_status)
		text_add_format(out, "</li><li>exit status %d", totals->status);
	for (size_t i = 0; i < run->n_labels; i++) {
		text_add_format(out, "</li><li>%s: ", run->labels[i].key);
		markup_add_text(out, run->labels[i].value);
	}
	text_add(out, "</li></ul>\n");
	html_add_setup(out, run->info);
	text_add(out, "</header>\n");
	text_free(&machine);
}

/* Opens <main>, with what report.js needs for all charts. */
static void begin_main(struct text *out, const struct stretches *stretches,
		       const struct totals *totals)
{
	text_add_format(out, "<main data-run='{\"epoch_s\":%.3f,\"phases\":[",
			to_seconds(totals->all.end_epoch_ns - totals->all.end_ns));
	for (size_t i = 0; i < stretches->count; i++) {
		text_add_format(out, "%s{\"to_s\":%.6f,\"name\":", i ? "," : "",
				to_seconds(stretches->items[i].to_ns));
		markup_add_json_string(out, stretches->items[i].phase);
		text_add_char(out, '}');
	}
	text_add(out, "]}'>\n");
}

static void explain_missing_charts(struct text *out, const struct columns *columns)
{
	static const struct {
		const char *figures, *key;
	} mains[] = { { "power", "pkg_w" },
		      { "frequency", "bzy_mhz" },
		      { "temperature", "pkg_temp_c" },
		      { "hardware C-state", "core_c6_pct" } };

	for (size_t i = 0; i < ARRAY_SIZE(mains); i++) {
		const struct column *column = columns_by_key(columns, mains[i].key);

		if (column->availability == NOT_PROBED || column->availability == AVAILABLE)
			continue;
		text_add_format(out, "<p>No %s figures: ", mains[i].figures);
		markup_add_text(out, reason_text(column->why).text);
		text_add(out, ".</p>\n");
	}
}

static void add_footer(struct text *out, const struct html *html)
{
	const struct run_info *run = html->config->run;
	const struct charts *charts = &html->charts;

	text_add(out, "<footer>\n");
	explain_missing_charts(out, run->columns);
	if (timeline_is_thinned(&charts->timeline))
		text_add_format(out,
				"<p>Each step of a line is the mean of %" PRIu64
				" samples; the pale "
				"band around it runs from the lowest of them to the highest.</p>\n",
				charts->timeline.samples_per_slot);
	if (timeline_is_thinned(&charts->heat.timeline))
		text_add_format(out,
				"<p>Each cell of the CPUs' map is the mean of %" PRIu64
				" samples, unless peaks are chosen.</p>\n",
				charts->heat.timeline.samples_per_slot);
	text_add(out, "<p>");
	summary_add_energy_note(out, run->columns, &html->config->selection);
	text_add(out, "</p>\n<p>Made by pwrstat " PWRSTAT_VERSION);
	if (run->argv) {
		char *line = join_words(run->argv);

		text_add(out, ", from the run <code>");
		markup_add_text(out, line);
		free(line);
		text_add(out, "</code>");
	}
	text_add(out, "</p>\n</footer>\n");
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	struct html *html = state;
	struct charts *charts = &html->charts;
	char *title = make_title(html->config->run);

	page_begin(out, title);
	add_heading(out, title, html->config->run, totals);
	begin_main(out, &charts->stretches, totals);
	html_add_totals(out, html->config, &html->highlights, totals);
	charts_prune(charts);
	for (size_t i = 0; i < charts->count; i++)
		chart_draw(out, charts, &charts->items[i]);
	heat_draw(out, charts);
	text_add(out, "</main>\n");
	add_footer(out, html);
	page_end(out);
	free(title);
}

static void close_html(void *state)
{
	struct html *html = state;

	charts_close(&html->charts);
	highlights_free(&html->highlights);
}

const struct format html_format = {
	.name = "html",
	.extension = "html",
	.help = "a report with charts, in one file, written at the end",
	.preset = FOR_LOG,
	.default_by = BY_SYSTEM,
	.delivery = DELIVER_AT_END,
	.state_size = sizeof(struct html),
	.needs_info = true,
	.select = select_highlights,
	.open = open_html,
	.sample = sample,
	.end = end,
	.close = close_html,
};
