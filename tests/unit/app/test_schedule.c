/* When samples are taken, on the made-up machine's exact clock. */
#include "rig.h"

#include "os/clock.h"

#include <signal.h>
#include <unistd.h>

TEST(duration_ends_the_run_with_no_sliver)
{
	rig_xeon(1);
	rig_run("--csv --duration 2.5");
	assert_cells("interval_s", NULL, "1 1 0.5");
	rig_run("--csv -i 1 --duration 3.1");
	assert_cells("interval_s", NULL, "1 1 1.1");
	rig_run("--csv -i 1m --duration 2m");
	assert_cells("pkg_j", NULL, "13200 13200");
}

TEST(the_start_is_not_moved_by_a_step_of_the_clock)
{
	struct text start = { 0 };

	rig_xeon(1);
	fake_start("-f json -i 1h");
	text_add(&start, "\"start\": \"");
	text_add_time(&start, clock_epoch_ns());
	start.length -= strlen("000Z");
	fake_run_for(1);
	fake.date_offset_ns -= 3600 * NS_PER_S;
	fake_run_for(1);
	fake_signal(SIGINT);
	assert_non_null(strstr(text_string(&fake.out), text_string(&start)));
	text_free(&start);
}

/* Marks come at these times, and the run ends at 5 s. */
static void run_with_marks(const double *times_s, size_t count)
{
	int ends[2], own_input = dup(STDIN_FILENO);

	assert_int_equal(pipe(ends), 0);
	dup2(ends[0], STDIN_FILENO);
	fake_start("--csv -i 1 --duration 5 --marks");
	for (size_t i = 0; i < count; i++) {
		fake_run_for(times_s[i] - (i ? times_s[i - 1] : 0));
		assert_int_equal(write(ends[1], (char[]){ (char)('a' + i), '\n' }, 2), 2);
		fake_run_for(0);
	}
	rig_finish();
	dup2(own_input, STDIN_FILENO);
	close(own_input);
	close(ends[0]);
	close(ends[1]);
}

TEST(a_mark_beside_a_tick_leaves_no_sliver)
{
	rig_xeon(1);
	run_with_marks((double[]){ 1.02, 2.99, 4.5 }, 3);
	assert_cells("phase", NULL, "- a a b b c");
	assert_cells("interval_s", NULL, "1.02 0.98 0.99 1.01 0.5 0.5");
	assert_cells("pkg_j", NULL, "224.4 215.6 217.8 222.2 110 110");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(duration_ends_the_run_with_no_sliver),
		RIG_TEST(the_start_is_not_moved_by_a_step_of_the_clock),
		RIG_TEST(a_mark_beside_a_tick_leaves_no_sliver),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
