#include "column/quantity.h"

#include <sys/param.h>

/* All that a dead energy counter has to show is the moment before it was found out. */
static bool has_a_part(const struct reading *reading, const struct counter *counter)
{
	return reading->elapsed_ns && (reading->value > 0 || !(counter->traits & COUNTER_RESTLESS));
}

static void judge(struct quantity *quantity, const struct reading *reading, bool takes_part)
{
	enum validity in_part = takes_part ? KNOWN_IN_PART : NOT_KNOWN;

	quantity->for_amount = reading->state == READING_ABSENT ? NOT_A_MEMBER : in_part;
	quantity->for_rate = reading->state == READING_SHORT ? KNOWN : quantity->for_amount;
	if (quantity->for_rate < KNOWN)
		quantity->operand = (struct operand){ .is_lost = quantity->for_rate == NOT_KNOWN };
}

void quantities_convert(struct quantity *quantities, const struct counter *counter,
			const struct interval *interval, const struct topology *topology,
			bool takes_part)
{
	const struct reading *reading = interval_reading(interval, counter, 0);
	struct quantity *end = quantities + topology->count[counter->scope];

	if (!reading)
		return;
	for (struct quantity *quantity = quantities; quantity < end; quantity++, reading++) {
		quantity->operand =
			(struct operand){ .amount = reading_scaled(reading, counter),
					  .per_s = reading_scaled_per_s(reading, counter),
					  .seconds = to_seconds(reading->elapsed_ns),
					  .bits = reading->bits,
					  .known = true };
		quantity->for_rate = quantity->for_amount = KNOWN;
		if (reading->state != READING_WHOLE)
			judge(quantity, reading, takes_part && has_a_part(reading, counter));
	}
}

static enum validity validity_of_sum(enum validity sum, enum validity part)
{
	return sum == NOT_KNOWN || part == NOT_KNOWN ? NOT_KNOWN : MAX(sum, part);
}

static void add_part(struct quantity *sum, const struct quantity *part, bool is_left_out)
{
	sum->for_rate = validity_of_sum(sum->for_rate, is_left_out ? NOT_KNOWN : part->for_rate);
	sum->for_amount =
		validity_of_sum(sum->for_amount, is_left_out ? NOT_KNOWN : part->for_amount);
	sum->operand.known = sum->for_rate >= KNOWN;
	sum->operand.is_lost = sum->for_rate == NOT_KNOWN;
	sum->operand.amount += part->operand.amount;
	sum->operand.per_s += part->operand.per_s;
	sum->operand.seconds = MAX(sum->operand.seconds, part->operand.seconds);
}

void quantities_sum(struct quantity *sums, enum scope wider, const struct quantity *parts,
		    enum scope scope, const struct interval *interval,
		    const struct topology *topology)
{
	memset(sums, 0, topology->count[wider] * sizeof(*sums));
	for (int unit = 0; unit < topology->count[scope]; unit++)
		add_part(&sums[topology_parent(topology, scope, unit, wider)], &parts[unit],
			 scope == SCOPE_CPU && !topology->units[scope][unit].watched &&
				 interval->presence[unit] & CPU_ONLINE);
}

void quantities_sum_devices(struct quantity *sum, const struct quantity *parts, enum device_set set,
			    const struct topology *topology)
{
	*sum = (struct quantity){ 0 };
	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
		if (topology_device_is_in(topology, unit, set))
			add_part(sum, &parts[unit], parts[unit].for_rate == NOT_A_MEMBER);
}
