# In the unit tests, each __wrap_NAME that a fake defines gets the program's calls to NAME.
FAKED := $(sort $(shell grep -soh '__wrap_[a-z][a-z0-9_]*' /dev/null $(wildcard tests/unit/fake_*.c)))

$(UNIT_TESTS): LDLIBS += -pthread $(FAKED:__wrap_%=-Wl,--wrap=%)

# cmocka 2 deprecates macros for which cmocka 1 has no replacement.
$(BUILD)/tests/unit/%.o: ALL_CPPFLAGS += -DCMOCKA_DISABLE_DEPRECATION_WARNINGS
