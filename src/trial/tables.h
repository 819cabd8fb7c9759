/* The tables and lines that the reports for people share. Each table starts zeroed. */
#pragma once

#include "trial/report.h"

/* A row for each candidate, with the mean and standard deviation of the main figures. */
void tables_fill_means(struct table *table, const struct trial *trial, const char *kind);

/* A row for each candidate and figure, with its range. */
void tables_fill_spreads(struct table *table, const struct trial *trial, const char *kind);

/* A row for each later candidate and figure; only the main figures, unless `all`. */
void tables_fill_comparisons(struct table *table, const struct trial *trial, bool all);

/* "Whole run" or the trial's name; NULL if the report has no other trial and it needs none. */
const char *tables_heading(const struct trial_report *report, const struct trial *trial);

/* Both return lines to free: those before the tables, and those of sweeps and gates. */
struct names tables_facts(const struct trial_report *report);
struct names tables_conclusions(const struct trial_report *report);

char *tables_bottom_line(const struct trial_report *report);
