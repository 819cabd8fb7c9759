"""A program that links the core alone."""

import pytest

from harness import Boot, on

COMMAS = """
printf '%s\\n' LC_NUMERIC 'decimal_point ","' 'thousands_sep "."' 'grouping 3' 'END LC_NUMERIC' |
    localedef -c /tmp/commas 2>/dev/null
as_nobody --inh-caps +sys_admin --ambient-caps +sys_admin \\
    env -u LC_ALL LOCPATH=/tmp LANG=C LC_NUMERIC=commas /tmp/bin/watts
"""

CORE = Boot("core", machine="xeon", steps={
    "plain": "install build/watts /tmp/bin && watts",
    "commas": COMMAS,
})


@on(CORE)
@pytest.mark.parametrize("step, point", [("plain", "."), ("commas", ",")])
def test_the_core_alone_gives_watts_in_any_locale(guest, step, point):
    """Only perf is open to the second step, and its scale has a decimal point."""
    whole, hundredths = guest[step].stdout.removesuffix(" W\n").split(point)
    true_watts = sum(die["pkg_watts"] for die in guest.truth["die"])
    assert int(whole) + int(hundredths) / 100 == pytest.approx(true_watts, rel=0.005)
