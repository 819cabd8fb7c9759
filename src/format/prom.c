/* Prometheus's text format, for node_exporter's textfile collector. It allows no timestamps. */
#include "base/parse.h"
#include "base/units.h"
#include "format/metric_totals.h"
#include "text/markup.h"

#include <math.h>

enum { DECIMALS = 6, MAX_LABEL_TEXT = 2048 };

struct prom {
	const struct output_config *config;
	struct metric_totals metric_totals;
	struct text user_labels; /* each followed by a comma, as all labels are until a line ends */
	bool is_final;
};

/* A metric's name: the prefix, then these. */
struct name {
	const char *stem, *middle, *unit, *ending;
};

/* The labels that pwrstat's series have besides their ids, and Prometheus's le and quantile. */
static bool is_own_label(const char *key)
{
	static const char *const keys[] = { "state", "column", "word",          "version", "vendor",
					    "model", "le",     "energy_source", "quantile" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

static void add_label(struct text *out, const char *key, const char *value)
{
	char clean[MAX_LABEL_TEXT];

	parse_one_line(clean, sizeof(clean), value, strlen(value));
	text_add(out, key);
	text_add(out, "=\"");
	for (const char *at = clean; *at; at++) {
		if (*at == '"' || *at == '\\')
			text_add_char(out, '\\');
		text_add_char(out, *at);
	}
	text_add(out, "\",");
}

static bool is_user_label(const struct run_info *run, const char *key)
{
	for (size_t i = 0; i < run->n_labels; i++)
		if (strcmp(run->labels[i].key, key) == 0)
			return true;
	return false;
}

static void add_user_label(struct text *out, const struct label *label, const struct run_info *run)
{
	struct text key = { 0 };

	text_add(&key, label->key);
	if (is_own_label(label->key)) {
		do {
			text_add(&key, "_label");
		} while (is_user_label(run, text_string(&key)));
		notices_once(run->notices,
			     "--label '%s' is '%s' in metrics, where its name is taken", label->key,
			     text_string(&key));
	}
	add_label(out, text_string(&key), label->value);
	text_free(&key);
}

static void add_name(struct text *out, struct name name)
{
	text_add(out, METRIC_PREFIX);
	text_add(out, name.stem);
	text_add(out, name.middle);
	text_add(out, name.unit);
	text_add(out, name.ending);
}

static void add_heading(struct text *out, struct name name, const char *help)
{
	text_add(out, "# HELP ");
	add_name(out, name);
	text_add_format(out, " %s.\n# TYPE ", help);
	add_name(out, name);
	text_add(out, strcmp(name.ending, "_total") == 0 ? " counter\n" : " gauge\n");
}

static void begin_line(struct text *out, struct name name)
{
	add_name(out, name);
	text_add_char(out, '{');
}

static void end_line(struct text *out, const struct prom *prom, double value)
{
	if (prom->user_labels.length)
		text_add_bytes(out, prom->user_labels.bytes, prom->user_labels.length);
	text_add(out, out->bytes[--out->length] == ',' ? "} " : " ");
	text_add_trimmed(out, value, DECIMALS);
	text_add_char(out, '\n');
}

/* The kernel's ids of dies and modules need not tell them apart, so those are numbered. */
static void add_ids(struct text *out, const struct topology *topology, enum scope scope, int unit)
{
	for (int wider = SCOPE_PACKAGE; wider >= (int)scope; wider--) {
		bool is_numbered = wider == SCOPE_DIE || wider == SCOPE_MODULE;
		int parent = topology_parent(topology, scope, unit, wider);

		if (is_numbered && wider != (int)scope)
			continue;
		text_add(out, scope_name(wider));
		text_add(out, "=\"");
		text_add_fixed(out, is_numbered ? parent : topology->units[wider][parent].id, 0, 0);
		text_add(out, "\",");
	}
}

static void add_device_ids(struct text *out, const struct columns *columns,
			   const struct device *device)
{
	add_label(out, columns_built_in(columns, "device")->key, device->id);
	add_label(out, columns_built_in(columns, "device_name")->key, device->name);
	if (*device->bus)
		add_label(out, columns_built_in(columns, "device_bus")->key, device->bus);
}

static void add_group_id(struct text *out, const struct columns *columns, enum grouping by,
			 int unit)
{
	const struct column *column = columns_id_of(columns, by);
	int id = columns->catalogue->topology->units[by][unit].id;

	if (id < 0)
		return;
	text_add_format(out, "%s=\"", column->key);
	text_add_cell(out, column, (struct cell){ .value = id }, 0, 0);
	text_add(out, "\",");
}

/* The kernel's name for an idle state; for the hardware's, the C6 of a key such as pkg_c6_pct. */
static void add_state(struct text *out, const struct column *column)
{
	if (*column->variant) {
		add_label(out, "state", column->variant);
		return;
	}
	const char *number = strpbrk(column->key, "0123456789");

	text_add_format(out, "state=\"C%.*s\",", (int)strcspn(number, "_"), number);
}

/*
 * A pair that the last interval did not measure is left out, since standing still would read as
 * zero. It goes on from where it was; and the run's last word gives every total.
 */
static bool is_shown(const struct prom *prom, const struct metric_series *series)
{
	return series->is_current || (prom->is_final && series->measured > 0);
}

static void add_series(struct text *out, const struct prom *prom, const struct metric_total *total,
		       struct name name, bool is_measured_half)
{
	const struct topology *topology = &prom->config->run->machine->topology;
	const struct metric *metric = total->source.metric;
	const struct column *column = total->source.column;
	bool is_whole = strcmp(name.unit, "cycles") == 0 || strcmp(name.unit, "instructions") == 0;

	for (int unit = 0; unit < topology->count[total->by]; unit++) {
		const struct metric_series *series = &total->series[unit];
		double value = is_measured_half ? series->measured : series->value;

		if (!is_shown(prom, series))
			continue;
		begin_line(out, name);
		if (total->by == BY_DEVICE)
			add_device_ids(out, prom->config->run->columns, &topology->devices[unit]);
		else if (grouping_cuts_across(total->by))
			add_group_id(out, prom->config->run->columns, total->by, unit);
		else
			add_ids(out, topology, (enum scope)total->by, unit);
		if (metric->flags & METRIC_BY_STATE)
			add_state(out, column);
		if (metric->flags & METRIC_BY_COLUMN)
			add_label(out, "column", column->key);
		if (metric->kind == METRIC_WORD)
			add_label(out, "word", column->def->word((unsigned)value));
		end_line(out, prom,
			 metric->kind == METRIC_WORD ? 1
			 : is_whole                  ? round(value)
						     : value);
	}
}

static void add_family(struct text *out, const struct prom *prom, const struct metric *metric,
		       bool is_measured_half)
{
	struct name name = { metric->stem, "_", metric->unit,
			     metric_is_pair(metric) ? "_total" : "" };
	size_t start = out->length;

	if (is_measured_half) {
		name.middle = "_measured_";
		name.unit = metric->kind == METRIC_PER_CYCLE ? "cycles" : "seconds";
	}
	add_heading(out, name,
		    is_measured_half ? "What the counter of the same stem was measured over"
				     : metric->help);
	size_t heading_end = out->length;

	for (size_t i = 0; i < prom->metric_totals.sources.count; i++)
		if (prom->metric_totals.totals[i].source.metric == metric)
			add_series(out, prom, &prom->metric_totals.totals[i], name,
				   is_measured_half);
	if (out->length == heading_end)
		out->length = start;
}

static void add_info(struct text *out, const struct prom *prom)
{
	const struct run_info *run = prom->config->run;
	const struct counter *energy = catalogue_find(run->columns->catalogue, "pkg_energy", "");
	struct name name = { "info", "", "", "" };

	add_heading(out, name, "pwrstat's version, the processor, and the source of its energy");
	begin_line(out, name);
	add_label(out, "version", PWRSTAT_VERSION);
	add_label(out, "vendor", run->machine->identity.vendor);
	add_label(out, "model", run->machine->identity.name);
	if (energy && energy->wanted && energy->source)
		add_label(out, "energy_source", energy->source);
	end_line(out, prom, 1);
}

static void add_health(struct text *out, const struct prom *prom, const struct totals *totals)
{
	const struct {
		const char *stem, *ending, *help;
		double value;
	} figures[] = {
		{ "last_sample_timestamp_seconds", "", "When the last interval ended",
		  to_seconds(totals->all.end_epoch_ns) },
		{ "intervals", "_total", "Intervals sampled", (double)totals->n_intervals },
		{ "lost_intervals", "_total", "Intervals in which some count was lost",
		  (double)totals->n_incomplete },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		struct name name = { figures[i].stem, "", "", figures[i].ending };

		add_heading(out, name, figures[i].help);
		begin_line(out, name);
		end_line(out, prom, figures[i].value);
	}
}

static void add_all(struct text *out, const struct prom *prom, const struct totals *totals)
{
	const struct metric_columns *sources = &prom->metric_totals.sources;

	add_info(out, prom);
	add_health(out, prom, totals);
	for (size_t i = 0; i < sources->count; i++) {
		const struct metric *metric = sources->items[i].metric;

		if (i && metric == sources->items[i - 1].metric)
			continue;
		add_family(out, prom, metric, false);
		if (metric_is_pair(metric))
			add_family(out, prom, metric, true);
	}
}

/* Only what feeds a metric is read. */
static void select_fed(struct output_config *config)
{
	struct metric_columns sources;

	metric_columns_init(&sources, config);
	selection_free(&config->selection);
	for (size_t i = 0; i < sources.count; i++) {
		column_want(sources.items[i].column, config->run->columns->catalogue);
		if (!sources.items[i].metric->own)
			selection_add(&config->selection, sources.items[i].column);
	}
	metric_columns_free(&sources);
}

static void open_prom(void *state, const struct output_config *config)
{
	struct prom *prom = state;

	prom->config = config;
	metric_totals_init(&prom->metric_totals, config);
	for (size_t i = 0; i < config->run->n_labels; i++)
		add_user_label(&prom->user_labels, &config->run->labels[i], config->run);
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct prom *prom = state;

	metric_totals_add(&prom->metric_totals, interval);
	if (!prom->config->is_written_once)
		add_all(out, prom, so_far);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	struct prom *prom = state;

	prom->is_final = true;
	add_all(out, prom, totals);
}

static void close_prom(void *state)
{
	struct prom *prom = state;

	metric_totals_free(&prom->metric_totals);
	text_free(&prom->user_labels);
}

const struct format prom_format = {
	.name = "prom",
	.extension = "prom",
	.help = "Prometheus metrics: a file is replaced after each sample, and standard output "
		"gets "
		"them once, at the end",
	.preset = FOR_LOG,
	.default_by = BY_PACKAGE,
	.delivery = DELIVER_REPLACE,
	.state_size = sizeof(struct prom),
	.select = select_fed,
	.open = open_prom,
	.sample = sample,
	.end = end,
	.close = close_prom,
};
