# The program that tests/lab/test_who.py and tests/bench/who.py run as a load of known size.

build/lab/load: tests/lab/load.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(ALL_CFLAGS) -o $@ $<

bench: build/lab/load

# The image that tests/lab/test_pods.py runs.
build/image/config.json: scripts/fleet/Containerfile tests/lab/build-image $(BUILD)/pwrstat
	tests/lab/build-image

build/lab/libnvidia-ml.so.1: tests/integration/fake_nvml.c
	@mkdir -p $(@D)
	folder=$$(tests/integration/nvml-header) && $(CC) -shared -fPIC -isystem $$folder -o $@ $< -lm
