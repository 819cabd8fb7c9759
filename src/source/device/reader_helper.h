/* The helper's side of a reader, and the memory that the two sides share. */
#pragma once

#include "source/device/reader.h"

#include <stdatomic.h>

/* The helper fills in the copy that is not in use and then counts the edition, so nobody waits. */
struct board {
	atomic_uint edition;
	struct bulletin copies[2];
	atomic_uint taken; /* the last edition that went into a sample */
	atomic_uint asked; /* counts the requests for a fresh reading */
};

/* Reads the sensor for as long as the other side lives. The argument is a struct link. */
void reader_serve(const struct helper *helper, const void *link);
