/* All the sources of a run, and which of them serves each counter. */
#pragma once

#include "source/source.h"

struct roster {
	struct source_context context;
	struct source *sources; /* parallel to all_sources */
	unsigned left_out;      /* enum source_switch */
};

/* From then on the catalogue's probes come here. Nothing stays open until roster_attach(). */
void roster_open(struct roster *roster, const struct source_context *context, unsigned left_out,
		 struct catalogue *catalogue);
void roster_close(struct roster *roster);

/* Adds the counters whose names depend on the machine, such as its idle states. */
void roster_declare(struct roster *roster, struct catalogue *catalogue);

/* Hands each wanted counter to the source that offered it. The catalogue must be laid out. */
void roster_assign(struct roster *roster, const struct catalogue *catalogue);

/* These run the operations of that name on each source that serves a counter. */
void roster_attach(struct roster *roster, struct raw *latest);
bool roster_read(struct roster *roster, struct raw *snapshot);
