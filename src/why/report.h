/* A diagnosis, for people and as JSON. */
#pragma once

#include "app/userfile.h"
#include "why/culprits.h"
#include "why/devices.h"
#include "why/rules/rules.h"

struct why_report {
	const struct evidence *evidence;
	const struct diagnosis *diagnosis;
	const struct culprits *culprits; /* may be NULL */
	struct rows devices;             /* zeroed if there are none */
	bool lists_devices;
	struct terminal terminal; /* zeroed for a file, which gets lines of 80 columns */
};

void why_add_text(struct text *out, const struct why_report *report);
void why_add_json(struct text *out, const struct why_report *report);

/* The parts of the text. */
void why_add_state(struct text *out, const struct why_report *report);
int why_text_width(const struct terminal *terminal);
void why_add_paragraph(struct text *out, const struct terminal *terminal, int indent,
		       const char *format, ...) PRINTF_LIKE(4);

/* A finding that has a rank, as the text has it. `id` may be NULL. */
void why_add_finding(struct text *out, const struct finding *finding, const char *id,
		     const struct terminal *terminal);
