"""Command lines of bash, for every subcommand and format. $TREES and $RECORDINGS are folders."""

from machines import MACHINES

FORMATS = ["table", "csv", "jsonl", "json", "prom", "pwr", "html"]
LEVELS = ["cpu", "core", "package", "system"]
PHASES = ("""--marks -- bash -c 'sleep .5; echo warm >&$PWRSTAT_MARK_FD; sleep 1.25; """
          """echo "a, \\"b\\" <c>" >&$PWRSTAT_MARK_FD; sleep 2.5'""")
COMMANDS = "--seed 1 -r 3 'sleep 1' 'sleep 2.5'"

ON_EVERY_MACHINE = [
    "", "--list", "--csv -n 5", "-n 2 -e all --by cpu -f jsonl", "-f prom", "-f json -- sleep 2",
    "info", "info -v", "info --json", "why", "why --json --check",
    "--turbostat -i 1 -n 2", "--turbostat --quiet --list",
    f"bench -o b.json {COMMANDS}",
]

ON_THE_XEON = [
    *(f"-i 1 -f {form} --by {level} -n 2" for form in FORMATS for level in LEVELS),
    *(f"-i 1 --label rack=a -o out.{form} {PHASES}" for form in FORMATS),
    f"-i 1 {PHASES}", "-S -i 0.5 -n 3 -s PkgWatt,Busy%", "-J -c 1,4 -n 1", "--csv -c 2-3 --by cpu",
    "--csv --hide power --enable cpuidle", "--csv --show frequency,pkg_j", "--csv -i 1h -n 2",
    "--csv --no-msr", "--csv --no-powercap", "--csv --require IPC", "--csv --require power",
    "--csv -a /sys/kernel/counter,Count -a msr0x34,u32,cpu,delta,Smis",
    "--inter 2 --cou 1 --form JSONL --summ", "-q -o out.json -- sh -c 'sleep 1; exit 7'",
    "-- no-such-command", "-n 1 -o a.csv && AGAIN -n 2 -o a.csv --append",
    "-n 1 -o a.jsonl && AGAIN -n 2 -o a.jsonl --append", "-o missing/a.csv", "-o a.csv -o a.csv",
    "--show Watts", "-i 0", "-c 99", "--by thread", "--label pkg_w=1", "--append", "nonsense",
    "why --json -i 1 -c 0-3", "why --check --ignore power_cap", "why --devices", "why -- sleep 1",
    "why --ignore nothing", "info --runs 3", "INFO --js",
    f"bench {COMMANDS}", f"bench --baseline -w 1 -o b.csv -o b.md -o b.txt {COMMANDS}",
    f"bench -N --name a --name b -p 'sleep 1' -s PkgWatt -o b.json {COMMANDS}",
    "bench -r 2 false", "bench -r 2 --seed 1 --ignore-failure -o b.csv 'sleep 1; false'", "bench",
    "--turbostat -q -S -i 1 -n 3 --show PkgWatt,Busy%", "--turbostat -q -J sleep 2",
    "--turbostat -q -c package -n 1 -o t.txt", "--turbostat -q --Dump", "--turbostat --version",
    "--turbostat -q --enable all -n 1", "--turbostat --show nothing", "--turbostat -i x",
]

WHO = [
    *(f"who -i 1 -n 2 --idle-watts 50,100 --label rack=a -f {form}" for form in FORMATS),
    *(f"who --wakeups -n 1 -f {form}" for form in FORMATS[:5]),
    "who", "who --csv", "who --by process --top 1 -i 1 -n 2", "who --by process --csv -n 1",
    "who --by unit -o a.csv -o a.json -o a.prom -- sleep 7.1", "who --duration 2.1",
    "who --label name=x", "who --by process -f prom", "who -o a.html",
]
ON_USAGE = [*(f"-f {form}" for form in FORMATS), "--totals", "--totals --csv", "-i 2 --csv",
            "--top 1 --from 1 -f jsonl", "--show PkgWatt --csv", "--by cpu", "-n 1"]

# These are recorded once, by the first of the two builds.
RECORDINGS = {name: f"--sysroot $TREES/{name} -q -i 1 --label rack=a -o {name}.pwr {PHASES}"
              for name in MACHINES}

ON_EVERY_RECORDING = [*(f"-f {form}" for form in FORMATS), "--csv --by cpu -e all", "--list"]
ON_ONE_RECORDING = ["-i 2 --csv", "--from 1 --t 3 -f json", "-c 0 -n 2 -f jsonl", "--from 1h",
                    "--label rack=b -o a.csv -o a.json", "-s pkg_j --by package --csv"]
ON_NOTHING = ["--help", "--version", "--nonsense", "info --help", "why -h", "bench --help",
              "replay --help", "--turbostat --help", "replay", "replay missing.pwr",
              "replay - </dev/null", "replay - --csv <$RECORDINGS/xeon.pwr"]


def on_tree(name: str, words: str) -> str:
    start = f"pwrstat --sysroot $TREES/{name}"
    return f"{start} {words.replace('AGAIN', start)}".strip()


CASES = [
    *(on_tree(name, words) for name in MACHINES for words in ON_EVERY_MACHINE),
    *(on_tree("xeon", words) for words in ON_THE_XEON),
    *(f"pwrstat replay $RECORDINGS/{name}.pwr {words}"
      for name in [*MACHINES, "version1"] for words in ON_EVERY_RECORDING),
    *(f"pwrstat replay $RECORDINGS/xeon.pwr {words}" for words in ON_ONE_RECORDING),
    *(f"pwrstat {words}" for words in ON_NOTHING),
]

# The first release had none of these.
NEWER_CASES = [
    *(on_tree("xeon", words) for words in WHO),
    *(f"pwrstat replay $RECORDINGS/who.pwr {words}" for words in ON_USAGE),
    "pwrstat replay $RECORDINGS/compressed.pwr.zst --csv",
]
CASES += NEWER_CASES
