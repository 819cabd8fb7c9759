/* The arithmetic of the columns, for one unit at a time. */
#include "column/formulas.h"

#include "sample/interval.h"

#include <math.h>

/* Counters that are read a moment apart can make a share of slightly over 1, but not of this. */
#define IMPOSSIBLE_SHARE 1.1

/* No core retires this many in a cycle: the two counts were read too far apart. */
#define IMPOSSIBLE_IPC 16

/* RAPL steps about once a millisecond, so over less than this a step is no rate at all. */
#define SHORTEST_POWER_S 0.0005

/* Over a shorter time, a meter and its parts are read too far apart to compare. */
#define SHORTEST_COMPARISON_NS (90 * NS_PER_MS)

#define SECONDS_PER_TICK 0.01

bool formula_id(const struct operands *operands, struct fraction *value)
{
	value->top =
		operands->topology->units[operands->scope][operands->cpu->unit[operands->scope]].id;
	return true;
}

bool formula_amount(const struct operands *operands, struct fraction *value)
{
	value->top = operands->in[0].amount;
	return true;
}

bool formula_bits(const struct operands *operands, struct fraction *value)
{
	value->bits = operands->in[0].bits;
	return true;
}

bool formula_word(const struct operands *operands, struct fraction *value)
{
	value->top = (double)operands->in[0].bits;
	return operands->in[0].bits <= UINT8_MAX;
}

bool formula_millions(const struct operands *operands, struct fraction *value)
{
	value->top = operands->in[0].per_s / 1e6;
	return true;
}

bool formula_watts(const struct operands *operands, struct fraction *value)
{
	value->top = operands->in[0].per_s;
	return operands->in[0].seconds >= SHORTEST_POWER_S;
}

bool formula_level_joules(const struct operands *operands, struct fraction *value)
{
	value->top = operands->in[0].amount * operands->in[0].seconds;
	return true;
}

bool formula_summed_watts(const struct operands *operands, struct fraction *value)
{
	const struct operand *in = operands->in;

	value->top = in[0].per_s + in[1].per_s + in[2].per_s;
	return in[0].seconds >= SHORTEST_POWER_S;
}

bool formula_summed_joules(const struct operands *operands, struct fraction *value)
{
	const struct operand *in = operands->in;

	value->top = in[0].amount + in[1].amount + in[2].amount;
	return true;
}

/* A device's count may hold one step more than the interval. */
static double least_watts(const struct interval *interval, const char *name)
{
	const struct counter *counter = catalogue_find(interval->catalogue, name, "");
	const struct topology *topology = interval->catalogue->topology;
	double length_ns = (double)interval->length_ns, sum = 0;

	for (int unit = 0; counter->wanted && unit < topology->count[counter->scope]; unit++) {
		double watts =
			fmax(reading_rate(interval_reading(interval, counter, unit), counter), 0);

		if (counter->scope != SCOPE_DEVICE)
			sum += watts;
		else if (topology->devices[unit].is_dgpu)
			sum += watts * length_ns /
			       (length_ns + (double)topology->devices[unit].step_ns);
	}
	return sum;
}

bool parts_exceed(const struct interval *interval, double watts)
{
	return interval->length_ns >= SHORTEST_COMPARISON_NS &&
	       watts <= LEAST_SHARE_OF_PARTS * (least_watts(interval, "pkg_energy") +
						least_watts(interval, "device_energy"));
}

bool formula_whole_watts(const struct operands *operands, struct fraction *value)
{
	return formula_watts(operands, value) && !parts_exceed(operands->interval, value->top);
}

bool formula_whole_joules(const struct operands *operands, struct fraction *value)
{
	return formula_amount(operands, value) &&
	       !parts_exceed(operands->interval, operands->in[0].per_s);
}

bool formula_device_id(const struct operands *operands, struct fraction *value)
{
	value->text = operands->device->id;
	return true;
}

bool formula_device_name(const struct operands *operands, struct fraction *value)
{
	value->text = operands->device->name;
	return *value->text;
}

bool formula_device_bus(const struct operands *operands, struct fraction *value)
{
	value->text = operands->device->bus;
	return *value->text;
}

/* A card that drew anything did not sleep all the time. */
bool formula_device_state(const struct operands *operands, struct fraction *value)
{
	uint64_t bits = operands->in[0].bits;
	unsigned reasons = bits & THROTTLES_OF_CHIP;

	value->top = !reasons && bits & DEVICE_ASLEEP && operands->in[1].amount == 0 ? DEVICE_ASLEEP
										     : reasons;
	return true;
}

static bool percent(double share, double weight, struct fraction *value)
{
	value->top = 100 * (share < 1 ? share : 1) * weight;
	value->bottom = weight;
	return share <= IMPOSSIBLE_SHARE && weight > 0;
}

bool formula_time_pct(const struct operands *operands, struct fraction *value)
{
	return percent(operands->in[0].per_s, 1, value);
}

bool formula_residency(const struct operands *operands, struct fraction *value)
{
	const struct operand *ticks = &operands->in[0], *tsc = &operands->in[1];

	return percent(ticks->per_s / tsc->per_s, tsc->amount, value);
}

bool formula_summed_residency(const struct operands *operands, struct fraction *value)
{
	const struct operand *ticks = &operands->in[0], *tsc = &operands->in[1];

	value->top = 100 * ticks->per_s;
	value->bottom = tsc->per_s;
	return tsc->per_s > 0;
}

bool formula_microseconds_pct(const struct operands *operands, struct fraction *value)
{
	return percent(operands->in[0].per_s / 1e6, 1, value);
}

bool formula_microseconds_between(const struct operands *operands, struct fraction *value)
{
	value->top = (double)(operands->in[1].bits - operands->in[0].bits);
	return true;
}

