"""The manifest before a real API server, and its pod under runc and a real Prometheus."""

import json
import shlex
import subprocess
import uuid
from hashlib import sha256

import pytest
from pytest import approx

import pod
import prometheus
from harness import ROOT, Boot, on
from prometheus import alerts, values

SPEC = pod.spec()
[PWRSTAT] = (container for container in SPEC["containers"] if container["name"] == "pwrstat")
# "runc exec" cannot enter a container that was started from the lab's chroot.
PROBE = "nsenter -t $(pidof pwrstat) --mount --root " + shlex.join(
    PWRSTAT["livenessProbe"]["exec"]["command"])

# A busy CPU adds a quarter of its package's idle watts.
IDLE_W, BUSY_CPU_W = [80, 140], [20, 35]
CPU = {"mhz": [3000], "ipc": [1], "busy": [0]}

# The CPU of each, and its busy milliseconds in a second.
STEADY = {"shop/web-7d9f/app": (1, 20), "shop/web-7d9f/proxy": (2, 10), "shop/db-0/db": (5, 15),
          "ml/train-x2k/train": (6, 30)}
BRIEF, BRIEF_CPU, BRIEF_MS = "batch/once-abcde/job", 7, 400
ASLEEP = "shop/cache-0/cache"


def cgroup_of(name):
    """As the kubelet's systemd driver names it."""
    return ("/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-"
            f"pod{uid_of(name).replace('-', '_')}.slice/cri-containerd-{id_of(name)}.scope")


def uid_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name.rsplit("/", 1)[0]))


def id_of(name):
    return sha256(name.encode()).hexdigest()


def make_pod(name):
    namespace, pod_name, _ = name.split("/")
    return f"mkdir -p /var/log/pods/{namespace}_{pod_name}_{uid_of(name)}\n"


def link(name):
    namespace, pod_name, container = name.split("/")
    return f": >/var/log/containers/{pod_name}_{namespace}_{container}-{id_of(name)}.log\n"


def start(name, command):
    """The kubelet makes the link once the container runs."""
    group = "/sys/fs/cgroup" + cgroup_of(name)
    return (f"{make_pod(name)} mkdir -p {group}\n"
            f"(echo $BASHPID >{group}/cgroup.procs; exec {command}) &\nsleep 0.05\n{link(name)}")


def remove(name):
    group = "/sys/fs/cgroup" + cgroup_of(name)
    return (f"rmdir {group}; sleep 1; rmdir {group.rsplit('/', 1)[0]}\n"
            f"rm -r /var/log/containers/*{id_of(name)}.log /var/log/pods/*{uid_of(name)}\n")


def own(container):
    return f"pwrstat/pwrstat-q8z4m/{container['name']}"


NODE = """
    install build/lab/load /tmp/bin
    mkdir /run/host && mount --bind / /run/host
    for folder in /var/log /var/lib; do mount -t tmpfs -o mode=755 tmpfs $folder; done
    touch /run/pod-network && unshare --net=/run/pod-network ip link set lo up
    in_network='nsenter --net=/run/pod-network'
""" + "".join(f"mkdir -pm {777 if 'emptyDir' in volume else 755} {pod.host_path(volume)}\n"
              for volume in SPEC["volumes"])
START_POD = "".join(f"""
    {make_pod(own(container))}
    taskset -c 0-7 runc run --detach --bundle build/image/{container['name']} {container['name']} \\
        >>/tmp/pod.log 2>&1 || {{ cat /tmp/pod.log; exit 1; }}
    {link(own(container))}""" for container in SPEC["containers"])

