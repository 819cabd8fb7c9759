/* A diagnosis and the state of the machine, for people and as JSON. */
#pragma once

#include "document/document.h"
#include "usage/usage.h"
#include "why/rules/rules.h"

struct why_report {
	const struct evidence *evidence;
	const struct diagnosis *diagnosis;
	bool lists_devices;  /* those that may keep a package awake */
	struct rows devices; /* the GPUs and meters, if any, which no rule judges */

	/* The processes that ran most, and what woke the CPUs most; empty if they slept. */
	struct ranking running, waking;
	bool counts_sleeps; /* of processes, where wake-ups cannot be traced */
	int cut_short_by;   /* the signal that ended the watch early, or 0 */
};

void why_add_blocks(struct doc *doc, const void *subject);
void why_add_line(struct doc *doc, const void *subject); /* in their place, for a monitor */
void why_write_json(struct text *out, const void *subject);

/* The two halves of a finding that has a rank. */
void why_add_claim(struct doc *doc, struct finding *finding);
void why_add_cure(struct doc *doc, struct finding *finding);

/* Where the time went: awake first, then the states from the lightest. It may be empty. */
struct sleep_shares {
	struct sleep_share {
		struct phrase state;
		double pct;
	} items[2 * MAX_IDLE_STATES];
	size_t count;
};

/* The states that Linux asked for, as a mean over the CPUs. */
struct sleep_shares sleep_shares_of_cpus(const struct evidence *evidence);

/* What the hardware did: the cores' mean, and one package's. */
struct sleep_shares sleep_shares_of_cores(const struct evidence *evidence);
struct sleep_shares sleep_shares_of_package(const struct evidence *evidence, int package);
