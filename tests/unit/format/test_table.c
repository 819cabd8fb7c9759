/* The table of a machine that has every kind of counter, on terminals of several sizes. */
#include "rig.h"

static void server(int n_cpus)
{
	rig_xeon(n_cpus / 4);
	fake_event("cstate_core/c3-residency", "0-63", 0.01 * FAKE_TSC_HZ);
	fake_event("cstate_core/c7-residency", "0-63", 0.05 * FAKE_TSC_HZ);
	fake_event("cstate_pkg/c2-residency", "0-63", 0.1 * FAKE_TSC_HZ);
	fake_event("cstate_pkg/c3-residency", "0-63", 0.1 * FAKE_TSC_HZ);
	fake_event("cstate_pkg/c8-residency", "0-63", 0.1 * FAKE_TSC_HZ);
	fake_event("cstate_pkg/c10-residency", "0-63", 0.1 * FAKE_TSC_HZ);
	fake_event("power/energy-cores", "0-63", 50);
	fake_event("power/energy-psys", "0-63", 1200);
	fake_msr("0x1A2", "0-63", 100 << 16, 0);
	fake_msr("0x19C", "0-63", 0x88270000, 0);
	fake_msr("0x1B1", "0-63", 0x88250000, 0);
}

/* Returns the number of lines. */
static int check_width(const char *arguments, int columns, int rows)
{
	int n_lines = 0;

	fake.terminal = (struct terminal){ columns, rows };
	rig_run(arguments);
	text_add(&fake.out, text_string(&fake.err));
	for (const char *line = text_string(&fake.out); *line; line++) {
		int width = (int)strcspn(line, "\r\n");

		if (columns && width > columns)
			fail_msg("wider than %d:\n%s", columns, fake.out.bytes);
		line += width;
		n_lines += *line == '\n';
	}
	return n_lines;
}

static void check_one_look_fits(int columns, int rows)
{
	if (check_width("", columns, rows) >= rows)
		fail_msg("more than %d lines:\n%s", rows - 1, fake.out.bytes);
	assert_printed("PkgWatt");
	assert_printed("220.00");
	assert_printed("Busy%");
	assert_printed("Bzy_MHz");
	assert_printed("CPU%c7");
	assert_printed("Pk%pc10");
}

TEST(eight_cpus_are_all_listed_at_80_and_200_columns)
{
	server(8);
	check_one_look_fits(80, 24);
	assert_printed("      1     1    7  ");
	check_one_look_fits(200, 50);
	assert_printed("      1     1    7  ");
	assert_printed("Pkg%pc3");
	assert_never_printed("The top");
}

TEST(a_hot_cpu_stands_under_the_packages_where_the_cpus_do_not_fit)
{
	server(64);
	rig_load("37", 1, 3500);
	check_one_look_fits(80, 24);
	assert_printed("of 64 CPUs by Busy%; --by cpu lists them all");
	assert_printed("      0     -    -   30.00     2800");
	assert_printed("\n      1     2   37  100.00     3500");
	assert_never_printed("   63  ");
}

TEST(a_wide_window_sets_all_cpus_side_by_side)
{
	server(64);
	check_one_look_fits(200, 50);
	assert_printed("CoreTmp      Package");
	assert_printed("      1    15   63  ");
	assert_never_printed("of 64 CPUs");
	check_one_look_fits(200, 80);
	assert_printed("\n      1    15   63  ");
}

TEST(the_totals_name_the_busiest_cpus)
{
	server(64);
	rig_load("37", 1, 3500);
	rig_run("-q -n 2 -s Busy%");
	assert_printed("The top 4 of 64 CPUs by Busy%; --by cpu lists them all\n"
		       "Package  Core  CPU   Busy%\n"
		       "    all     -    -   31.41\n"
		       "      0     -    -   30.00\n"
		       "      1     -    -   32.81\n"
		       "      1     2   37  100.00\n"
		       "      0     0    0   50.00\n");
}

