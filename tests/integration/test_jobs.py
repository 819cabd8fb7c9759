"""Real jobs under Slurm, Open MPI and MPICH, on two made-up nodes of known power."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from cluster import METER, NAMESPACES, PATIENCE_S, WATTS, Cluster

PROJECT = Path(__file__).resolve().parents[2]
sys.path.append(str(PROJECT / "tests"))
import trees  # noqa: E402

PWRSTAT = os.environ.get("PWRSTAT", str(PROJECT / "build/pwrstat"))
MEASURE = [PWRSTAT, "--add", f"{METER},watts"]
RECORD = [*MEASURE, "-o", "job/"]
LAUNCHERS = ["slurm", "openmpi", "mpich"]

# Each rank notes when it ran. n1 has ranks 0 and 1, and n2 has rank 2.
RANK = """
rank=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}
note() { echo $EPOCHREALTIME >>ran.$HOSTNAME; }
"""

# They add their numbers up through MPI, which needs the launcher's variables and descriptors.
ALLREDUCE = """
import ctypes, sys
if sys.argv[1] == "mpich":
    mpi = ctypes.CDLL("libmpich.so.12", ctypes.RTLD_GLOBAL)
    world, integer, add = 0x44000000, 0x4c000405, 0x58000003
else:
    mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
    world, integer, add = (ctypes.byref(ctypes.c_char.in_dll(mpi, f"ompi_mpi_{name}"))
                           for name in ("comm_world", "int", "op_sum"))
rank, total = ctypes.c_int(), ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
mpi.MPI_Allreduce(ctypes.byref(rank), ctypes.byref(total), 1, integer, add, world)
sys.stdout.write(f"sum {total.value}\\n")
mpi.MPI_Finalize()
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("the cluster's namespaces need root")
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        made.start_slurm()
        yield made
    finally:
        made.close()


def launch(cluster, launcher):
    return {
        "slurm": ["srun", "-N2", "-n3", "--kill-on-bad-exit"],
        "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "-H", "n1:2,n2:1", "--bind-to", "none",
                    "--mca", "plm_rsh_agent", str(cluster.rsh), "--mca", "pml", "ob1",
                    "--mca", "if_base_retain_loopback", "1", "--mca", "oob_tcp_if_include", "lo",
                    "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"],
        "mpich": ["mpiexec.hydra", "-n", "3", "-hosts", "n1:2,n2:1", "-localhost", "127.0.0.1",
                  "-launcher", "rsh", "-launcher-exec", str(cluster.rsh)],
    }[launcher]


def script(text):
    return ["--", "bash", "-c", RANK + text]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def add_up(folder):
    return json.loads(subprocess.check_output([PWRSTAT, "replay", folder / "job", "--json"]))


def noted(folder, host):
    return [float(line) for line in (folder / f"ran.{host}").read_text().split()]


def true_joules(folder):
    return sum(watts * (max(noted(folder, host)) - min(noted(folder, host)))
               for host, watts in WATTS.items())


def check_part(total, hosts=WATTS):
    """Whatever was measured has the node's power."""
    assert total["complete"] is False
    assert [row["host"] for row in total["rows"]] == list(hosts)
    assert total["totals"]["total_j"] == pytest.approx(
        sum(WATTS[row["host"]] * row["elapsed_s"] for row in total["rows"]), rel=0.01)


@pytest.mark.parametrize("outside", ["", "$(readlink /proc/self/ns/net)"])
def test_the_cluster_makes_no_node_outside_its_namespaces(cluster, outside):
    """The cluster itself stands for the outside here, so a guard that fails does no harm."""
    run = cluster.run("sh", "-c", f"OUTSIDE={outside} {cluster.rsh} n1 echo made")
    assert (run.returncode, run.stdout) == (1, "") and "not the cluster's own" in run.stderr


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_uneven_ranks_give_each_nodes_energy_once(cluster, launcher, tmp_path):
    """Rank 0 starts first and ends first. Rank 1 starts late, and outlives the other node."""
    late = ["bash", "-c", RANK + '((rank != 1)) || sleep 1; exec "$@"', "-"]
    run = cluster.run(*launch(cluster, launcher), *late, *RECORD, *script(
        "note; seconds=(2 7 6); sleep ${seconds[rank]}; note"), cwd=tmp_path)
    assert (run.returncode, run.stdout) == (0, "") and "pwrstat" not in run.stderr
    assert sorted(path.name for path in (tmp_path / "job").iterdir()) == ["n1.pwr", "n2.pwr"]
    total = add_up(tmp_path)
    assert total["complete"] and total["hosts"] == 2
    assert total["totals"]["total_j"] == pytest.approx(true_joules(tmp_path), rel=0.01)
    assert total["peak_w"] == pytest.approx(sum(WATTS.values()), rel=0.01)


