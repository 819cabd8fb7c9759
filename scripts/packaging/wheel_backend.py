"""Packs the Python module and libpwrstat as a wheel, with the standard library alone.

pip calls it as a build backend (PEP 517). `make wheel` runs it: wheel_backend.py LIBRARY FOLDER.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r"^VERSION := (.*)", (PROJECT / "Makefile").read_text(), re.M)[0]
NAME = f"pwrstat-{VERSION}"
METADATA = f"""Metadata-Version: 2.1
Name: pwrstat
Version: {VERSION}
Summary: Energy, power and sleep states from inside a Python program
License: MIT
Requires-Python: >=3.8
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
"""
BESIDE_THE_MODULE = '_LIBRARY = os.path.join(os.path.dirname(__file__), "libpwrstat.so.0")'


def platform_of(library: bytes) -> str:
    """The newest version of glibc that the library names, with the program that it holds."""
    minors = [int(minor) for minor in re.findall(rb"GLIBC_2\.(\d+)", library)]
    return f"{f'manylinux_2_{max(minors)}' if minors else 'linux'}_{os.uname().machine}"


def record_of(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def pack(library: Path, folder: Path) -> str:
    module = (PROJECT / "src/lib/pwrstat.py").read_text()
    tag, info = f"py3-none-{platform_of(library.read_bytes())}", f"{NAME}.dist-info"
    files = {
        "pwrstat/__init__.py": re.sub(r"(?m)^_LIBRARY = .*", BESIDE_THE_MODULE, module).encode(),
        "pwrstat/libpwrstat.so.0": library.read_bytes(),
        "pwrstat/py.typed": b"",
        f"{info}/LICENSE": (PROJECT / "LICENSE").read_bytes(),
        f"{info}/METADATA": METADATA.encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: pwrstat\nRoot-Is-Purelib: false\n"
                         f"Tag: {tag}\n".encode(),
    }
    record = "".join(record_of(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    with zipfile.ZipFile(folder / f"{NAME}-{tag}.whl", "w") as wheel:
        for name, data in {**files, f"{info}/RECORD": record.encode()}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return f"{NAME}-{tag}.whl"


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    jobs = min(len(os.sched_getaffinity(0)), 8)
    subprocess.run(["make", "-s", f"-j{jobs}", "BUILD=build", "PKG_CONFIG=true", "wheel-library"],
                   cwd=PROJECT, check=True)
    return pack(PROJECT / "build/wheel/libpwrstat.so.0", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    description = Path(sdist_directory, "PKG-INFO")
    description.write_text(METADATA)
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        archive.add(description, f"{NAME}/PKG-INFO")
        for part in ("LICENSE", "Makefile", "pyproject.toml", "include", "scripts", "src"):
            archive.add(PROJECT / part, f"{NAME}/{part}")
    description.unlink()
    return f"{NAME}.tar.gz"


if __name__ == "__main__":
    print(Path(sys.argv[2], pack(Path(sys.argv[1]), Path(sys.argv[2]))))
