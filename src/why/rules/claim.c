#include "why/rules/claim.h"

enum { CLOCK_STEP_MHZ = 100 };

/* A sleep that began before the state was barred is still counted when it ends. */
enum { STRAY_ENTRIES = 10 };

bool clocks_agree(double mhz, double other_mhz)
{
	return fabs(mhz - other_mhz) <= fmax(CLOCK_TOLERANCE * other_mhz, CLOCK_STEP_MHZ);
}

static double entries_beyond(const struct evidence *evidence, int cpu, size_t state)
{
	double entries = 0;

	while (++state < evidence->settings.cpus[cpu].n_states)
		entries += evidence->cpus[cpu].states[state].entries;
	return entries;
}

bool claim_is_refuted(const struct evidence *evidence, enum claim_kind kind, int subject,
		      double ceiling)
{
	switch (kind) {
	case CLAIM_MHZ:
		return evidence->cpus[subject].mhz > ceiling &&
		       !clocks_agree(evidence->cpus[subject].mhz, ceiling);
	case CLAIM_WATTS:
		return evidence->zone_watts[subject] > LIMIT_EXCEEDED * ceiling;
	case CLAIM_IDLE_STATE:
		return entries_beyond(evidence, subject, (size_t)fmax(ceiling, 0)) > STRAY_ENTRIES;
	default:
		return package_time_pct(&evidence->packages[subject], (int)ceiling + 1) >= SEEN_PCT;
	}
}
