#!/usr/bin/python3 -B
"""A refresh of pwrstat top in the lab, beside btop and s-tui; and its memory over a day."""

import subprocess
import sys
import tempfile

from figures import judge, print_table
from recordings import Server

PERIOD_S = 2  # the default of both peers
REFRESHES = 15  # so that they include one reading of the settings, which comes every 30 s
WINDOW = "stty rows 50 cols 200; export TERM=xterm-256color LC_ALL=C.UTF-8"
PROGRAMS = {"nothing": "sleep 999", "pwrstat top": f"pwrstat top -i {PERIOD_S}", "btop": "btop",
            "s-tui": "s-tui"}

# The whole machine's instructions, while each program runs in a terminal whose output is dropped.
IN_THE_LAB = f"""
. tests/lab/steps.bash
cd /tmp && mkfifo keys && exec 3<>keys
for program; do
    script -qfc "{WINDOW}; exec $program" /dev/null <&3 >screen &
    until [[ $program == sleep* ]] || (($(stat -c %s screen) > 3000)); do sleep 5; done
    sleep 10
    before=$(probe 0x1ac001)
    sleep {REFRESHES * PERIOD_S}
    echo $(($(probe 0x1ac001) - before))
    pkill -KILL -P $! && wait $!
done
true
"""

UNDER_A_LIMIT = f"""
. tests/lab/steps.bash
exec 9<>/dev/cpu_dma_latency && printf 0x%08x 1 >&9
cd /tmp && mkfifo keys && exec 3<>keys
script -qec "{WINDOW}; strace -fo calls -e trace=%file pwrstat top -i 5 -n 16" /dev/null <&3 >screen
(($(grep -c cpu_dma_latency calls) >= 3)) && {{ grep -cE '"/proc/[0-9]+/fd/' calls || true; }}
"""


def instructions_for_a_refresh() -> dict[str, float]:
    names = " ".join(f"'{command}'" for command in PROGRAMS.values())
    counts = subprocess.check_output(["tests/lab/lab", "--", f"set -- {names}; {IN_THE_LAB}"])
    nothing, *others = map(int, counts.split())
    return {name: (count - nothing) / REFRESHES for name, count in zip(list(PROGRAMS)[1:], others)}


def descriptors_read_under_a_limit() -> int:
    """In 80 s, which hold three readings of the settings, while the lab's shell holds a limit."""
    return int(subprocess.check_output(["tests/lab/lab", "--", UNDER_A_LIMIT]))


def peak_kb(n_samples: int) -> int:
    """A recording comes through a pipe, so that it is shown as fast as it can be read."""
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/run.pwr", "w") as file:
            file.writelines(Server(8, idle_states=()).restless(n_samples, hold=5))
        line = (f"stty rows 24 cols 80; cat {folder}/run.pwr | TERM=xterm /usr/bin/time -f %M "
                f"-o {folder}/kb build/pwrstat top - -n {n_samples}")
        subprocess.run(["script", "-qec", line, "/dev/null"], stdin=subprocess.DEVNULL,
                       stdout=subprocess.DEVNULL, check=True)
        with open(f"{folder}/kb") as file:
            return int(file.read())


def main() -> bool:
    subprocess.run(["scripts/deps", "peers"], check=True)
    costs = instructions_for_a_refresh()
    # The pages of the libraries that are resident vary by 3% from run to run.
    hour_kb, day_kb = (sorted(peak_kb(n) for _ in range(3))[1] for n in (3600, 86400))
    print_table([("A refresh at 200 by 50, on 8 CPUs", "Instructions")] +
                [(name, f"{count / 1e6:.2f} M") for name, count in costs.items()])
    print_table([("Peak memory of top", "kB"), ("An hour of samples", str(hour_kb)),
                 ("A day", str(day_kb))])
    own = costs.pop("pwrstat top")
    return judge([("top, against the lighter peer", own / min(costs.values()), 1 / 3, 0.36),
                  ("top's memory after a day, against an hour", day_kb / hour_kb, 1.05, 1.08),
                  ("Descriptors that top reads while a latency limit stays the same",
                   descriptors_read_under_a_limit(), 0)])


if __name__ == "__main__":
    sys.exit(not main())
