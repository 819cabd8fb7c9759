/* The cells and sentences that a trial's reports for people share. */
#pragma once

#include "bench/trial.h"

/* Rows are added to a list of cells, one after another. Each starts with the figure's name. */
enum { SPREAD_CELLS = 5, COMPARISON_CELLS = 4 };

void bench_add_spread_header(struct names *cells);
void bench_add_spread_row(struct names *cells, const struct trial *trial, size_t command,
			  size_t figure);

void bench_add_comparison_header(struct names *cells);
void bench_add_comparison_row(struct names *cells, const struct trial *trial, size_t command,
			      size_t figure);

/* How the runs were made, and the idle power. */
void bench_add_method(struct text *out, const struct trial *trial);

/* What the reader must know about the energy figures, or that there are none. */
const char *bench_energy_note(const struct trial *trial);