TEST(columns_without_room_take_more_lines_or_are_named)
{
	server(8);
	check_width("", 80, 50);
	assert_printed("Pkg%pc2");
	check_width("-n 2", 60, 24);
	/* Once for the samples, and once for the totals. */
	rig_check_text(&fake.out, "No room (see --show) for ", 2, __FILE__, __LINE__);
}

TEST(the_summary_is_one_line_for_each_sample_in_the_order_asked_for)
{
	rig_xeon(1);
	rig_run("-q -S --show Busy%,PkgWatt,Bzy_MHz -i 1 -n 3");
	const char *line = text_string(&fake.out);
	const char header[] = "Time      Busy%  PkgWatt  Bzy_MHz\n",
		   row[] = "  30.00   220.00     2800\n";

	assert_memory_equal(line, header, strlen(header));
	line += strlen(header);
	for (int sample = 0; sample < 3; sample++, line += strlen("00:00:00") + strlen(row))
		assert_memory_equal(line + strlen("00:00:00"), row, strlen(row));
	assert_memory_equal(line, "\n660.0 J in 3.00 s", 18);
}

TEST(its_header_comes_back_each_screenful_and_no_line_is_split)
{
	server(8);
	check_width("-q -S -i 1 -n 50", 80, 24);
	rig_check_text(&fake.out, "Time  ", 3, __FILE__, __LINE__);
	*strstr(text_string(&fake.out), "\n\nTotals") = '\0';
	assert_non_null(strstr(strstr(fake.out.bytes, "\n\n"), " Wh in 50.0 s"));
	*strrchr(fake.out.bytes, '\n') = '\0';
	*strrchr(fake.out.bytes, '\n') = '\0';
	assert_null(strstr(fake.out.bytes, "\n\n"));
	check_width("-q -S -i 1 -n 50", 0, 0);
	rig_check_text(&fake.out, "Time  ", 1, __FILE__, __LINE__);
}

TEST(sort_and_top_order_and_cut_the_rows_but_not_the_summary)
{
	rig_xeon(2);
	rig_load("5", 0.9, 3000);
	rig_run("-q --show Busy%,CPU%c6 --top 2");
	assert_printed("    all     -    -  40.00   30.00\n"
		       "      1     0    5  90.00   30.00\n"
		       "      0     0    0  50.00   30.00\n");
	assert_never_printed("10.00");
	rig_run("--csv --top 3");
	assert_cells("cpu", NULL, "5 0 2");
	rig_run("--csv --show Busy% --sort pkgwatt");
	assert_cells("pkg_w", NULL, "140 80");
	rig_run("--csv --by cpu --sort PkgWatt --top 5");
	assert_cells("cpu", NULL, "4 5 6 7 0");
	assert_cells("pkg_w", NULL, "140 - - - 80");
	rig_run("-f json --top 1");
	assert_printed("\"cpu\": 5");
	assert_never_printed("\"cpu\": 0");
}

TEST(sort_takes_one_column_that_exists)
{
	rig_xeon(1);
	fake_start("--sort power");
	assert_int_equal(fake_status(), 2);
	assert_said("expected one column");
	fake_start("--sort PkgWat");
	assert_int_equal(fake_status(), 2);
	assert_said("PkgWatt");
}

TEST(a_sleep_that_is_not_yet_counted_is_explained_once)
{
	rig_intel(0x55, "");
	rig_cpus(1, 1, 1, 1);
	fake_put("C6", CPU_DIR "/cpu0/cpuidle/state0/name");
	fake_put("0", CPU_DIR "/cpu0/cpuidle/state0/time");
	fake_put("cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0 0 0", "/proc/stat");
	fake_start("-n 2");
	fake_run_for(0.5);
	fake_put("cpu  0 0 0 100 0 0 0 0 0 0\ncpu0 0 0 0 100 0 0 0 0 0 0", "/proc/stat");
	fake_run_for(1);
	fake_put("cpu  0 0 0 200 0 0 0 0 0 0\ncpu0 0 0 0 200 0 0 0 0 0 0", "/proc/stat");
	rig_finish();
	rig_check_text(&fake.out, "A CPU with dashes is still asleep", 1, __FILE__, __LINE__);
}

