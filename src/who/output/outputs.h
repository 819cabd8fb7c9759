/* Shows a run of who, live or replayed. Functions that return int give the exit status. */
#pragma once

#include "app/outputs.h"
#include "who/output/report.h"

extern const struct format *const who_formats[];

/* Whether -f or -o asks for that format. */
bool who_writes(const struct options *options, const struct format *format);

/* Holds the labels and the formats against the plan, and says what does not fit. */
int who_check_outputs(const struct options *options, const struct who_plan *plan);

void who_report_init(struct who_report *report);
void who_report_free(struct who_report *report);

/* For the producer, once `now` is whole and before it gives out the interval. */
void who_report_interval(struct who_report *report, struct producer *producer);

/* `first` may be NULL. It is opened before the outputs, and may still complete the plan. */
int who_show(struct who_report *report, struct producer *producer, struct consumer *first);
