/* The file in which the service publishes its counts for all to read: see pwrstat(5). */
#pragma once

#include "base/parse.h"
#include "os/root.h"
#include "source/catalogue.h"

#define SERVICE_DIR "/run/pwrstat"
#define SERVICE_FILE SERVICE_DIR "/pwrstat.steps"
#define SERVICE_START "sudo systemctl enable --now pwrstat"
#define SERVICE_MAGIC "pwrstat-steps 1"

/* From /proc/stat: for how long the CPUs have run since boot, as all may know; 0 if unknown. */
int64_t service_busy_ticks(int stat_fd);

/* What the file counts the counter in, in its base unit; 0 unless it is published. */
static inline double service_scale(const struct counter *counter)
{
	return counter->traits & COUNTER_OF_RAPL ? 1e-6 : !!parse_prefix(counter->name, "pkg_c");
}
