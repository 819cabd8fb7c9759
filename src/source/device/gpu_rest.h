/*
 * Lets an idle GPU fall asleep. Every reading restarts the card's countdown to sleep, so one that
 * has been idle for a while is left alone for longer than that countdown.
 */
#pragma once

#include "source/device/sensor.h"

struct gpu_rest {
	int status_fd;
	int64_t busy_at_ns; /* when it was last busy, or could not have slept */
	int64_t until_ns;   /* the end of the present rest; 0 if there is none */
	int n_vain_rests;   /* in a row: something else keeps the card awake */
};

enum gpu_access { GPU_MAY_BE_READ, GPU_ASLEEP, GPU_RESTING };

void gpu_rest_open(struct gpu_rest *rest, const struct link *link, int64_t now_ns);

/* Reads only files that wake nothing. A sensor that is no GPU may always be read. */
enum gpu_access gpu_rest_check(struct gpu_rest *rest, int64_t now_ns);

/* After a reading. A card whose load is not known may be idle. */
void gpu_rest_note_load(struct gpu_rest *rest, const struct link *link, double busy_share,
			int64_t now_ns);
