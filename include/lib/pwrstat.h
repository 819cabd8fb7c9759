/*
 * libpwrstat: energy, power and sleep states from inside a program. See pwrstat(3).
 *
 * A function that fails returns NULL or -1 and sets errno; pwrstat_cause() and pwrstat_cure() then
 * say why in words. The library never prints, exits or aborts. Any thread may use any meter.
 */
#ifndef PWRSTAT_H
#define PWRSTAT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pwrstat_meter;
struct pwrstat_reading;

/*
 * Opens the counters behind a list of columns or categories, such as "pkg_j,ram_j"; NULL stands for
 * the processor's energy. It fails unless at least one of them can be measured.
 */
struct pwrstat_meter *pwrstat_meter_open(const char *columns);

/* Frees the meter's readings too. NULL is allowed. */
void pwrstat_meter_close(struct pwrstat_meter *meter);

/*
 * These list the keys that the meter can measure, and the places that have figures of their own,
 * such as "package0". They return NULL past the end. The strings last as long as the meter.
 */
const char *pwrstat_meter_key(struct pwrstat_meter *meter, size_t index);
const char *pwrstat_meter_place(struct pwrstat_meter *meter, size_t index);

/* Makes room for a reading, which is not yet taken. */
struct pwrstat_reading *pwrstat_reading_new(struct pwrstat_meter *meter);

/* Reads the counters now, in place of what the reading held. It allocates nothing. */
int pwrstat_reading_take(struct pwrstat_reading *reading);

/* NULL is allowed. */
void pwrstat_reading_free(struct pwrstat_reading *reading);

/*
 * Gives a figure between two readings of one meter, by its key in pwrstat's logs. A `place` of NULL
 * is the whole machine. If the figure was not measured, this fails and leaves `value` alone.
 */
int pwrstat_get(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		const char *key, const char *place, double *value);

/* The same as a log would write it, which also suits figures that are words. */
int pwrstat_get_text(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		     const char *key, const char *place, char *text, size_t size);

/* All figures of a region at once, each as a line of fields between tabs: see pwrstat(3). */
int pwrstat_get_all(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		    char *text, size_t size);

/* Under `pwrstat --marks`, begins a phase of that name. Otherwise it does nothing. */
void pwrstat_mark(const char *name);

/* Why this thread's last call failed, and what would help or "". They last until its next call. */
const char *pwrstat_cause(void);
const char *pwrstat_cure(void);

const char *pwrstat_version(void);

#ifdef __cplusplus
}
#endif

#endif
