#include "why/live.h"

#include "why/evidence/counters.h"
#include "why/rules/rules.h"

#define SETTINGS_LAST_NS (30 * NS_PER_S)

/* These rules need counters or files that would cost too much each second. */
#define COSTLY_RULES                                                                          \
	(RULE_BIT(WAKEUPS) | RULE_BIT(DEMOTION) | RULE_BIT(PACKAGE_BLOCKED) | RULE_BIT(SMI) | \
	 RULE_BIT(CGROUP_QUOTA))

struct why_live {
	struct settings_request request;
	struct why_counters counters;
	struct evidence evidence;
	struct diagnosis diagnosis;
	struct why_line *lines;
	struct interval previous;
	struct cpuset online; /* when the settings were read */
	int64_t settings_expire_ns;
};

struct why_live *why_live_open(struct columns *columns, const struct settings_request *request)
{
	struct why_live *live = ALLOC(struct why_live, 1);

	live->request = *request;
	live->request.every_core = true;
	why_counters_plan(&live->counters, columns, COUNTERS_CHEAP);
	return live;
}

void why_live_close(struct why_live *live)
{
	if (!live)
		return;
	why_counters_free(&live->counters);
	evidence_free(&live->evidence);
	diagnosis_free(&live->diagnosis);
	interval_free(&live->previous);
	free(live->lines);
	free(live);
}

static void refresh_settings(struct why_live *live, int64_t now_ns)
{
	const struct cpuset *online = &live->request.machine->online;

	if (now_ns < live->settings_expire_ns &&
	    memcmp(online, &live->online, sizeof(*online)) == 0)
		return;
	evidence_load_settings(&live->evidence, &live->request);
	live->online = *online;
	live->settings_expire_ns = now_ns + SETTINGS_LAST_NS;
}

static void weigh_interval(struct why_live *live, const struct interval *interval)
{
	const struct catalogue *catalogue = live->counters.catalogue;

	if (!live->counters.start)
		interval_init(&live->previous, catalogue);
	live->counters.start = &live->previous;
	live->counters.interval = interval;
	why_counters_fill(&live->counters, &live->evidence);
	interval_clear(&live->previous, catalogue);
	interval_merge(&live->previous, interval, catalogue);
}

static struct why_line line_of(const struct finding *finding)
{
	return (struct why_line){ .kind = finding->is_harmless                ? WHY_HARMLESS
					  : finding->verdict == VERDICT_CAUSE ? WHY_CERTAIN
									      : WHY_POSSIBLE,
				  .rule = rules[finding->rule].id,
				  .summary = finding->title.bytes,
				  .evidence = finding->evidence.bytes };
}

size_t why_live_ask(struct why_live *live, const struct interval *interval,
		    const struct why_line **lines)
{
	struct diagnosis *diagnosis = &live->diagnosis;

	refresh_settings(live, interval->end_ns);
	weigh_interval(live, interval);
	diagnosis_free(diagnosis);
	diagnose(diagnosis, &live->evidence, ALL_RULES & ~COSTLY_RULES, 0);
	free(live->lines);
	*lines = live->lines = ALLOC(struct why_line, diagnosis->count);
	for (size_t i = 0; i < diagnosis->n_shown; i++)
		live->lines[i] = line_of(diagnosis->shown[i]);
	return diagnosis->n_shown;
}
