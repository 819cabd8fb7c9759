/* Numbers, durations, CPU lists and masks, PMU formats and one-line text. */
#include "fuzz.h"

#include "base/parse.h"
#include "base/units.h"
#include "source/perf/pmu.h"
#include "text/terminal.h"

#include <jansson.h>
#include <math.h>

static void try_numbers(const char *string)
{
	int64_t whole, duration_ns;
	uint64_t natural;
	double real;
	bool is_whole = parse_i64(string, &whole);
	bool is_real = parse_double(string, &real);

	REQUIRE(!is_whole || (is_real && real == (double)whole));
	REQUIRE(!is_real || isfinite(real));
	if (parse_u64(string, &natural))
		REQUIRE(is_real && real == (double)natural);
	if (parse_duration(string, &duration_ns))
		REQUIRE(duration_ns >= 0 && duration_ns <= NS_PER_S * 366 * 86400);
}

static void require_round_trip(const struct cpuset *set)
{
	struct text list = { 0 };
	struct cpuset again;

	text_add_cpu_list(&list, set);
	REQUIRE(cpuset_parse_list(&again, text_string(&list)) == 0);
	REQUIRE(memcmp(set, &again, sizeof(again)) == 0);
	text_free(&list);
}

static void try_cpus(const char *string)
{
	struct cpuset set;

	if (cpuset_parse_list(&set, string) == 0)
		require_round_trip(&set);
	if (cpuset_parse_mask(&set, string) == 0)
		require_round_trip(&set);
}

static void try_pmu_format(const char *string, uint64_t value)
{
	uint64_t config[N_CONFIG_WORDS] = { 0 };

	if (pmu_apply_format(config, string, value))
		REQUIRE(__builtin_popcountll(config[0] | config[1] | config[2]) ==
			__builtin_popcountll(value));
}

/* Jansson accepts nothing but valid UTF-8. */
static void try_one_line(const char *bytes, size_t length, size_t room)
{
	char *clean = ALLOC(char, room);

	parse_one_line(clean, room, bytes, length);
	json_t *checked = json_string(clean);

	REQUIRE(checked);
	for (const char *at = clean; *at; at++)
		REQUIRE((unsigned char)*at >= ' ' && *at != 0x7f);
	json_decref(checked);
	free(clean);
}

static void try_words(char *string, int width)
{
	struct text wrapped = { 0 };

	text_add_wrapped(&wrapped, string, width, 2);
	text_free(&wrapped);
	struct nearest there = { string }, back = { "PkgWatt" };

	nearest_offer(&there, "PkgWatt");
	nearest_offer(&back, string);
	REQUIRE(there.distance == back.distance);
	parse_trim(string);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *string = fuzz_string(data, size);

	try_numbers(string);
	try_cpus(string);
	try_pmu_format(string, size);
	try_one_line((const char *)data, size, size + 1);
	try_one_line((const char *)data, size, size / 2 + 1);
	try_words(string, (int)(size % 40));
	free(string);
	return 0;
}
