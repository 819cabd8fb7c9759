/* The cells and sentences that a trial's reports for people share. */
#pragma once

#include "bench/trial.h"
#include "text/table.h"

/*
 * Both fill a table with a row for each command and figure; comparisons leave out the first
 * command. With a heading, a first column of that name gives each row's command.
 */
void bench_fill_spreads(struct table *table, const struct trial *trial, const char *heading);
void bench_fill_comparisons(struct table *table, const struct trial *trial, const char *heading);

/* How a command's figure compares with the first command's, in words. */
void bench_add_verdict(struct text *out, const struct trial *trial, size_t command, size_t figure);

/* How the runs were made, and the idle power. */
void bench_add_method(struct text *out, const struct trial *trial);

/* What the reader must know about the energy figures, or that there are none. */
const char *bench_energy_note(const struct trial *trial);
