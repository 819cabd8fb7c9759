/* Intervals through a recording and back, and the thinning of charts. */
#include "base/units.h"
#include "format/timeline.h"
#include "recording/reader.h"
#include "recording/syntax.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

#define CPU(n)                                                                            \
	"{'cpu':" #n ",'kind':'plain','base_khz':0,'core':[" #n ",0,0],'module':[0,0,0]," \
	"'die':[0,0,0],'package':[0,0,0]}"
#define COUNTER(kind)                                                                      \
	"{'name':'" kind "','variant':'','recorded':true,'kind':'" kind "','scope':'cpu'," \
	"'scale':1,'source':'test'}"

// clang-format off
static const char header[] =
	"{'type':'header','format':'pwrstat','version':1,'period_ns':'0','start_ns':'0',"
	"'machine':{'processor':{'name':'','vendor':'','maker':'other','family':0,'model':0,"
	"'stepping':0,'base_mhz':0,'max_mhz':0,'features':[]},'possible_cpus':2,"
	"'cpus':[" CPU(0) "," CPU(1) "]},'counters':[" COUNTER("delta") "," COUNTER("mean") ","
	COUNTER("peak") "," COUNTER("flags") "," COUNTER("last") "]}\n";
// clang-format on

static uint64_t roll(uint64_t *dice)
{
	*dice ^= *dice << 13;
	*dice ^= *dice >> 7;
	return *dice ^= *dice << 17;
}

static struct catalogue *open_reader(struct pwr_reader *reader)
{
	struct pwr_counters *counters = &reader->recording.counters;

	for (const char *at = header; *at; at++) {
		assert_int_equal(pwr_reader_next(reader), PWR_NEED_INPUT);
		pwr_reader_feed(reader, *at == '\'' ? "\"" : at, 1);
	}
	assert_int_equal(pwr_reader_next(reader), PWR_HEADER);
	for (size_t i = 0; i < counters->n_recorded; i++)
		counters->recorded[i]->wanted = true;
	catalogue_lay_out(&counters->catalogue);
	return &counters->catalogue;
}

static struct reading any_reading(uint64_t *dice, enum counter_kind kind, int64_t length_ns)
{
	struct reading reading = { .state = roll(dice) % (READING_LOST + 1) };

	if (reading.state == READING_ABSENT || (reading.state >= READING_OWED && roll(dice) % 2))
		return reading;
	reading.elapsed_ns = roll(dice) % 2 ? length_ns : 1 + (int64_t)(roll(dice) >> 14);
	reading.bits = roll(dice);
	reading.bits >>= roll(dice) % 64;
	if (kind < KIND_FLAGS)
		reading.value = (double)reading.bits;
	if (kind == KIND_MEAN && reading.value > 0)
		reading.value /= -3;
	return reading;
}

static void make_next(struct interval *interval, const struct catalogue *catalogue, uint64_t *dice)
{
	interval->length_ns = 1 + (int64_t)(roll(dice) >> 14);
	interval->end_ns += interval->length_ns;
	interval->end_epoch_ns = (int64_t)(roll(dice) >> 1);
	interval->on_demand = roll(dice) % 2;
	for (int cpu = 0; cpu < 2; cpu++)
		interval->presence[cpu] = 1 + roll(dice) % 3;
	for (int slot = 0; slot < catalogue->n_slots; slot++)
		interval->readings[slot] =
			any_reading(dice, catalogue->wanted[slot / 2]->kind, interval->length_ns);
}

static void assert_same(const struct interval *found, const struct interval *written, int n_slots)
{
	assert_int_equal(found->end_epoch_ns, written->end_epoch_ns);
	assert_int_equal(found->end_ns, written->end_ns);
	assert_int_equal(found->length_ns, written->length_ns);
	assert_int_equal(found->on_demand, written->on_demand);
	assert_memory_equal(found->presence, written->presence, 2);
	for (int slot = 0; slot < n_slots; slot++) {
		assert_int_equal(found->readings[slot].bits, written->readings[slot].bits);
		assert_int_equal(found->readings[slot].state, written->readings[slot].state);
		assert_int_equal(found->readings[slot].elapsed_ns,
				 written->readings[slot].elapsed_ns);
	}
}

static void every_bit_of_an_interval_survives(void **state)
{
	struct pwr_reader reader = { 0 };
	struct catalogue *catalogue = open_reader(&reader);
	struct interval written;
	struct text line = { 0 };
	uint64_t dice = 1;

	(void)state;
	interval_init(&written, catalogue);
	for (int i = 0; i < 1000; i++) {
		make_next(&written, catalogue, &dice);
		text_clear(&line);
		pwr_add_interval(&line, &written, NULL, catalogue);
		pwr_reader_feed(&reader, line.bytes, line.length);
		assert_int_equal(pwr_reader_next(&reader), PWR_INTERVAL);
		assert_same(reader.interval, &written, catalogue->n_slots);
	}
	text_free(&line);
	interval_free(&written);
	pwr_reader_free(&reader);
}