/* Some processors count prefetches as misses but not as references; then there is no such share. */
bool formula_hit_pct(const struct operands *operands, struct fraction *value)
{
	const struct operand *references = &operands->in[0], *misses = &operands->in[1];
	double missed = misses->per_s / references->per_s;

	return missed <= 1 && percent(1 - missed, references->amount, value);
}

/* The C6 count of an Atom, such as a hybrid's efficient core, includes its C7. */
static bool is_atom(const struct operands *operands)
{
	return cpu_is_small(operands->cpu) || operands->topology->has_only_atoms;
}

bool formula_atom_c6(const struct operands *operands, struct fraction *value)
{
	const struct operand *c6 = &operands->in[0], *tsc = &operands->in[1],
			     *c7 = &operands->in[2];
	double deeper = is_atom(operands) ? c7->per_s : 0;

	return percent(fmax(c6->per_s - deeper, 0) / tsc->per_s, tsc->amount, value);
}

bool formula_derived_c1(const struct operands *operands, struct fraction *value)
{
	const struct operand *in = operands->in;
	double c7_per_s = is_atom(operands) ? 0 : in[4].per_s;
	double elsewhere = (in[0].per_s + in[2].per_s + in[3].per_s + c7_per_s) / in[1].per_s;

	return !in[3].is_lost && !in[4].is_lost && elsewhere <= IMPOSSIBLE_SHARE &&
	       percent(elsewhere < 1 ? 1 - elsewhere : 0, in[1].amount, value);
}

/* Weighted by busy time. */
bool formula_busy_mhz(const struct operands *operands, struct fraction *value)
{
	const struct operand *aperf = &operands->in[0], *mperf = &operands->in[1],
			     *tsc = &operands->in[2];

	value->top = tsc->per_s / 1e6 * aperf->per_s * mperf->seconds;
	value->bottom = mperf->amount;
	return mperf->amount > 0 && aperf->amount > 0;
}

/* Where cpufreq gives no base frequency, the TSC runs at it. */
bool formula_turbo(const struct operands *operands, struct fraction *value)
{
	int base_khz = operands->cpu->base_khz;

	if (!formula_busy_mhz(operands, value))
		return false;
	value->top /= base_khz ? base_khz / 1e3 : operands->in[2].per_s / 1e6;
	return operands->in[2].amount > 0;
}

/* Weighted by the reference count, which stands still while the CPU sleeps. */
bool formula_feedback_mhz(const struct operands *operands, struct fraction *value)
{
	value->top = operands->in[0].amount / 1e6;
	value->bottom = operands->in[1].amount;
	return value->top > 0 && value->bottom > 0;
}

bool formula_ipc(const struct operands *operands, struct fraction *value)
{
	const struct operand *instructions = &operands->in[0], *cycles = &operands->in[1];

	value->top = instructions->per_s * cycles->seconds;
	value->bottom = cycles->amount;
	return value->top > 0 && value->top < IMPOSSIBLE_IPC * value->bottom;
}

/* A PPERF that stands still is not implemented. */
bool formula_scalability(const struct operands *operands, struct fraction *value)
{
	return operands->in[0].amount > 0 && formula_residency(operands, value);
}

bool formula_tick_share(const struct operands *operands, struct fraction *value)
{
	const struct operand *in = operands->in;
	double all = in[0].amount + in[1].amount + in[2].amount;

	return percent(in[0].amount / all, all, value);
}

/* Time that was carried over from an earlier sleep must not make a busy CPU look idle. */
bool formula_unwoken_state(const struct operands *operands, struct fraction *value)
{
	const struct operand *time = &operands->in[0], *idle = &operands->in[1],
			     *busy = &operands->in[2];
	double most = 1;

	if (idle_is_unaccounted(operands->interval, operands->cpu->unit[SCOPE_CPU], idle->amount))
		return false;
	if (idle->known && busy->amount > 0)
		most = (idle->amount + 2 * SECONDS_PER_TICK) / (idle->amount + busy->amount);
	return percent(fmin(time->per_s, most), 1, value);
}

/* A limit that is either off or locked is taken to bind, unless the draw is well above it. */
bool formula_limit(const struct operands *operands, struct fraction *value)
{
	if (!formula_watts(operands, value))
		return false;
	const struct operand *lowest = &operands->in[1], *enabled = &operands->in[2];
	bool is_refuted = enabled->known && value->top > IMPOSSIBLE_SHARE * lowest->per_s;

	value->top *= 100;
	value->bottom = (is_refuted ? enabled : lowest)->per_s;
	return value->bottom > 0;
}

bool formula_nanojoules(const struct operands *operands, struct fraction *value)
{
	if (!formula_watts(operands, value))
		return false;
	value->top *= 1e9;
	value->bottom = operands->in[1].per_s;
	return value->bottom > 0;
}

bool formula_throttle(const struct operands *operands, struct fraction *value)
{
	const struct operand *in = operands->in;
	unsigned found = throttle_decode(&(struct throttle_signs){ .status = in[0].bits,
								   .reasons = in[1].bits,
								   .limited_share = in[2].per_s,
								   .events = in[3].amount });

	found |= operands->interval->throttles[operands->cpu->unit[SCOPE_DIE]] & THROTTLES_OF_CHIP;
	value->top = found;
	return found || !in[2].is_lost;
}

const char *throttle_word(unsigned reasons)
{
	static const char *const words[] = {
		"none",    "thermal",         "power",         "thermal+power",
		"prochot", "thermal+prochot", "power+prochot", "thermal+power+prochot",
	};

	return reasons == THROTTLE_MEMORY ? "memory" : words[reasons & THROTTLES_OF_CHIP];
}

const char *device_state_word(unsigned state)
{
	return state == DEVICE_ASLEEP ? "asleep" : throttle_word(state);
}
