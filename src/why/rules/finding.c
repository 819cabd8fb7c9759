/* The means by which rules reach a finding and put it into words. */
#include "why/rules/rules.h"

#include <ctype.h>
#include <stdio.h>

#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_-.,:@"

enum rank finding_rank(const struct finding *finding)
{
	if (!finding->title.length)
		return RANK_UNSHOWN;
	if (finding->is_harmless)
		return RANK_NOTE;
	if (finding->verdict == VERDICT_UNKNOWN)
		return RANK_UNCONFIRMED;
	return finding->verdict == VERDICT_CAUSE ? RANK_CAUSE : RANK_SUSPECT;
}

void finding_withdraw(struct finding *finding)
{
	text_free(&finding->title);
	text_free(&finding->evidence);
	text_free(&finding->advice);
	text_free(&finding->command);
	text_free(&finding->risk);
	finding->verdict = VERDICT_OK;
	finding->is_harmless = false;
	finding->gap = (struct reason){ 0 };
}

void finding_fault(struct finding *finding, enum verdict verdict, const char *title, ...)
{
	va_list args;

	finding->verdict = finding->gap.obstacle ? VERDICT_UNKNOWN : verdict;
	va_start(args, title);
	text_add_vformat(&finding->title, title, args);
	va_end(args);
}

void finding_absent(struct finding *finding, const char *cause, const char *cure)
{
	finding->verdict = VERDICT_UNKNOWN;
	reason_give(&finding->gap, OBSTACLE_ABSENT, cure, "%s", cause);
}

void finding_moot(struct finding *finding, const char *cause)
{
	finding_absent(finding, cause, "");
	finding->is_moot = true;
}

void finding_unknown(struct finding *finding, const struct reason *gap)
{
	if (finding->verdict == VERDICT_OK)
		text_clear(&finding->evidence);
	if (gap->obstacle > finding->gap.obstacle)
		finding->gap = *gap;
	finding_absent(finding, "that could not be measured in this interval", "");
}

void finding_unseen(struct finding *finding, const struct reason *gap, const char *cause)
{
	if (finding->of->is_guest)
		finding_absent(finding, GUEST_IS_BLIND, ON_THE_HOST);
	else if (gap && gap->obstacle)
		finding_unknown(finding, gap);
	else
		finding_absent(finding, cause, "");
}

bool finding_needs_quiet(struct finding *finding)
{
	if (isnan(finding->of->load.mean_pct))
		finding_unknown(finding, &finding->of->gaps[INPUT_LOAD]);
	else if (!finding->of->load.is_quiet)
		finding_absent(finding, "the machine was at work", "ask again when it is quiet");
	return !finding->of->load.is_quiet;
}

bool finding_needs_states(struct finding *finding)
{
	static const struct reason in_copy = { OBSTACLE_ABSENT, "the tree has no sleep states",
					       ON_THE_MACHINE };

	if (FIND(finding->of->cpus, finding->of->settings.n_cpus, it->n_states))
		return false;
	finding_unseen(finding, finding->of->is_copy ? &in_copy : NULL,
		       "the kernel lists no sleep states");
	return true;
}

void finding_show_holders(struct finding *finding, const struct holders *holders, size_t most)
{
	for (size_t i = 0; i < holders->count && i < most; i++)
		finding_show(finding, "%s %s (pid %d)", i ? "," : "", holders->items[i].name.text,
			     holders->items[i].pid);
	if (holders->count > most)
		finding_show(finding, " and %zu more", holders->count - most);
	finding_show(finding, ".");
}

void finding_run(struct finding *finding, const char *command)
{
	text_add_item(&finding->command, " && ", "%s%s", finding->of->sudo, command);
}

/* "sudo echo 0 > FILE" would not do: the shell opens the file before sudo runs. */
static void start_write(struct finding *finding, const char *value)
{
	text_add_item(&finding->command, " && ", "echo %s | %stee ", value, finding->of->sudo);
}

void finding_write(struct finding *finding, const char *value, const char *path)
{
	const char *quote = path[strspn(path, PLAIN_IN_SHELL)] ? "'" : "";

	start_write(finding, value);
	text_add(&finding->command, quote);
	for (; *path; path++)
		if (*path == '\'')
			text_add(&finding->command, "'\\''");
		else
			text_add_char(&finding->command,
				      iscntrl((unsigned char)*path) ? '?' : *path);
	text_add(&finding->command, quote);
}

/* In bash's braces: "{0,{4..7}}". A "*" would take in offline CPUs, whose files refuse writes. */
void finding_write_cpus(struct finding *finding, const char *value, const struct cpuset *cpus,
			const char *file)
{
	struct cpus_phrase words = phrase_cpus(cpus);
	char *list = strchr(words.text, ' ') + 1;
	bool has_many = strchr(list, ',');

	start_write(finding, value);
	text_add(&finding->command, has_many ? CPU_DIR "/cpu{" : CPU_DIR "/cpu");
	for (char *last; (last = strsep(&list, ","));) {
		const char *first = strsep(&last, "-");

		text_add_format(&finding->command, last ? "{%s..%s}" : "%s", first, last);
		text_add(&finding->command, list ? "," : has_many ? "}/" : "/");
	}
	text_add(&finding->command, file);
}

void finding_remedy(struct finding *finding, struct remedy remedy)
{
	text_add(&finding->evidence, remedy.evidence);
	text_add(&finding->advice, remedy.advice);
	text_add(&finding->risk, remedy.risk ? remedy.risk : "");
	if (remedy.value && *remedy.file == '/')
		finding_write(finding, remedy.value, remedy.file);
	else if (remedy.value)
		finding_write_cpus(finding, remedy.value, &finding->cpus, remedy.file);
}

struct cpus_phrase phrase_cpus(const struct cpuset *cpus)
{
	struct cpus_phrase words;
	struct text list FREED_BY(text_free) = { 0 };

	text_add_cpu_list(&list, cpus);
	snprintf(words.text, sizeof(words.text), "CPU%s %s", cpuset_count(cpus) == 1 ? "" : "s",
		 text_string(&list));
	return words;
}

struct phrase phrase_package(const struct evidence *evidence, int package)
{
	return evidence->settings.n_packages == 1
		       ? phrase("the processor")
		       : phrase("package %d", evidence_package_id(evidence, package));
}

/* A sleep that began before the state was barred is still counted when it ends. */
bool sleep_went_beyond(const struct seen_cpu *cpu, ptrdiff_t state)
{
	enum { STRAY_ENTRIES = 10 };
	double entries = 0;

	for (size_t i = state > 0 ? state + 1 : 1; i < cpu->n_states; i++)
		entries += cpu->states[i].entries;
	return entries > STRAY_ENTRIES;
}
