# make bench: what pwrstat costs, in the lab beside its peers and on this machine.

BENCH_TOOLS := build/bench/meter build/bench/floor

.PHONY: bench

$(BENCH_TOOLS): build/bench/%: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(ALL_CFLAGS) -o $@ $< -pthread

bench: build/pwrstat $(BENCH_TOOLS)
	scripts/deps test lab
	status=0; for benchmark in tests/bench/*.py; do \
		[ ! -x $$benchmark ] || $$benchmark || status=1; done; exit $$status
