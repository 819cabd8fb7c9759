/* The processes that ran most during the watch, and what woke the CPUs most. */
#pragma once

#include "app/session.h"
#include "text/terminal.h"
#include "who/watch.h"

#include <jansson.h>

/* It starts zeroed, and must not move. Both rankings stay empty unless the machine is awake. */
struct culprits {
	struct ranking running, waking;
	bool counts_sleeps; /* of processes, where wake-ups cannot be traced */

	int n_cpus;
	struct who *who;
	struct watch rings;
};

/* Call it just before the watch. A copy of a machine, or some CPUs alone, have no culprits. */
void culprits_begin(struct culprits *culprits, struct session *session);
void culprits_end(struct culprits *culprits, const struct interval *interval);
void culprits_free(struct culprits *culprits);

static inline bool culprits_were_found(const struct culprits *culprits)
{
	return culprits && (culprits->running.count || culprits->waking.count);
}

void culprits_add_text(struct text *out, const struct culprits *culprits,
		       const struct terminal *terminal);

/* Sets "top_processes" and "top_wakeups". */
void culprits_add_json(json_t *document, const struct culprits *culprits);
