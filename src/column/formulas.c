/* The arithmetic of the columns, for one unit at a time. */
#include "column/formulas.h"

/* Counters that are read a moment apart can make a share of slightly over 1, but not of this. */
#define IMPOSSIBLE_SHARE 1.1

/* No core retires this many in a cycle: the two counts were read too far apart. */
#define IMPOSSIBLE_IPC 16

/* RAPL steps about once a millisecond, so over less than this a step is no rate at all. */
#define SHORTEST_POWER_S 0.0005

/* Over a shorter time, a meter and its parts are read too far apart to compare. */
#define SHORTEST_COMPARISON_NS (90 * NS_PER_MS)

static struct fraction value_if(bool has_value, double value)
{
	return (struct fraction){ { value }, has_value };
}

struct fraction formula_id(const struct operands *of)
{
	int id = of->topology->units[of->by][of->cpu->unit[of->by]].id;

	return value_if(id >= 0, id);
}

struct fraction formula_amount(const struct operands *of)
{
	return value_if(true, of->in[0].amount + of->in[1].amount + of->in[2].amount);
}

struct fraction formula_bits(const struct operands *of)
{
	return (struct fraction){ { .bits = of->in[0].bits }, 1 };
}

struct fraction formula_word(const struct operands *of)
{
	return value_if(of->in[0].bits <= UINT8_MAX, (double)of->in[0].bits);
}

struct fraction formula_millions(const struct operands *of)
{
	return value_if(true, of->in[0].per_s / 1e6);
}

static bool has_power(const struct operands *of)
{
	return of->in[0].seconds >= SHORTEST_POWER_S;
}

struct fraction formula_watts(const struct operands *of)
{
	return value_if(has_power(of), of->in[0].per_s + of->in[1].per_s + of->in[2].per_s);
}

struct fraction formula_level_joules(const struct operands *of)
{
	return value_if(true, of->in[0].amount * of->in[0].seconds);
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

struct fraction formula_whole_watts(const struct operands *of)
{
	return value_if(has_power(of) && !parts_exceed(of->interval, of->in[0].per_s),
			of->in[0].per_s);
}

struct fraction formula_whole_joules(const struct operands *of)
{
	return value_if(!parts_exceed(of->interval, of->in[0].per_s), of->in[0].amount);
}

struct fraction formula_device_id(const struct operands *of)
{
	return (struct fraction){ { .text = of->device->id }, 1 };
}

struct fraction formula_device_name(const struct operands *of)
{
	return (struct fraction){ { .text = of->device->name }, *of->device->name != '\0' };
}

struct fraction formula_device_bus(const struct operands *of)
{
	return (struct fraction){ { .text = of->device->bus }, *of->device->bus != '\0' };
}

/* A card that drew anything did not sleep all the time. */
struct fraction formula_device_state(const struct operands *of)
{
	unsigned reasons = of->in[0].bits & THROTTLES_OF_CHIP;
	bool has_slept = of->in[0].bits & DEVICE_ASLEEP && of->in[1].amount == 0;

	return value_if(true, reasons ? reasons : has_slept * DEVICE_ASLEEP);
}

static struct fraction percent(double share, double weight)
{
	return (struct fraction){ { 100 * (share < 1 ? share : 1) * weight },
				  share <= IMPOSSIBLE_SHARE ? weight : 0 };
}

struct fraction formula_time_pct(const struct operands *of)
{
	return percent(of->in[0].per_s, 1);
}

struct fraction formula_residency(const struct operands *of)
{
	return percent(of->in[0].per_s / of->in[1].per_s, of->in[1].amount);
}

struct fraction formula_summed_residency(const struct operands *of)
{
	return (struct fraction){ { 100 * of->in[0].per_s }, of->in[1].per_s };
}

struct fraction formula_microseconds_pct(const struct operands *of)
{
	return percent(of->in[0].per_s / 1e6, 1);
}

struct fraction formula_microseconds_between(const struct operands *of)
{
	return value_if(true, (double)(of->in[1].bits - of->in[0].bits));
}

/* Some processors count prefetches as misses but not as references; then there is no such share. */
struct fraction formula_hit_pct(const struct operands *of)
{
	double missed = of->in[1].per_s / of->in[0].per_s;

	return percent(1 - missed, missed <= 1 ? of->in[0].amount : 0);
}

/* The C6 count of an Atom, such as a hybrid's efficient core, includes its C7. */
static bool is_atom(const struct operands *of)
{
	return cpu_is_small(of->cpu) || of->topology->has_only_atoms;
}

struct fraction formula_atom_c6(const struct operands *of)
{
	const struct operand *c6 = &of->in[0], *tsc = &of->in[1], *c7 = &of->in[2];

