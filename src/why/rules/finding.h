/* What a rule found, and the means by which rules put it into words. */
#pragma once

#include "text/phrase.h"
#include "why/evidence/evidence.h"

enum verdict { VERDICT_OK, VERDICT_UNKNOWN, VERDICT_SUSPECT, VERDICT_CAUSE };

enum { NO_PACKAGE = -1 };

struct finding {
	int rule;           /* enum rule_id */
	int package;        /* the index of the one that the rule judges, or NO_PACKAGE */
	struct cpuset cpus; /* those that it concerns; empty for all */
	enum verdict verdict;
	bool is_harmless; /* a cause that is no fault, such as running at the rated power */
	bool is_ignored;
	bool was_cause;    /* by its rule alone, before the others were considered */
	struct reason gap; /* of an unknown: what could not be read, and what would help */
	struct text title; /* what is wrong, in a line; an unknown has one if something was seen */
	struct text evidence, advice, command, risk;
};

/* The order in which findings are shown. */
enum rank { RANK_CAUSE, RANK_SUSPECT, RANK_UNCONFIRMED, RANK_NOTE, RANK_UNSHOWN };

enum rank finding_rank(const struct finding *finding);

static inline bool finding_wants_privilege(const struct finding *finding)
{
	return finding->gap.obstacle == OBSTACLE_DENIED;
}

/* Makes each text's `bytes` a C string. Findings leave this folder sealed. */
void finding_seal(struct finding *finding);

/* Takes the verdict back, and frees the words. */
void finding_withdraw(struct finding *finding);

/* A rule ends with one of these three. */
void finding_fault(struct finding *finding, enum verdict verdict, const char *title, ...)
	PRINTF_LIKE(3);
void finding_ok(struct finding *finding, const char *evidence, ...) PRINTF_LIKE(2);
void finding_unknown(struct finding *finding, const struct reason *why);

/* Turns the verdict into unknown. What was seen of a fault is kept, and shown as unconfirmed. */
void finding_doubt(struct finding *finding, const struct reason *gap);

/* Gives up because the machine has no such thing to read. */
void finding_absent(struct finding *finding, const char *cause, const char *cure);
void finding_no_policy(struct finding *finding, const struct evidence *evidence);

/* These give up, and return true, unless the machine is known to be quiet, or has idle states. */
bool finding_needs_quiet(struct finding *finding, const struct evidence *evidence);
bool finding_needs_states(struct finding *finding, const struct evidence *evidence);

/* Adds to the evidence. */
void finding_add_evidence(struct finding *finding, const char *format, ...) PRINTF_LIKE(2);

void finding_advise(struct finding *finding, const char *advice, const char *risk);

/* Each of these adds a step to the command. The value and the CPUs' file are pwrstat's own words.
 */
void finding_run(struct finding *finding, const struct evidence *evidence, const char *command, ...)
	PRINTF_LIKE(3);
void finding_write(struct finding *finding, const struct evidence *evidence, const char *value,
		   const char *path);
void finding_write_cpus(struct finding *finding, const struct evidence *evidence, const char *value,
			const struct cpuset *cpus, const char *file);

/* "CPU 2" or "CPUs 0-3,8", in full: no list takes four bytes for each CPU. */
struct cpus_phrase {
	char text[4 * MAX_CPUS];
};

struct cpus_phrase phrase_cpus(const struct cpuset *cpus);

/* "the processor", or "package 1" where there are several. */
struct phrase phrase_package(const struct evidence *evidence, int package);
