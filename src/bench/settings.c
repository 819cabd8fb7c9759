#include "bench/settings.h"

#include "bench/shell_words.h"

#include <strings.h>

struct settings_maker {
	struct settings_list *list;
	const struct bench_options *options;
	const struct names *commands;
	size_t count;       /* of the settings */
	struct names shell; /* the words that go before a line; none without a shell */
	struct reason *why;
};

static int read_sweep(struct sweep *sweep, const struct bench_options *options, struct reason *why)
{
	char *const *scans = options->scans.items, *const *lists = options->lists.items;

	if (options->step && !options->scans.count)
		return reason_fail(why, "-D is the step of -P NAME MIN MAX, which is not given");
	for (size_t i = 0; i < options->scans.count; i += 3)
		if (sweep_add_scan(sweep, scans[i], scans[i + 1], scans[i + 2], options->step, why))
			return -1;
	for (size_t i = 0; i < options->lists.count; i += 2)
		if (sweep_add_list(sweep, lists[i], lists[i + 1], why))
			return -1;
	return 0;
}

static int read_shell(struct settings_maker *maker)
{
	const char *shell = maker->options->shell;

	if (maker->options->no_shell || (shell && strcasecmp(shell, "none") == 0))
		return 0;
	if (!shell || strcasecmp(shell, "default") == 0) {
		names_split(&maker->shell, "/bin/sh -c --", " ");
		return 0;
	}
	if (!shell_words_split(&maker->shell, shell) || !maker->shell.count)
		return reason_fail(maker->why, "--shell '%.64s': expected a program", shell);
	names_add(&maker->shell, "-c");
	return 0;
}

static int check_pairing(const struct settings_maker *maker, const char *option,
			 const struct names *values)
{
	size_t n_commands = maker->commands->count;

	if (values->count <= 1 || values->count == n_commands || values->count == maker->count)
		return 0;
	return reason_fail(
		maker->why,
		"%s is given %zu times, for %zu command%s; give it once for all, or once "
		"for each",
		option, values->count, n_commands, n_commands == 1 ? "" : "s");
}

/* Without parameters, hyperfine's names go to the first commands and leave the rest unnamed. */
static bool names_in_turn(const struct settings_maker *maker)
{
	return !maker->list->sweep.n_parameters &&
	       maker->options->command_names.count < maker->count;
}

static int check_pairings(const struct settings_maker *maker)
{
	const struct bench_options *options = maker->options;

	for (int hook = 0; hook < N_HOOKS; hook++)
		if (check_pairing(maker, hook_options[hook], &options->hooks[hook]))
			return -1;
	if (!names_in_turn(maker) &&
	    check_pairing(maker, "--command-name", &options->command_names))
		return -1;
	return check_pairing(maker, "--name", &options->names);
}

/* There is one value for all, for each command or for each setting, and commands change fastest. */
static const char *paired(const struct names *values, size_t index)
{
	return values->count ? values->items[index % values->count] : "";
}

static int make_job(const struct settings_maker *maker, struct job *job, const char *pattern,
		    size_t combination)
{
	job->line = sweep_substitute(&maker->list->sweep, combination, pattern);
	bool is_whole = shell_words_split(&job->words, job->line);

	if (!job->words.count)
		return 0;
	if (maker->shell.count) {
		names_free(&job->words);
		for (size_t i = 0; i < maker->shell.count; i++)
			names_add(&job->words, maker->shell.items[i]);
		names_add(&job->words, job->line);
	} else if (!is_whole) {
		return reason_fail(maker->why, "a quote is left open in: %.200s", job->line);
	}
	job->argv = ALLOC(char *, job->words.count + 1);
	for (size_t i = 0; i < job->words.count; i++)
		job->argv[i] = job->words.items[i];
	return 0;
}

/* Lists the parameters that `pattern` does not mention. */
static char *list_parameters(const struct sweep *sweep, size_t combination, const char *pattern)
{
	struct text out = { 0 };

	for (size_t i = 0; i < sweep->n_parameters; i++) {
		char *mention = alloc_format("{%s}", sweep->names.items[i]);

		if (!strstr(pattern, mention))
			text_add_format(&out, "%s%s=%s", out.length ? " " : "",
					sweep->names.items[i], sweep_value(sweep, combination, i));
		free(mention);
	}
	char *list = alloc_string(text_string(&out));

	text_free(&out);
	return list;
}

static void name_setting(const struct settings_maker *maker, struct setting *setting, size_t index)
{
	const struct sweep *sweep = &maker->list->sweep;
	const struct names *by_hyperfine = &maker->options->command_names;
	const char *given = paired(&maker->options->names, index);

	if (index < by_hyperfine->count || (by_hyperfine->count && !names_in_turn(maker)))
		given = paired(by_hyperfine, index);
	char *unshown = list_parameters(sweep, setting->combination,
					*given ? given : paired(maker->commands, index));

	if (*given)
		setting->given_name = sweep_substitute(sweep, setting->combination, given);
	setting->full_name =
		alloc_format(*unshown ? "%s (%s)" : "%s%s",
			     *given ? setting->given_name : setting->command.line, unshown);
	setting->name = !*given && sweep->n_parameters && maker->commands->count == 1
				? list_parameters(sweep, setting->combination, "")
				: alloc_string(setting->full_name);
	free(unshown);
}

static int add_setting(const struct settings_maker *maker, size_t index)
{
	struct setting *setting = APPEND(maker->list->items, maker->list->count);
	size_t combination = setting->combination = index / maker->commands->count;

	if (make_job(maker, &setting->command, paired(maker->commands, index), combination))
		return -1;
	if (!setting->command.argv)
		return reason_fail(maker->why, "command %zu is empty", index + 1);
	for (int hook = 0; hook < N_HOOKS; hook++)
		if (make_job(maker, &setting->hooks[hook],
			     paired(&maker->options->hooks[hook], index), combination))
			return -1;
	name_setting(maker, setting, index);
	return 0;
}

int settings_list_make(struct settings_list *list, const struct bench_options *options,
		       struct reason *why)
{
	struct settings_maker maker = { list, options, &options->trial.shared.operands,
					.why = why };

	if (!maker.commands->count)
		return reason_fail(why,
				   "bench needs commands to run: pwrstat bench 'CMD A' 'CMD B'");
	if (read_sweep(&list->sweep, options, why))
		return -1;
	maker.count = maker.commands->count * sweep_count(&list->sweep);
	if (maker.count > MAX_SETTINGS)
		return reason_fail(why,
				   "bench takes at most %d commands, counting each value of the "
				   "parameters",
				   MAX_SETTINGS);
	int result = check_pairings(&maker) ? -1 : read_shell(&maker);

	for (size_t i = 0; i < maker.count && !result; i++)
		result = add_setting(&maker, i);
	names_free(&maker.shell);
	return result;
}

static void free_job(struct job *job)
{
	free(job->line);
	names_free(&job->words);
	free((void *)job->argv);
}

void settings_list_free(struct settings_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct setting *setting = &list->items[i];

		free_job(&setting->command);
		for (int hook = 0; hook < N_HOOKS; hook++)
			free_job(&setting->hooks[hook]);
		free(setting->given_name);
		free(setting->full_name);
		free(setting->name);
	}
	free(list->items);
	sweep_free(&list->sweep);
}
