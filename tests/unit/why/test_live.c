/* The live view's questions, and `why` as a whole, on the fake machine. */
#include "meter/meter.h"
#include "rig.h"
#include "why/verdict.h"

static size_t ask_after_a_second(struct meter *meter, struct why_live *live, const char **summary)
{
	fake_pass_ns(NS_PER_S);
	const struct interval *interval = meter_take(meter);

	text_clear(&fake.paths_read);
	return why_live_ask(live, interval, false, summary);
}

static void a_live_view_hears_when_throttling_starts_and_ends(void **state)
{
	struct meter meter;
	struct reason why;
	const char *summary;

	(void)state;
	rig_xeon(1);
	fake_msr("0x606", "0-3", 0xA0E03, 0);
	fake_msr("0x613", "0-3", 1, 0);
	assert_int_equal(meter_open(&meter, &(struct meter_config){ 0 }, &why), METER_OK);
	struct settings_request request = { &meter.root, &meter.machine, &fake.privilege };
	struct why_live *live = why_live_open(&meter.columns, &request);

	assert_int_equal(meter_start(&meter), METER_OK);
	meter_begin(&meter);
	size_t n_before = ask_after_a_second(&meter, live, &summary);

	fake_rate("0x613", "2-3", 256);
	assert_int_equal(ask_after_a_second(&meter, live, &summary), n_before + 1);
	assert_int_equal(fake.paths_read.length, 0);
	assert_string_equal(summary, "a power limit holds package 1 back");
	fake_rate("0x613", "2-3", 0);
	assert_int_equal(ask_after_a_second(&meter, live, &summary), n_before);
	why_live_close(live);
	meter_close(&meter);
}

/* Whoever holds the limit, the verdict is the same, so no process's descriptors are read. */
static void a_live_view_follows_a_latency_limit_without_reading_the_processes(void **state)
{
	struct meter meter;
	struct reason why;
	const char *summary;

	(void)state;
	rig_xeon(1);
	fake_put("C6", CPU_DIR "/cpu0/cpuidle/state0/name");
	fake_put("2000000000", CPU_DIR "/cpu0/cpuidle/state0/latency");
	fake_put("AAAA", LATENCY_DEVICE); /* 0x41414141 us */
	fake_put("", "/proc/41/fd/9");
	assert_int_equal(meter_open(&meter, &(struct meter_config){ 0 }, &why), METER_OK);
	struct settings_request request = { &meter.root, &meter.machine, &fake.privilege };
	struct why_live *live = why_live_open(&meter.columns, &request);

	assert_int_equal(meter_start(&meter), METER_OK);
	meter_begin(&meter);
	for (int second = 0; second < 125; second++) {
		if (second == 70)
			fake_put("zzzz", LATENCY_DEVICE);
		ask_after_a_second(&meter, live, &summary);
		assert_int_equal(summary && strstr(summary, "quick waking"), second < 90);
		assert_int_equal(fake.paths_read.length > 0, second % 30 == 0);
		assert_null(strstr(text_string(&fake.paths_read), "/proc/41"));
	}
	why_live_close(live);
	meter_close(&meter);
}

/* perf offers a Skylake laptop's states only up to PC7. */
static void time_in_an_unread_state_is_not_taken_for_time_awake(void **state)
{
	(void)state;
	rig_xeon(1);
	rig_intel(0x4E, "aperfmperf");
	rig_run("why --no-msr");
	assert_printed("awake or in a state not read 92%");
	assert_printed("package sleep");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_live_view_hears_when_throttling_starts_and_ends),
		RIG_TEST(a_live_view_follows_a_latency_limit_without_reading_the_processes),
		RIG_TEST(time_in_an_unread_state_is_not_taken_for_time_awake),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
