"""info, scripts/capture and make install-caps, against the real kernel's files."""

import json
import re

from harness import Boot, on

INSTALL = "make -s -o build/pwrstat install-caps PREFIX=/tmp/prefix"
INSTALLED = "/tmp/prefix/bin/pwrstat"
GRANT = f"scripts/grant-caps {INSTALLED}"
MEMBER = f"setpriv --reuid 65534 --regid 65534 --groups daemon env {INSTALLED}"
ENERGY = "--csv -q -i 50ms -n 1 --require PkgWatt --show PkgWatt"
PARANOID = "/proc/sys/kernel/perf_event_paranoid"
FILES_ONLY = "--no-perf --no-msr"

XEON = Boot("info", machine="xeon", kernel="6.12", cmdline="root=UUID=SECRET idle=nomwait", steps={
    "text": "pwrstat info",
    "json": "pwrstat info --json",
    "user": "as_nobody pwrstat info",
    "capture": f"""
        echo SECRET >/proc/sys/kernel/hostname
        scripts/capture /tmp/machine.tar.gz && mkdir /tmp/copy || exit
        tar -xf /tmp/machine.tar.gz -C /tmp/copy
        pwrstat info --json {FILES_ONLY} >$OUT/live
        pwrstat info --json {FILES_ONLY} --sysroot /tmp/copy >$OUT/copy
        pwrstat --list {FILES_ONLY} >$OUT/live.columns
        pwrstat --list {FILES_ONLY} --sysroot /tmp/copy >$OUT/copy.columns
        cp /tmp/copy/info.json $OUT; zcat /tmp/machine.tar.gz | grep -ac SECRET""",
    "grant": f"{INSTALL} GROUP=daemon && getcap /tmp/prefix/bin/pwrstat && cat {PARANOID}",
    "member at 3": f"{MEMBER} {ENERGY}",
    "member at 2": f"echo 2 >{PARANOID}; {MEMBER} {ENERGY}; echo 3 >{PARANOID}",
    # setpriv itself is still privileged when it starts a program.
    "outsider": "as_nobody env /tmp/prefix/bin/pwrstat --version",
    "admin": f"{GRANT} daemon sys_admin >&2 && {MEMBER} {ENERGY}",
    "typo": f"install $PWRSTAT {INSTALLED}; {GRANT} nosuch perfmon; getcap {INSTALLED}",
})
pytestmark = on(XEON)


def test_settings_are_the_machines(guest):
    info, spec = json.loads(guest["json"].stdout), guest.machine.spec
    assert [info["topology"][key] for key in ("packages", "cores", "cpus")] == [2, 4, 8]
    [clock] = info["frequency"]["clocks"]
    assert (clock["base_mhz"], clock["turbo_mhz"]) == (spec["tsc_mhz"], spec["turbo_mhz"])
    assert [(package["tdp_w"], package["tjmax_c"]) for package in info["registers"]["packages"]] \
        == [(spec["tdp_watts"], spec["tjmax"])] * 2
    assert [[limit["limit_w"] for limit in zone["limits"]] for zone in info["power_limits"]["zones"]
            if zone["domain"] == "package"] == [[spec["pl1_watts"], spec["pl2_watts"]]] * 2


def test_root_sees_sources_and_a_user_the_cure_on_one_screen(guest):
    assert re.search(r"^Measured +power,[^\n]*\n?[^\n]* from perf", guest["text"].stdout, re.M)
    assert "perf_event_paranoid is 3" in guest["user"].stdout
    assert "Cure          run pwrstat with sudo" in guest["user"].stdout
    for step in "text", "user":
        lines = guest[step].stdout.splitlines()
        assert len(lines) <= 23 and max(map(len, lines)) <= 80


def sources(info):
    return {column["key"]: column["source"]
            for family in info["families"] for column in family["columns"]}


def available(listing):
    """Under --sysroot the running machine's time stamp counter is not read."""
    return [line for line in listing.splitlines() if " yes" in line and "RDTSC" not in line]


def test_an_archive_gives_the_same_description_and_columns(guest):
    files = guest["capture"].files
    live, copy = json.loads(files["live"]), json.loads(files["copy"])
    for part in "processor", "topology", "kernel", "idle", "power_limits", "uncore":
        assert copy[part] == live[part]
    assert copy["frequency"]["policies"] == live["frequency"]["policies"]
    assert sources(copy) == sources(live) and sources(copy)["core_temp_c"] == "hwmon"
    assert available(files["copy.columns"]) == available(files["live.columns"])
    assert json.loads(files["info.json"]) == json.loads(guest["json"].stdout)


def test_an_archive_holds_no_host_name_or_disk_id(guest):
    assert guest["capture"].stdout == "0\n"


def true_watts(guest):
    return sum(die["pkg_watts"] for die in guest.truth["die"])


def test_install_caps_explains_the_choice_and_leaves_it(guest):
    said = guest["grant"].stdout
    assert "CAPABILITY=sys_admin" in said and "perf_event_paranoid=2" in said
    assert said.endswith("/tmp/prefix/bin/pwrstat cap_perfmon=p\n3\n")
    assert guest["member at 3"].status == 1


def test_either_choice_gives_the_group_its_watts(guest):
    for step in "member at 2", "admin":
        [row] = guest[step].rows()
        assert abs(row["pkg_w"] / true_watts(guest) - 1) < 0.05


def test_others_cannot_run_it(guest):
    assert guest["outsider"].status == 126


def test_a_mistyped_group_is_granted_nothing(guest):
    assert "there is no group 'nosuch'" in guest["typo"].stderr
    assert guest["typo"].stdout == ""
