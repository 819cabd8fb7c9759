/* What the writer and the reader of recordings share. man/pwrstat.5 describes the format. */
#pragma once

#include "base/parse.h"
#include "recording/reader.h"

#define PWR_FORMAT "pwrstat"

enum { PWR_VERSION = 1, PWR_MAX_LINE_BYTES = 16 << 20 };

/* The index of the word among an enum's stored spellings, which never change; or -1. */
int pwr_find_word(const char *const *words, int count, const char *word);
#define PWR_WORD(words, word) pwr_find_word(words, ARRAY_SIZE(words), word)

/* Times are strings of digits, since most readers of JSON would round such numbers. */
json_t *pwr_time(int64_t ns);

/* Both return -1 unless they find a time from 0 up. */
int64_t pwr_parse_time(const char *digits);
int64_t pwr_read_time(const struct token *object, const char *key);

/* Ends the object that begins at `start` in the text: adds its checksum, brace and newline. */
void pwr_seal_line(struct text *out, size_t start);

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
