/* A concluded trial, in each of the formats that `pwrstat bench` writes. */
#pragma once

#include "bench/trial.h"
#include "format/format.h"

#include <jansson.h>

struct bench_report {
	const struct trial *trial;
	const char *machine;      /* one line about it */
	json_t *info;             /* what `pwrstat info --json` says; NULL unless it is needed */
	struct terminal terminal; /* zeroed for a file */
};

typedef void bench_writer(struct text *out, const struct bench_report *report);

bench_writer bench_add_text, bench_add_markdown, bench_add_csv, bench_add_json;

/* For app/reports.h, with a struct bench_report for the subject. */
extern const struct format *const bench_formats[];

/* Whether a run's record has a key of that name by itself, so that no added column may take it. */
bool bench_owns_key(const char *key);

#define BENCH_EXTENSIONS ".csv, .json, .md or .txt"
