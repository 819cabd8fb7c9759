/* The part of the settings that lies in Intel's registers. */
#pragma once

#include "machine/settings.h"

/* Fills in `packages`, `cores` and `msr_why`. */
void settings_load_msrs(struct settings *settings, const struct settings_request *request);

/* Fills in all of the package from its `raw`. */
void settings_decode(struct package_settings *package, const struct identity *identity);

struct cstate_config settings_decode_cstates(const struct raw_msrs *raw,
					     const struct identity *identity);

/* Bits `high` down to `low` of a register, or UNKNOWN if it was not read. */
int64_t settings_field(const struct raw_msrs *raw, enum setting_msr msr, int high, int low);
