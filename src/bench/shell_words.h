#pragma once

#include "base/names.h"

/*
 * Adds the words of a command line, with quotes and backslashes as in sh. Nothing is expanded.
 * Returns false if a quote is left open.
 */
bool shell_words_split(struct names *words, const char *line);