@pytest.mark.parametrize("launcher", ["openmpi", "mpich"])
def test_ranks_still_talk_to_each_other(cluster, launcher, tmp_path):
    """MPICH will not use a loopback between two hosts, so its ranks share one."""
    start = ["n1:3" if launcher == "mpich" and word == "n1:2,n2:1" else word
             for word in launch(cluster, launcher)]
    run = cluster.run(*start, *RECORD, "--", sys.executable, "-c", ALLREDUCE, launcher,
                      cwd=tmp_path)
    assert (run.returncode, re.findall(r"sum\s*(\d+)", run.stdout)) == (0, ["3"] * 3), run
    assert add_up(tmp_path)["complete"]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_crash_of_the_first_rank_ends_the_job_at_once_and_makes_it_a_part(cluster, launcher,
                                                                            tmp_path):
    late = ["bash", "-c", RANK + '((rank != 1)) || sleep 0.3; exec "$@"', "-"]
    run = cluster.run(*launch(cluster, launcher), *late, *RECORD, *script(
        "note; ((rank)) || { sleep 1.5; kill -SEGV $$; }; exec sleep 50"), cwd=tmp_path)
    assert run.returncode and time.time() - min(noted(tmp_path, "n1")) < 20
    total = add_up(tmp_path)
    check_part(total)
    assert all(row["caveat"] and row["elapsed_s"] >= 1 for row in total["rows"])


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_launchers_signal_reaches_each_command_once(cluster, launcher, tmp_path):
    """Each is taken as it comes, so that a second does not merge with the first."""
    count = ("import os, signal\n"
             "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])\n"
             "open(f'ready.{os.getpid()}', 'w')\n"
             "senders = [signal.sigwaitinfo([signal.SIGUSR1]).si_pid]\n"
             "while more := signal.sigtimedwait([signal.SIGUSR1], 1): senders += [more.si_pid]\n"
             "print(len(senders) == 1 and senders[0] != os.getppid())\n")
    job = cluster.start("sh", "-c", 'echo $$ >pid; exec "$@"', "-", *launch(cluster, launcher),
                        *RECORD, "--", sys.executable, "-c", count, cwd=tmp_path)
    wait_until(lambda: len(list(tmp_path.glob("ready.*"))) == 3)
    time.sleep(0.2)
    cluster.run("kill", "-USR1", (tmp_path / "pid").read_text().strip())
    assert re.findall("True|False", job.communicate(timeout=PATIENCE_S)[0]) == ["True"] * 3
    assert add_up(tmp_path)["complete"]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_that_name_one_file_are_told_of_a_folder(cluster, launcher, tmp_path):
    run = cluster.run(*launch(cluster, launcher), *MEASURE, "-o", "job.json", *script("note"),
                      cwd=tmp_path)
    assert run.returncode and "as in -o job/" in run.stderr
    assert not list(tmp_path.iterdir())


def test_a_cancelled_job_is_measured_through_its_checkpoint(cluster, tmp_path):
    """A rank's child may get the signal first, or never: the sleeps repeat, and are short."""
    job = cluster.start(*launch(cluster, "slurm"), "-J", "doomed", *RECORD, *script(
        "trap 'sleep 1; note; exit 0' TERM; note; while :; do sleep 0.2 & wait; done"),
        cwd=tmp_path)
    wait_until(lambda: len(list(tmp_path.glob("ran.*"))) == 2)
    time.sleep(4)
    cluster.run("scancel", "--name=doomed")
    job.communicate(timeout=PATIENCE_S)
    total = add_up(tmp_path)
    check_part(total)
    assert total["caveat"] == "n1 and n2: its ranks were told to stop."
    assert total["totals"]["total_j"] == pytest.approx(true_joules(tmp_path), rel=0.01)


def test_a_killed_node_counts_up_to_its_last_sample_and_a_missing_one_is_named(cluster, tmp_path):
    """All that ran on n2 dies at once, and its recorder first."""
    cluster.run(*launch(cluster, "slurm"), *RECORD, *script(
        "sleep 2.5; ((rank < 2)) || kill -KILL $(pgrep -P $PPID -x pwrstat) $PPID $$"),
        cwd=tmp_path)
    total = add_up(tmp_path)
    check_part(total)
    assert "n2: the recording has no end" in total["caveat"]
    assert total["rows"][1]["elapsed_s"] >= 1
    (tmp_path / "job/n2.pwr").unlink()
    total = add_up(tmp_path)
    check_part(total, ["n1"])
    assert total["missing"] == ["n2"]


def test_steps_of_one_allocation_count_a_shared_node_once(cluster, tmp_path):
    """The step that started first ends first, and Slurm then kills all that it began."""
    (tmp_path / "steps").write_text("""
        srun -N2 -n2 --overlap "$@" 2 & sleep 1
        srun -N2 -n2 --overlap "$@" 5; wait""")
    cluster.run("salloc", "-N2", "-n2", "sh", "steps", *RECORD, *script("note; sleep $1; note"),
                "-", cwd=tmp_path).check_returncode()
    total = add_up(tmp_path)
    assert total["complete"] and len(total["runs"]) == 2
    assert total["totals"]["total_j"] == pytest.approx(true_joules(tmp_path), rel=0.01)


