/* The phrases, sentences and pictures that a concluded trial's report is made of. */
#pragma once

#include "trial/report.h"

/* In quotes, and cut if it is long. */
struct phrase words_name(const char *name);

struct phrase words_value(const struct trial *trial, size_t figure, double value);
struct phrase words_ratio(const struct comparison *comparison, double ratio); /* or a bound */
struct phrase words_interval(const struct comparison *comparison);

/* "(Pkg_J ratio 1.50, 95% interval 1.41 to 1.59)", or as much of that as is known. */
struct phrase words_evidence(const struct trial *trial, size_t figure,
			     const struct comparison *comparison);

/* "uses 12% less energy", and if it is `linked`, a word such as "than". */
struct phrase words_difference(const struct trial *trial, size_t figure, size_t candidate,
			       size_t reference, bool linked);

const char *words_why_unjudged(const struct trial *trial, size_t figure, size_t candidate,
			       size_t reference);

/* Keeps one sentence, on the headline figure of the trial in which that differs most. */
void words_offer_bottom_line(struct trial_report *report, const struct trial *trial);

/* Paragraphs that name a sweep's fastest candidate, its most frugal one, and the front between. */
void words_add_sweep(struct doc *doc, const struct trial *trial);

/* Keeps the gate's worst outcome in the trials, and the start of a sentence on that. */
void gate_offer(struct gate_result *result, const struct gate *gate, const struct trial *trial);

/* Energy against time, with the front, if it is a sweep. */
void pictures_draw_sweep(struct text *out, const struct trial *trial);

/* The headline's ratios to the first candidate, and the runs of each main figure. */
void pictures_draw_runs(struct text *out, const struct trial *trial);
