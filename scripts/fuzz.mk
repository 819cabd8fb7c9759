# "make fuzz" runs each tests/fuzz/fuzz_NAME.c under libFuzzer, ASan and UBSan; "make fuzz-NAME" runs
# one. A run starts from tests/fuzz/seeds/NAME, and leaves what it finds in build/fuzz/NAME.
FUZZ_SECONDS ?= 300
FUZZ_CC ?= clang
FUZZ_MEMORY_MB ?= 1024
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,float-cast-overflow -Wno-unknown-warning-option

# FUZZ_QUICK=1 does without ASan and the tracing of comparisons, for many more inputs.
ifdef FUZZ_QUICK
FUZZ_CFLAGS += -O2 -fno-sanitize-coverage=trace-cmp -fno-sanitize-recover=all \
	-fsanitize=signed-integer-overflow,integer-divide-by-zero,shift,bounds
endif

FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(sort $(wildcard tests/fuzz/fuzz_*.c)))
FUZZ_RUNS := $(FUZZ_NAMES:%=fuzz-%)
FUZZ_BUILD := $(BUILD)/fuzz$(if $(FUZZ_QUICK),-quick)

.PHONY: fuzz fuzzers $(FUZZ_RUNS)

fuzz: $(FUZZ_RUNS)

fuzzers:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=$(FUZZ_CC) SANITIZE=$(if $(FUZZ_QUICK),,1) \
		CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZ_NAMES:%=$(FUZZ_BUILD)/tests/fuzz/fuzz_%)

$(FUZZ_RUNS): fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/$*/corpus
	$(FUZZ_BUILD)/tests/fuzz/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 \
		-rss_limit_mb=$(FUZZ_MEMORY_MB) -print_final_stats=1 \
		-artifact_prefix=$(FUZZ_BUILD)/$*/ $(FUZZ_FLAGS) \
		$(FUZZ_BUILD)/$*/corpus $(wildcard tests/fuzz/seeds/$*)

$(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/fuzz_%): %: %.o $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LDLIBS)

-include $(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/fuzz_%.d)
