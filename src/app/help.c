#include "app/help.h"

#include "app/say.h"
#include "text/table.h"

#include <unistd.h>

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

int help_show(const struct subcommand *subcommand, const struct subcommand *const *all,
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
	if (takes(subcommand, format_option))
		add_formats(&out, subcommand->formats, in_full);
	if (in_full && takes(subcommand, row_options))
		add_categories(&out);
	text_add_format(&out, "\nThe manual is pwrstat%s%s(8).\n", *subcommand->name ? "-" : "",
			subcommand->name);
	return say_data(&out);
}

static void add_listing(struct table *table, const char *name, const char *key, const char *unit,
			const char *scope, const char *verdict)
{
	const char *cells[] = { name, key, *unit ? unit : "-", scope, verdict };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		table_add(table, cells[i]);
}

static void list_column(struct table *table, struct column *column, struct catalogue *catalogue)
{
	bool ready = column_probe(column, catalogue) == AVAILABLE;
	char *verdict = !ready              ? alloc_format("no: %s", column->why->cause)
			: column->inputs[0] ? alloc_format("yes: %s", column->inputs[0]->source)
					    : alloc_string("yes");

	add_listing(table, column->name, column->key, column_style(column)->symbol,
		    scope_name(column->scope), verdict);
	free(verdict);
}

static bool list_columns_of(struct table *table, struct columns *columns,
			    const struct column_def *def)
{
	bool found = false;

	for (size_t i = 0; i < columns->count; i++) {
		if (def ? columns->items[i]->def == def
			: column_has(columns->items[i], COLUMN_ADDED)) {
			list_column(table, columns->items[i], columns->catalogue);
			found = true;
		}
	}
	return found;
}

int help_list_columns(struct columns *columns)
{
	static const char *const names[] = { "Name", "Key", "Unit", "Scope" };
	struct terminal terminal = terminal_of(STDOUT_FILENO);
	struct table table = { 0 };
	struct text out = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		table_add_column(&table, (struct table_column){ names[i], .align = TABLE_LEFT,
								.is_id = !i });
	table_add_column(&table, (struct table_column){ "Available", .align = TABLE_WRAP });
	for (const struct column_def *def = column_defs; def < column_defs + n_column_defs; def++)
		if (!list_columns_of(&table, columns, def))
			add_listing(&table, def->name, def->key, unit_styles[def->unit].symbol,
				    scope_name(def->scope), "no: this machine has none");
	list_columns_of(&table, columns, NULL);
	table_write_text(&out, &table, &terminal);
	table_free(&table);
	return say_data(&out);
}
