/* The reply to DCMI's Get Power Reading: DCMI 1.5, section 6.6.1. */
#pragma once

#include "base/reason.h"

#include <stdint.h>

/* The reply starts with its completion code. Returns 0, or -1 with the reason. */
int dcmi_parse_reply(const uint8_t *reply, size_t length, double *watts, struct reason *why);
