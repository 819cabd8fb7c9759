#pragma once

#include "app/options.h"
#include "compare/saved.h"

/* Reads the file at saved->path, of any kind. Says what went wrong, and returns the exit status. */
int load_saved(struct saved *saved, const struct options *options);
