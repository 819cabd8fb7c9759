# Programs that run in the lab: a load of known size, and a check of the emulated processor.

build/lab/load build/lab/flags: build/lab/%: tests/lab/%.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(ALL_CFLAGS) -o $@ $<

bench: build/lab/load

# The image that tests/lab/test_pods.py runs.
build/image/config.json: scripts/fleet/Containerfile tests/lab/build-image $(BUILD)/pwrstat
	tests/lab/build-image

build/lab/libnvidia-ml.so.1: tests/integration/fake_nvml.c
	@mkdir -p $(@D)
	folder=$$(tests/integration/nvml-header) && $(CC) -shared -fPIC -isystem $$folder -o $@ $< -lm
