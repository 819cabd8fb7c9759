#include "why/gather.h"

#define INTERRUPTS "/proc/interrupts"

void gather_plan(struct gatherer *gatherer, struct columns *columns,
		 const struct settings_request *request)
{
	*gatherer = (struct gatherer){ .request = *request };
	gatherer->request.every_core = true;
	why_counters_plan(&gatherer->counters, columns, COUNTERS_ALL);
}

int gather_prepare(struct gatherer *gatherer, uint64_t pid)
{
	const struct root *root = gatherer->request.root;
	int error = cgroups_load(&gatherer->evidence.cgroups, root, pid);

	root_read_all(root, &gatherer->interrupts[0], INTERRUPTS);
	cgroups_begin(&gatherer->evidence.cgroups, root);
	return error;
}

void gather_begin(struct gatherer *gatherer, const struct interval *instant)
{
	interval_init(&gatherer->start, gatherer->counters.catalogue);
	interval_merge(&gatherer->start, instant, gatherer->counters.catalogue);
	gatherer->counters.start = &gatherer->start;
}

static void find_top_interrupts(struct gatherer *gatherer)
{
	struct interrupt_leader *leaders = ALLOC(struct interrupt_leader, MAX_CPUS);
	struct evidence *evidence = &gatherer->evidence;

	interrupts_find_leaders(leaders, text_string(&gatherer->interrupts[0]),
				text_string(&gatherer->interrupts[1]));
	FOR_EACH_SEEN_CPU(cpu, evidence)
		evidence->cpus[cpu].interrupt = leaders[evidence_cpu(evidence, cpu)->number];
	free(leaders);
}

void gather_end(struct gatherer *gatherer, const struct interval *interval, bool load_has_ended)
{
	struct evidence *evidence = &gatherer->evidence;

	cgroups_end(&evidence->cgroups, gatherer->request.root);
	root_read_all(gatherer->request.root, &gatherer->interrupts[1], INTERRUPTS);
	evidence_load_settings(evidence, &gatherer->request);
	gatherer->counters.interval = interval;
	gatherer->counters.load_has_ended = load_has_ended;
	why_counters_fill(&gatherer->counters, evidence);
	find_top_interrupts(gatherer);
}

void gather_judge(struct gatherer *gatherer, rule_set ignored, bool wants_devices)
{
	struct evidence *evidence = &gatherer->evidence;
	struct diagnosis *diagnosis = &gatherer->diagnosis;

	diagnose(diagnosis, evidence, ALL_RULES, ignored);
	if (!wants_devices && !diagnosis_suspects_devices(diagnosis))
		return;
	sleep_blockers_load(&evidence->devices, gatherer->request.root, evidence->gpu_idle_pct);
	diagnosis_free(diagnosis);
	diagnose(diagnosis, evidence, ALL_RULES, ignored);
}

void gather_free(struct gatherer *gatherer)
{
	diagnosis_free(&gatherer->diagnosis);
	evidence_free(&gatherer->evidence);
	why_counters_free(&gatherer->counters);
	interval_free(&gatherer->start);
	text_free(&gatherer->interrupts[0]);
	text_free(&gatherer->interrupts[1]);
}
