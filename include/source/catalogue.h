/*
 * Everything that can be counted in this run. Sources say which counters they can serve; columns
 * name the counters that they need; a recording's header restores the catalogue without either.
 */
#pragma once

#include "base/names.h"
#include "machine/topology.h"

/* What a value means over time, and so how two intervals' values merge. */
enum counter_kind {
	KIND_DELTA, /* the rise of a running count: added */
	KIND_MEAN,  /* a level, such as a frequency: averaged over time */
	KIND_PEAK,  /* a level whose highest value matters */
	KIND_FLAGS, /* status bits: or-ed */
	KIND_LAST,  /* 64 exact bits: the later value stands */
};

static inline bool kind_is_bits(enum counter_kind kind)
{
	return kind == KIND_FLAGS || kind == KIND_LAST;
}

enum counter_trait {
	COUNTER_SPARSE = 1 << 0,           /* a unit that lacks it is not a gap in the figures */
	COUNTER_RESTLESS = 1 << 1,         /* if it stands still, it is not counting */
	COUNTER_CREDITED_LATE = 1 << 2,    /* time that is added only when a CPU wakes */
	COUNTER_JITTERS = 1 << 3,          /* it may fall by a count or two */
	COUNTER_TELLS_THROTTLING = 1 << 4, /* see sample/throttle.h */
	COUNTER_RUNS_WHEN_READ = 1 << 5,   /* reading wakes its CPU, so on some CPU it must rise */
	COUNTER_OF_RAPL = 1 << 6,          /* its register counts on while its CPUs are away */
};

enum availability {
	NOT_PROBED,
	UNAVAILABLE,
	FAILING, /* it is there, but gives no value now */
	AVAILABLE,
};

/* Where a counter that the user added comes from. The strings belong to the catalogue. */
struct origin {
	enum { ORIGIN_BUILT_IN, ORIGIN_PERF, ORIGIN_MSR, ORIGIN_FILE } kind;
	char *pmu, *event; /* an event's name, or format terms */
	char *path;
	uint32_t msr;
	uint64_t range; /* the count at which an MSR or a file wraps to 0; 0 if it does not */
};

struct counter {
	const char *name;
	const char *variant; /* which of several under one name, such as an idle state; or "" */
	const char *what;    /* for messages */
	enum counter_kind kind;
	unsigned traits;
	double max_per_s; /* in base units: a faster rise is a fault. 0: no bound */
	struct origin origin;
	bool is_foreign; /* a variant that the user named, and that only other machines have */

	/* Set by the source that offers it. */
	enum availability availability;
	struct reason why;  /* unless it is ready */
	bool is_unknowable; /* the sources after this one could only guess */
	const char *source;
	enum { ACCESS_FOR_ALL, ACCESS_BY_PERF, ACCESS_PRIVILEGED } access;
	enum scope scope;
	double scale; /* turns counts into base units: joules, seconds, hertz, watts, degrees */
	double blind_per_s; /* above this rate, the kernel may miss a wrap unless it is read */
	int64_t step_ns;    /* unless 0, its count comes only this often: see sample/steps.h */

	bool wanted;
	int steps_slot; /* like the next, for an interval's steps */
	int slot; /* if wanted: that of its unit 0 in snapshots and intervals; the others follow */
};

struct catalogue {
	const struct topology *topology;
	struct counter **counters;
	size_t count;
	struct counter **wanted; /* set by catalogue_lay_out(), as is n_slots */
	size_t n_wanted;
	int n_slots, n_steps_slots;
	struct names strings;

	/* Asks the sources about a counter. NULL in a replay, where offers are set beforehand. */
	void (*probe)(void *context, struct counter *counter);
	void *probe_context;
};

/* As in for (EACH_COUNTER(counter, source->counters, source->n_counters)). */
#define EACH_COUNTER(each, array, count)                                       \
	struct counter **each##_at = (array), *each;                           \
	(each##_at) && each##_at < (array) + (count) && ((each) = *each##_at); \
	each##_at++
#define EACH_WANTED(each, of) EACH_COUNTER(each, (of)->wanted, (of)->n_wanted)

/* Starts with the built-in counters that have no variants. */
void catalogue_init(struct catalogue *catalogue, const struct topology *topology);
void catalogue_free(struct catalogue *catalogue);

/* Finds the counter or adds it. A new one is described by the built-in table if its name is. */
struct counter *catalogue_add(struct catalogue *catalogue, const char *name, const char *variant);
struct counter *catalogue_find(const struct catalogue *catalogue, const char *name,
			       const char *variant);

/* Whether a built-in counter of that name has variants. */
bool counter_has_variants(const char *name);

/* A copy of the string, or NULL for NULL, that lives as long as the catalogue. */
char *catalogue_keep(struct catalogue *catalogue, const char *string);

/* Whether the counter, or NULL, can be had. The sources are asked at most once, and only through
 * this. */
enum availability catalogue_probe(struct catalogue *catalogue, struct counter *counter);

/* Makes the counter, or NULL, wanted if it can be had; in a replay, if it was recorded. */
void catalogue_want(struct catalogue *catalogue, struct counter *counter);

/* Gives slots to the wanted counters. Call it once, before the first interval is made. */
void catalogue_lay_out(struct catalogue *catalogue);

/* That of the wanted counters that have one, or 0. */
int64_t catalogue_step_ns(const struct catalogue *catalogue);

static inline bool counter_is(const struct counter *counter, const char *name)
{
	return counter->name[0] == name[0] && strcmp(counter->name, name) == 0;
}

/* The grouping whose ids the counter holds, where the topology does not; or N_GROUPINGS. */
static inline enum grouping counter_grouping(const struct counter *counter)
{
	return counter_is(counter, "node_id") ? BY_NODE
	       : counter_is(counter, "l3_id") ? BY_L3
					      : N_GROUPINGS;
}
