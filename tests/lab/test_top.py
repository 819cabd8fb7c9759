"""pwrstat top in tmux, live on a real kernel."""

import re

import pytest

from harness import Boot, on
from truth import Truth

SCREENS = """
count_events() { ls -l /proc/$(tmux display-message -p '#{pane_pid}')/fd | grep -c perf_event; }
tmux -f /dev/null -u new-session -d -x 120 -y 40 'exec pwrstat top -i 5'
for view in 1 2 3; do
    tmux send-keys $view
    sleep 17
    tmux capture-pane -p >$OUT/$view
    count_events >$OUT/events-$view
done
tmux send-keys 1
sleep 12
count_events >$OUT/events-before
rtcwake -m mem -s 2 >/dev/null
sleep 17
tmux capture-pane -p >$OUT/resumed
count_events >$OUT/events-resumed
tmux send-keys q
"""

pytestmark = on(Boot("top", {"screens": SCREENS}))


def number_after(words, screen):
    found = re.search(rf"{words}\D*([\d.]+)", screen)
    assert found, screen
    return float(found[1])


def test_the_overview_has_the_true_figures(guest):
    screen, true = guest["screens"].files["1"], Truth(guest.machine).system()
    for words, key in ((r"\nCPUs ", "pkg_w"), ("Clock ", "bzy_mhz"), ("Heat ", "pkg_temp_c"),
                       ("Memory", "ram_w"), (r"\nBusy ", "busy_pct"), (r"\nC6 ", "core_c6_pct"),
                       (r"\nPC6 ", "pkg_c6_pct")):
        assert number_after(words, screen) == pytest.approx(true[key], rel=0.005, abs=0.06), key
    assert re.search(r"Throttled: package 1 .*power limit.* 25%", screen)
    assert screen.lower().count("power limit") == 1
    assert "Users of " in screen


def test_the_map_and_the_table_have_each_cpu_s_load(guest):
    files, truth = guest["screens"].files, Truth(guest.machine)
    busy = [guest.truth["cpu"][cpu]["busy"] for cpu in truth.online]
    on_map = dict(re.findall(r"(\d+) [▇·]+ +(\d+)", files["2"].split("\nClock")[0]))
    assert [float(on_map[str(cpu)]) for cpu in truth.online] == pytest.approx(busy, abs=0.51)
    table = files["3"].split("\nClock")[0]
    in_table = [float(row.split()[4]) for row in re.findall(r"^ +\d.*", table, re.M)]
    assert in_table == pytest.approx(sorted(busy, reverse=True), abs=0.05)


def test_processes_are_traced_only_while_they_are_on_the_screen(guest):
    files = guest["screens"].files
    assert int(files["events-1"]) >= int(files["events-2"]) + guest.machine.n_cpus


def test_a_suspend_while_processes_are_traced_comes_back_with_true_figures(guest):
    files, true = guest["screens"].files, Truth(guest.machine).system()
    assert files["events-before"] == files["events-resumed"] == files["events-1"]
    assert number_after(r"\nCPUs ", files["resumed"]) == pytest.approx(true["pkg_w"], rel=0.005)
