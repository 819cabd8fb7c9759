/* Command lines as reports show them: without the values of tokens, passwords and keys. */
#pragma once

#include "base/names.h"

/* Of a line for the shell. The caller frees the result. */
char *secrets_mask_line(const char *line);

/* Of a list of arguments that ends with NULL, as does the result. It is NULL for NULL. */
char *const *secrets_mask_words(struct names *masked, char *const *words);
