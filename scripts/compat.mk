# The clock that tests/compat preloads. It is never sanitized, since shells load it too.
build/fake_time.so: tests/compat/fake_time.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -std=gnu17 $(WARNINGS) -O2 -shared -fPIC -o $@ $<
