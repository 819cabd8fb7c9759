#include "who/names/symbols.h"

#include "base/parse.h"

#include <inttypes.h>
#include <stdio.h>

#define UNNAMED "(unnamed function)"

void symbols_spell(char spelling[USAGE_NAME_BYTES], uint64_t address)
{
	snprintf(spelling, USAGE_NAME_BYTES, "%" PRIx64, address);
}

void symbols_free(struct symbols *symbols)
{
	text_free(&symbols->functions);
	lookup_free(&symbols->names, free);
}

/* A line is "ADDRESS TYPE NAME", and for a module's function a tab and the module follow. */
static void load(struct symbols *symbols, const struct root *root)
{
	struct text all = { 0 };

	root_read_all(root, &all, "/proc/kallsyms");
	text_clear(&symbols->functions);
	for (char *rest = text_string(&all), *line; (line = strsep(&rest, "\n"));) {
		const char *address = line + strspn(line, "0"), *type = strchr(address, ' ');

		if (!type || type == address || !type[1] || !strchr("tTwW", type[1]) || !type[2] ||
		    parse_prefix(type + 3, "__pfx_"))
			continue;
		text_add_char(&symbols->functions, '\n');
		text_add_bytes(&symbols->functions, address, type + 1 - address);
		text_add_bytes(&symbols->functions, type + 3, strcspn(type + 3, "\t"));
	}
	text_free(&all);
}

static const char *find(struct symbols *symbols, const char *address)
{
	char start[32];
	int length = snprintf(start, sizeof(start), "\n%s ", address);
	const char *line = strstr(text_string(&symbols->functions), start);

	return line ? line + length : NULL;
}

/* Unpacking the list costs the kernel much, so it is read again only for a later module's sake. */
static char *make_name(struct symbols *symbols, const char *address, const struct root *root,
		       bool *has_loaded)
{
	char name[USAGE_NAME_BYTES] = UNNAMED;

	if (!find(symbols, address) && !*has_loaded && !symbols->are_hidden) {
		load(symbols, root);
		*has_loaded = true;
		symbols->are_hidden = !symbols->functions.length;
	}
	const char *found = find(symbols, address);

	if (found)
		parse_one_line(name, sizeof(name), found, strcspn(found, "\n"));
	return alloc_string(name);
}

void symbols_name_rows(struct symbols *symbols, struct usage *usage, const struct root *root)
{
	bool has_loaded = false;

	for (size_t i = 0; i < usage->count; i++) {
		struct usage_row *row = usage->rows[i];

		if (row->kind != USAGE_TIMER && row->kind != USAGE_WORK)
			continue;
		uint64_t address = strtoull(row->name, NULL, 16);

		if (!lookup_get(&symbols->names, address))
			lookup_put(&symbols->names, address,
				   make_name(symbols, row->name, root, &has_loaded));
		free(row->name);
		row->name = alloc_string(lookup_get(&symbols->names, address));
	}
}