@pytest.mark.parametrize("options", ["ro", "size=4k"])
def test_a_folder_that_is_read_only_or_full_fails_no_job(cluster, tmp_path, options):
    (tmp_path / "job").mkdir()
    run = cluster.run("unshare", "--mount", "sh", "-c",
                      f'mount -t tmpfs -o {options} none job && "$@"', "-",
                      *launch(cluster, "mpich"), *RECORD, *script("sleep 1.2; note"), cwd=tmp_path)
    assert run.returncode == 0 and len(noted(tmp_path, "n1") + noted(tmp_path, "n2")) == 3
    assert sorted(re.findall(r"cannot write to '?job/(n.)", run.stderr)) == list(WATTS)


def test_the_manuals_batch_script_gives_the_phases_that_rank_0_marks(cluster, tmp_path):
    page = (PROJECT / "man/pwrstat-jobs.7").read_text()
    (tmp_path / "batch").write_text(
        re.search(r"(#!/bin/sh.*?)\.EE", page, re.DOTALL)[1].replace("\\-", "-"))
    (tmp_path / "pwrstat").write_text(
        f'#!/bin/sh\n[ "$1" = replay ] && exec {PWRSTAT} "$@"\nexec {" ".join(MEASURE)} "$@"\n')
    (tmp_path / "train").write_text(f"""#!/bin/bash\n{RANK}
        for phase in load fit; do ((rank)) || echo $phase >&$PWRSTAT_MARK_FD; sleep 1.5; done""")
    for name in ("pwrstat", "train"):
        (tmp_path / name).chmod(0o755)
    cluster.run("env", f"PATH={tmp_path}:{os.environ['PATH']}", "sbatch", "-o", "out", "batch",
                cwd=tmp_path).check_returncode()
    wait_until(lambda: not cluster.run("squeue", "-h").stdout)
    assert re.match(r"[\d.]+ J in [\d.]+ s on 2 hosts: ", (tmp_path / "out").read_text())
    [report] = tmp_path.glob("energy-*/report.html")
    report.parent.rename(tmp_path / "job")
    phases = {phase["name"]: phase["totals"]["total_j"] for phase in add_up(tmp_path)["phases"]}
    assert [phases["load"], phases["fit"]] == pytest.approx([1.5 * 700] * 2, rel=0.15)


def test_a_mark_arrives_behind_mpirun(cluster, tmp_path):
    mark = (f"import ctypes; ctypes.CDLL('{PROJECT}/build/libpwrstat.so.0').pwrstat_mark(b'solve')")
    cluster.run(PWRSTAT, "--marks", "-o", "run.json", "--", "mpirun.openmpi", "--allow-run-as-root",
                "--mca", "oob_tcp_if_include", "lo", "--oversubscribe", "-np", "2",
                sys.executable, "-c", mark, cwd=tmp_path).check_returncode()
    assert json.loads((tmp_path / "run.json").read_text())["phases"][-1]["name"] == "solve"


def publish_steps(path, watts, until):
    """The service's file, for a steady machine, in steps of 2 s."""
    start_ns = end_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    while not until.wait(2 if path.exists() else 0):
        length_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - end_ns
        end_ns += length_ns
        draft = path.with_suffix(".new")
        draft.write_text(f"pwrstat-steps 1 2000000000 {end_ns} {length_ns} 0 0\npkg_energy -\n"
                         f"pkg_energy 0 {start_ns} {watts * (end_ns - start_ns) // 1000} "
                         f"{watts * length_ns // 1000}\n")
        draft.chmod(0o644)
        draft.rename(path)


def test_ranks_that_may_read_no_counter_have_the_services_energy(cluster, tmp_path):
    has_ended, services = threading.Event(), []
    for host, watts in WATTS.items():
        path = tmp_path / host / "run/pwrstat/pwrstat.steps"
        trees.write(tmp_path / host, trees.topology(1, 1, 1))
        path.parent.mkdir(parents=True)
        subprocess.run(["chmod", "-R", "go-w", tmp_path / host], check=True)
        services.append(threading.Thread(target=publish_steps, args=(path, watts, has_ended)))
        services[-1].start()
    try:
        wait_until(lambda: len(list(tmp_path.glob("*/run/pwrstat/*.steps"))) == len(WATTS))
        run = cluster.run(*launch(cluster, "slurm"), "bash", "-c",
                          'exec "$0" --sysroot "$SLURMD_NODENAME" -o job/ "$@"', PWRSTAT,
                          *script("sleep 7"), cwd=tmp_path)
    finally:
        has_ended.set()
        for service in services:
            service.join()
    total = add_up(tmp_path)
    assert run.returncode == 0 and total["complete"] and "service" in total["notes"][0]
    assert total["totals"]["pkg_j"] == pytest.approx(
        sum(WATTS[row["host"]] * row["elapsed_s"] for row in total["rows"]), rel=0.001)
    assert total["hosts"] == 2 and total["elapsed_s"] >= 7
