/* The format that writes a recording: a header, a line for each interval, and an end. */
#include "format/summary.h"
#include "recording/syntax.h"

struct pwr {
	const struct output_config *config;
	int64_t end_ns, end_epoch_ns; /* of the last interval */
	int n_cpus_told;              /* in this file */
	size_t n_notes_told, n_headings;
};

/* --hide is about what is shown now: it must not take anything from a later replay. */
static void select_all(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct column_request column_request = *run->column_request;

	column_request.hide = (struct names){ 0 };
	selection_free(&config->selection);
	selection_make(&config->selection, run->columns, run->machine, &column_request, FOR_RECORD);
	summary_want(config);
}

/* It releases the object. */
static void add_line(struct text *out, json_t *object)
{
	struct json_writer json = { out, .is_compact = true };
	size_t start = out->length;

	json_open_object(&json, NULL);
	json_write_members(&json, object);
	pwr_seal_line(out, start);
}

static void begin(void *state, struct text *out)
{
	struct pwr *pwr = state;

	add_line(out, pwr_describe_run(pwr->config, pwr->end_ns));
	if (!pwr->end_ns)
		pwr->n_cpus_told = pwr->config->run->machine->topology.count[SCOPE_CPU];
	if (++pwr->n_headings > 2) /* the second follows the first interval, and starts no file */
		pwr->n_notes_told = 0;
}

static void add_new_cpus(const struct pwr *pwr, struct text *out)
{
	const struct topology *topology = &pwr->config->run->machine->topology;

	if (topology->count[SCOPE_CPU] > pwr->n_cpus_told)
		add_line(out, json_pack("{s:s, s:o}", "type", "cpus", "cpus",
					pwr_describe_cpus(topology, pwr->n_cpus_told)));
}

/* New CPUs are told twice: no later interval could be read if the only such line were damaged. */
static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct pwr *pwr = state;
	const struct names *notes = pwr->config->run->measuring_notes;

	while (pwr->n_notes_told < notes->count)
		add_line(out, json_pack("{s:s, s:o}", "type", "notice", "text",
					document_string(notes->items[pwr->n_notes_told++])));
	add_new_cpus(pwr, out);
	if (pwr->config->run->usage && interval->usage)
		add_line(out, pwr_describe_usage(interval->usage, interval->end_ns));
	pwr_add_interval(out, interval,
			 pwr->end_ns ? NULL : pwr_describe_origin(&pwr->config->run->provenance),
			 so_far->catalogue);
	add_new_cpus(pwr, out);
	pwr->n_cpus_told = so_far->catalogue->topology->count[SCOPE_CPU];
	pwr->end_ns = interval->end_ns;
	pwr->end_epoch_ns = interval->end_epoch_ns;
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	const struct pwr *pwr = state;

	add_line(out, json_pack("{s:s, s:o, s:o*, s:o, s:o, s:o, s:o, s:o*, s:o*, s:s*}", "type",
				"end", "start_epoch_ns", pwr_time(totals->start_epoch_ns),
				"incomplete", totals->caveat ? json_true() : NULL, "epoch_ns",
				pwr_time(pwr->end_epoch_ns), "end_ns", pwr_time(pwr->end_ns),
				"own_cpu_ns", pwr_time(totals->own_cpu_ns), "exit_status",
				totals->has_status ? json_integer(totals->status) : json_null(),
				"command_cpu_ns",
				totals->command_cpu_ns ? pwr_time(totals->command_cpu_ns) : NULL,
				"instructions",
				totals->instructions ? pwr_time(totals->instructions) : NULL,
				"caveat", totals->caveat));
}

const struct format pwr_format = {
	.name = "pwr",
	.extension = "pwr",
	.help = "a recording of every counter, for pwrstat replay",
	.kind = FORMAT_RECORDING,
	.default_by = BY_CPU,
	.needs_info = true,
	.state_size = sizeof(struct pwr),
	.select = select_all,
	.open = format_keep_config,
	.begin = begin,
	.sample = sample,
	.end = end,
};
