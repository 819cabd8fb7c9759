/* What lies behind the two opaque types of pwrstat.h. */
#pragma once

#include "column/rows.h"
#include "lib/pwrstat.h"
#include "meter/meter.h"

#include <pthread.h>

/* A package, CPU or device that a caller can ask about, by a name such as "package0". */
struct place {
	char name[24];
	enum scope scope;
	int unit;
};

/*
 * A meter's readings form a ring in the order of their taking, and each holds the interval since
 * the one before. Any region is then a merge of neighbours, just as a run's totals are.
 */
struct pwrstat_reading {
	struct pwrstat_meter *meter;
	struct pwrstat_reading *previous, *next;
	struct interval interval; /* neighbours exchange theirs, which saves copying the readings */
	uint64_t serial;          /* 0 until it is taken */
};

struct pwrstat_meter {
	bool *is_own; /* false in a forked child, which has neither the thread nor a usable lock */
	pthread_mutex_t lock;
	pthread_cond_t closing;
	pthread_t poller;
	bool has_poller, is_closing, ran_out_of_memory;

	struct meter core;
	struct pwrstat_reading present; /* closes the ring, with the time since the last reading */
	uint64_t n_taken;
	int64_t begun_ns; /* on the boot clock */

	/* The region that was asked about last, since a caller usually wants several figures. */
	struct interval region;
	uint64_t region_from, region_to;
	struct rows rows[N_SCOPES]; /* each is made when it is first needed */
	bool is_filled[N_SCOPES];   /* from that region */

	struct text text; /* of the last figures that were written */

	struct place *places; /* with room for all that may appear, so that their names stay put */
	size_t n_places;
	int n_listed[N_SCOPES];
};

/* Takes the lock. If the meter cannot be used, it fails as pwrstat.h says, without the lock. */
int meter_lock(struct pwrstat_meter *meter);

/* Adds the time up to now to `present`. False if memory ran out. */
bool meter_catch_up(struct pwrstat_meter *meter);

/* Returns `result`, or fails if memory ran out while the lock was held. */
int meter_unlock(struct pwrstat_meter *meter, int result);

/* It keeps the calling thread's last failure, sets errno and returns -1. */
int fail(int error, const char *cause_format, ...) PRINTF_LIKE(2);

/* For a figure that cannot be had: EACCES if privilege would help, else ENODATA. */
int fail_to_measure(const char *key, const struct reason *why);
