"""A test that takes `jdk` runs on each JDK; one that takes `runtime` runs on each JDK and collector.

@pytest.mark.only(where=lambda runtime: ...) filters either parameter; a JDK is passed as its Runtime with G1.
"""

import itertools

import pytest

from harness.jdks import Runtime, list_jdks, list_runtimes
from harness.jvm import Jvm


def pytest_addoption(parser):
    parser.addoption("--matrix", action="store_true", help="every supported JDK, not only the default one")
    parser.addoption("--stress", action="store_true", help="run the stress tests with more iterations")


def pytest_configure(config):
    config.addinivalue_line("markers", "only(where): the runtimes that a test applies to")


def pytest_generate_tests(metafunc):
    is_matrix = metafunc.config.getoption("--matrix")
    marker = metafunc.definition.get_closest_marker("only")
    is_selected = marker.kwargs["where"] if marker else lambda _: True
    if "runtime" in metafunc.fixturenames:
        metafunc.parametrize("runtime", [r for r in list_runtimes(is_matrix) if is_selected(r)], ids=str)
    if "jdk" in metafunc.fixturenames:
        metafunc.parametrize(
            "jdk", [j for j in list_jdks(is_matrix) if is_selected(Runtime(j))], ids=lambda j: f"jdk{j.version}"
        )


@pytest.fixture
def select_scale(request):
    """Returns a function that selects its `stress` argument with --stress, and its `default` argument otherwise."""
    return lambda default, stress: stress if request.config.getoption("--stress") else default


@pytest.fixture
def launch_jvm(tmp_path):
    """Starts each `Jvm` in a separate directory. Teardown kills them, and fails on a crash log unless `may_crash`."""
    launched = []
    indexes = itertools.count()

    def launch(main_class, *arguments, may_crash=False, **settings):
        directory = tmp_path / f"jvm{next(indexes)}"
        directory.mkdir()
        launched.append((Jvm(directory, main_class, *arguments, **settings), may_crash))
        return launched[-1][0]

    yield launch
    for jvm, _ in launched:
        jvm.kill()
    for jvm, may_crash in launched:
        for log in jvm.directory.glob("hs_err_pid*.log"):
            assert may_crash, log.read_text(errors="replace")[:6000]
