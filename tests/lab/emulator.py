"""One boot of the emulated machine: run a command in it and bring back the result."""

import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cache
import meters
from machine import Machine

KERNEL_PARAMETERS = ("console=ttyS0 panic=-1 mitigations=off nokaslr nmi_watchdog=0 nosoftlockup "
                     "rcupdate.rcu_cpu_stall_suppress=1 no_timer_check cryptomgr.notests "
                     "tsc=reliable quiet")
SYSTEM_PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup:
    """What to boot. `lab --help` describes the fields."""

    machine: str = "xeon"
    kernel: str = "6.12"
    smp: str | None = None
    spec: Mapping[str, Any] = field(default_factory=dict)
    live: bool = False
    real_time: bool = False
    exit_us: int = 0
    without: Sequence[str] = ()
    cmdline: str = ""
    turbostat: bool = False
    timeout_s: int = 900

    def hardware(self) -> Machine:
        return Machine(self.machine, self.smp, self.spec)


def write_job(job: Path, setup: Setup, command: str, cwd: Path) -> None:
    """The files that QEMU and the guest's init read."""
    if unknown := set(setup.without) - set(cache.DRIVERS):
        raise cache.LabError(f"no driver '{unknown.pop()}' to leave out")
    machine = setup.hardware()
    (job / "silicon").write_text("\n".join(machine.rules(setup.live, setup.exit_us)) + "\n")
    (job / "idle.asl").write_text(machine.idle_states_asl())
    cache.sh("iasl idle.asl", job)
    drivers = [name for name in cache.DRIVERS if name not in setup.without]
    for key in cache.METER_DRIVERS.keys() & machine.spec.keys():
        drivers += cache.METER_DRIVERS[key]
    if "meter_watts" in machine.spec:
        (job / "meter.asl").write_text(meters.acpi_meter_asl(machine.spec["meter_watts"]))
        cache.sh("iasl meter.asl", job)
    tools = f"{cache.HERE}:{cache.peers()}" if setup.turbostat else cache.HERE
    settings = {"CWD": str(cwd), "COMMAND": command, "GUEST_PATH": f"{tools}:{SYSTEM_PATH}",
                "DRIVERS": " ".join(drivers),
                "OFFLINE": " ".join(map(str, machine.spec.get("offline", [])))}
    (job / "settings").write_text("".join(f"{k}={shlex.quote(v)}\n" for k, v in settings.items()))


def qemu_command(job: Path, setup: Setup, cwd: Path) -> list[str]:
    machine = setup.hardware()
    qemu, kernel = cache.qemu(), cache.kernel(setup.kernel)
    tsc = "" if machine.intel else f"tsc_early_khz={machine.tsc_hz // 1000}"  # Intel's is in CPUID
    parameters = f"{KERNEL_PARAMETERS} {tsc} {setup.cmdline}"
    # With a thread for each CPU, one may run code that the kernel has just patched, and panic.
    clock = (["-accel", "tcg,thread=single"] if setup.real_time
             else ["-icount", "shift=0,sleep=off"])
    command = [str(qemu), "-M", "q35", "-m", str(1024 + 8 * machine.n_cpus), "-nodefaults",
               "-display", "none", "-no-reboot", "-L", "/usr/share/seabios",
               "-L", "/usr/share/qemu", "-serial", f"file:{job}/console",
               "-kernel", f"{kernel}/kernel", "-initrd", f"{kernel}/initrd.img",
               "-append", parameters, "-acpitable", f"file={job}/idle.aml",
               "-global", "virtio-9p-pci.ioeventfd=off",  # silicon.c must see a request at once
               *clock, *machine.qemu_args()]
    if "meter_watts" in machine.spec:
        command += ["-acpitable", f"file={job}/meter.aml"]
    for tag, path in (("root", "/,readonly=on"), ("cwd", str(cwd).replace(",", ",,")),
                      ("job", str(job))):
        command += ["-virtfs",
                    f"local,mount_tag={tag},security_model=none,multidevs=remap,path={path}"]
    return command


def run(setup: Setup, command: str, cwd: Path) -> subprocess.CompletedProcess[bytes]:
    """Runs a bash command line as the guest's root, in `cwd`, which it may write to."""
    with tempfile.TemporaryDirectory(prefix="lab-") as folder:
        job = Path(folder)
        qemu = qemu_command(job, setup, cwd)
        write_job(job, setup, command, cwd)
        console = job / "console"
        console.touch()
        try:
            with meters.bmc(job, setup.hardware().spec.get("bmc_watts")) as bmc:
                errors = subprocess.run(qemu + bmc, env={"LAB_SILICON": str(job / "silicon")},
                                        timeout=setup.timeout_s, stdin=subprocess.DEVNULL,
                                        text=True, capture_output=True, check=False).stderr
        except subprocess.TimeoutExpired:
            errors = f"no end after {setup.timeout_s} s"
        if not (job / "status").exists():
            raise cache.LabError(f"the guest did not finish: {errors[-1500:]}\n"
                                 f"{console.read_text(errors='replace')[-4000:]}")
        return subprocess.CompletedProcess(command, int((job / "status").read_text()),
                                           (job / "stdout").read_bytes(),
                                           (job / "stderr").read_bytes())
