/* A concluded trial, in each of the formats that `pwrstat bench` writes. */
#pragma once

#include "bench/trial.h"
#include "text/terminal.h"

#include <jansson.h>

struct bench_report {
	const struct trial *trial;
	const char *machine;      /* one line about it */
	json_t *info;             /* what `pwrstat info --json` says; NULL unless it is needed */
	struct terminal terminal; /* zeroed for a file */
};

typedef void bench_writer(struct text *out, const struct bench_report *report);

bench_writer bench_add_text, bench_add_markdown, bench_add_csv, bench_add_json;

/* By the path's extension, in any letter case; NULL if there is none. */
bench_writer *bench_writer_for_path(const char *path);

/* Whether a run's record has a key of that name by itself, so that no added column may take it. */
bool bench_owns_key(const char *key);

#define BENCH_EXTENSIONS ".csv, .json, .md or .txt"
