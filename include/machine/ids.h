/* The kernel's labels for where a CPU sits, beyond those that the topology holds. */
#pragma once

#include "machine/machine.h"

enum id_kind { ID_DIE, ID_L3, ID_NODE, ID_MODULE, ID_APIC, ID_X2APIC, ID_CORE_KIND };

/* Tells the topology the nodes or the L3 caches of its CPUs. */
void ids_group(struct machine *machine, const struct root *root, enum grouping by);

/* By CPU index; -1 for a CPU that has no such id. The caller frees the array. */
int *ids_read(const struct machine *machine, const struct root *root, enum id_kind kind);
