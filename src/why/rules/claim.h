/*
 * To blame a setting is to claim that it keeps some figure under a ceiling. A rule states that
 * claim here first, and blames nothing that the figure, as measured, went beyond.
 */
#pragma once

#include "why/evidence/evidence.h"

enum claim_kind {
	CLAIM_MHZ,           /* of a CPU */
	CLAIM_WATTS,         /* of a powercap zone */
	CLAIM_IDLE_STATE,    /* the index of the deepest state that a CPU enters */
	CLAIM_PACKAGE_STATE, /* the N of the deepest PCN that a package enters */
};

/* `subject` is the index of the CPU, zone or package. What was not measured refutes nothing. */
bool claim_is_refuted(const struct evidence *evidence, enum claim_kind kind, int subject,
		      double ceiling);

/* Whether two clocks are too close to be told apart. */
bool clocks_agree(double mhz, double other_mhz);
