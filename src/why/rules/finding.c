/* The means by which rules reach a finding and put it into words. */
#include "why/rules/rules.h"

#include <ctype.h>
#include <stdio.h>

#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_-.,:@"

#define ADD_ARGUMENTS(text, format)                   \
	do {                                          \
		va_list args;                         \
		va_start(args, format);               \
		text_add_vformat(text, format, args); \
		va_end(args);                         \
	} while (0)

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

void finding_seal(struct finding *finding)
{
	text_string(&finding->title);
	text_string(&finding->evidence);
	text_string(&finding->advice);
	text_string(&finding->command);
	text_string(&finding->risk);
}

void finding_fault(struct finding *finding, enum verdict verdict, const char *title, ...)
{
	finding->verdict = finding->gap.obstacle ? VERDICT_UNKNOWN : verdict;
	ADD_ARGUMENTS(&finding->title, title);
}

void finding_ok(struct finding *finding, const char *evidence, ...)
{
	finding->verdict = VERDICT_OK;
	ADD_ARGUMENTS(&finding->evidence, evidence);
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

void finding_doubt(struct finding *finding, const struct reason *gap)
{
	if (finding->verdict == VERDICT_OK)
		text_clear(&finding->evidence);
	finding->verdict = VERDICT_UNKNOWN;
	if (gap->obstacle > finding->gap.obstacle)
		finding->gap = *gap;
}

void finding_unknown(struct finding *finding, const struct reason *why)
{
	finding_doubt(finding, why);
	finding_absent(finding, "that could not be measured in this interval", "");
}

bool finding_needs_quiet(struct finding *finding, const struct evidence *evidence)
{
	if (isnan(evidence->load.mean_pct))
		finding_unknown(finding, &evidence->gaps[INPUT_LOAD]);
	else if (!evidence->load.is_quiet)
		finding_absent(finding, "the machine was at work", "ask again when it is quiet");
	return !evidence->load.is_quiet;
}

bool finding_needs_states(struct finding *finding, const struct evidence *evidence)
{
	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (cpu->n_states)
			return false;
	if (evidence_is_guest(evidence))
		finding_absent(finding, GUEST_IS_BLIND, ON_THE_HOST);
	else if (evidence->is_copy)
		finding_absent(finding, "the tree has no sleep states",
			       "run pwrstat on the machine itself");
	else
		finding_absent(finding, "the kernel lists no sleep states", "");
	return true;
}

void finding_no_policy(struct finding *finding, const struct evidence *evidence)
{
	if (evidence_is_guest(evidence))
		finding_absent(finding, GUEST_IS_BLIND, ON_THE_HOST);
	else
		finding_absent(finding, "no cpufreq driver shows the clock's settings", "");
}

void finding_show(struct finding *finding, const char *format, ...)
{
	ADD_ARGUMENTS(&finding->evidence, format);
}

void finding_show_holders(struct finding *finding, const struct holders *holders, size_t most)
{
	for (size_t i = 0; i < holders->count && i < most; i++)
		finding_show(finding, "%s %s (pid %d)", i ? "," : "", holders->items[i].name,
			     holders->items[i].pid);
	if (holders->count > most)
		finding_show(finding, " and %zu more", holders->count - most);
	finding_show(finding, ".");
}

void finding_advise(struct finding *finding, const char *advice, const char *risk)
{
	text_add(&finding->advice, advice);
	text_add(&finding->risk, risk);
}

void finding_run(struct finding *finding, const char *command, ...)
{
	text_add(&finding->command, finding->command.length ? " && " : "");
	text_add(&finding->command, finding->sudo);
	ADD_ARGUMENTS(&finding->command, command);
}

/* "sudo echo 0 > FILE" would not do: the shell opens the file before sudo runs. */
static void start_write(struct finding *finding, const char *value)
{
	text_add_format(&finding->command, "%secho %s | %stee ",
			finding->command.length ? " && " : "", value, finding->sudo);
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
static void add_numbers(struct text *out, const struct cpuset *cpus)
{
	struct text list = { 0 };
	struct names ranges = { 0 };

	text_add_cpu_list(&list, cpus);
	names_split(&ranges, text_string(&list), ",");
	text_add(out, ranges.count > 1 ? "{" : "");
	for (size_t i = 0; i < ranges.count; i++) {
		char *last = ranges.items[i];
		const char *first = strsep(&last, "-");

		text_add(out, i ? "," : "");
		text_add_format(out, last ? "{%s..%s}" : "%s", first, last);
	}
	text_add(out, ranges.count > 1 ? "}" : "");
	names_free(&ranges);
	text_free(&list);
}

void finding_write_cpus(struct finding *finding, const char *value, const struct cpuset *cpus,
			const char *file)
{
	start_write(finding, value);
	text_add(&finding->command, CPU_DIR "/cpu");
	add_numbers(&finding->command, cpus);
	text_add_format(&finding->command, "/%s", file);
}

struct cpus_phrase phrase_cpus(const struct cpuset *cpus)
{
	struct cpus_phrase words;
	struct text list = { 0 };

	text_add_cpu_list(&list, cpus);
	snprintf(words.text, sizeof(words.text), "CPU%s %s", cpuset_count(cpus) == 1 ? "" : "s",
		 text_string(&list));
	text_free(&list);
	return words;
}

struct phrase phrase_package(const struct evidence *evidence, int package)
{
	return evidence->settings.n_packages == 1
		       ? phrase("the processor")
		       : phrase("package %d", evidence_package_id(evidence, package));
}

struct phrase phrase_device(const struct sleep_blocker *device)
{
	return phrase("%s%s%s", device->name, device->model[0] ? ": " : "", device->model);
}

bool clocks_agree(double mhz, double other_mhz)
{
	enum { CLOCK_STEP_MHZ = 100 };

	return fabs(mhz - other_mhz) <= fmax(CLOCK_TOLERANCE * other_mhz, CLOCK_STEP_MHZ);
}

bool clock_went_beyond(const struct seen_cpu *cpu, double mhz)
{
	return cpu->mhz > mhz && !clocks_agree(cpu->mhz, mhz);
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
