/* Writes recordings. */
#include "format/highlights.h"
#include "format/log.h"
#include "recording/header.h"
#include "recording/interval.h"
#include "recording/machine.h"
#include "recording/syntax.h"
#include "text/json.h"

struct pwr {
	const struct output_config *config;
	int64_t end_ns, end_epoch_ns; /* of the last interval */
	int n_cpus_told;              /* in this file */
	char phase[MAX_PHASE_BYTES + 1];
	struct text quoted_phase;
};

/* --hide is about what is shown now: it must not take anything from a later replay. */
static void select_all(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct column_request column_request = { .show = run->column_request->show,
						 .enable = run->column_request->enable };

	selection_free(&config->selection);
	selection_make(&config->selection, run->columns, run->machine, &column_request, FOR_RECORD);
	highlights_want(config);
}

static void open_pwr(void *state, const struct output_config *config)
{
	((struct pwr *)state)->config = config;
}

static void begin(void *state, struct text *out)
{
	struct pwr *pwr = state;

	pwr_add_line(out, pwr_describe_run(pwr->config, pwr->end_ns));
	if (!pwr->end_ns)
		pwr->n_cpus_told = pwr->config->run->machine->topology.count[SCOPE_CPU];
}

static void add_new_cpus(const struct pwr *pwr, struct text *out)
{
	const struct topology *topology = &pwr->config->run->machine->topology;

	if (topology->count[SCOPE_CPU] > pwr->n_cpus_told)
		pwr_add_line(out, json_pack("{s:s, s:o}", "type", "cpus", "cpus",
					    pwr_describe_cpus(topology, pwr->n_cpus_told)));
}

/* New CPUs are told twice: no later interval could be read if the only such line were damaged. */
static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct pwr *pwr = state;

	if (strcmp(pwr->phase, interval->phase) != 0) {
		memcpy(pwr->phase, interval->phase, sizeof(pwr->phase));
		text_clear(&pwr->quoted_phase);
		json_add_string(&pwr->quoted_phase, pwr->phase);
	}
	add_new_cpus(pwr, out);
	if (pwr->config->run->who_line)
		pwr_add_line(out, json_incref(pwr->config->run->who_line));
	pwr_add_interval(out, interval, text_string(&pwr->quoted_phase), so_far->catalogue);
	add_new_cpus(pwr, out);
	pwr->n_cpus_told = so_far->catalogue->topology->count[SCOPE_CPU];
	pwr->end_ns = interval->end_ns;
	pwr->end_epoch_ns = interval->end_epoch_ns;
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	const struct pwr *pwr = state;

	pwr_add_line(out,
		     json_pack("{s:s, s:o, s:o*, s:o, s:o, s:o, s:o}", "type", "end",
			       "start_epoch_ns", pwr_time(totals->start_epoch_ns), "incomplete",
			       totals->caveat ? json_true() : NULL, "epoch_ns",
			       pwr_time(pwr->end_epoch_ns), "end_ns", pwr_time(pwr->end_ns),
			       "own_cpu_ns", pwr_time(totals->own_cpu_ns), "exit_status",
			       totals->has_status ? json_integer(totals->status) : json_null()));
}

static void close_pwr(void *state)
{
	text_free(&((struct pwr *)state)->quoted_phase);
}

const struct format pwr_format = {
	.name = "pwr",
	.extension = "pwr",
	.help = "a recording of every counter, for pwrstat replay",
	.preset = FOR_RECORD,
	.default_by = BY_CPU,
	.needs_info = true,
	.state_size = sizeof(struct pwr),
	.select = select_all,
	.open = open_pwr,
	.begin = begin,
	.sample = sample,
	.end = end,
	.close = close_pwr,
};
