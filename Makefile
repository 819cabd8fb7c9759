VERSION := 0.1.0

PREFIX ?= /usr/local
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

LIBRARIES := libcap jansson libzstd ncursesw
ifneq ($(filter x86_64-% i%86-linux-gnu i686-%,$(shell $(CC) -dumpmachine)),)
LIBRARIES += libcpuid
DEFINES := -DHAVE_LIBCPUID
endif

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wundef -Wwrite-strings -Wpointer-arith -Wno-format-truncation \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

ALL_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPWRSTAT_VERSION='"$(VERSION)"' $(DEFINES) \
	-Iinclude -Isrc $(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES)) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu17 $(WARNINGS) $(SANITIZERS) $(CFLAGS)
LDLIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lm -ldl -pthread

SOURCES := $(sort $(shell find src -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/src/main.o $(BUILD)/src/app/out_of_memory.o
CORE_FOLDERS := base os machine source sample column meter
# Only the program keeps totals, so the core needs nothing but libc and, if it is there, libcpuid.
CORE_OBJECTS := $(filter-out %/totals.o, \
	$(filter $(foreach folder,$(CORE_FOLDERS),$(BUILD)/src/$(folder)/%),$(OBJECTS)))
CORE := $(BUILD)/core.a
ARCHIVE := $(BUILD)/program.a $(CORE)

.PHONY: all clean unit unit-programs
.SECONDARY:

all: $(BUILD)/pwrstat

$(BUILD)/pwrstat: $(MAIN) $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/program.a: $(filter-out %/out_of_memory.o $(CORE_OBJECTS),$(OBJECTS))
$(CORE): $(CORE_OBJECTS)
$(ARCHIVE):
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# A test is tests/unit/FOLDER/test_*.c. The other files under tests/unit are fakes and helpers.
UNIT_SOURCES := $(sort $(wildcard tests/unit/*.c tests/unit/*/*.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/test_*.c))
UNIT_SUPPORT := $(filter-out $(UNIT_TESTS:=.o),$(UNIT_SOURCES:%.c=$(BUILD)/%.o))

$(BUILD)/tests/unit/%.o: ALL_CPPFLAGS += -Itests/unit

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) $$($(PKG_CONFIG) --libs cmocka)

unit-programs: $(UNIT_TESTS)

unit: $(UNIT_TESTS)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

clean:
	$(RM) -r $(BUILD)

include $(sort $(wildcard scripts/*.mk))
-include $(OBJECTS:.o=.d) $(UNIT_SOURCES:%.c=$(BUILD)/%.d)
