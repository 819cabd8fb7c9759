#include "app/input.h"

#include "app/userfile.h"
#include "os/root.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>

static long unpack(struct input *input, char *bytes)
{
	ZSTD_outBuffer plain = { bytes, INPUT_CHUNK_BYTES };
	size_t to_come = ZSTD_decompressStream(input->decoder, &plain, &input->packed);

	if (ZSTD_isError(to_come))
		return -EBADMSG;
	input->is_mid_frame = to_come;
	if (!to_come)
		input->frames_end = input->n_read - (off_t)(input->packed.size - input->packed.pos);
	input->has_more =
		input->packed.pos < input->packed.size || (to_come && plain.pos == plain.size);
	return plain.pos ? (long)plain.pos : -EAGAIN;
}

long input_read(struct input *input, char *bytes)
{
	if (input->has_more)
		return unpack(input, bytes);
	long length = userfile_read(input->fd, bytes, INPUT_CHUNK_BYTES);

	if (length <= 0)
		return length;
	if (!input->has_begun && memcmp(bytes, INPUT_MAGIC, MIN(length, INPUT_MAGIC_BYTES)) == 0) {
		input->decoder = ZSTD_createDCtx();
		if (!input->decoder)
			return -ENOMEM;
	}
	input->has_begun = true;
	input->n_read += length;
	if (!input->decoder)
		return length;
	input->packed = (ZSTD_inBuffer){ memcpy(input->chunk, bytes, length), length };
	return unpack(input, bytes);
}

long input_await(struct input *input, char *bytes)
{
	long length;

	while ((length = input_read(input, bytes)) == -EAGAIN)
		poll(&(struct pollfd){ input->fd, POLLIN }, 1, input->has_more ? 0 : -1);
	return length;
}

const char *input_error_text(long error)
{
	return error == -EBADMSG ? "its compressed data is damaged" : strerror((int)-error);
}

void input_close(struct input *input)
{
	ZSTD_freeDCtx(input->decoder);
	file_close(&input->fd);
}