	return percent(fmax(c6->per_s - (is_atom(of) ? c7->per_s : 0), 0) / tsc->per_s,
		       tsc->amount);
}

struct fraction formula_derived_c1(const struct operands *of)
{
	const struct operand *in = of->in;
	double c7_per_s = is_atom(of) ? 0 : in[4].per_s;
	double elsewhere = (in[0].per_s + in[2].per_s + in[3].per_s + c7_per_s) / in[1].per_s;
	bool is_known = !in[3].is_lost && !in[4].is_lost && elsewhere <= IMPOSSIBLE_SHARE;

	return percent(elsewhere < 1 ? 1 - elsewhere : 0, is_known ? in[1].amount : 0);
}

/* Weighted by busy time. */
struct fraction formula_busy_mhz(const struct operands *of)
{
	const struct operand *aperf = &of->in[0], *mperf = &of->in[1], *tsc = &of->in[2];

	return (struct fraction){ { tsc->per_s / 1e6 * aperf->per_s * mperf->seconds },
				  aperf->amount > 0 ? mperf->amount : 0 };
}

/* Where cpufreq gives no base frequency, the TSC runs at it. */
struct fraction formula_turbo(const struct operands *of)
{
	struct fraction mhz = formula_busy_mhz(of);
	double base_mhz = of->cpu->base_khz ? of->cpu->base_khz / 1e3 : of->in[2].per_s / 1e6;

	return (struct fraction){ { mhz.top / base_mhz }, of->in[2].amount > 0 ? mhz.bottom : 0 };
}

/* Weighted by the reference count, which stands still while the CPU sleeps. */
struct fraction formula_feedback_mhz(const struct operands *of)
{
	return (struct fraction){ { of->in[0].amount / 1e6 },
				  of->in[0].amount > 0 ? of->in[1].amount : 0 };
}

struct fraction formula_ipc(const struct operands *of)
{
	double instructions = of->in[0].per_s * of->in[1].seconds, cycles = of->in[1].amount;
	bool is_possible = instructions > 0 && instructions < IMPOSSIBLE_IPC * cycles;

	return (struct fraction){ { instructions }, is_possible ? cycles : 0 };
}

/* A PPERF that stands still is not implemented. */
struct fraction formula_scalability(const struct operands *of)
{
	return of->in[0].amount > 0 ? formula_residency(of) : (struct fraction){ 0 };
}

struct fraction formula_tick_share(const struct operands *of)
{
	double all = of->in[0].amount + of->in[1].amount + of->in[2].amount;

	return percent(of->in[0].amount / all, all);
}

/* Time that was carried over from an earlier sleep must not make a busy CPU look idle. */
struct fraction formula_unwoken_state(const struct operands *of)
{
	const struct operand *time = &of->in[0], *idle = &of->in[1], *busy = &of->in[2];
	double most = 1;

	if (idle->known && busy->amount > 0)
		most = (idle->amount + 2 * SECONDS_PER_TICK) / (idle->amount + busy->amount);
	return percent(fmin(time->per_s, most),
		       !idle_is_unaccounted(of->interval, of->cpu->unit[SCOPE_CPU], idle->amount));
}

/* A limit that is either off or locked is taken to bind, unless the draw is well above it. */
struct fraction formula_limit(const struct operands *of)
{
	const struct operand *lowest = &of->in[1], *enabled = &of->in[2];
	bool is_refuted = enabled->known && of->in[0].per_s > IMPOSSIBLE_SHARE * lowest->per_s;
	double limit_w = (is_refuted ? enabled : lowest)->per_s;

	return (struct fraction){ { of->in[0].per_s * 100 }, has_power(of) ? limit_w : 0 };
}

struct fraction formula_nanojoules(const struct operands *of)
{
	return (struct fraction){ { of->in[0].per_s * 1e9 }, has_power(of) ? of->in[1].per_s : 0 };
}

struct fraction formula_throttle(const struct operands *of)
{
	struct throttle_signs signs = { .status = of->in[0].bits,
					.reasons = of->in[1].bits,
					.limited_share = of->in[2].per_s,
					.events = of->in[3].amount };
	unsigned found = throttle_decode(&signs) |
			 (of->interval->throttles[of->cpu->unit[SCOPE_DIE]] & THROTTLES_OF_CHIP);

	return value_if(found || !of->in[2].is_lost, found);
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
