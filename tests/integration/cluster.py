"""A cluster of made-up nodes, in namespaces of its own that end with it.

Its only network is a loopback that nothing outside can reach. Each node has its own host name, boot
id and /dev/shm, and a meter of known power at METER. Run as a program, this file is the cluster's
rsh: it starts a command on a node.
"""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

WATTS = {"n1": 200, "n2": 500}
METER = "/dev/shm/watts"
PATIENCE_S = 40
NAMESPACES = ["unshare", "--net", "--pid", "--ipc", "--uts", "--fork", "--kill-child",
              "--mount-proc"]

# Begins each script that changes the network, the mounts or the host's name, or starts a daemon.
GUARD = """
for kind in net pid ipc uts mnt; do
    own=$(readlink /proc/self/ns/$kind)
    case ${OUTSIDE:-$own} in
    *"$own"*) echo "cluster: this $kind namespace is not the cluster's own" >&2; exit 1 ;;
    esac
done
"""

SLURM_CONF = """
ClusterName=made-up
SlurmctldHost=head(127.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,requeue_delay=0
ReturnToService=2
KillWait=3
MailProg=/bin/true
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
NodeName=n1 NodeAddr=127.0.0.1 Port=7001 CPUs=4
NodeName=n2 NodeAddr=127.0.0.1 Port=7002 CPUs=4
PartitionName=all Nodes=n[1-2] Default=YES State=UP
"""


def outside() -> str:
    return " ".join(os.readlink(link) for link in Path("/proc/self/ns").iterdir())


def on_node(name: str, script: str) -> list[str]:
    return ["unshare", "--uts", "--mount", "sh", "-ec", f"""{GUARD}
        hostname {name}
        mount -t tmpfs none /dev/shm
        ln -s "$CLUSTER/watts.{name}" {METER}
        echo boot-of-{name} >/dev/shm/boot_id
        mount --bind /dev/shm/boot_id /proc/sys/kernel/random/boot_id
        {script}"""]


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rsh = folder / "rsh"
        self.rsh.write_text(f'#!/bin/sh\nexec {sys.executable} -B {shlex.quote(__file__)} "$@"\n')
        self.rsh.chmod(0o755)
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder))
        (folder / "hosts").write_text("127.0.0.1 localhost head\n")
        self.environment = os.environ | {"CLUSTER": str(folder), "OUTSIDE": outside(),
                                         "SLURM_CONF": str(folder / "slurm.conf")}
        meters = "".join(f"echo {watts} 1<>{folder}/watts.{name};" for name, watts in WATTS.items())
        self.init = subprocess.Popen(
            [*NAMESPACES, "bash", "-ec", f"""{GUARD}
                ip link set lo up
                ip address add 127.0.0.2/8 dev lo # getaddrinfo() wants one besides 127.0.0.1
                hostname head
                mount --bind {folder}/hosts /etc/hosts
                mount -t tmpfs none /dev/shm
                (while :; do {meters} sleep 1; done) >/dev/null &
                echo up
                read -r"""], env=self.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.init.stdout and self.init.stdout.readline() == b"up\n"
        self.pid = Path(f"/proc/{self.init.pid}/task/{self.init.pid}/children").read_text().strip()

    def close(self) -> None:
        """The kernel kills all that is in the namespace when its first process ends."""
        self.init.communicate(timeout=PATIENCE_S)

    def start(self, *command: str, cwd: Path | None = None) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            ["nsenter", "--all", f"--target={self.pid}", f"--wdns={cwd or self.folder}", *command],
            env=self.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True)

    def run(self, *command: str, cwd: Path | None = None) -> "subprocess.CompletedProcess[str]":
        process = self.start(*command, cwd=cwd)
        output, errors = process.communicate(timeout=PATIENCE_S)
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def start_slurm(self) -> None:
        log = f"-L {self.folder}/slurm.log"
        self.run("sh", "-c", f"{GUARD} slurmctld -c {log}").check_returncode()
        for name in WATTS:
            (self.folder / f"spool-{name}").mkdir()
            self.run(*on_node(name, f"slurmd -N {name} {log}")).check_returncode()
        deadline = time.monotonic() + PATIENCE_S
        while self.run("sinfo", "-h", "-o", "%D %t").stdout.split() != [str(len(WATTS)), "idle"]:
            assert time.monotonic() < deadline, (self.folder / "slurm.log").read_text()
            time.sleep(0.1)


if __name__ == "__main__":
    host, *words = (word for at, word in enumerate(sys.argv[1:]) if at or word != "-x")
    os.execvp("unshare", on_node(host, " ".join(words)))
