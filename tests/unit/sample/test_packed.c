/* Packing an interval loses nothing. */
#include "check.h"

#include "sample/packed.h"

enum { N_UNITS = 40, N_SLOTS = 2 * N_UNITS };

static struct reading random_reading(uint64_t *seed)
{
	struct reading reading = { .elapsed_ns = (int64_t)random_below(seed, INT64_MAX),
				   .state = random_below(seed, READING_LOST + 1) };
	const double values[] = { 0, -0.0, 1, 0.5, -3, 0x1p53, 1e30, random_bits(seed) };

	reading.value = values[random_below(seed, ARRAY_SIZE(values))];
	if (!random_below(seed, 4))
		reading.bits = random_below(seed, UINT64_MAX);
	return reading;
}

TEST(random_readings_come_back_bit_for_bit)
{
	struct topology topology = { .count[SCOPE_CPU] = N_UNITS, .count[SCOPE_DIE] = 1 };
	struct counter first = { .scope = SCOPE_CPU },
		       second = { .scope = SCOPE_CPU, .slot = N_UNITS };
	struct catalogue catalogue = { &topology, .wanted = (struct counter *[]){ &first, &second },
				       .n_wanted = 2 };
	struct text packed = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		struct reading in[N_SLOTS], out[N_SLOTS] = { 0 };
		uint8_t presence[N_UNITS] = { CPU_ONLINE, CPU_OFFLINE }, presence_out[N_UNITS];
		uint8_t throttle = round % 8, throttle_out = 0;

		for (int i = 0; i < N_SLOTS; i++)
			in[i] = i && random_below(&seed, 2) ? in[i - 1] : random_reading(&seed);
		text_clear(&packed);
		interval_pack(&packed,
			      &(struct interval){ .presence = presence,
						  .throttles = &throttle,
						  .readings = in },
			      &catalogue);
		interval_unpack(&(struct interval){ .presence = presence_out,
						    .throttles = &throttle_out,
						    .readings = out },
				(uint8_t *)packed.bytes, &catalogue);
		assert_memory_equal(presence, presence_out, N_UNITS);
		assert_int_equal(throttle, throttle_out);
		for (int i = 0; i < N_SLOTS; i++)
			assert_true(in[i].bits == out[i].bits && in[i].state == out[i].state &&
				    in[i].elapsed_ns == out[i].elapsed_ns);
	}
	text_free(&packed);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		random_readings_come_back_bit_for_bit) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
