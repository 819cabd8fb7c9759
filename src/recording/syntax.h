/* What the writer and the reader of recordings share. man/pwrstat.5 describes the format. */
#pragma once

#include "base/parse.h"
#include "recording/reader.h"

#define PWR_FORMAT "pwrstat"

enum { PWR_VERSION = 1, PWR_MAX_LINE_BYTES = 16 << 20 };

/* The stored spellings of an enum's values, which never change. An unused value has NULL. */
struct pwr_words {
	const char *const *items;
	int count;
};

extern const struct pwr_words pwr_makers, pwr_features, pwr_core_kinds, pwr_counter_kinds,
	pwr_scopes, pwr_device_kinds, pwr_obstacles, pwr_reading_states, pwr_usage_places;

/* The value that is spelled so, or as that member is; or -1. */
int pwr_word_value(const struct pwr_words *words, const char *word);
int pwr_take_word(const struct pwr_words *words, const json_t *object, const char *key);

/* Times are strings of digits, since most readers of JSON would round such numbers. */
json_t *pwr_time(int64_t ns);

/* Both return false unless the object has that member, and it is a time from 0 up. */
bool pwr_take_time(const json_t *object, const char *key, int64_t *ns);
bool pwr_read_time(const struct token *object, const char *key, int64_t *ns);

/* A member as one line, or "" if it is no string; and whether a member is true. */
void pwr_take_string(char *into, size_t size, const json_t *object, const char *key);
bool pwr_has_flag(const json_t *object, const char *key);

/* Likewise, cut at 4095 bytes where it stands, or NULL. It lasts as long as the object. */
const char *pwr_text(const json_t *object, const char *key);

/* A reason as an object, and back. */
json_t *pwr_describe_reason(const struct reason *why);
void pwr_restore_reason(struct reason *why, const json_t *description);

/* Ends the object that begins at `start` in the text: adds its checksum, brace and newline. */
void pwr_seal_line(struct text *out, size_t start);

/* Adds the object as a sealed line, and releases it. */
void pwr_add_line(struct text *out, json_t *object);

/* Begins the checksum of a line without its ending; and whether it has one that does not match. */
struct checksum pwr_find_seal(const char *line, size_t length);
bool pwr_seal_is_broken(struct checksum sum);

/*
 * Each part of a recording, in both directions. Describing gives a new reference. Restoring trusts
 * nothing, and returns 0, or -1 with what is wrong; its result must be freed either way. The header
 * must outlive the recording, but for its machine.
 */
json_t *pwr_describe_run(const struct output_config *config, int64_t start_ns);
int pwr_restore_run(struct recording *recording, const json_t *header, struct reason *why);

/* NULL if it is not known. Restoring leaves it as it is unless the line has one. */
json_t *pwr_describe_origin(const struct provenance *provenance);
void pwr_restore_origin(struct provenance *provenance, const struct token *line);

json_t *pwr_describe_machine(const struct machine *machine);
int pwr_restore_machine(struct machine *machine, json_t *description, struct reason *why);

/* Those from index `first` on; and those of the list that the topology does not have yet. */
json_t *pwr_describe_cpus(const struct topology *topology, int first);
int pwr_restore_cpus(struct topology *topology, const json_t *list, struct reason *why);

/* The first interval has the origin, which this releases: a live run's header comes before it. */
void pwr_add_interval(struct text *out, const struct interval *interval, json_t *origin,
		      const struct catalogue *catalogue);

/*
 * Fills in the readings of the wanted counters on the watched units; the others are only checked.
 * Returns the longest time that the interval or any reading covers, or -1 with what is wrong.
 */
int64_t pwr_restore_interval(struct interval *interval, const struct pwr_counters *counters,
			     const struct token *line, struct reason *why);

/* The usage starts empty. Restoring gives false unless the line is valid and ends then. */
json_t *pwr_describe_usage(const struct usage *usage, int64_t end_ns);
bool pwr_restore_usage(struct usage *usage, const struct token *line, int64_t end_ns);
