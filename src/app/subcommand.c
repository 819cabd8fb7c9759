#include "app/subcommand.h"

#include "app/help.h"
#include "app/say.h"

#include <errno.h>

struct options *options_new(const struct subcommand *subcommand, char *const *argv)
{
	struct options *options = alloc_zeroed(1, subcommand->options_size);

	if (subcommand->defaults)
		memcpy(options, subcommand->defaults, subcommand->options_size);
	options->argv = argv;
	options->formats = subcommand->formats;
	options->by = N_GROUPINGS;
	return options;
}

void options_free(struct options *options, const struct subcommand *subcommand)
{
	if (subcommand->free_options)
		subcommand->free_options(options);
	FOR_EACH_OPTION(row, subcommand)
		if (row->take == take_list || row->take == take_another ||
		    row->take == take_another_or_empty)
			names_free((void *)((char *)options + row->field_offset));
	for (size_t i = 0; i < options->n_labels; i++) {
		free(options->labels[i].key);
		free(options->labels[i].value);
	}
	free(options->labels);
	names_free(&options->operands);
	free(options);
}

static int show_version(void)
{
	struct text out = { 0 };

	text_add(&out, "pwrstat " PWRSTAT_VERSION "\n");
	return say_data(&out);
}

int subcommand_run(const struct subcommand *const *all, char *const *argv)
{
	const struct subcommand *subcommand = subcommand_find(all, argv);
	struct options *options = options_new(subcommand, argv);
	struct reason why;
	int status = options_parse(options, subcommand, all, &why);

	/* Programs that read both streams know a message by this prefix. */
	if (subcommand->stands_in_for)
		program_invocation_short_name = (char *)subcommand->stands_in_for;
	if (status != STATUS_OK)
		say("%s", why.cause);
	else if (subcommand->stands_in_for || !(options->help || options->version))
		status = subcommand->main(options);
	else
		status = options->help ? help_show(subcommand, all, options->help_all)
				       : show_version();
	options_free(options, subcommand);
	return status;
}