JOULES = "pwrstat_who_estimated_joules_total"
QUERIES = {
    "watts": f'sum by (namespace, pod, container) (rate({JOULES}{{pod!=""}}[1m]))',
    "joules": f'sum by (namespace) (increase({JOULES}[10m]))',
    "rise": f'sum by (namespace) (max_over_time({JOULES}[10m]) - min_over_time({JOULES}[10m]))',
    "ran": "sum by (namespace) (max_over_time(pwrstat_who_cpu_seconds_total[10m])"
           " - min_over_time(pwrstat_who_cpu_seconds_total[10m]))",
    "pods": f'count by (namespace, pod, container) ({JOULES})',
    "shares": f"sum({JOULES})",
    "node": "sum(pwrstat_package_energy_joules_total)",
    "errors": "max_over_time(node_textfile_scrape_error[10m]) + (1 - min_over_time(up[10m]))",
}
PANELS = prometheus.panel_queries("10m")

NODE_BOOT = Boot("pod", live=True, spec={"cpu": CPU}, slow=True, timeout_s=3000, steps={
    "pod": NODE + start(ASLEEP, "sleep infinity") + START_POD + "sleep 20"
    + prometheus.start(namespace="pwrstat", pod="pwrstat-q8z4m", container="exporter")
    + "sleep 60\n"
    + "".join(start(name, f"taskset -c {cpu} load duty steady {ms} 1000 9999")
              for name, (cpu, ms) in STEADY.items())
    + start(BRIEF, f"taskset -c {BRIEF_CPU} load duty brief {BRIEF_MS} 0 1 >$OUT/brief")
    + "wait $!\n" + remove(BRIEF) + "sleep 170" + prometheus.ask("busy", QUERIES | PANELS) + f"""
    {PROBE}; echo $? >$OUT/fresh
    cat /proc/$(pidof pwrstat)/status >$OUT/status
    kill $(pgrep steady); kill -STOP $(pidof pwrstat)
    sleep 130
    {PROBE}; echo $? >$OUT/old
    sleep 560""" + prometheus.ask("stalled", {}) + "cat /tmp/pod.log"})

GUEST_BOOT = Boot("pod-without-counters", spec={"hypervisor": True}, slow=True, timeout_s=3000,
                  without=["msr", "rapl", "intel_cstate", "intel_rapl_msr", "coretemp"], steps={
    "pod": NODE + START_POD + f"""
    sleep 100
    {PROBE}; echo $? >$OUT/fresh
    $in_network curl -sS -o $OUT/scrape http://{prometheus.EXPORTER}/metrics
    cat /tmp/pod.log"""})


@pytest.fixture(scope="module")
def image():
    subprocess.run(["flock", "build", "make", "-s", "build/lab/load", "build/image/config.json"],
                   cwd=ROOT, check=True)
    for container in SPEC["containers"]:
        bundle = pod.IMAGE / container["name"]
        bundle.mkdir(exist_ok=True)
        (bundle / "config.json").write_text(json.dumps(pod.settings(
            SPEC, container, f"/run/host{pod.IMAGE}/root", cgroup_of(own(container)))))
        for mount in container["volumeMounts"]:
            (pod.IMAGE / f"root{mount['mountPath']}").mkdir(parents=True, exist_ok=True)


@pytest.fixture
def step(image, guest):
    result = guest["pod"]
    assert result.status == 0
    return result


def test_the_pod_is_not_privileged_and_has_no_token():
    assert SPEC["automountServiceAccountToken"] is False and "hostNetwork" not in SPEC
    assert [c["securityContext"]["capabilities"].get("add") for c in SPEC["containers"]] == [
        ["SYS_ADMIN"], None]
    assert not any(c["securityContext"].get("privileged") for c in SPEC["containers"])


