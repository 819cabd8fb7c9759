/* What a rule found, and the means by which rules put it into words. */
#pragma once

#include "why/evidence/evidence.h"

enum verdict { VERDICT_OK, VERDICT_UNKNOWN, VERDICT_SUSPECT, VERDICT_CAUSE };

struct finding {
	enum verdict verdict;
	bool is_harmless;     /* a cause that is no fault, such as running at the rated power */
	bool wants_privilege; /* it is undecided for want of it */
	bool is_ignored;
	struct text title;    /* of a cause or a suspect: what is wrong, in a line */
	struct text evidence; /* of an unknown: what could not be read */
	struct text advice;   /* of an unknown: what would make it readable */
	struct text command, risk;
};

/* Makes each text's `bytes` a C string. Findings leave this folder sealed. */
void finding_seal(struct finding *finding);
void finding_free(struct finding *finding);

/* A rule ends with one of these three. */
void finding_fault(struct finding *finding, enum verdict verdict, const char *title, ...)
	PRINTF_LIKE(3);
void finding_ok(struct finding *finding, const char *evidence, ...) PRINTF_LIKE(2);
void finding_unknown(struct finding *finding, const struct reason *why);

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

/* A few words, returned by value so that they can stand in the arguments of a format. */
struct phrase {
	char text[64];
};

struct phrase phrase(const char *format, ...) PRINTF_LIKE(1);

/* "CPU 2", "CPUs 0-3,8", or "37 CPUs (0,2,...)" where the list is long. */
struct phrase phrase_cpus(const struct cpuset *cpus);

/* "the processor", or "package 1" where there are several. */
struct phrase phrase_package(const struct evidence *evidence, int package);
