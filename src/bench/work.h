/* --work and --rate: finding a number in what a command printed. */
#pragma once

#include "base/reason.h"

#include <regex.h>

/* An extended regular expression, in which \d also stands for a digit. */
int work_compile(regex_t *regex, const char *pattern, struct reason *why);

/*
 * The last line that matches counts. The number is its first group, or else the first number in
 * what matched. Returns 0, or -1 with what is wrong.
 */
int work_find(const regex_t *regex, const char *output, double *number, struct reason *why);
