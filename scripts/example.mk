# A program that links the core alone. The tests run it, and look at what it needs from outside.
$(BUILD)/watts: $(BUILD)/tests/lab/watts.o $(CORE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $< -Wl,--whole-archive $(CORE) -Wl,--no-whole-archive $(LDLIBS)

all: $(BUILD)/watts

-include $(BUILD)/tests/lab/watts.d
