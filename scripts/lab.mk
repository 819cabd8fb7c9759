# The program that tests/lab/test_who.py and tests/bench/who.py run as a load of known size.

build/lab/load: tests/lab/load.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(ALL_CFLAGS) -o $@ $<

bench: build/lab/load
