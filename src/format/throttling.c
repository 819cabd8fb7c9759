#include "format/throttling.h"

static const struct {
	enum throttle bit;
	const char *word, *phrase;
} causes[N_THROTTLE_CAUSES] = {
	{ THROTTLE_POWER, "power", "the power limit" },
	{ THROTTLE_THERMAL, "thermal", "heat" },
	{ THROTTLE_PROCHOT, "prochot", "the board's PROCHOT signal" },
	{ THROTTLE_MEMORY, "memory", "the memory's power limit" },
};

bool throttling_add(struct throttling *throttling, const struct interval *interval)
{
	throttling->topology = interval->catalogue->topology;
	throttling->n_samples++;
	for (int i = 0; i < N_THROTTLE_CAUSES; i++) {
		struct throttled *latest = &throttling->latest[i];

		throttle_find(latest, causes[i].bit, interval, interval->catalogue);
		if (latest->is_found)
			cpuset_add_all(&throttling->ever[i], &latest->packages);
		throttling->n_throttled[i] += latest->is_found;
	}
	return FIND_ROW(throttling->latest, it->is_found);
}

/* Returns "up to " if what follows is the figure of the worst of several packages. */
static const char *add_cause(struct text *out, const char *lead, const struct topology *topology,
			     const struct cpuset *packages, int cause)
{
	int n_packages = cpuset_count(packages);

	text_add(out, lead);
	if (n_packages && topology->count[SCOPE_PACKAGE] > 1) {
		text_add(out, n_packages > 1 ? "packages " : "package ");
		text_add_cpu_list(out, packages);
		text_add_char(out, ' ');
	}
	text_add_format(out, "by %s", causes[cause].phrase);
	return n_packages > 1 ? "up to " : "";
}

void throttling_describe(struct text *out, const struct throttling *throttling)
{
	size_t start = out->length;

	for (int i = 0; i < N_THROTTLE_CAUSES; i++) {
		const struct throttled *latest = &throttling->latest[i];

		if (!latest->is_found)
			continue;
		const char *most = add_cause(out, out->length > start ? "; " : "",
					     throttling->topology, &latest->packages, i);

		if (latest->share_pct >= 100 * LEAST_THROTTLED_SHARE)
			text_add_format(out, ", %s%.0f%% of the time", most, latest->share_pct);
	}
}

void throttling_abbreviate(struct text *out, const struct throttling *throttling)
{
	for (int i = 0; i < N_THROTTLE_CAUSES; i++) {
		if (!throttling->latest[i].is_found)
			continue;
		text_add_item(out, "+", "%s", causes[i].word);
		if (throttling->latest[i].share_pct >= 100 * LEAST_THROTTLED_SHARE)
			text_add_format(out, ":%.0f%%", throttling->latest[i].share_pct);
	}
}

/* The totals can cover more than the samples, and can dilute what one sample showed. */
void throttling_describe_run(struct text *out, const struct throttling *throttling,
			     const struct totals *totals)
{
	size_t start = out->length;

	for (int i = 0; i < N_THROTTLE_CAUSES; i++) {
		size_t n_throttled = throttling->n_throttled[i];
		struct throttled whole;

		throttle_find(&whole, causes[i].bit, &totals->all, totals->catalogue);
		if (!whole.is_found && !n_throttled)
			continue;
		cpuset_add_all(&whole.packages, &throttling->ever[i]);
		const char *most = add_cause(out, out->length > start ? "; " : "Throttled: ",
					     totals->catalogue->topology, &whole.packages, i);

		if (whole.share_pct > 0) {
			text_add_format(out, " for %s", most);
			text_add_duration(out, whole.seconds);
			text_add(out, ", ");
			text_add_trimmed(out, whole.share_pct,
					 whole.share_pct < 1 ? 3 : whole.share_pct < 10);
			text_add(out, whole.is_partial ? "% of the time that was measured"
						       : "% of the time");
		} else if (n_throttled && throttling->n_samples > 1) {
			text_add_format(out, " in %zu of %zu samples", n_throttled,
					throttling->n_samples);
		}
	}
	text_add(out, out->length > start ? "." : "");
}
