#!/usr/bin/python3
"""What `pwrstat who` costs: in the lab beside powertop and over 110 pods, and on this machine.

usage: who.py [lab | pods | switches | memory]   to measure only that part
"""

import contextlib
import io
import json
import os
import statistics
import subprocess
import sys
import time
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
        sleep 6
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


PODS, PODS_S = 110, 120

# Each pod has a sandbox that sleeps and a container that runs each second. Together they keep the
# packages from idling, so pwrstat goes on taking the steps with which it learns.
PODS_STEP = f"""
    install build/lab/load /tmp/bin
    mount -t tmpfs tmpfs /var/log && mkdir /var/log/containers
    cd /sys/fs/cgroup
    for ((pod = 0; pod < {PODS}; pod++)); do
        printf -v id %063x $pod
        printf -v uid %032x $pod
        at=kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod$uid.slice/cri-containerd
        mkdir -p $at-${{id}}{{a,b}}.scope /var/log/pods/shop_web-${{pod}}_$uid
        : >/var/log/containers/web-${{pod}}_shop_app-${{id}}a.log
        (echo $BASHPID >$at-${{id}}a.scope/cgroup.procs; exec load duty app 1.2 1000 999) &
    done >/dev/null
    sleep 3
    pwrstat --interval 15 --who container --out /tmp/pods.prom &
    sleep 20
    used() {{ awk '{{ ns += $1 }} END {{ printf "%.0f\\n", ns }}' /proc/$!/task/*/schedstat; }}
    used; sleep {PODS_S}; used
    awk '/VmHWM/ {{ print $2 }}' /proc/$!/status
    grep -c 'cpu_seconds.*container="app"' /tmp/pods.prom
    grep -vc '^#' /tmp/pods.prom; wc -c </tmp/pods.prom; gzip </tmp/pods.prom | wc -c
    kill $(jobs -p)"""


def pods() -> Targets:
    guest = start(Boot("who-pods", {"pods": PODS_STEP}, live=True, timeout_s=3600))
    if isinstance(guest, str):
        sys.exit(guest)
    with contextlib.redirect_stdout(io.StringIO()):
        before_ns, after_ns, peak_kb, n_series, *sizes = map(int, guest["pods"].stdout.split())
    print("{} series in {} bytes, or {} under gzip".format(*sizes))
    return [(f"% of an emulated CPU, {PODS} pods", (after_ns - before_ns) / 1e7 / PODS_S, 0.1),
            ("MB of memory for them", peak_kb / 1024, 20),
            ("pods without a series", PODS - n_series, 0)]


# With its idle power given, a run neither reads nor leaves a file of it on this machine.
WHO_HERE = [os.environ.get("PWRSTAT", "build/pwrstat"), "who", "-q", "-i", "1h", "--idle-watts",
            "0", "-f", "json"]
ROUNDS, EXCHANGES_HERE = 101, 50_000
MOST_SLOWDOWN_PCT = {"unit": 2, "name": 25}


def exchange() -> float:
    """The CPU seconds of two processes that pass a byte back and forth on one CPU."""
    return float(subprocess.check_output(
        ["taskset", "-c", str(max(os.sched_getaffinity(0))), "build/lab/load", "echo", "chatter",
         "0", "0", str(EXCHANGES_HERE)], cwd=ROOT))


def own_cpu_s(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def exchange_under(by: str) -> tuple[float, float] | None:
    """The same, and pwrstat's own CPU seconds. None if it lost records, which would cost less."""
    with subprocess.Popen([*WHO_HERE, "--by", by], cwd=ROOT, stdout=subprocess.PIPE) as who:
        time.sleep(0.2)
        before_s = own_cpu_s(who.pid)
        seconds = exchange(), own_cpu_s(who.pid) - before_s
        who.terminate()
        rows = json.loads(who.communicate()[0])
    if by == "name" and all(row["wakeups_per_s"] is None for row in rows):
        sys.exit("the cost of tracing cannot be measured here: run this as root")
    return None if any(row["kind"] == "lost" for row in rows) else seconds


def median_pct(ratios: list[float]) -> tuple[float, str]:
    """With the median's 95% interval, which the order of the values gives."""
    ratios, reach = sorted(ratios), round(0.98 * len(ratios) ** 0.5)
    low, high = (100 * ratios[len(ratios) // 2 + step] for step in (-reach, reach))
    middle = 100 * statistics.median(ratios)
    return middle, f"{middle:+.1f}% ({low:+.1f} to {high:+.1f})"


def switches() -> Targets:
    """Each round is held against a bare one just before it, since a machine's speed drifts."""
    rounds: dict[str, list[tuple[float, float, float]]] = {"nothing": [], "unit": [], "name": []}
    for _ in range(ROUNDS):
        for by, kept in rounds.items():
            time.sleep(1.2 if by == "nothing" else 0)  # perf's hooks outlast a tracer by a second
            bare_s = exchange()
            if watched := (exchange(), 0.0) if by == "nothing" else exchange_under(by):
                kept.append((bare_s, *watched))
    rows = [("Watched by", "Rounds", "Bare exchange", "Slower by", "pwrstat's own")]
    targets: Targets = []
    for by, kept in rounds.items():
        if len(kept) < ROUNDS // 4:
            sys.exit("this machine is too busy: pwrstat lost records in most rounds")
        slower, words = median_pct([watched / bare - 1 for bare, watched, _ in kept])
        bare_us = statistics.median(bare for bare, _, _ in kept) / EXCHANGES_HERE * 1e6
        rows.append((by, str(len(kept)), f"{bare_us:.2f} us", words,
                     median_pct([own / bare for bare, _, own in kept])[1]))
        if by in MOST_SLOWDOWN_PCT:
            targets.append((f"% slower under who --by {by}", slower, MOST_SLOWDOWN_PCT[by]))
    print("CPU time of two processes that pass a byte back and forth, on this machine:")
    print_table(rows)
    return targets


def peak_over(count: int) -> float:
    """pwrstat's peak memory in MB, by process, while that many start and end beside it."""
    command = [*WHO_HERE, "--by", "process"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as who:
        subprocess.run(["bash", "-c", f"sleep 1; build/lab/load storm brief 0 0 {count}"],
                       cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
        status = Path(f"/proc/{who.pid}/status").read_text()
        who.terminate()
        rows = json.loads(who.communicate()[0])
    if all(row["wakeups_per_s"] is None for row in rows):
        sys.exit("the memory of tracing cannot be measured here: run this as root")
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def on_host() -> Targets:
    few_mb, many_mb = peak_over(100_000), peak_over(1_000_000)
    print(f"Peak memory on this machine: {few_mb:.1f} MB over 100,000 short processes, and "
          f"{many_mb:.1f} MB over a million.\n")
    return [("memory: a million processes / 100,000", many_mb / few_mb, 1.2)]


def main() -> int:
    parts = {"lab": in_lab, "pods": pods, "switches": switches, "memory": on_host}
    return 0 if judge([t for name in sys.argv[1:] or parts for t in parts[name]()]) else 1


if __name__ == "__main__":
    sys.exit(main())
