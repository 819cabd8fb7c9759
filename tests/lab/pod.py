"""The kubelet's part for scripts/fleet/kubernetes.yml: makes runc's settings of its pod.

A field that this does not know is an error, so that no part of the manifest goes untried.
"""

import json
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import]

from harness import ROOT

MANIFEST = ROOT / "scripts/fleet/kubernetes.yml"
IMAGE = ROOT / "build/image"
SECCOMP = Path("/usr/share/containers/seccomp.json")

# What Kubernetes 1.33 hides from a container that is not privileged.
MASKED = ["/proc/asound", "/proc/acpi", "/proc/interrupts", "/proc/kcore", "/proc/keys",
          "/proc/latency_stats", "/proc/timer_list", "/proc/timer_stats", "/proc/sched_debug",
          "/proc/scsi", "/sys/firmware", "/sys/devices/virtual/powercap",
          *(f"/sys/devices/system/cpu/cpu{cpu}/thermal_throttle" for cpu in range(8))]
READ_ONLY = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"]
MOUNTS = [("/proc", "proc", "nosuid,noexec,nodev"), ("/dev", "tmpfs", "nosuid,mode=755"),
          ("/sys", "sysfs", "nosuid,noexec,nodev,ro")]

POD_FIELDS = {"nodeSelector", "tolerations", "automountServiceAccountToken", "enableServiceLinks",
              "hostPID", "securityContext", "containers", "volumes"}
CONTAINER_FIELDS = {"name", "image", "imagePullPolicy", "command", "args", "env", "ports",
                    "securityContext", "livenessProbe", "resources", "volumeMounts"}
SECURITY_FIELDS = {"runAsUser", "runAsGroup", "runAsNonRoot", "allowPrivilegeEscalation",
                   "capabilities", "readOnlyRootFilesystem"}

Json = dict[str, Any]


def spec() -> Json:
    [daemon_set] = (item for item in yaml.safe_load_all(MANIFEST.read_text())
                    if item["kind"] == "DaemonSet")
    pod: Json = daemon_set["spec"]["template"]["spec"]
    assert pod.keys() <= POD_FIELDS
    assert pod["securityContext"] == {"seccompProfile": {"type": "RuntimeDefault"}}
    return pod


def default_filter(capabilities: list[str]) -> Json:
    """That of CRI-O and Podman, for a container with those capabilities."""
    def applies(rule: Json) -> bool:
        only, unless = rule.get("includes", {}), rule.get("excludes", {})
        return ("amd64" in only.get("arches", ["amd64"])
                and set(only.get("caps", [])) <= set(capabilities)
                and not set(unless.get("caps", [])) & set(capabilities))

    profile: Json = json.loads(SECCOMP.read_text())
    return profile | {"syscalls": list(filter(applies, profile["syscalls"]))}


def host_path(volume: Json) -> str:
    if "emptyDir" in volume:
        return f"/run/volumes/{volume['name']}"
    return str(volume["hostPath"]["path"])


def settings(pod: Json, container: Json, root: str, cgroup: str) -> Json:
    """The pod's network is the namespace at /run/pod-network."""
    image = json.loads((IMAGE / "config.json").read_text())["OCIv1"]["config"]
    security = container["securityContext"]
    assert container.keys() <= CONTAINER_FIELDS and security.keys() <= SECURITY_FIELDS
    assert security["capabilities"]["drop"] == ["ALL"]
    held = [f"CAP_{name}" for name in security["capabilities"].get("add", [])]
    sources = {volume["name"]: host_path(volume) for volume in pod["volumes"]}
    mounts = [{"destination": path, "type": kind, "source": kind, "options": options.split(",")}
              for path, kind, options in MOUNTS]
    mounts += [{"destination": mount["mountPath"], "source": sources[mount["name"]], "type": "bind",
                "options": ["rbind", "rprivate", "ro" if mount.get("readOnly") else "rw"]}
               for mount in container["volumeMounts"]]
    own = ["mount", "ipc", "uts", "cgroup"] + ([] if pod.get("hostPID") else ["pid"])
    return {
        "ociVersion": "1.0.2",
        "root": {"path": root, "readonly": security["readOnlyRootFilesystem"]},
        "mounts": mounts,
        "process": {
            "cwd": "/",
            "args": container.get("command", image["Entrypoint"]) + container["args"],
            "env": image["Env"] + [f"{v['name']}={v['value']}" for v in container.get("env", [])],
            "user": {"uid": security["runAsUser"], "gid": security.get("runAsGroup", 0)},
            "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], held),
            "noNewPrivileges": not security.get("allowPrivilegeEscalation", True)},
        "linux": {
            "namespaces": [{"type": kind} for kind in own] + [
                {"type": "network", "path": "/run/pod-network"}],
            "cgroupsPath": cgroup,
            "resources": {"devices": [{"allow": False, "access": "rwm"}]},
            "maskedPaths": MASKED, "readonlyPaths": READ_ONLY, "seccomp": default_filter(held)},
    }
