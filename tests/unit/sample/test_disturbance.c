/* What a steady sample costs, in counts that do not depend on timing. */
#include "rig.h"

#include "app/options.h"
#include "format/format.h"

#include <signal.h>
#include <stdio.h>

static volatile size_t n_allocations;

/* The C library's own allocations count too. */
#ifdef __SANITIZE_ADDRESS__
void __sanitizer_malloc_hook(const volatile void *block, size_t size);

void __sanitizer_malloc_hook(const volatile void *block, size_t size)
{
	(void)block, (void)size;
	n_allocations++;
}
#else
extern __typeof__(malloc) __libc_malloc;
extern __typeof__(calloc) __libc_calloc;
extern __typeof__(realloc) __libc_realloc;

void *malloc(size_t size)
{
	n_allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	n_allocations++;
	return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	n_allocations++;
	return __libc_realloc(ptr, size);
}
#endif

static void machine_with_every_source(void)
{
	rig_xeon(1);
	rig_zone("0", "package-0", 80, 262143328850);
	rig_zone("0:0", "core", 50, 262143328850);
	fake_put("long_term", RIG_ZONE("0", "constraint_0_name"));
	fake_put("150000000", RIG_ZONE("0", "constraint_0_power_limit_uw"));
	fake_msr("0x1A2", "0-3", 100 << 16, 0);
	fake_msr("0x19C", "0-3", 0x88270000, 0);
	fake_put("cpu0 1 0 0 1 0 0 0 0\ncpu1 1 0 0 1 0 0 0 0\ncpu2 1 0 0 1 0 0 0 0\n"
		 "cpu3 1 0 0 1 0 0 0 0",
		 "/proc/stat");
	fake_put("CPU0 CPU1 CPU2 CPU3\nNMI: 1 1 1 1", "/proc/interrupts");
	fake_put("C6", CPU_DIR "/cpu0/cpuidle/state0/name");
	fake_counting_file(CPU_DIR "/cpu0/cpuidle/state0/time", 0.4e6);
	fake_put("800000", CPU_DIR "/cpu0/cpufreq/scaling_cur_freq");
	fake_put("Battery", "/sys/class/power_supply/BAT0/type");
	fake_put("Discharging", "/sys/class/power_supply/BAT0/status");
	fake_put("9000000", "/sys/class/power_supply/BAT0/power_now");
}

/* Buffers find their size in the first few samples. */
static void check_steady_samples(const char *options, const char *format, double interval_s)
{
	char arguments[256];

	snprintf(arguments, sizeof(arguments), "%s -f %s -i %g --show all", options, format,
		 interval_s);
	n_allocations = 0;
	fake_start(arguments);
	fake_run_for(3.5 * interval_s);
	assert_int_not_equal(n_allocations, 0);
	n_allocations = 0;
	fake.n_perf_opens = 0;
	text_clear(&fake.paths_read);
	fake_run_for(20 * interval_s);
	if (n_allocations || fake.n_perf_opens || fake.paths_read.length || fake_status() >= 0)
		fail_msg("%s: %zu allocations, %d events opened, and these files:\n%s\n%s",
			 arguments, n_allocations, fake.n_perf_opens, text_string(&fake.paths_read),
			 text_string(&fake.err));
	fake_signal(SIGTERM);
	assert_int_equal(fake_status(), 0);
}

TEST(a_steady_sample_allocates_and_opens_nothing_in_any_format)
{
	machine_with_every_source();
	for (size_t i = 0; interval_formats[i]; i++)
		check_steady_samples("--by cpu --label host=a", interval_formats[i]->name, 1);
}

TEST(nor_do_polls_or_a_terminal_make_it_allocate)
{
	machine_with_every_source();
	check_steady_samples("", "csv", 100);
	fake.terminal = (struct terminal){ 80, 24, true };
	check_steady_samples("", "table", 1);
	check_steady_samples("-o /dev/null", "csv", 1);
}

static int perf_reads_in_a_sample(const char *arguments)
{
	fake_start(arguments);
	fake.n_perf_reads = fake.n_writes = 0;
	rig_finish();
	return fake.n_perf_reads;
}

TEST(a_sample_is_one_read_for_each_cpu_two_for_each_package_and_one_write)
{
	rig_xeon(2);
	assert_int_equal(perf_reads_in_a_sample(
				 "--csv --by cpu --show Avg_MHz,Busy%,CPU%c6,Pkg%pc6,PkgWatt"),
			 8 + 2 * 2);
	assert_int_equal(fake.n_writes, 1);
}

TEST(only_the_counters_behind_the_chosen_columns_and_cpus_are_read)
{
	rig_xeon(2);
	assert_int_equal(perf_reads_in_a_sample("--csv --show PkgWatt,RAMWatt"), 2);
	assert_int_equal(perf_reads_in_a_sample("--csv --show Busy%,PkgWatt -c 5"), 2);
	assert_cells("pkg_w", NULL, "140");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_steady_sample_allocates_and_opens_nothing_in_any_format),
		RIG_TEST(nor_do_polls_or_a_terminal_make_it_allocate),
		RIG_TEST(a_sample_is_one_read_for_each_cpu_two_for_each_package_and_one_write),
		RIG_TEST(only_the_counters_behind_the_chosen_columns_and_cpus_are_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
