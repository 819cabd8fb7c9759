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
	for (size_t i = 0; i < options->n_labels; i++) {
		free(options->labels[i].key);
		free(options->labels[i].value);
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

static void add_option_entry(struct text *out, const struct option_row *row)
{
	struct text term = { 0 };

	if (row->letter)
		text_add_format(&term, "-%c, ", row->letter);
	text_add_format(&term, "%s--%s", row->letter ? "" : "    ", row->name);
	if (row->argument)
		text_add_format(&term, row->argument[0] == '[' ? "[=%s" : " %s",
				row->argument + (row->argument[0] == '['));
	add_entry(out, text_string(&term), row->help);
	text_free(&term);
}

static void add_subcommands(struct text *out, const struct subcommand *const *all)
{
	text_add(out, "\nSubcommands, each with its own --help:\n");
	for (all++; *all; all++) {
		text_add_format(out, "  %-*s ", NAME_WIDTH, (*all)->name);
		text_add_wrapped(out, (*all)->help, HELP_WIDTH, NAME_WIDTH + 3);
	}
}

static bool takes(const struct subcommand *subcommand, const struct option_row *group)
{
	FOR_EACH_OPTION(row, subcommand)
		if (row == group)
			return true;
	return false;
}

static void add_examples(struct text *out, const struct subcommand *subcommand)
{
	for (size_t i = 0; i < MAX_EXAMPLES && subcommand->examples[i][0]; i++) {
		char *line =
			alloc_format("pwrstat %s%s%s", subcommand->name,
				     *subcommand->name && *subcommand->examples[i][0] ? " " : "",
				     subcommand->examples[i][0]);

		text_add_format(out, "%s  %-*s", i ? "" : "\nExamples:\n", EXAMPLE_WIDTH, line);
		if (strlen(line) > EXAMPLE_WIDTH)
			text_add_format(out, "\n  %*s", EXAMPLE_WIDTH, "");
		text_add_format(out, " %s\n", subcommand->examples[i][1]);
		free(line);
	}
}

static void add_categories(struct text *out)
{
	struct text names = { 0 };

	for (size_t i = 0; i < n_category_names; i++)
		text_add_format(&names, "%s%s", i ? ", " : "", category_names[i].name);
	text_add(out, "\nCategories of columns:\n  ");
	text_add_wrapped(out, text_string(&names), HELP_WIDTH, 2);
	text_free(&names);
}

static void add_formats(struct text *out, const struct format *const *formats, bool in_full)
{
	text_add(out, in_full ? "\nFormats:\n" : "\nFormats:");
	for (const struct format *const *format = formats; *format; format++)
		if (in_full)
			add_entry(out, (*format)->name, (*format)->help);
		else
			text_add_format(out, " %s%s", (*format)->name, format[1] ? "," : ".");
}

static int show_help(const struct subcommand *subcommand, const struct subcommand *const *all,
		     bool in_full)
{
	struct text out = { 0 };

	text_add_format(&out, "Usage: pwrstat %s%s[OPTION]...%s\n", subcommand->name,
			*subcommand->name ? " " : "", subcommand->operands);
	text_add_wrapped(&out, subcommand->help, HELP_WIDTH, 0);
	add_examples(&out, subcommand);
	if (subcommand == all[0])
		add_subcommands(&out, all);
	text_add(&out, "\nOptions:\n");
	FOR_EACH_OPTION(row, subcommand)
		if (row->help && (in_full || !row->is_rare))
			add_option_entry(&out, row);
	if (takes(subcommand, output_options))
		add_formats(&out, subcommand->formats, in_full);
	if (in_full && takes(subcommand, row_options))
		add_categories(&out);
	text_add_format(&out, "\nThe manual is pwrstat%s%s(8).\n", *subcommand->name ? "-" : "",
			subcommand->name);
	return say_data(&out);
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
		status = options->help ? show_help(subcommand, all, options->help_all)
				       : show_version();
	options_free(options, subcommand);
	return status;
}
