#include "recording/syntax.h"

#include <inttypes.h>

#define WORDS(name, ...)                                           \
	static const char *const name##_items[] = { __VA_ARGS__ }; \
	const struct pwr_words name = { name##_items, ARRAY_SIZE(name##_items) }

WORDS(pwr_makers, [MAKER_OTHER] = "other", [MAKER_INTEL] = "intel", [MAKER_AMD] = "amd");
/* By bit of enum feature. */
WORDS(pwr_features, "guest", "aperf", "core_sensor", "package_sensor", "amd_rapl", "hwp", "sgx",
      "turbo");
WORDS(pwr_core_kinds, [CORE_PLAIN] = "plain", [CORE_PERFORMANCE] = "performance",
      [CORE_EFFICIENT] = "efficient", [CORE_LOW_POWER] = "low_power");
WORDS(pwr_counter_kinds, [KIND_DELTA] = "delta", [KIND_MEAN] = "mean", [KIND_PEAK] = "peak",
      [KIND_FLAGS] = "flags", [KIND_LAST] = "last");
WORDS(pwr_scopes, [SCOPE_CPU] = "cpu", [SCOPE_CORE] = "core", [SCOPE_MODULE] = "module",
      [SCOPE_DIE] = "die", [SCOPE_PACKAGE] = "package", [SCOPE_SYSTEM] = "system",
      [SCOPE_DEVICE] = "device");
WORDS(pwr_device_kinds, [DEVICE_GPU] = "gpu", [DEVICE_METER] = "meter");
WORDS(pwr_obstacles, [OBSTACLE_NONE] = "none", [OBSTACLE_ABSENT] = "absent",
      [OBSTACLE_LEFT_OUT] = "left_out", [OBSTACLE_FAULT] = "fault", [OBSTACLE_DENIED] = "denied");
WORDS(pwr_usage_places, [USAGE_BESIDE] = "beside", [USAGE_AT_TIMES] = "at_times");
WORDS(pwr_reading_states, [READING_WHOLE] = "whole", [READING_SHORT] = "short",
      [READING_LOST] = "lost");

#define SEAL_START ",\"check\":\""
#define SEAL SEAL_START "01234567\"}"
#define FNV_BASIS 2166136261U

int pwr_word_value(const struct pwr_words *words, const char *word)
{
	for (int value = 0; word && value < words->count; value++)
		if (words->items[value] && strcmp(words->items[value], word) == 0)
			return value;
	return -1;
}

int pwr_take_word(const struct pwr_words *words, const json_t *object, const char *key)
{
	return pwr_word_value(words, json_string_value(json_object_get(object, key)));
}

json_t *pwr_time(int64_t ns)
{
	return json_sprintf("%" PRId64, ns);
}

static bool parse_time(const char *digits, int64_t *ns)
{
	return digits && parse_i64(digits, ns) && *ns >= 0;
}

bool pwr_take_time(const json_t *object, const char *key, int64_t *ns)
{
	return parse_time(json_string_value(json_object_get(object, key)), ns);
}

bool pwr_read_time(const struct token *object, const char *key, int64_t *ns)
{
	return parse_time(token_string(token_member(object, key)), ns);
}

void pwr_take_string(char *into, size_t size, const json_t *object, const char *key)
{
	const json_t *string = json_object_get(object, key);

	parse_one_line(into, size, json_string_value(string), json_string_length(string));
}

bool pwr_has_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

const char *pwr_text(const json_t *object, const char *key)
{
	json_t *string = json_object_get(object, key);
	char clean[4096];

	pwr_take_string(clean, sizeof(clean), object, key);
	json_string_set(string, clean);
	return json_string_value(string);
}

static void spell_checksum(char digits[8], struct checksum sum)
{
	checksum_advance(&sum, sum.end - sum.at);
	for (int i = 7; i >= 0; i--, sum.hash >>= 4)
		digits[i] = "0123456789abcdef"[sum.hash & 0xf];
}

void pwr_seal_line(struct text *out, size_t start)
{
	char seal[] = SEAL "\n";

	spell_checksum(
		seal + strlen(SEAL_START),
		(struct checksum){ out->bytes + start, out->bytes + out->length, FNV_BASIS });
	text_add(out, seal);
}

void pwr_add_line(struct text *out, json_t *object)
{
	struct json_writer json = { out, .is_compact = true };
	size_t start = out->length;

	json_open_object(&json, NULL);
	json_write_members(&json, object);
	pwr_seal_line(out, start);
}

struct checksum pwr_find_seal(const char *line, size_t length)
{
	if (length < strlen(SEAL) || !parse_prefix(line + length - strlen(SEAL), SEAL_START))
		return (struct checksum){ 0 };
	return (struct checksum){ line, line + length - strlen(SEAL), FNV_BASIS };
}

bool pwr_seal_is_broken(struct checksum sum)
{
	char seal[] = SEAL;

	spell_checksum(seal + strlen(SEAL_START), sum);
	return sum.end && memcmp(sum.end, seal, strlen(SEAL)) != 0;
}

json_t *pwr_describe_reason(const struct reason *why)
{
	return json_pack("{s:s, s:o, s:o}", "obstacle", pwr_obstacles.items[why->obstacle], "cause",
			 document_string(why->cause), "cure", document_string(why->cure));
}

void pwr_restore_reason(struct reason *why, const json_t *description)
{
	const char *cause = pwr_text(description, "cause"), *cure = pwr_text(description, "cure");
	int obstacle = pwr_take_word(&pwr_obstacles, description, "obstacle");

	reason_give(why, obstacle > 0 ? (enum obstacle)obstacle : OBSTACLE_ABSENT, cure ? cure : "",
		    "%s", cause ? cause : "");
}
