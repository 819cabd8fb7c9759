/* Runs a subcommand, or shows its help, which is made from its tables of options and formats. */
#include "app/subcommand.h"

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
	for (EACH(label, options->labels, options->n_labels)) {
		free(label->key);
		free(label->value);
	}
	free(options->labels);
	names_free(&options->operands);
	free(options);
}

enum { HELP_WIDTH = 80, HELP_INDENT = 26, NAME_WIDTH = 12, EXAMPLE_WIDTH = 44 };

static void add_entry(struct text *out, const char *term, const char *help)
{
	text_add_format(out, "  %-*s", HELP_INDENT - 3, term);
	if ((int)strlen(term) > HELP_INDENT - 3)
		text_add_format(out, "\n%*s", HELP_INDENT - 1, "");
	text_add_char(out, ' ');
	text_add_wrapped(out, help, HELP_WIDTH, HELP_INDENT);
}

static void add_options(struct text *out, const struct subcommand *subcommand, bool in_full)
{
	struct text categories FREED_BY(text_free) = { 0 };
	bool has_formats = false;

	text_add(out, "\nOptions:\n");
	FOR_EACH_OPTION(row, subcommand) {
		const char *value = row->argument ? row->argument : "";
		struct phrase term =
			phrase("%4s--%s%s%s", row->letter ? phrase("-%c, ", row->letter).text : "",
			       row->name,
			       *value == '[' ? "[="
			       : *value      ? " "
					     : "",
			       value + (*value == '['));

		if (row->help && (in_full || !row->is_rare))
			add_entry(out, term.text, row->help);
		has_formats |= row == output_options;
		for (size_t i = 0; in_full && row == row_options && i < n_category_names; i++)
			text_add_item(&categories, ", ", "%s", category_names[i].name);
	}
	text_add(out, !has_formats ? "" : in_full ? "\nFormats:\n" : "\nFormats:");
	for (const struct format *const *format = subcommand->formats; has_formats && *format;
	     format++)
		if (in_full)
			add_entry(out, (*format)->name, (*format)->help);
		else
			text_add_format(out, " %s%s", (*format)->name, format[1] ? "," : ".");
	if (categories.length) {
		text_add(out, "\nCategories of columns:\n  ");
		text_add_wrapped(out, text_string(&categories), HELP_WIDTH, 2);
	}
}

static void add_help(struct text *out, const struct subcommand *subcommand,
		     const struct subcommand *const *all, bool in_full)
{
	const char *name = subcommand->name;

	text_add_format(out, "Usage: pwrstat %s%s[OPTION]...%s\n", name, *name ? " " : "",
			subcommand->operands);
	text_add_wrapped(out, subcommand->help, HELP_WIDTH, 0);
	for (size_t i = 0; i < MAX_EXAMPLES && subcommand->examples[i][0]; i++) {
		const char *const *example = subcommand->examples[i];
		struct phrase line =
			phrase("pwrstat %s%s%s", name, *name && **example ? " " : "", *example);

		text_add_format(out, "%s  %-*s", i ? "" : "\nExamples:\n", EXAMPLE_WIDTH,
				line.text);
		if (strlen(line.text) > EXAMPLE_WIDTH)
			text_add_format(out, "\n  %*s", EXAMPLE_WIDTH, "");
		text_add_format(out, " %s\n", example[1]);
	}
	for (size_t i = 1; subcommand == all[0] && all[i]; i++) {
		text_add(out, i == 1 ? "\nSubcommands, each with its own --help:\n" : "");
		text_add_format(out, "  %-*s ", NAME_WIDTH, all[i]->name);
		text_add_wrapped(out, all[i]->help, HELP_WIDTH, NAME_WIDTH + 3);
	}
	add_options(out, subcommand, in_full);
	text_add_format(out, "\nThe manual is pwrstat%s%s(8).\n", *name ? "-" : "", name);
}

int subcommand_run(const struct subcommand *const *all, char *const *argv)
{
	const struct subcommand *subcommand = subcommand_find(all, argv);
	struct options *options = options_new(subcommand, argv);
	struct text out = { 0 };
	struct reason why;
	int status = options_parse(options, subcommand, all, &why);

	/* Programs that read both streams know a message by this prefix. */
	if (subcommand->stands_in_for)
		program_invocation_short_name = (char *)subcommand->stands_in_for;
	if (status != STATUS_OK)
		say("%s", why.cause);
	else if (subcommand->stands_in_for ||
		 !(options->help || options->help_all || options->version))
		status = subcommand->main(options);
	else if (options->help || options->help_all)
		add_help(&out, subcommand, all, options->help_all);
	else
		text_add(&out, "pwrstat " PWRSTAT_VERSION "\n");
	options_free(options, subcommand);
	return out.length ? say_data(&out) : status;
}
