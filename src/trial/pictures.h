/* Each adds some <figure> elements to a page, or none if the trial has nothing to show there. */
#pragma once

#include "base/text.h"
#include "trial/trial.h"

/* Each run as a point, with the mean and its interval, for each main figure. */
void pictures_draw_runs(struct text *out, const struct trial *trial);

/* The headline figure's ratios to the first candidate, with their intervals. */
void pictures_draw_ratios(struct text *out, const struct trial *trial);

/* Energy against time, with the front. */
void pictures_draw_sweep(struct text *out, const struct trial *trial);
