/* The topics that `pwrstat info` puts into words. */
#pragma once

#include "info/clauses.h"

struct topic {
	const char *label;

	/* An array, each of whose entries gets a phrase; or NULL for one about the document. */
	const char *entries_path;

	/* It adds nothing where there is nothing to say. */
	void (*phrase)(struct text *out, const json_t *entry);

	bool is_detail; /* for --verbose only */
};

extern const struct topic info_topics[];
extern const size_t n_info_topics;
