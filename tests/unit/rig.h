/* For tests that run all of pwrstat on the machine of fake.h: ready-made machines, and checks. */
#pragma once

#include "check.h"
#include "fake.h"

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)
#define RIG_ZONE(id, file) "/sys/class/powercap/intel-rapl:" id "/" file

int rig_set_up(void **state);
int rig_tear_down(void **state);

void rig_intel(int model, const char *flags);
void rig_amd(void);

/* Siblings have adjacent numbers. */
void rig_cpus(int packages, int dies_each, int cores_each, int threads_each);

/* The msr PMU's TSC, APERF and MPERF. */
void rig_load(const char *cpus, double busy_share, double busy_mhz);

/* A zone of powercap, such as "0:1". Returns its energy_uj. */
struct fake_count *rig_zone(const char *id, const char *name, double watts, double range_uj);

/*
 * Two packages of that many cores with two threads, and all of Intel's PMUs. Even CPUs are 50% busy
 * at 3000 MHz with an IPC of 2; odd ones 10% at 1800 MHz with an IPC of 1. Each core is 30% in C6.
 * The packages draw 80 and 140 W, their DRAM 11 and 23 W, and they are 8% and 2% in C6.
 */
void rig_xeon(int cores_each);

/* Lets the run come to its end, which must be a success. */
void rig_finish(void);
void rig_run(const char *arguments);

/*
 * Checks a column of the CSV on standard output against numbers or words, with "-" for an empty
 * cell, "*" for any other and "?5" for 5 or empty. `where` is NULL for all rows, or such as
 * "cpu=1".
 */
#define assert_cells(key, where, expected) rig_check_cells(key, where, expected, __FILE__, __LINE__)
#define assert_printed(words) rig_check_text(&fake.out, words, -1, __FILE__, __LINE__)
#define assert_never_printed(words) rig_check_text(&fake.out, words, 0, __FILE__, __LINE__)
#define assert_said(words) rig_check_text(&fake.err, words, -1, __FILE__, __LINE__)
#define assert_said_once(words) rig_check_text(&fake.err, words, 1, __FILE__, __LINE__)
#define assert_never_said(words) rig_check_text(&fake.err, words, 0, __FILE__, __LINE__)

void rig_check_cells(const char *key, const char *where, const char *expected, const char *file,
		     int line);
void rig_check_text(struct text *text, const char *words, int times, const char *file, int line);
