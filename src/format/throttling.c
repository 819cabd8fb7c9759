#include "format/throttling.h"

#include "base/units.h"
#include "sample/throttle.h"
#include "text/markup.h"

#include <sys/param.h>

/* A limit trims brief peaks on any busy machine; less than this is not worth a word. */
#define LEAST_SHARE_PCT 1

static const struct {
	const char *word, *phrase;
	unsigned reason;   /* a bit of enum throttle */
	const char *timer; /* the counter that counts its time */
} causes[N_THROTTLE_CAUSES] = {
	[BY_POWER] = { "power", "the power limit", THROTTLE_POWER, "pkg_throttled" },
	[BY_HEAT] = { "thermal", "heat", THROTTLE_THERMAL },
	[BY_PROCHOT] = { "prochot", "the board's PROCHOT signal", THROTTLE_PROCHOT },
	[BY_MEMORY_POWER] = { "memory", "the memory's power limit", 0, "ram_throttled" },
};

void throttling_want(const struct run_info *run)
{
	const struct column_request *request = run->column_request;
	struct catalogue *catalogue = run->columns->catalogue;

	if (request->show.count ||
	    column_request_hides(request, run->columns, columns_by_key(run->columns, "throttle")))
		return;
	for (size_t i = 0; i < catalogue->count; i++) {
		struct counter *counter = catalogue->counters[i];

		if (counter->traits & COUNTER_TELLS_THROTTLING ||
		    counter_is(counter, causes[BY_MEMORY_POWER].timer))
			counter->wanted |= catalogue_probe(catalogue, counter) == AVAILABLE;
	}
}

void throttling_init(struct throttling *throttling, const struct run_info *run)
{
	*throttling = (struct throttling){ run->columns->catalogue };
	for (int i = 0; i < N_THROTTLE_CAUSES; i++)
		if (causes[i].timer)
			throttling->timers[i] =
				catalogue_find(throttling->catalogue, causes[i].timer, "");
}

/* Keeps the die's time if it is the longest so far, and returns its share. */
static double take_time(struct throttled *found, const struct counter *timer,
			const struct interval *interval, const struct topology *topology, int die)
{
	if (!timer || !timer->wanted)
		return 0;
	const struct reading *reading = interval_reading(
		interval, timer, topology_parent(topology, SCOPE_DIE, die, timer->scope));
	double share_pct =
		reading->elapsed_ns ? fmin(100 * reading_scaled_per_s(reading, timer), 100) : 0;

	if (share_pct > found->share_pct) {
		found->share_pct = share_pct;
		found->seconds = to_seconds(reading->elapsed_ns) * share_pct / 100;
		found->is_partial = reading->state == READING_LOST;
	}
	return share_pct;
}

static void judge(struct throttled found[N_THROTTLE_CAUSES], const struct throttling *throttling,
		  const struct interval *interval)
{
	const struct topology *topology = throttling->catalogue->topology;

	memset(found, 0, N_THROTTLE_CAUSES * sizeof(*found));
	for (int die = 0; die < topology->count[SCOPE_DIE]; die++) {
		unsigned reasons = throttle_of_die(interval, throttling->catalogue, die);
		int package = topology_parent(topology, SCOPE_DIE, die, SCOPE_PACKAGE);
		int id = topology->units[SCOPE_PACKAGE][package].id;

		for (int i = 0; i < N_THROTTLE_CAUSES; i++) {
			double share_pct = take_time(&found[i], throttling->timers[i], interval,
						     topology, die);

			if (!(reasons & causes[i].reason) && share_pct < LEAST_SHARE_PCT)
				continue;
			found[i].n_samples = 1;
			if (id >= 0 && id < MAX_CPUS)
				cpuset_add(&found[i].packages, id);
		}
	}
}

static void add_packages(struct throttled *sum, const struct throttled *more)
{
	for (size_t i = 0; more->n_samples && i < ARRAY_SIZE(sum->packages.words); i++)
		sum->packages.words[i] |= more->packages.words[i];
}

bool throttling_add(struct throttling *throttling, const struct interval *interval)
{
	bool found = false;

	judge(throttling->latest, throttling, interval);
	throttling->n_samples++;
	for (int i = 0; i < N_THROTTLE_CAUSES; i++) {
		add_packages(&throttling->ever[i], &throttling->latest[i]);
		throttling->ever[i].n_samples += throttling->latest[i].n_samples;
		found |= throttling->latest[i].n_samples;
	}
	return found;
}

/* Returns "up to " if what follows is the figure of the worst of several packages. */
static const char *add_cause(struct text *out, const struct throttling *throttling,
			     const struct throttled *all, int cause)
{
	int n_packages = cpuset_count(&all[cause].packages);

	for (int i = 0; i < cause; i++) {
		if (all[i].n_samples) {
			text_add(out, "; ");
			break;
		}
	}
	if (n_packages && throttling->catalogue->topology->count[SCOPE_PACKAGE] > 1) {
		text_add(out, n_packages > 1 ? "packages " : "package ");
		text_add_cpu_list(out, &all[cause].packages);
		text_add_char(out, ' ');
	}
	text_add_format(out, "by %s", causes[cause].phrase);
	return n_packages > 1 ? "up to " : "";
}

void throttling_describe(struct text *out, const struct throttling *throttling)
{
	for (int i = 0; i < N_THROTTLE_CAUSES; i++) {
		double share_pct = throttling->latest[i].share_pct;

		if (!throttling->latest[i].n_samples)
			continue;
		const char *most = add_cause(out, throttling, throttling->latest, i);

		if (share_pct >= LEAST_SHARE_PCT)
			text_add_format(out, ", %s%.0f%% of the time", most, share_pct);
	}
}

void throttling_abbreviate(struct text *out, const struct throttling *throttling)
{
	const char *lead = "";

	for (int i = 0; i < N_THROTTLE_CAUSES; i++) {
		if (!throttling->latest[i].n_samples)
			continue;
		text_add_format(out, "%s%s", lead, causes[i].word);
		if (throttling->latest[i].share_pct >= LEAST_SHARE_PCT)
			text_add_format(out, ":%.0f%%", throttling->latest[i].share_pct);
		lead = "+";
	}
}

static void add_time(struct text *out, const char *most, const struct throttled *throttled)
{
	text_add_format(out, " for %s", most);
	text_add_duration(out, throttled->seconds);
	text_add(out, ", ");
	text_add_trimmed(out, throttled->share_pct,
			 throttled->share_pct < 1 ? 3 : throttled->share_pct < 10);
	text_add(out, throttled->is_partial ? "% of the time that was measured" : "% of the time");
}

/* The totals can cover more than the samples, and can dilute what one sample showed. */
void throttling_describe_run(struct text *out, const struct throttling *throttling,
			     const struct totals *totals)
{
	struct throttled whole[N_THROTTLE_CAUSES];

	judge(whole, throttling, &totals->all);
	for (int i = 0; i < N_THROTTLE_CAUSES; i++) {
		const struct throttled *ever = &throttling->ever[i];

		add_packages(&whole[i], ever);
		whole[i].n_samples = MAX(whole[i].n_samples, ever->n_samples);
		if (!whole[i].n_samples)
			continue;
		const char *most = add_cause(out, throttling, whole, i);

		if (whole[i].share_pct > 0)
			add_time(out, most, &whole[i]);
		else if (ever->n_samples && throttling->n_samples > 1)
			text_add_format(out, " in %zu of %zu samples", ever->n_samples,
					throttling->n_samples);
	}
}
