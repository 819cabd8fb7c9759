/* A file or pipe that is read from start to end, and decompressed if it starts as zstd does. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <zstd.h>

enum { INPUT_CHUNK_BYTES = 64 << 10, INPUT_MAGIC_BYTES = 4 };

/* The start of each zstd frame. */
#define INPUT_MAGIC "\x28\xB5\x2F\xFD"

/* It starts zeroed but for the descriptor, which it then owns. */
struct input {
	int fd;
	ZSTD_DCtx *decoder; /* NULL unless it is compressed */
	bool is_mid_frame;
	off_t frames_end; /* the offset after the last whole frame */
	bool has_more;    /* the next read needs nothing from the descriptor */

	/* Private. */
	bool has_begun;
	off_t n_read;
	ZSTD_inBuffer packed;
	char chunk[INPUT_CHUNK_BYTES];
};

/* Like userfile_read(), into INPUT_CHUNK_BYTES of room. Returns -EBADMSG for damaged data. */
long input_read(struct input *input, char *bytes);
long input_await(struct input *input, char *bytes); /* likewise, but it waits */
const char *input_error_text(long error);
void input_close(struct input *input);
