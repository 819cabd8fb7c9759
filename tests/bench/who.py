#!/usr/bin/python3
"""What `pwrstat who` costs: beside powertop in the lab, and over a million processes here.

usage: who.py [lab | memory]   to measure only that part
"""

import contextlib
import io
import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lab"))

from figures import Reading, judge, print_table  # noqa: E402
from harness import ROOT, Boot, start  # noqa: E402

Targets = list[tuple[str, float, float]]

SLEEPERS = 2000
FEW, MANY, OUR_MANY = 2, 12, 202  # our samples stand out from an idle kernel only in number
EXCHANGES = 20000  # of a byte between two processes on one CPU, which is two switches
QUIET_S = 60

# Each runs for @ seconds, with a sample each second. powertop's screen is its cheapest mode.
TOOLS = {
    "powertop": "bash -c '(sleep $((@ + 3)); echo q) | TERM=xterm powertop --time=1'",
    "pwrstat who": "pwrstat who -i 1 -n @",
    "pwrstat who --wakeups": "pwrstat who --wakeups -i 1 -n @",
}
OURS = list(TOOLS)[1:]
ECHO = f"taskset -c 2 meter --lab load echo chatter 0 0 {EXCHANGES}"

STEPS = {
    "settle": f"""
        install build/bench/meter build/lab/load /tmp/bin
        mount -t debugfs debugfs /sys/kernel/debug
        mount -t tmpfs tmpfs /var/cache
        load crowd sleeper 0 1e7 {SLEEPERS} &>/dev/null &
        powertop --csv=/tmp/warm.csv --time=1 &>/dev/null
        sleep 30""",
    **{name: "\n".join(f"meter --lab {command.replace('@', str(n))}"
                       for n in (FEW, MANY, *[OUR_MANY] * (name in OURS)))
       for name, command in TOOLS.items()},
    "idle": f"meter --lab sleep {QUIET_S}",
    "switches": ECHO,
    **{f"switches, {name}": f"{name} -i 1h >/dev/null & sleep 5; {ECHO}; kill $!; wait"
       for name in OURS},
    # The interval is short of the 30 s at which energy counters are read in any case.
    "between": """
        meter --lab sleep 15
        pwrstat who -i 25 >/dev/null &
        sleep 3
        switches() { awk '{ n += $3 } END { print n }' /proc/$!/task/*/schedstat; }
        switches; meter --lab sleep 15; switches
        kill $!; wait""",
}


def in_lab() -> Targets:
    guest = start(Boot("who-cost", STEPS, timeout_s=3600))
    if isinstance(guest, str):
        sys.exit(guest)
    with contextlib.redirect_stdout(io.StringIO()):  # a guest shows each step that is asked for
        lines = {name: guest[name].stdout.splitlines() for name in STEPS}
    idle, bare = (Reading.parse(lines[name][0]) for name in ("idle", "switches"))

    def own(run: Reading) -> float:
        return run.instructions - idle.instructions * run.seconds / idle.seconds

    each, whole, rows = {}, {}, [("", "A sample", f"A run of {MANY} s", "A switch", "Peak memory")]
    for name in TOOLS:
        runs = list(map(Reading.parse, lines[name]))
        each[name] = (own(runs[-1]) - own(runs[0])) / ((OUR_MANY if name in OURS else MANY) - FEW)
        whole[name] = own(runs[1])
        switch = "-"
        if name in OURS:
            traced = Reading.parse(lines[f"switches, {name}"][0])
            switch = f"{(own(traced) - own(bare)) / (2 * EXCHANGES):.0f}"
        rows.append((name, f"{each[name] / 1e6:.2f} M", f"{whole[name] / 1e6:.0f} M", switch,
                     f"{runs[1].peak_kb / 1024:.1f} MB"))
    print(f"Instructions on 8 emulated CPUs, kernel included, with {SLEEPERS} sleeping processes:")
    print_table(rows)
    without, before, between, after = lines["between"]
    print(f"In 17 s between two samples the CPUs wake {Reading.parse(between).wakeups:.0f} times, "
          f"and {Reading.parse(without).wakeups:.0f} times without pwrstat.\n")
    return [("a sample: pwrstat who / powertop", each["pwrstat who"] / each["powertop"], 0.1),
            ("a run: pwrstat who / powertop", whole["pwrstat who"] / whole["powertop"], 0.1),
            ("a sample: pwrstat who --wakeups / powertop",
             each["pwrstat who --wakeups"] / each["powertop"], 0.1),
            ("times that pwrstat ran between samples", int(after) - int(before), 0)]


def peak_over(count: int) -> float:
    """pwrstat's peak memory in MB, by process, while that many start and end beside it."""
    command = ["build/pwrstat", "who", "-q", "-i", "1h", "--by", "process", "-f", "json"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as who:
        subprocess.run(["bash", "-c", f"sleep 1; build/lab/load storm brief 0 0 {count}"],
                       cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
        status = Path(f"/proc/{who.pid}/status").read_text()
        who.terminate()
        rows = json.loads(who.communicate()[0])
    if rows[0]["wakeups_per_s"] is None:
        sys.exit("the memory of tracing cannot be measured here: run this as root")
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def on_host() -> Targets:
    few_mb, many_mb = peak_over(100_000), peak_over(1_000_000)
    print(f"Peak memory on this machine: {few_mb:.1f} MB over 100,000 short processes, and "
          f"{many_mb:.1f} MB over a million.\n")
    return [("memory: a million processes / 100,000", many_mb / few_mb, 1.2)]


def main() -> int:
    parts = {"lab": in_lab, "memory": on_host}
    return 0 if judge([t for name in sys.argv[1:] or parts for t in parts[name]()]) else 1


if __name__ == "__main__":
    sys.exit(main())
