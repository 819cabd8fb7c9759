# libpwrstat is the core and src/lib. Both of its forms show only the names in libpwrstat.map.

SONAME := libpwrstat.so.0
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
LIBRARY_OBJECTS := $(filter $(BUILD)/src/lib/%,$(OBJECTS))
LIBRARY_REQUIRES := $(filter libcap libcpuid,$(LIBRARIES))

$(CORE_OBJECTS) $(LIBRARY_OBJECTS): ALL_CFLAGS += -fPIC -fno-semantic-interposition
$(CORE_OBJECTS) $(LIBRARY_OBJECTS): scripts/library.mk

.PHONY: libraries

all: libraries
libraries: $(BUILD)/$(SONAME) $(BUILD)/libpwrstat.a

$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) $(CORE) src/lib/libpwrstat.map
	$(CC) $(ALL_CFLAGS) -shared $(filter-out -pie,$(LDFLAGS)) -o $@ $(filter-out %.map,$^) \
		-Wl,-soname,$(SONAME),--version-script,src/lib/libpwrstat.map \
		$$($(PKG_CONFIG) --libs $(LIBRARY_REQUIRES)) -lm -ldl

$(BUILD)/libpwrstat.a: $(LIBRARY_OBJECTS) $(CORE)
	$(CC) -r -nostdlib -o $(@:.a=.o) $^
	$(OBJCOPY) --wildcard --keep-global-symbol='pwrstat_*' $(@:.a=.o)
	$(AR) rcs $@ $(@:.a=.o)

# Programs of the tests and benchmarks that use the library.
$(BUILD)/library_threads: tests/integration/library_threads.c
$(BUILD)/bench/readings: tests/bench/readings.c
$(BUILD)/library_threads $(BUILD)/bench/readings: $(BUILD)/libpwrstat.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -o $@ $(filter %.c,$^) $(filter %.a,$^) $(LDLIBS)

bench: build/bench/readings
