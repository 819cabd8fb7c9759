/* --fail-if: a limit on how far a figure may move from the first candidate's. */
#pragma once

#include "trial/trial.h"

enum { STATUS_GATE_FAILED = 3, STATUS_GATE_UNDECIDED = 4 };

struct gate {
	char word[MAX_COLUMN_NAME]; /* a key or a name */
	double percent;             /* its size, from 0 up */
	int direction;              /* 1 limits a rise, and -1 a fall */
};

/* In rising order of trouble. */
enum gate_outcome { GATE_PASSED, GATE_UNDECIDED, GATE_FAILED, GATE_UNMEASURED };

/* Reads a rule such as "pkg_j>+3%" or "work_per_j<-5%". */
bool gate_parse(struct gate *gate, const char *text);

/* For a later candidate of a concluded trial. */
enum gate_outcome gate_judge(const struct gate *gate, const struct trial *trial, size_t candidate);

/* A gate's worst outcome in some trials. */
struct gate_finding {
	enum gate_outcome outcome;
	char *rule, *sentence;
};

struct gate_finding gate_apply(const struct gate *gate, const struct trial *trials,
			       size_t n_trials);
void gate_finding_free(struct gate_finding *finding);
