"""The tree of `make cross-aarch64`, under qemu-user."""

import shlex
from pathlib import Path

import pytest
from installs import (
    INSTALLED_FILES,
    ROOT,
    WORKLOAD,
    architecture,
    assert_outputs_hold_workload,
    binaries_under,
    files_under,
    output_options,
    succeed,
)

pytestmark = pytest.mark.aarch64


@pytest.fixture(scope="module")
def tree(pytop):
    return Path(pytop).parent / "aarch64/tree"


@pytest.fixture(scope="module")
def system():
    return succeed(ROOT / "scripts/debian-root", "arm64").splitlines()[-1]


@pytest.fixture(scope="module")
def emulated(system, tree):
    """The words that start the aarch64 pytop."""
    return ["qemu-aarch64", "-L", system, tree / "bin/pytop"]


@pytest.fixture(scope="module")
def profiled(emulated, system, tmp_path_factory):
    """The folder of outputs from a run in which launcher, agent and Python are all aarch64.

    An emulated program can start only the host's, so a script of the host's does the preloading.
    """
    folder = tmp_path_factory.mktemp("aarch64")
    agent = succeed(*emulated, "--agent-path").strip()
    settings = [f"LD_PRELOAD={agent}", f"PYTOP_SOCKET={folder}/socket", "PYTOP_LAUNCHED=1"]
    python = ["qemu-aarch64", "-L", system, "-E", ",".join(settings)]
    script = shlex.join([*python, f"{system}/usr/bin/python3", "-B", str(WORKLOAD)])
    options = ["--headless", "--socket", folder / "socket", *output_options(folder)]
    succeed(*emulated, *options, "sh", "-c", f"exec {script}")
    return folder


def test_every_binary_is_for_aarch64(tree):
    assert files_under(tree) == INSTALLED_FILES
    assert [architecture(binary) for binary in binaries_under(tree)] == ["aarch64"] * 2


def test_the_agent_needs_only_libc_and_exports_the_same(tree, agent):
    def exports(library):
        return succeed("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)

    crossed = tree / "lib/pytop/libpytop.so"
    assert exports(crossed) == exports(agent)
    needed = [line for line in succeed("readelf", "-d", crossed).splitlines() if "NEEDED" in line]
    assert all("[libc.so.6]" in line or "[ld-linux-aarch64" in line for line in needed)


def test_the_agent_measures_and_the_collector_unwinds(profiled):
    assert_outputs_hold_workload(profiled)


@pytest.mark.parametrize("saved", ["out.pytop", "out.json"])
def test_both_architectures_read_a_profile_alike(profiled, emulated, pytop, saved):
    report = succeed(*emulated, "--open", profiled / saved)
    assert "number *= 3" in report
    assert report == succeed(pytop, "--open", profiled / saved)


def test_the_screen_shows_a_recording(profiled, emulated, terminal):
    window = terminal(*emulated, "--open", profiled / "out.pytop")
    window.wait_for("number *= 3")
    window.press("q")
    assert window.wait_for_exit() == 0
