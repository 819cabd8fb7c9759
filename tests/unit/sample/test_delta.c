/* Seeded properties of deltas and of merging. */
#include "check.h"

#include "sample/delta.h"

#include <math.h>

enum { ROUNDS = 20000 };

static const struct counter energy = { .scope = SCOPE_PACKAGE, .scale = 1e-6, .max_per_s = 2000 };
static const struct counter cycles = { .scale = 1, .max_per_s = 2e10 };

static struct reading over_a_second(const struct counter *counter, uint64_t from, struct raw after)
{
	struct raw before = { .value = from, .range = after.range, .valid = true };
	struct span span = { .length_ns = NS_PER_S, .passed_ns = NS_PER_S };
	struct reading reading;

	after.at_ns = NS_PER_S;
	after.valid = true;
	delta_between(&reading, counter, &before, &after, &span, &(struct history){ 0 });
	return reading;
}

TEST(a_rise_is_exact_across_a_wrap_at_any_range)
{
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t range = 65532610987 + random_below(&seed, 200000000000);
		uint64_t from = range - 1 - random_below(&seed, 2000000000);
		uint64_t rise = random_below(&seed, 2000000000);
		struct reading reading = over_a_second(
			&energy, from,
			(struct raw){ .value = (from + rise) % range, .range = range });

		assert_int_equal(reading.state, READING_WHOLE);
		assert_true(reading.value == (double)rise);
	}
}

TEST(a_64_bit_count_loses_no_digit_even_as_it_wraps)
{
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t from = UINT64_MAX - (random_below(&seed, UINT64_MAX) >> round % 64);
		uint64_t rise = random_below(&seed, 5000000000);

		assert_true(
			over_a_second(&cycles, from, (struct raw){ .value = from + rise }).value ==
			(double)rise);
	}
}

TEST(a_fall_is_lost_whether_or_not_the_range_is_known)
{
	uint64_t seed = 3;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t from = 1 + random_below(&seed, 60000000000);
		struct raw after = { .value = random_below(&seed, from),
				     .range = round % 2 ? 65532610987 : 0 };
		struct reading reading = over_a_second(&energy, from, after);

		assert_int_equal(reading.state, READING_LOST);
		assert_int_equal(reading.elapsed_ns, 0);
	}
}

TEST(a_multiplexed_count_is_scaled_by_the_time_that_it_ran)
{
	uint64_t seed = 4;

	for (int round = 0; round < ROUNDS; round++) {
		int64_t ran_ns = NS_PER_S - (int64_t)random_below(&seed, 9 * NS_PER_S / 10);
		struct raw after = { .value = 3 * ran_ns, .stopped_ns = NS_PER_S - ran_ns };

		assert_true(over_a_second(&cycles, 0, after).value == 3e9);
	}
}

TEST(a_poll_comes_before_the_fastest_counter_can_wrap)
{
	uint64_t seed = 5;

	for (int round = 0; round < ROUNDS; round++) {
		struct raw raw = { .range = 1000000000 +
					    (random_below(&seed, 1000000000000) >> round % 10) };
		double lap_s = (double)raw.range * energy.scale / energy.max_per_s;

		assert_true(to_seconds(delta_poll_period_ns(&energy, &raw)) < lap_s);
	}
}

TEST(time_credited_late_never_exceeds_an_interval_or_the_truth)
{
	static const struct counter sleep = { .scale = 1e-6, .traits = COUNTER_CREDITED_LATE };
	struct span span = { .length_ns = NS_PER_S, .passed_ns = NS_PER_S };
	struct raw before = { .valid = true }, after = before;
	struct history history = { 0 };
	uint64_t seed = 6, slept_us = 0;
	double shown_us = 0;

	for (int round = 0; round < ROUNDS; round++, before = after) {
		bool is_winding_down = round > ROUNDS - 100;
		struct reading reading;

		slept_us += is_winding_down ? 0 : random_below(&seed, 1000000);
		after.value = is_winding_down || !random_below(&seed, 4) ? slept_us : after.value;
		after.at_ns += NS_PER_S;
		assert_int_equal(delta_between(&reading, &sleep, &before, &after, &span, &history),
				 0);
		shown_us += reading.value;
		assert_true(reading.value >= 0 && reading.value <= 1e6 &&
			    shown_us <= (double)slept_us);
	}
	assert_true(shown_us == (double)slept_us);
}

enum { COUNT, MEAN, PEAK, FLAGS, N_KINDS };

struct truth {
	double sum, weighted, peak;
	uint64_t bits;
	int64_t measured_ns;
	bool any_lost;
};

static void want_one_of_each_kind(struct catalogue *catalogue, struct topology *topology)
{
	static const char *const names[N_KINDS] = { "irq", "frequency", "core_temp",
						    "core_status" };

	topology_init(topology, 1);
	topology_add(topology, &(struct cpu){ 0 }, (int[N_SCOPES]){ 0 });
	catalogue_init(catalogue, topology);
	for (int kind = 0; kind < N_KINDS; kind++)
		catalogue_find(catalogue, names[kind], "")->wanted = true;
	catalogue_lay_out(catalogue);
	for (int kind = 0; kind < N_KINDS; kind++)
		assert_int_equal(catalogue_find(catalogue, names[kind], "")->slot, kind);
}

