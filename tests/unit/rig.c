#include "rig.h"

#include "base/parse.h"
#include "machine/powercap.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>

int rig_set_up(void **state)
{
	(void)state;
	fake_open();
	return 0;
}

int rig_tear_down(void **state)
{
	(void)state;
	fake_signal(SIGTERM);
	fake_close();
	return 0;
}

static void put_cpuinfo(const char *vendor, int family, int model, const char *flags)
{
	char *text = alloc_format("processor : 0\nvendor_id : %s\ncpu family : %d\nmodel : %d\n"
				  "model name : Made-up\nflags : %s",
				  vendor, family, model, flags);

	fake_put(text, "/proc/cpuinfo");
	free(text);
}

void rig_intel(int model, const char *flags)
{
	put_cpuinfo("GenuineIntel", 6, model, flags);
}

void rig_amd(void)
{
	put_cpuinfo("AuthenticAMD", 0x19, 1, "aperfmperf rapl");
}

void rig_cpus(int packages, int dies_each, int cores_each, int threads_each)
{
	for (int cpu = 0; cpu < packages * dies_each * cores_each * threads_each; cpu++) {
		int core = cpu / threads_each, die = core / cores_each;

		fake_add_cpu(cpu, die / dies_each, die % dies_each,
			     core % (dies_each * cores_each));
	}
}

void rig_load(const char *cpus, double busy_share, double busy_mhz)
{
	if (!fake_find_count("msr/tsc"))
		fake_add_pmu("msr", SCOPE_CPU, NULL);
	fake_event("msr/tsc", cpus, FAKE_TSC_HZ);
	fake_event("msr/mperf", cpus, busy_share * FAKE_TSC_HZ);
	fake_event("msr/aperf", cpus, busy_share * busy_mhz * 1e6);
}

struct fake_count *rig_zone(const char *id, const char *name, double watts, double range_uj)
{
	char text[96];

	fake_put(name, POWERCAP_DIR "/intel-rapl:%s/name", id);
	snprintf(text, sizeof(text), "%.0f", range_uj);
	fake_put(text, POWERCAP_DIR "/intel-rapl:%s/max_energy_range_uj", id);
	snprintf(text, sizeof(text), POWERCAP_DIR "/intel-rapl:%s/energy_uj", id);
	struct fake_count *energy = fake_counting_file(text, watts * 1e6);

	energy->range = range_uj;
	return energy;
}

void rig_xeon(int cores_each)
{
	rig_intel(0x55, "aperfmperf dtherm pts");
	rig_cpus(2, 1, cores_each, 2);
	fake_add_pmu("cpu", SCOPE_CPU, NULL);
	fake_add_pmu("cstate_core", SCOPE_CORE, NULL);
	fake_add_pmu("cstate_pkg", SCOPE_PACKAGE, NULL);
	fake_add_pmu("power", SCOPE_PACKAGE, NULL);
	for (int cpu = 0; cpu < 4 * cores_each; cpu++) {
		bool is_odd = cpu % 2, in_second = cpu >= 2 * cores_each;
		char number[16];

		snprintf(number, sizeof(number), "%d", cpu);
		rig_load(number, is_odd ? 0.1 : 0.5, is_odd ? 1800 : 3000);
		fake_event("cpu/instructions", number, is_odd ? 180e6 : 3000e6);
		fake_event("cstate_core/c6-residency", number, 0.3 * FAKE_TSC_HZ);
		fake_event("cstate_pkg/c6-residency", number,
			   (in_second ? 0.02 : 0.08) * FAKE_TSC_HZ);
		fake_event("power/energy-pkg", number, in_second ? 140 : 80);
		fake_event("power/energy-ram", number, in_second ? 23 : 11);
	}
}

static void give_up(const char *file, int line)
{
	print_error("output:\n%s\nstderr:\n%s\n", text_string(&fake.out), text_string(&fake.err));
	_fail(file, line);
}

void rig_finish(void)
{
	fake_run_for(86400);
	if (fake_status() != 0)
		give_up(__FILE__, __LINE__);
}

void rig_run(const char *arguments)
{
	fake_start(arguments);
	rig_finish();
}

/* The cell under `key`, up to the next comma or newline; NULL if there is no such column. */
static const char *find_cell(const char *header, const char *row, const char *key,
			     size_t key_length)
{
	while (strcspn(header, ",\n") != key_length || strncmp(header, key, key_length) != 0) {
		header += strcspn(header, ",\n");
		row += strcspn(row, ",\n");
		if (*header++ != ',' || *row++ != ',')
			return NULL;
	}
	return row;
}

static bool is_chosen(const char *header, const char *row, const char *where)
{
	const char *value = strchr(where, '=') + 1;
	const char *cell = find_cell(header, row, where, value - 1 - where);

	return cell && strcspn(cell, ",\n") == strlen(value) && parse_prefix(cell, value);
}

static void gather_cells(struct text *cells, const char *key, const char *where)
{
	const char *header = text_string(&fake.out);

	for (const char *row = strchr(header, '\n'); row && *++row; row = strchr(row, '\n')) {
		const char *cell = find_cell(header, row, key, strlen(key));
		int length = cell ? (int)strcspn(cell, ",\n") : 0;

		if (cell && (!where || is_chosen(header, row, where)))
			text_add_format(cells, " %.*s", length ? length : 1, length ? cell : "-");
	}
}

/* Expected numbers are given to two decimals, and reading takes a few nanoseconds. */
static bool number_matches(const char *found, const char *expected)
{
	double found_number, number;

	return parse_double(expected, &number) && parse_double(found, &found_number) &&
	       fabs(found_number - number) < 0.0051 + 1e-5 * fabs(number);
}

static bool cell_matches(const char *found, const char *expected)
{
	if (*expected == '?')
		return strcmp(found, "-") == 0 || number_matches(found, expected + 1);
	if (*expected == '*')
		return strcmp(found, "-") != 0;
	return strcmp(found, expected) == 0 || number_matches(found, expected);
}

void rig_check_cells(const char *key, const char *where, const char *expected, const char *file,
		     int line)
{
	struct names found = { 0 }, wanted = { 0 };
	struct text cells = { 0 };

	gather_cells(&cells, key, where);
	names_split(&found, text_string(&cells), " ");
	names_split(&wanted, expected, " ");
	bool matches = found.count == wanted.count;

	for (size_t i = 0; matches && i < found.count; i++)
		matches = cell_matches(found.items[i], wanted.items[i]);
	if (!matches)
		print_error("line %d: %s: expected %s, found%s\n", line, key, expected,
			    cells.bytes);
	names_free(&found);
	names_free(&wanted);
	text_free(&cells);
	if (!matches)
		give_up(file, line);
}

/* With `times` at -1, any number but none will do. */
void rig_check_text(struct text *text, const char *words, int times, const char *file, int line)
{
	int count = 0;

	for (const char *at = text_string(text); (at = strstr(at, words)); at++)
		count++;
	if (times < 0 ? count > 0 : count == times)
		return;
	print_error("line %d: found '%s' %d times\n", line, words, count);
	give_up(file, line);
}
