/* A diagnosis, for people and as JSON. */
#pragma once

#include "app/userfile.h"
#include "why/rules/rules.h"

struct why_report {
	const struct evidence *evidence;
	const struct diagnosis *diagnosis;
	bool lists_devices;
	struct terminal terminal; /* zeroed for a file, which gets the layout of 80 by 24 */
};

void why_add_text(struct text *out, const struct why_report *report);
void why_add_json(struct text *out, const struct why_report *report);

/* A cause or a suspect as the text has it. `id` may be NULL. */
void why_add_finding(struct text *out, const struct finding *finding, const char *id,
		     const struct terminal *terminal);
