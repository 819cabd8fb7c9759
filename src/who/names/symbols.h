/* The names of the kernel's functions, for the rows of timers and work items. */
#pragma once

#include "os/root.h"
#include "who/model/usage.h"

/* Until it is named, such a row's name is the function's address as /proc/kallsyms spells it. */
void symbols_spell(char spelling[USAGE_NAME_BYTES], uint64_t address);

/* A zeroed one knows none yet. */
struct symbols {
	struct text functions; /* lines of an address and a name */
	struct lookup names;   /* by address, of those that were asked for */
	bool are_hidden;
};

void symbols_free(struct symbols *symbols);

/* Names those rows, and leaves no address in any. */
void symbols_name_rows(struct symbols *symbols, struct usage *usage, const struct root *root);
