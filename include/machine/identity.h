/* Which processor this is. */
#pragma once

#include "os/root.h"

/* Hygon counts as AMD: its registers are the same. */
enum maker { MAKER_OTHER, MAKER_INTEL, MAKER_AMD };

enum feature {
	FEATURE_GUEST = 1 << 0,
	FEATURE_APERF = 1 << 1,
	FEATURE_CORE_SENSOR = 1 << 2,
	FEATURE_PACKAGE_SENSOR = 1 << 3,
	FEATURE_AMD_RAPL = 1 << 4,
	FEATURE_HWP = 1 << 5,
	FEATURE_SGX = 1 << 6,
	FEATURE_TURBO = 1 << 7,
};

struct identity {
	enum maker maker;
	char vendor[32];
	char name[80]; /* without trade marks and the rated frequency; may be empty */
	int family, model, stepping;
	unsigned features;
	int base_mhz, max_mhz; /* as CPUID gives them; 0 if it does not */
	int rated_khz;         /* from a name that ends in "@ 2.40GHz", or else from CPUID; or 0 */
};

/* Fills in a zeroed one: from CPUID on a running x86 machine, else from /proc/cpuinfo. */
void identity_load(struct identity *identity, const struct root *root);

/* Cuts the next line of /proc/cpuinfo into its two sides. Returns false after the last. */
bool cpuinfo_next(char **rest, char **field, char **value);

/* Fills in what the first processor of /proc/cpuinfo says. The text is cut up. */
void identity_parse_cpuinfo(struct identity *identity, char *cpuinfo);

/* "Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz" becomes "Intel Xeon Gold 6148". */
void identity_set_name(struct identity *identity, const char *brand);