static void make_step(struct interval *step, struct truth *truth, uint64_t *seed)
{
	double value = (double)random_below(seed, 1000) - 900;
	uint64_t bit = UINT64_C(1) << random_below(seed, 64);
	bool is_lost = !random_below(seed, 20);

	step->length_ns = 1 + (int64_t)random_below(seed, NS_PER_S);
	for (int kind = 0; kind < N_KINDS; kind++)
		step->readings[kind] =
			is_lost ? (struct reading){ .state = READING_LOST }
				: (struct reading){ { value }, step->length_ns, READING_WHOLE };
	truth->any_lost |= is_lost;
	if (is_lost)
		return;
	step->readings[FLAGS].bits = bit;
	truth->sum += value;
	truth->weighted += value * (double)step->length_ns;
	truth->peak = truth->measured_ns ? fmax(truth->peak, value) : value;
	truth->bits |= bit;
	truth->measured_ns += step->length_ns;
}

TEST(merging_in_any_grouping_gives_the_sum_the_mean_the_peak_and_the_flags)
{
	struct topology topology;
	struct catalogue catalogue;
	struct interval step, part, all;
	uint64_t seed = 7;

	want_one_of_each_kind(&catalogue, &topology);
	interval_init(&step, &catalogue);
	interval_init(&part, &catalogue);
	interval_init(&all, &catalogue);
	for (int round = 0; round < 500; round++) {
		struct truth truth = { 0 };

		interval_clear(&all, &catalogue);
		for (int left = 12; left; left--) {
			make_step(&step, &truth, &seed);
			interval_merge(&part, &step, &catalogue);
			if (left > 1 && random_below(&seed, 3))
				continue;
			interval_merge(&all, &part, &catalogue);
			interval_clear(&part, &catalogue);
		}
		assert_true(all.readings[COUNT].value == truth.sum);
		assert_true(fabs(all.readings[MEAN].value -
				 truth.weighted / (double)truth.measured_ns) < 1e-9);
		assert_true(all.readings[PEAK].value == truth.peak);
		assert_true(all.readings[FLAGS].bits == truth.bits);
		assert_int_equal(all.readings[COUNT].elapsed_ns, truth.measured_ns);
		assert_int_equal(interval_is_complete(&all, &catalogue), !truth.any_lost);
	}
	interval_free(&step);
	interval_free(&part);
	interval_free(&all);
	catalogue_free(&catalogue);
	topology_free(&topology);
}

static struct raw random_raw(uint64_t *seed, const struct raw *before)
{
	struct raw raw = { .value = before->value + random_below(seed, 24000000000) - 1000000000,
			   .at_ns = before->at_ns + NS_PER_S -
				    (int64_t)random_below(seed, 6 * NS_PER_MS),
			   .stopped_ns = before->stopped_ns,
			   .valid = random_below(seed, 10) };

	raw.stopped_ns += random_below(seed, 10) ? 0 : (int64_t)random_below(seed, NS_PER_S);
	raw.range = random_below(seed, 10) ? 0 : UINT64_C(1) << 32;
	return raw;
}

TEST(the_short_cut_for_plain_counts_takes_only_what_the_long_way_agrees_with)
{
	struct raw before = { 0 };
	uint64_t seed = 8;
	int n_taken = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct span span = { NS_PER_S, round % 10 ? 0 : NS_PER_S / 2, NS_PER_S };
		struct raw after = random_raw(&seed, &before);
		struct reading quick, careful;

		delta_between(&careful, &cycles, &before, &after, &span, &(struct history){ 0 });
		if (delta_run(&quick, &cycles, &before, &after, &span, 1)) {
			assert_true(quick.value == careful.value && quick.state == careful.state &&
				    quick.elapsed_ns == careful.elapsed_ns);
			n_taken++;
		}
		before = after;
	}
	assert_in_range(n_taken, ROUNDS / 10, ROUNDS * 9 / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rise_is_exact_across_a_wrap_at_any_range),
		cmocka_unit_test(a_64_bit_count_loses_no_digit_even_as_it_wraps),
		cmocka_unit_test(a_fall_is_lost_whether_or_not_the_range_is_known),
		cmocka_unit_test(a_multiplexed_count_is_scaled_by_the_time_that_it_ran),
		cmocka_unit_test(a_poll_comes_before_the_fastest_counter_can_wrap),
		cmocka_unit_test(time_credited_late_never_exceeds_an_interval_or_the_truth),
		cmocka_unit_test(
			merging_in_any_grouping_gives_the_sum_the_mean_the_peak_and_the_flags),
		cmocka_unit_test(
			the_short_cut_for_plain_counts_takes_only_what_the_long_way_agrees_with),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