TEST(one_package_needs_no_column_unless_it_is_named)
{
	rig_intel(0x55, "");
	rig_cpus(1, 1, 2, 1);
	rig_load("0-1", 0.5, 3000);
	rig_run("-q --show Busy%");
	assert_printed("\nCore  CPU  Busy%\n all    -  50.00\n");
	rig_run("-q --show Package,Busy%");
	assert_printed("\nPackage  Core  CPU  Busy%\n");
}

TEST(nothing_wraps_or_scrolls_away_at_any_size)
{
	server(8);
	for (int columns = 40; columns <= 120; columns += 5)
		for (int rows = 22; rows <= 30; rows += 2)
			check_one_look_fits(columns, rows);
}

TEST(by_cpu_and_a_pipe_list_every_cpu)
{
	server(64);
	check_width("--by cpu", 80, 24);
	assert_printed("      1    15   63  ");
	check_width("", 0, 0);
	assert_printed("      1    15   63  ");
	assert_printed("Pkg%pc3");
}

TEST(columns_that_were_asked_for_go_to_further_blocks_and_totals_fit_too)
{
	server(8);
	check_width("--show all -n 2", 80, 24);
	assert_printed("TSC_MHz");
	assert_printed("Pkg%pc3");
	assert_printed("Totals: 2.000 s in 2 samples");
}

TEST(figures_stand_under_their_names_with_the_summary_first)
{
	rig_xeon(1);
	rig_run("-q --show PkgWatt,Busy%,CPU%c6");
	assert_printed("Package  PkgWatt\n"
		       "    all   220.00\n"
		       "      0    80.00\n"
		       "      1   140.00\n"
		       "\n"
		       "Package  Core  CPU  Busy%  CPU%c6\n"
		       "    all     -    -  30.00   30.00\n"
		       "      0     0    0  50.00   30.00\n"
		       "      0     0    1  10.00\n"
		       "      1     0    2  50.00   30.00\n"
		       "      1     0    3  10.00\n");
}

TEST(joules_take_the_place_of_watts)
{
	rig_xeon(1);
	rig_run("-J -S -i 2 -n 1");
	assert_printed("Pkg_J");
	assert_printed("440.00");
	assert_never_printed("PkgWatt");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(eight_cpus_are_all_listed_at_80_and_200_columns),
		RIG_TEST(a_hot_cpu_stands_under_the_packages_where_the_cpus_do_not_fit),
		RIG_TEST(a_wide_window_sets_all_cpus_side_by_side),
		RIG_TEST(the_totals_name_the_busiest_cpus),
		RIG_TEST(columns_without_room_take_more_lines_or_are_named),
		RIG_TEST(the_summary_is_one_line_for_each_sample_in_the_order_asked_for),
		RIG_TEST(its_header_comes_back_each_screenful_and_no_line_is_split),
		RIG_TEST(sort_and_top_order_and_cut_the_rows_but_not_the_summary),
		RIG_TEST(sort_takes_one_column_that_exists),
		RIG_TEST(a_sleep_that_is_not_yet_counted_is_explained_once),
		RIG_TEST(one_package_needs_no_column_unless_it_is_named),
		RIG_TEST(nothing_wraps_or_scrolls_away_at_any_size),
		RIG_TEST(by_cpu_and_a_pipe_list_every_cpu),
		RIG_TEST(columns_that_were_asked_for_go_to_further_blocks_and_totals_fit_too),
		RIG_TEST(figures_stand_under_their_names_with_the_summary_first),
		RIG_TEST(joules_take_the_place_of_watts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
