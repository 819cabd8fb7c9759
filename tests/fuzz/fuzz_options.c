/* The command line, one argument to a line, and the column names in it. Nothing is run. */
#include "fuzz.h"
#include "offered.h"

#include "app/subcommand.h"

extern const struct subcommand *const subcommands[];

enum { MAX_ARGUMENTS = 64 };

static void require_sound_keys(const struct selection *selection)
{
	for (size_t i = 0; i < selection->count; i++) {
		const char *key = selection->items[i]->key;

		REQUIRE(*key && !key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_")]);
		for (size_t j = 0; j < i; j++)
			REQUIRE(strcmp(key, selection->items[j]->key) != 0);
	}
}

static void choose_columns(const struct column_request *column_request, enum column_preset preset)
{
	struct offered offered;
	struct selection selection;
	struct reason why = { 0 };

	offered_init(&offered);
	if (column_request_check(column_request, &offered.columns, &why) == 0) {
		selection_make(&selection, &offered.columns, &offered.machine, column_request,
			       preset);
		require_sound_keys(&selection);
		selection_free(&selection);
	} else {
		REQUIRE(why.cause[0]);
	}
	offered_free(&offered);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *lines = fuzz_string(data, size);
	char *argv[MAX_ARGUMENTS + 1] = { alloc_string("pwrstat") };
	struct reason why = { 0 };
	int argc = 1;

	for (char *rest = lines; rest && argc < MAX_ARGUMENTS;)
		argv[argc++] = alloc_string(strsep(&rest, "\n"));
	const struct subcommand *subcommand = subcommand_find(subcommands, argv);
	struct options *options = options_new(subcommand, argv);

	if (options_parse(options, subcommand, subcommands, &why) == 0) {
		REQUIRE(options->period_ns == 0 || options->period_ns >= 1000000);
		choose_columns(&options->column_request, size % 2 ? FOR_TABLE : FOR_LOG);
	} else {
		REQUIRE(why.cause[0]);
	}
	options_free(options, subcommand);
	while (argc)
		free(argv[--argc]);
	free(lines);
	return 0;
}
