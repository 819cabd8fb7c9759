/* What each GPU and meter drew during the watch, and what held a GPU back. No rule judges them. */
#pragma once

#include "column/rows.h"
#include "meter/meter.h"
#include "text/terminal.h"

#include <jansson.h>

/* Call it before the meter starts. The rows stay zeroed if the machine has no device. */
void why_devices_plan(struct rows *devices, struct meter *meter);
void why_devices_fill(struct rows *devices, const struct interval *interval);

bool why_devices_are_throttled(const struct rows *devices);
void why_devices_add_text(struct text *out, const struct rows *devices,
			  const struct terminal *terminal);
json_t *why_devices_describe(const struct rows *devices);
