#!/usr/bin/env bats
# Only the threads' own files are built, which takes seconds.

@test "ThreadSanitizer finds no race between the sampler and the threads that read for it" {
	cd "$BATS_TEST_DIRNAME/../.."
	cc -D_GNU_SOURCE -Iinclude -Isrc -O1 -g -fsanitize=thread \
		-o "$BATS_TEST_TMPDIR/test" tests/integration/prefetch_threads.c src/source/prefetch.c \
		src/os/{clock,pinned,privilege,root}.c src/base/*.c -lcap -lm
	# Its shadow memory does not fit every randomised layout.
	TSAN_OPTIONS=halt_on_error=1 timeout 300 setarch -R "$BATS_TEST_TMPDIR/test"
}
