/* What the kernel does about the processor's heat, as far as anyone may read it. */
#pragma once

#include "os/root.h"

struct cooling {
	char folder[32], type[32]; /* of a device that slows the CPUs now; empty if none does */
	int64_t state;
	int64_t tjmax_c;      /* as coretemp gives it; 0 if it does not */
	int64_t tcc_offset_c; /* by how much the cooling device "TCC Offset" lowers that */
};

void cooling_load(struct cooling *cooling, const struct root *root);
