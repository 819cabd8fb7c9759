/*
 * The consumer that writes intervals as text: each output is a format and a file.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/column_check.h"
#include "app/outfile.h"
#include "app/run.h"

struct output;

struct outputs {
	struct consumer consumer;
	struct producer *producer;
	struct outfiles files;
	struct output *items;
	size_t count;
	struct text text;
	struct limit_check limit_check;
};

/*
 * Follows -f and -o: chooses formats and columns, and makes the counters behind them wanted. It
 * changes no file. Free the outputs whatever this returns.
 */
int outputs_plan(struct outputs *outputs, struct producer *producer);
void outputs_free(struct outputs *outputs);

/* While the data goes to files, tells a person how the run goes, and its totals. */
void outputs_add_status(struct outputs *outputs);

/* Whether the run's `info` must be set. */
bool outputs_need_info(const struct outputs *outputs);
