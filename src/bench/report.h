/* The formats of a concluded benchmark. Their subject is a struct trial_report made here. */
#pragma once

#include "bench/benchmark.h"

extern const struct format *const bench_formats[];

/* hyperfine's, by enum export. */
extern const struct format export_formats[N_EXPORTS];

struct trial_report bench_report_make(const struct benchmark *benchmark,
				      const struct machine *machine);

/* A cell that a spreadsheet will not run, and without codes that a terminal would obey. */
void bench_add_csv_text(struct text *out, const char *text);
void bench_add_csv_parameters(struct text *out, const char *prefix, const struct names *words);
