"""The `guest` fixture, and the rule for tests that are left out by default."""

import pytest

pytest.register_assert_rewrite("harness", "truth")

LEFT_OUT = {"unstable": "fetches from Debian unstable", "slow": "too slow for every change"}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--lab-all", action="store_true", help="also run slow and unstable tests")


def pytest_configure(config: pytest.Config) -> None:
    for marker, reason in LEFT_OUT.items():
        config.addinivalue_line("markers", f"{marker}: {reason}")


def pytest_runtest_setup(item: pytest.Item) -> None:
    for marker, reason in LEFT_OUT.items():
        if item.get_closest_marker(marker) and not item.config.getoption("--lab-all"):
            pytest.skip(f"{reason}; run scripts/test --lab-all")


@pytest.fixture
def guest(request: pytest.FixtureRequest) -> object:
    import harness  # Not before its assertions are registered for rewriting.

    result = harness.start(request.param)
    if isinstance(result, str):
        pytest.fail(result, pytrace=False)
    return result
