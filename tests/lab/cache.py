"""What the lab builds or fetches once and keeps: QEMU, the kernels and turbostat."""

import fcntl
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("LAB_CACHE", Path.home() / ".cache/pwrstat-lab")).resolve()
UNSTABLE = "sid"
QEMU_SUITE = "bookworm"  # silicon.c is written against its QEMU 7.2
# Its cmpxchg8b and cmpxchg16b read the flags by a stale rule, and may take an operand for them.
# Linux allocates memory with the latter, so a guest would crash now and then.
QEMU_FIX = "/case 1: .. CMPXCHG8, CMPXCHG16/a gen_update_cc_op(s);"
KERNEL_SUITES = {"6.1": "bookworm", "6.12": "trixie", "new": UNSTABLE}
STABLE_KERNELS = [name for name, suite in KERNEL_SUITES.items() if suite != UNSTABLE]
BOOT_MODULES = ["virtio_pci", "9pnet_virtio", "9p"]
DRIVERS = ["msr", "rapl", "intel_cstate", "intel_rapl_msr", "coretemp"]
METER_DRIVERS = {"meter_watts": ["acpi_power_meter"], "bmc_watts": ["ipmi_si", "ipmi_devintf"]}
MODULES = BOOT_MODULES + DRIVERS + [name for names in METER_DRIVERS.values() for name in names]


class LabError(Exception):
    """The lab itself failed, as opposed to the command that it ran."""


def sh(command: str, cwd: Path | None = None) -> str:
    # The system's own tools come first, and kmod's are in sbin, off an ordinary user's PATH.
    env = os.environ | {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", command], cwd=cwd, env=env, text=True,
                          capture_output=True, stdin=subprocess.DEVNULL, check=False)
    if done.returncode:
        raise LabError(f"`{command}` failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def quote(path: Path) -> str:
    return shlex.quote(str(path))


def debian_mirror() -> str:
    mirrors = sh("apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' || true").split()
    if not mirrors:
        raise LabError("apt knows no Debian mirror; the lab needs Debian, after `apt-get update`")
    return mirrors[0]


def apt_options(suite: str) -> str:
    """Options that point apt at one Debian suite, leaving the system's own lists alone."""
    root = CACHE / "apt" / suite
    (root / "lists/partial").mkdir(parents=True, exist_ok=True)
    kinds = ("deb", "deb-src") if suite == QEMU_SUITE else ("deb",)
    mirror = debian_mirror()
    (root / "list").write_text("".join(f"{kind} {mirror} {suite} main\n" for kind in kinds))
    options = shlex.join([f"-oDir::Etc::SourceList={root}/list", f"-oDir::Cache={root}",
                          f"-oDir::State::Lists={root}/lists", "-oDir::State::Status=/dev/null",
                          "-oDir::Etc::SourceParts=/dev/null", "-oAPT::Architectures=amd64"])
    sh(f"apt-get {options} update")
    return options


def unpack(options: str, packages: str, into: Path) -> None:
    sh(f"apt-get {options} download {packages}; for f in *.deb; do dpkg-deb -x $f .; rm $f; done",
       into)


def build_qemu(into: Path) -> None:
    wrapped = re.findall(r"^WRAP\(\w+, (\w+),", (HERE / "silicon.c").read_text(), re.M)
    wraps = " ".join(f"-Wl,--wrap={name}" for name in wrapped)
    sh(f"""apt-get {apt_options(QEMU_SUITE)} source qemu; mv qemu-7*/ src
        sed -i '{QEMU_FIX}' src/target/i386/tcg/translate.c
        cp {quote(HERE)}/silicon.c src/target/i386/tcg/sysemu/
        echo "i386_softmmu_ss.add(files('silicon.c'))" >> src/target/i386/tcg/sysemu/meson.build
        mkdir obj; cd obj
        ../src/configure --target-list=x86_64-softmmu --without-default-features --enable-tcg \
            --enable-virtfs --enable-attr --enable-cap-ng --disable-install-blobs \
            --disable-debug-info --disable-werror --with-git-submodules=ignore \
            --extra-ldflags='{wraps}'
        ninja qemu-system-x86_64; mv qemu-system-x86_64 ..; cd ..; rm -r src obj qemu_*""", into)


def build_peers(into: Path) -> None:
    """Debian's newest turbostat, unchanged but for the path to its own C library."""
    unpack(apt_options(UNSTABLE), "linux-cpupower libc6 libcap2", into)
    lib = quote(into / "usr/lib/x86_64-linux-gnu")
    sh(f"mkdir bin; cp $(find usr -name turbostat -type f) bin/; patchelf --force-rpath "
       f"--set-rpath {lib} --set-interpreter {lib}/ld-linux-x86-64.so.2 bin/turbostat", into)


def build_kernel(suite: str, into: Path) -> None:
    options = apt_options(suite)
    depends = sh(f"apt-cache {options} depends --recurse --important linux-image-amd64")
    unpack(options, " ".join(set(re.findall(r"^linux-[a-z]+-\d\S+", depends, re.M))), into)
    sh(f"""[ -d lib ] || ln -s usr/lib lib
        version=$(ls lib/modules); depmod -b . $version
        cp $(find . -type f -name 'vmlinuz*' | head -1) kernel
        mkdir -p initrd/{{bin,mod}}; cp /bin/busybox initrd/bin; cp {quote(HERE)}/init initrd
        for name in {' '.join(MODULES)}; do
            modprobe -C /dev/null -d . -S $version --show-depends $name |
            awk '$1 == "insmod" {{ print $2 }}' | while read -r file; do
                xz -dcf $file > initrd/mod/$(basename $file .xz); basename $file .xz
            done > initrd/mod/$name.list
        done
        (cd initrd; find . | cpio -o -H newc -R 0:0) > initrd.img
        rm -r initrd lib/modules/*/kernel""", into)


def install_tools() -> None:
    if subprocess.run([HERE / "../../scripts/deps", "lab"], check=False).returncode:
        raise LabError("the packages that the lab needs could not be installed")


def ensure(name: str, what: str, build: Callable[[Path], None]) -> Path:
    folder = CACHE / name
    if (folder / "ready").exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            install_tools()
            print(f"lab: {what}, once, into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            (folder / "ready").touch()
    return folder


def qemu() -> Path:
    version = hashlib.sha256((HERE / "silicon.c").read_bytes() + QEMU_FIX.encode()).hexdigest()[:8]
    folder = ensure(f"qemu-{version}", "building QEMU (5 to 10 minutes)", build_qemu)
    return folder / "qemu-system-x86_64"


def kernel(name: str) -> Path:
    """A folder that holds `kernel` and `initrd.img`."""
    suite = KERNEL_SUITES[name]
    packed = " ".join(MODULES).encode() + (HERE / "init").read_bytes()
    version = hashlib.sha256(packed).hexdigest()[:8]
    return ensure(f"linux-{name}-{version}", f"fetching the kernel of Debian {suite}",
                  lambda into: build_kernel(suite, into))


def peers() -> Path:
    """A folder that holds `turbostat`."""
    return ensure("peers", f"fetching turbostat from Debian {UNSTABLE}", build_peers) / "bin"
