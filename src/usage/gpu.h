/* Charges each process with its use of the GPUs, as its DRM devices or NVML tell it. */
#pragma once

#include "usage/processes.h"

struct client;

/* It starts zeroed but for its first three fields. */
struct gpu_clients {
	struct processes *processes;
	const struct device *const *gpus; /* the usage's, in their order */
	size_t n_gpus;
	struct client *items;
	size_t count;
	bool has_begun;
	struct text text;
};

void gpu_clients_free(struct gpu_clients *clients);

/* Call it before the processes are flushed. It adds to each GPU's work and busy time too. */
void gpu_clients_cut(struct gpu_clients *clients, int64_t now_ns);
