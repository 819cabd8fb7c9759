# libpwrstat is the core and src/lib. Both of its forms show only the names in libpwrstat.map.

SONAME := libpwrstat.so.0
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
LIBRARY_OBJECTS := $(filter $(BUILD)/src/lib/%,$(OBJECTS))
READER_IMAGE := $(BUILD)/reader_image.o
LIBRARY_REQUIRES := $(filter libcpuid,$(LIBRARIES))

$(CORE_OBJECTS) $(LIBRARY_OBJECTS): ALL_CFLAGS += -fPIC -fno-semantic-interposition \
	-ffunction-sections -fdata-sections
$(CORE_OBJECTS) $(LIBRARY_OBJECTS): scripts/library.mk

.PHONY: libraries

all: libraries
libraries: $(BUILD)/$(SONAME) $(BUILD)/libpwrstat.a

# The library holds the program that reads a device, and that needs nothing but the C library.
$(BUILD)/reader: $(BUILD)/src/source/device/reader_main.o $(CORE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -s -Wl,--gc-sections -o $@ $^ -lm -ldl

$(BUILD)/reader_image.c: $(BUILD)/reader
	{ echo '#include <stddef.h>' && echo 'const unsigned char reader_image[] = {' && \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' && \
		echo '}; const size_t reader_image_size = sizeof(reader_image);'; } >$@

$(READER_IMAGE): $(BUILD)/reader_image.c
	$(CC) $(ALL_CFLAGS) -fPIC -c -o $@ $<

$(UNIT_TESTS): $(READER_IMAGE)

$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) $(READER_IMAGE) $(CORE) src/lib/libpwrstat.map
	$(CC) $(ALL_CFLAGS) -shared $(filter-out -pie,$(LDFLAGS)) -o $@ $(filter-out %.map,$^) \
		-Wl,-soname,$(SONAME),--version-script,src/lib/libpwrstat.map \
		$(if $(LIBRARY_REQUIRES),$$($(PKG_CONFIG) --libs $(LIBRARY_REQUIRES))) -lm -ldl -pthread

$(BUILD)/libpwrstat.a: $(LIBRARY_OBJECTS) $(READER_IMAGE) $(CORE)
	$(CC) -r -nostdlib -o $(@:.a=.o) $^
	$(OBJCOPY) --wildcard --keep-global-symbol='pwrstat_*' $(@:.a=.o)
	$(AR) rcs $@ $(@:.a=.o)

# The wheel's library is built apart, with no other library, so it takes only a compiler and make.
.PHONY: wheel wheel-library

wheel-library:
	+$(MAKE) BUILD=$(BUILD)/wheel LIBRARIES= DEFINES= PKG_CONFIG=true \
		LDFLAGS='-s -Wl,--gc-sections,-z,relro,-z,now $(LDFLAGS)' $(BUILD)/wheel/$(SONAME)

wheel: wheel-library
	$(PYTHON) -B scripts/packaging/wheel_backend.py $(BUILD)/wheel/$(SONAME) $(BUILD)

# Programs of the tests and benchmarks that use the library.
$(BUILD)/library_threads: tests/integration/library_threads.c
$(BUILD)/bench/readings: tests/bench/readings.c
$(BUILD)/bench/regions: tests/bench/regions.c
$(BUILD)/library_threads $(BUILD)/bench/readings $(BUILD)/bench/regions: $(BUILD)/libpwrstat.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -o $@ $(filter %.c,$^) $(filter %.a,$^) $(LDLIBS)

bench: build/bench/readings build/bench/regions
