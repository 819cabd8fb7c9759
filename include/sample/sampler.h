/* The one sampling path: the sources of a run, and the sampler that reads them. */
#pragma once

#include "sample/interval.h"
#include "source/source.h"

/* All the sources, and which of them serves each counter. */
struct source_set {
	struct source_context context;
	struct source *sources; /* parallel to all_sources */
	unsigned left_out;      /* enum source_switch */
	struct source **in_use; /* those that serve a counter */
	size_t n_in_use;
	struct catalogue *catalogue;
};

/*
 * From then on the catalogue's probes come here. If it `declares`, it adds the counters whose names
 * depend on the machine, such as its idle states. Nothing stays open until source_set_attach().
 */
void source_set_open(struct source_set *source_set, const struct source_context *context,
		     unsigned left_out, bool declares, struct catalogue *catalogue);
void source_set_close(struct source_set *source_set);

/* Hands each wanted counter to the source that offered it. The catalogue must be laid out. */
void source_set_assign(struct source_set *source_set, const struct catalogue *catalogue);

/* Has the CPUs wake together for the samples from this deadline on, until the next attach. */
void source_set_expect(struct source_set *source_set, int64_t deadline_ns, int64_t period_ns);
void source_set_expect_none(struct source_set *source_set);

/* These run the operations of that name on each source that serves a counter. */
void source_set_attach(struct source_set *source_set, struct raw *latest);
bool source_set_read(struct source_set *source_set, struct raw *snapshot);

struct sampler;

/* Opens the catalogue's wanted counters; it must be laid out. The machine is kept up to date. */
struct sampler *sampler_open(struct source_set *source_set, const struct catalogue *catalogue,
			     struct machine *machine);
void sampler_close(struct sampler *sampler);

/* These are as meter/meter.h has them. A sample that has no deadline has 0 for both times. */
int64_t sampler_begin(struct sampler *sampler);
struct interval *sampler_take(struct sampler *sampler, int64_t deadline_ns, int64_t period_ns);
void sampler_poll(struct sampler *sampler);
int64_t sampler_poll_due_ns(const struct sampler *sampler);
int64_t sampler_next_due_ns(const struct sampler *sampler, int64_t from_ns, int64_t period_ns);
