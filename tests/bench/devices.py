#!/usr/bin/python3
"""How often GPUs and meters are read at the service's interval, on a made-up machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from figures import judge, print_table

sys.path.append(str(Path(__file__).parents[1]))
import trees  # noqa: E402

PWRSTAT = os.environ.get("PWRSTAT", "build/pwrstat")
INTERVAL_S, SAMPLES = 15, 3
XE_COUNTER = f"{trees.HWMON}/hwmon1/energy1_input"

# What a reading opens, the most readings for each sample, and what a known miss is held at.
# A card keeps no record of its levels or of a counter that stood still, so it is read every 1.1 s.
CARD = 14.5
DEVICES = {"An APU, in no sum": ("hwmon0/power1_input", 1, 0),
           "A second meter, in no sum": ("hwmon3/power1_average", 1, 0),
           "Intel's energy counter": ("hwmon1/energy1_input", 1, CARD),
           "NVIDIA's energy counter": ("nvml-calls", 1, CARD),
           "The meter of the total": ("hwmon2/power1_average", INTERVAL_S + 1, 0)}


def machine() -> trees.Files:
    files = trees.xeon("1", "1", "1")
    for number, bus, name, sensors in (
            (0, "0000:c4:00.0", "amdgpu", {"power1_input": 15_000_000, "in1_input": 800}),
            (1, "0000:08:00.0", "xe", {"energy1_input": 10**12})):
        files |= trees.hwmon(number, name, bus) | trees.folder(
            f"{trees.HWMON}/hwmon{number}", **sensors)
    for number in 2, 3:
        files |= trees.folder(f"{trees.HWMON}/hwmon{number}", name="power_meter",
                              power1_average=400_000_000)
    return files | {"sys/bus/pci/drivers/nvidia/0000:00:00.0/power/runtime_status": "active"}


def readings_per_sample(folder: Path) -> dict[str, float]:
    """The first sample, which has the start's checks, is left out."""
    library, trace, log = folder / "libnvidia-ml.so.1", folder / "trace", folder / "log.csv"
    header = subprocess.check_output(["tests/integration/nvml-header"], text=True).strip()
    subprocess.run(["cc", "-shared", "-fPIC", "-isystem", header, "-o", str(library),
                    "tests/integration/fake_nvml.c", "-lm"], check=True)
    trees.write(folder / "root", machine())
    log.touch()
    counts: dict[int, list[int]] = {}
    with subprocess.Popen(
            ["strace", "-fo", str(trace), "-e", "trace=openat", PWRSTAT, "-q", "--sysroot",
             str(folder / "root"), "-i", str(INTERVAL_S), "-n", str(SAMPLES + 1), "-o", str(log),
             "-o", str(folder / "run.prom")],
            env=os.environ | {"PWRSTAT_NVML": str(library), "FAKE_NVML_START": "/nonesuch",
                              "FAKE_NVML_LOG": str(folder / "nvml-calls"), "FAKE_NVML_READS": "1"},
            stderr=subprocess.DEVNULL) as run, open(folder / "root" / XE_COUNTER, "r+") as counter:
        began = time.monotonic()
        while SAMPLES + 1 not in counts:
            has_ended = run.poll() is not None
            print(10**12 + int(50e6 * (time.monotonic() - began)), file=counter, flush=True)
            counter.seek(0)
            rows = log.read_text().count("\n") - 1
            if rows not in counts and rows in (1, SAMPLES + 1):
                time.sleep(0.1)
                counts[rows] = [trace.read_text().count(file) for file, *_ in DEVICES.values()]
            assert not has_ended or rows == SAMPLES + 1, "pwrstat ended early"
            time.sleep(0.01)
    return {name: (last - first) / SAMPLES
            for name, first, last in zip(DEVICES, counts[1], counts[SAMPLES + 1])}


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        found = readings_per_sample(Path(folder))
    print_table([(f"At -i {INTERVAL_S}", "Readings for each sample"),
                 *((name, f"{count:.1f}") for name, count in found.items())])
    assert all(found.values()), "a device was not read at all"
    return 0 if judge([(f"{name}: readings for each sample", found[name], most, held_at)
                       for name, (_, most, held_at) in DEVICES.items()]) else 1


if __name__ == "__main__":
    sys.exit(main())
