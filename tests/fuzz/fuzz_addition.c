/* The specification of --add, from its text to its column. */
#include "fuzz.h"

#include "column/addition.h"

#include <ctype.h>

static void require_sound(const struct addition *addition)
{
	const struct origin *origin = &addition->origin;

	REQUIRE(origin->kind != ORIGIN_BUILT_IN);
	REQUIRE(origin->kind != ORIGIN_FILE || origin->path[0] == '/');
	REQUIRE(origin->kind != ORIGIN_PERF || (*origin->pmu && !strchr(origin->pmu, '/') &&
						*origin->event && !strchr(origin->event, '/')));
	REQUIRE(addition->name[0] && !strpbrk(addition->name, " \t\r\n,"));
}

/* The same addition twice must still give two columns, each with a valid key of its own. */
static void require_two_columns(const struct addition *addition)
{
	struct topology topology = { 0 };
	struct catalogue catalogue;
	struct columns columns;

	catalogue_init(&catalogue, &topology);
	addition_declare(addition, &catalogue);
	addition_declare(addition, &catalogue);
	columns_init(&columns, &catalogue);
	size_t first = columns.count;

	additions_make_columns(&columns);
	REQUIRE(columns.count == first + 2);
	for (size_t i = first; i < columns.count; i++) {
		const char *key = columns.items[i]->key;

		REQUIRE(islower((unsigned char)key[0]));
		REQUIRE(!key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_")]);
		REQUIRE(columns_by_key(&columns, key) == columns.items[i]);
	}
	columns_free(&columns);
	catalogue_free(&catalogue);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *spec = fuzz_string(data, size);
	struct addition addition;
	struct reason why = { 0 };

	if (addition_parse(&addition, spec, &why) == 0) {
		require_sound(&addition);
		require_two_columns(&addition);
	} else {
		REQUIRE(why.cause[0]);
	}
	free(spec);
	return 0;
}
