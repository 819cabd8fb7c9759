/* What the batteries hold, and what they deliver while the machine runs on them alone. */
#include "source/source.h"
#include "source/supplies.h"

#include <errno.h>

#define JOULES_PER_UWH 3.6e-3

static enum availability probe_supplies(const struct supplies *supplies, struct counter *counter,
					bool is_power)
{
	if (!supplies->n_batteries) {
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "this machine has no battery");
		return UNAVAILABLE;
	}
	int64_t value = is_power ? supplies_draw_uw(supplies) : supplies_energy_uwh(supplies);

	if (value < 0)
		reason_give(&counter->why, OBSTACLE_FAULT, "", "the battery does not report its %s",
			    is_power ? "power" : "charge");
	else if (is_power && !value)
		reason_give(&counter->why, OBSTACLE_ABSENT, "unplug the charger",
			    "the machine is not running on its battery");
	else
		return AVAILABLE;
	return FAILING;
}

static enum availability probe(struct source *source, struct counter *counter)
{
	bool is_power = counter_is(counter, "battery_power");
	struct supplies supplies;

	if (!is_power && !counter_is(counter, "battery_energy"))
		return UNAVAILABLE;
	counter->scope = SCOPE_SYSTEM;
	counter->scale = is_power ? 1e-6 : JOULES_PER_UWH;
	supplies_open(&supplies, source->context->root);
	enum availability verdict = probe_supplies(&supplies, counter, is_power);

	supplies_close(&supplies);
	return verdict;
}

static void close_supplies(struct source *source)
{
	supplies_close(source->state);
}

static void open_supplies(struct source *source, struct raw *latest)
{
	(void)latest;
	supplies_close(source->state);
	supplies_open(source->state, source->context->root);
}

static bool read_supplies(struct source *source, struct raw *snapshot)
{
	bool intact = true;

	for (size_t i = 0; i < source->n_counters; i++) {
		const struct counter *counter = source->counters[i];
		bool is_power = counter_is(counter, "battery_power");
		int64_t value = (is_power ? supplies_draw_uw : supplies_energy_uwh)(source->state);

		snapshot[counter->slot] = (struct raw){ .value = value,
							.at_ns = clock_raw_ns(),
							.valid = value >= is_power,
							.error = value < 0 ? (int)value : 0 };
		if (is_power && !value) {
			snapshot[counter->slot].error = ERROR_EXPLAINED;
			if (counter->availability == AVAILABLE)
				notices_once(source->context->notices,
					     "the battery's power is missing while a charger is "
					     "plugged in");
		}
		intact &= value != -ENODEV;
	}
	return intact;
}

const struct source_ops battery_source = {
	.name = "power_supply",
	.state_size = sizeof(struct supplies),
	.probe = probe,
	.attach = open_supplies,
	.read = read_supplies,
	.close = close_supplies,
};
