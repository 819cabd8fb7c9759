/*
 * What raw MSRs an Intel model has, since the hardware does not say. Nothing else depends on this:
 * an unknown model lacks only the columns that neither perf nor sysfs can give.
 */
#pragma once

#include "machine/identity.h"
#include "os/privilege.h"

enum model_trait {
	HAS_CORE_C1 = 1 << 0,
	HAS_CORE_C3 = 1 << 1,
	HAS_CORE_C6 = 1 << 2,
	HAS_CORE_C7 = 1 << 3,
	HAS_MODULE_C6 = 1 << 4,
	HAS_PKG_C2 = 1 << 5,
	HAS_PKG_C3 = 1 << 6,
	HAS_PKG_C6 = 1 << 7,
	HAS_PKG_C7 = 1 << 8,
	HAS_PKG_C8 = 1 << 9,
	HAS_PKG_C9 = 1 << 10,
	HAS_PKG_C10 = 1 << 11,
	HAS_PKG_ENERGY = 1 << 12,
	HAS_CORES_ENERGY = 1 << 13,
	HAS_GPU_ENERGY = 1 << 14,
	HAS_RAM_ENERGY = 1 << 15,
	HAS_PSYS_ENERGY = 1 << 16,
	HAS_PKG_THROTTLED = 1 << 17,
	HAS_RAM_THROTTLED = 1 << 18,
	HAS_C0_SET = 1 << 19, /* MSRs 0x658 to 0x65B, and the limit reasons in 0x64F */
	HAS_SMI_COUNT = 1 << 20,
	QUIRK_FIXED_RAM_UNIT = 1 << 21,  /* whatever the unit register says */
	QUIRK_JOULE_PSYS_UNIT = 1 << 22, /* likewise */
	QUIRK_MICROJOULE_UNIT = 1 << 23, /* the unit register holds a multiplier, not a divisor */
	QUIRK_PKG_C6_MOVED = 1 << 24,    /* to where package C7 usually is */
	QUIRK_PHI = 1 << 25,             /* core C6 moved; APERF and MPERF tick every 1024 cycles */
	HAS_SKYLAKE_REASONS = 1 << 26,   /* later parts are known to keep only bit 0 of MSR 0x64F */
};

/* The ways in which MSR 0xE2 encodes the package C-state limit. */
enum limit_codes {
	CODES_UNKNOWN,
	CODES_NHM,
	CODES_SNB,
	CODES_HSW,
	CODES_SKX,
	CODES_SLV,
	CODES_AMT,
	CODES_GLM
};

struct model {
	unsigned traits;
	enum limit_codes limit_codes;
};

/* All zero for a model that is not listed. */
struct model model_of(const struct identity *identity);

/* For advice only: whether loading a RAPL driver could help. */
bool model_may_have_rapl(const struct identity *identity);

/* For advice only: whether perf's RAPL driver passes over this model, which leaves powercap. */
bool model_lacks_rapl_events(const struct identity *identity);

/* Model-specific registers, through the kernel's msr driver. They are only ever read. */

/* By CPU number. Both return a negative errno on failure; -EIO means "no such register". */
int msr_open(const struct root *root, int cpu);
int msr_read_once(const struct root *root, int cpu, uint32_t address, uint64_t *value);

/* Gives the cause and cure for an error from either. */
void msr_explain(struct reason *why, int error, uint32_t address,
		 const struct privilege *privilege);

/* Bits `high` down to `low`, as the manuals write [high:low]. */
static inline uint64_t msr_field(uint64_t value, int high, int low)
{
	return value >> low & (UINT64_MAX >> (63 - (high - low)));
}