static void no_changed_byte_gives_another_interval(void **state)
{
	struct pwr_reader reader = { 0 };
	struct catalogue *catalogue = open_reader(&reader);
	struct interval written;
	struct text line = { 0 };
	uint64_t dice = 2;
	int n_warnings = 0;

	(void)state;
	interval_init(&written, catalogue);
	for (int i = 0; i < 2000; i++) {
		make_next(&written, catalogue, &dice);
		text_clear(&line);
		pwr_add_interval(&line, &written, NULL, catalogue);
		line.bytes[roll(&dice) % (line.length - 1)] ^= 1;
		pwr_reader_feed(&reader, line.bytes, line.length);
		for (enum pwr_event event; (event = pwr_reader_next(&reader)) != PWR_NEED_INPUT;) {
			n_warnings += event == PWR_WARNING;
			if (event == PWR_INTERVAL && reader.interval != &reader.lost)
				assert_same(reader.interval, &written, catalogue->n_slots);
		}
	}
	assert_in_range(n_warnings, 1900, 2000);
	text_free(&line);
	interval_free(&written);
	pwr_reader_free(&reader);
}

/* A test vector of FNV-1a's authors. */
static void the_checksum_is_the_one_that_the_manual_names(void **state)
{
	struct text line = { 0 };

	(void)state;
	text_add(&line, "foobar");
	pwr_seal_line(&line, 0);
	assert_string_equal(text_string(&line), "foobar,\"check\":\"bf9cf968\"}\n");
	text_free(&line);
}

static void thinning_keeps_the_mean_the_extremes_and_the_gap(void **state)
{
	enum { LAST = 100003, PEAK_AT = 31337, DIP_AT = 777, GAP_AT = 65537 };
	struct timeline timeline;

	(void)state;
	timeline_init(&timeline, 1, 100);
	for (int second = 1; second <= LAST; second++) {
		timeline_advance(&timeline, &(struct interval){ .end_ns = second * NS_PER_S,
								.length_ns = NS_PER_S });
		struct cell cell = { .value = second == PEAK_AT  ? 90
					      : second == DIP_AT ? 10
								 : 50,
				     .state = second == GAP_AT ? CELL_MISSING : CELL_VALUE };

		timeline_add(&timeline, 0, cell, 1);
	}
	struct point whole = timeline_whole(&timeline, 0);

	assert_int_equal(timeline.samples_per_slot, 1024);
	assert_int_equal(timeline.n_slots, 98);
	assert_int_equal(timeline.edges_ns[97], NS_PER_S * 97 * 1024);
	assert_int_equal(timeline.edges_ns[98], LAST * NS_PER_S);
	assert_true(timeline_point(&timeline, (PEAK_AT - 1) / 1024, 0)->high == 90);
	assert_true(timeline_point(&timeline, 0, 0)->low == 10);
	assert_true(point_mean(&whole) == 50 && whole.weight == LAST - 1);
	assert_int_equal(whole.gap_from_ns, (GAP_AT - 1) * NS_PER_S);
	assert_int_equal(whole.gap_to_ns, GAP_AT * NS_PER_S);
	timeline_free(&timeline);
}

static void a_long_phase_keeps_its_name_among_countless_short_ones(void **state)
{
	struct stretches *stretches = ALLOC(struct stretches, 1);
	struct interval interval = { 0 };
	int64_t end_ns = 0, long_ns = 0;

	(void)state;
	for (int i = 0; i < 20000; i++) {
		interval.length_ns = (i == 5000 ? 1000 : 1) * NS_PER_S;
		interval.end_ns += interval.length_ns;
		snprintf(interval.phase, sizeof(interval.phase), "%d", i);
		stretches_add(stretches, &interval);
	}
	for (size_t i = 0; i < stretches->count; i++) {
		assert_int_equal(stretches->items[i].from_ns, end_ns);
		end_ns = stretches->items[i].to_ns;
		if (strcmp(stretches->items[i].phase, "5000") == 0)
			long_ns = end_ns - stretches->items[i].from_ns;
	}
	assert_int_equal(end_ns, interval.end_ns);
	assert_int_equal(long_ns, 1000 * NS_PER_S);
	free(stretches);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_bit_of_an_interval_survives),
		cmocka_unit_test(no_changed_byte_gives_another_interval),
		cmocka_unit_test(the_checksum_is_the_one_that_the_manual_names),
		cmocka_unit_test(thinning_keeps_the_mean_the_extremes_and_the_gap),
		cmocka_unit_test(a_long_phase_keeps_its_name_among_countless_short_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
