/* The columns' arithmetic. Each comment gives the inputs, in order. */
#pragma once

#include "column/column_def.h"
#include "sample/throttle.h"

formula_fn formula_amount;                            /* up to three of any one kind */
formula_fn formula_bits, formula_word;                /* bits, or the number of a word */
formula_fn formula_millions;                          /* a count or a level: its rate / 1e6 */
formula_fn formula_watts;                             /* up to three energies */
formula_fn formula_level_joules;                      /* a power */
formula_fn formula_whole_watts, formula_whole_joules; /* the whole machine's energy */
formula_fn formula_id, formula_device_id, formula_device_name, formula_device_bus;
formula_fn formula_device_state;            /* its throttle bits, ?its energy */
formula_fn formula_time_pct;                /* a time */
formula_fn formula_residency;               /* ticks, TSC */
formula_fn formula_summed_residency;        /* ticks of several cores, TSC: it may pass 100 */
formula_fn formula_microseconds_pct;        /* a time in microseconds */
formula_fn formula_microseconds_between;    /* an earlier time, a later one */
formula_fn formula_hit_pct;                 /* references, misses */
formula_fn formula_atom_c6;                 /* C6 ticks, TSC, C7 ticks */
formula_fn formula_derived_c1;              /* MPERF, TSC, C6 ticks, ?C3 ticks, ?C7 ticks */
formula_fn formula_busy_mhz, formula_turbo; /* APERF, MPERF, TSC */
formula_fn formula_feedback_mhz;            /* the delivered count, the reference count */
formula_fn formula_ipc;                     /* instructions, cycles */
formula_fn formula_scalability;             /* PPERF, APERF */
formula_fn formula_tick_share;              /* this time, the others, ?stolen time */
formula_fn formula_unwoken_state;           /* a state's time, ?idle time, ?busy time */
formula_fn formula_limit;                   /* energy, the limit */
formula_fn formula_nanojoules;              /* energy, instructions */
formula_fn formula_throttle; /* thermal status, ?limit reasons, ?throttled time, ?events */

/* Whether the packages and the cards, as far as they are read, drew clearly more; or it is 0. */
bool parts_exceed(const struct interval *interval, double watts);

const char *throttle_word(unsigned reasons);
const char *device_state_word(unsigned state);
