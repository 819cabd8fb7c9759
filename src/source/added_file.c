/* A file that the user added. It is one file whatever scope was asked for, so it counts once. */
#include "source/files.h"

static void find(struct source *source, struct search *search)
{
	const struct origin *origin = &search->counter->origin;

	if (origin->kind != ORIGIN_FILE)
		return;
	search->scope = SCOPE_SYSTEM;
	search->range = origin->range;
	search_add(search, 0, "%s", origin->path);
	if (!root_exists(source->context->root, "%s", origin->path))
		reason_give(search->why, OBSTACLE_FAULT, "", "there is no file %s", origin->path);
}

const struct source_ops added_file_source = { .name = "file", FILE_SOURCE(find) };
