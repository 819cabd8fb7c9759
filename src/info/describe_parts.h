/* The parts of the document that info_make() puts together. Each returns a new reference. */
#pragma once

#include "info/describe.h"

json_t *info_frequency(const struct machine *machine, const struct settings *settings);
json_t *info_idle(const struct machine *machine, const struct settings *settings);
json_t *info_power_limits(const struct machine *machine, const struct settings *settings);
json_t *info_registers(const struct machine *machine, const struct settings *settings);
json_t *info_families(struct columns *columns);

/* NULL unless the machine is a hybrid. */
const char *info_kind_name(enum core_kind kind);

/* These give null for what is unknown. */
json_t *info_number(int64_t number);
json_t *info_switch(int64_t state);
json_t *info_words(const char *words);
json_t *info_mhz(int64_t khz);
json_t *info_cpus(const struct cpuset *cpus);

/* Sets the object's "cause" and "cure", and returns it. `why` may be NULL. */
json_t *info_explained(json_t *object, const struct reason *why);
json_t *info_devices(const struct topology *topology);
json_t *info_total(const struct columns *columns);