@on(NODE_BOOT)
def test_pods_of_known_duty_get_their_watts(step):
    assert f"CapEff:\t{1 << 21:016x}" in step.files["status"]
    assert "Seccomp:\t2" in step.files["status"]
    watts = values(step, "busy.watts")
    print(watts)
    for name, (cpu, ms) in STEADY.items():
        namespace, pod_name, container = name.split("/")
        assert watts[f"{container}/{namespace}/{pod_name}"] == approx(
            BUSY_CPU_W[cpu // 4] * ms / 1000, rel=0.05)


@on(NODE_BOOT)
def test_increase_has_all_of_a_pod_that_came_and_went_between_two_scrapes(step):
    """increase() stretches the 135 s or more that were scraped by up to one scrape of 15 s."""
    ran_s, rise, increase = (values(step, f"busy.{name}")["batch"]
                             for name in ("ran", "rise", "joules"))
    print(ran_s, rise, increase, step.files["brief"])
    assert ran_s == approx(float(step.files["brief"]), rel=0.03)
    assert rise == approx(BUSY_CPU_W[BRIEF_CPU // 4] * float(step.files["brief"]), rel=0.05)
    assert rise <= increase <= rise * (1 + 15 / 135)


@on(NODE_BOOT)
def test_a_pod_that_never_runs_has_series_and_no_row_is_taken_for_the_exporters(step):
    pods = values(step, "busy.pods")
    assert pods["cache/shop/cache-0"] == pods["exporter/pwrstat/pwrstat-q8z4m"] == 1


@on(NODE_BOOT)
def test_the_namespaces_and_the_idle_row_add_up_to_the_node(step):
    assert values(step, "busy.shares")[""] == approx(values(step, "busy.node")[""], rel=1e-6)
    namespaces, rest = (values(step, f"busy.Package power by namespace {part}") for part in "AB")
    print(namespaces, rest)
    assert namespaces.keys() == {"shop", "ml", "batch", "pwrstat"}
    assert rest["(idle machine)"] == approx(sum(IDLE_W), rel=0.005)
    assert sum(namespaces.values()) + sum(rest.values()) == approx(
        values(step, "busy.Package power A")[""], rel=0.001)


@on(NODE_BOOT)
def test_every_panel_has_data_but_for_what_a_pod_cannot_see(step):
    empty = {name[:-2] for name in PANELS if not values(step, f"busy.{name}")}
    assert list(values(step, "busy.errors").values()) == [0]
    assert {name for name in empty if "GPU" not in name} == {
        "Packages at their power limit", "Nearest the power limit", "Power and its limit",
        "Thermal throttling", "Package power by unit", "The machine's total"}
    assert values(step, "busy.The machine's total A")


@on(NODE_BOOT)
def test_old_samples_fail_the_probe_and_fire_the_alert(step):
    assert (step.files["fresh"], step.files["old"]) == ("0\n", "1\n")
    assert "firing" not in alerts(step, "busy").values()
    assert alerts(step, "stalled")["PwrstatStale"] == "firing"


@on(GUEST_BOOT)
def test_the_pod_stays_up_without_counters_and_serves_what_it_has(step):
    assert step.files["fresh"] == "0\n"
    assert 'cpu_seconds_total{by="container",container="exporter"' in step.files["scrape"]
    assert "joules" not in step.files["scrape"]
    assert "there are no watts" in step.stdout and "disagree" not in step.stdout


@pytest.mark.slow
def test_a_real_api_server_accepts_the_manifest_and_admits_its_pod(tmp_path):
    pod_file, misspelt = tmp_path / "pod.json", tmp_path / "misspelt.yml"
    pod_file.write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": SPEC,
                                    "metadata": {"name": "pwrstat"}}))
    misspelt.write_text(pod.MANIFEST.read_text().replace("hostPID:", "hostPid:"))
    done = subprocess.run([ROOT / "tests/lab/with-api-server", f"""
        kubectl apply --validate=strict --warnings-as-errors -f {pod.MANIFEST} &&
        kubectl create serviceaccount -n pwrstat default &&
        kubectl create -n pwrstat -f {pod_file} &&
        ! kubectl apply --validate=strict -f {misspelt}"""], text=True, capture_output=True)
    if done.returncode == 77:
        pytest.skip("micromamba is needed to fetch the API server")
    assert done.returncode == 0, done.stderr
    assert "daemonset.apps/pwrstat created" in done.stdout and "pod/pwrstat created" in done.stdout
    assert "hostPid" in done.stderr
