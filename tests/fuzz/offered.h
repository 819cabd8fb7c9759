/* A machine of one CPU that offers every counter, for the targets that choose columns. */
#pragma once

#include "column/select.h"

struct offered {
	struct machine machine;
	struct catalogue catalogue;
	struct columns columns;
};

static inline void offer_it(void *context, struct counter *counter)
{
	(void)context;
	counter->availability = AVAILABLE;
}

static inline void offered_init(struct offered *offered)
{
	*offered = (struct offered){ 0 };
	topology_init(&offered->machine.topology, 1);
	topology_add(&offered->machine.topology, &(struct cpu){ 0 }, (int[N_SCOPES]){ 0 });
	catalogue_init(&offered->catalogue, &offered->machine.topology);
	offered->catalogue.probe = offer_it;
	catalogue_add(&offered->catalogue, "state_time", "C1_ACPI");
	columns_init(&offered->columns, &offered->catalogue);
}

static inline void offered_free(struct offered *offered)
{
	columns_free(&offered->columns);
	catalogue_free(&offered->catalogue);
	topology_free(&offered->machine.topology);
}
