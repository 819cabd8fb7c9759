/* A place that counts come from. A source reads; it neither subtracts nor prints. */
#pragma once

#include "base/units.h"
#include "machine/machine.h"
#include "os/clock.h"
#include "os/helper.h"
#include "os/privilege.h"
#include "source/catalogue.h"

#include <errno.h>

/* One counter on one unit, as read. A snapshot is an array of these by slot, zeroed beforehand. */
struct raw {
	uint64_t value; /* a level may be negative, in two's complement */
	union {
		uint64_t range; /* the count at which it wraps to 0; 0 if it does not */
		double busy_s;  /* with a step_ns: the CPUs' time so far, as its last step ended */
	};
	int64_t at_ns;      /* on a clock of the source's choice that runs like clock_raw_ns() */
	int64_t stopped_ns; /* how much of that clock's time it has spent multiplexed out */
	bool valid;
	bool is_owed; /* it repeats the last one, and what is missing may come with a later one */
	uint8_t n_breaks; /* if this has changed, the rise is not that of the time between */
	int error;        /* a negative errno, if a read failed */

	/* With a step_ns: see sample/steps.h. The clock is the boot's, stopped until a gap. */
	float step_rise, step_s, step_busy_s, lag_busy_s;
};

/* The error of a read whose source has itself told the user why. */
#define ERROR_EXPLAINED (-ENOMSG)

/* Sources that can be turned off. */
enum source_switch {
	USE_PERF = 1 << 0,
	USE_MSR = 1 << 1,
	USE_POWERCAP = 1 << 2,
	USE_SERVICE = 1 << 3
};

/* The caller's words for its settings, since the core knows no option. Any may be NULL. */
struct wording {
	const char *left_out; /* what turned sources off, such as "--no-perf --no-msr" */
	const char *sysroot;
	const char *fewer; /* how to ask for fewer counters */
	const char *add;   /* how to add a meter */
};

struct source_context {
	const struct root *root;
	const struct machine *machine;
	const struct privilege *privilege;
	struct notices *notices;
	struct wording wording;
	struct text *trace;        /* may be NULL */
	int tjmax_override_c;      /* 0: ask the processor */
	int max_fd;                /* the highest that a source may keep open */
	bool hears_hotplug;        /* even that of a CPU which is back before the next sample */
	struct cpuset disturbed;   /* the CPUs that went off or on during the last interval */
	int64_t unread_ns;         /* the least time between the last snapshot and this one */
	struct prefetch *prefetch; /* NULL until list_reads(), and again from attach() on */

	/* For the devices: see struct meter_config and meter_set_pace(). */
	struct image reader_image;
	void (*say_waiting)(const char *what_for);
	bool measures_work, has_period;
};

struct search;
struct open_file;

struct source {
	const struct source_ops *ops;
	const struct source_context *context;
	struct counter **counters; /* the wanted ones that it serves */
	size_t n_counters;
	void *state; /* ops->state_size bytes, zeroed at first */
	struct open_file *open_files;
	size_t n_open_files;
};

struct source_ops {
	const char *name;
	enum source_switch needs;
	size_t state_size;

	/* Adds the variants that this machine has, such as its idle states. Optional. */
	void (*declare)(struct source *source, struct catalogue *catalogue);

	/*
	 * Says whether it can serve the counter. If so it sets scope and scale; if the counter is
	 * its business but cannot be had, `why`. It leaves nothing open.
	 */
	enum availability (*probe)(struct source *source, struct counter *counter);

	/*
	 * Opens what is not open for the watched units that are online; at the start and after any
	 * change. Where a count starts anew, its slot in `latest` is made invalid. Optional.
	 */
	void (*attach)(struct source *source, struct raw *latest);

	/* Hands the reads that wake a CPU to prefetch_add(): see source/prefetch.h. Optional. */
	void (*list_reads)(struct source *source);

	/* Does not allocate. Returns false if something broke that attach() might mend. */
	bool (*read)(struct source *source, struct raw *snapshot);

	/* Optional. */
	void (*close)(struct source *source);

	/* For sources made with FILE_SOURCE: see source/files.h. */
	void (*find)(struct source *source, struct search *search);
};

/* In order of preference, which is also the order of reading. */
extern const struct source_ops *const all_sources[];
extern const size_t n_sources;

/* Makes an instance, which serves no counter yet. Returns false if memory ran out. */
bool source_init(struct source *source, const struct source_ops *ops,
		 const struct source_context *context);

/* Leaves it zeroed. A zeroed one may be closed too. */
void source_close(struct source *source);

/* Passes a new descriptor through, or closes it and returns -EMFILE if few are left for logs. */
int source_keep_fd(const struct source *source, int fd);

/* A false flag for each slot up to the last that the source serves. The caller frees them. */
bool *source_slot_flags(const struct source *source);

/* Tells the user, once, that something could not be opened during attach(). */
void source_complain(const struct source *source, const struct counter *counter, int error,
		     const struct reason *why);

/* Gives the reason for hardware that a virtual machine hides. Returns false on bare metal. */
bool source_blame_guest(const struct source *source, struct reason *why);

/* Blames a kernel module that is not loaded. The verb is "run" or, if it may not help, "try". */
void source_advise_module(const struct source *source, struct reason *why, const char *verb,
			  const char *module, const char *cause);

/* From the counts of APERF or MPERF to cycles; 1 for any other counter. */
double source_cycle_scale(const struct counter *counter, const struct identity *identity);

enum { READ_TRIES = 3 };

/* The least that an undisturbed counter's clock may advance while clock_raw_ns() does this much. */
static inline int64_t least_elapsed_ns(int64_t passed_ns)
{
	return passed_ns - passed_ns / 256 - NS_PER_MS;
}

/* Moving an event to another CPU loses about 20 ms. Over such a gap its rate still stands. */
static inline bool gap_is_slight(int64_t elapsed_ns, int64_t passed_ns)
{
	return passed_ns - elapsed_ns < 100 * NS_PER_MS + passed_ns / 256 &&
	       elapsed_ns > passed_ns / 2;
}

/* The machine's GPUs and meters. None is touched until one of their counters is probed. */
extern const struct source_ops device_source, processor_source;

/* For an instance of either. */
bool devices_have_helper(const struct source *source, int pid);

/*
 * Both add units to the topology. `source` is the run's instance of device_source. Cards that only
 * their library can count are one until they are probed, unless the caller needs all now.
 */
void devices_find(struct source *source, struct topology *topology, bool needs_all);
void devices_add_file(struct source *source, struct topology *topology, const char *path,
		      const char *name, double scale, bool holds_joules);
