"""The tree of `make cross-aarch64`, under qemu-user."""

import shlex
from pathlib import Path

import pytest
from installs import (
    INSTALLED_FILES,
    PACKAGE_FILES,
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
    assert files_under(tree) == INSTALLED_FILES | PACKAGE_FILES
    assert [architecture(binary) for binary in binaries_under(tree)] == ["aarch64"] * 3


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


def test_hooks_pass_on_the_hidden_result_pointer_of_a_cpp_method(system, tmp_path):
    """C returns a large struct as C++ does an arrow::Status, so the compiler is the witness."""
    (tmp_path / "hooked.c").write_text("""
        #include <stdio.h>
        #include "sampler/hooks/hidden_result.h"

        struct large { long words[5]; };
        typedef struct large method(long, long, long, long, long);

        static struct large original(long a, long b, long c, long d, long e)
        {
            return (struct large){{a, b, c, d, e}};
        }

        HIDDEN_RESULT_TARGET
        void *hook(struct large *result, void *a, long b, long c, long d, long e)
        {
            hidden_result_call(result, a, b, c, d, e, original);
            printf("%ld ", result->words[4]);
            return result;
        }
        HIDDEN_RESULT_ENTRY(entry, hook);

        int main(void)
        {
            method *volatile call = (method *)entry;
            struct large result = call(1, 2, 3, 4, 5);
            for (int i = 0; i < 5; i++)
                printf("%ld", result.words[i]);
        }
    """)
    compiler = ["aarch64-linux-gnu-gcc", f"--sysroot={system}", "-O2", f"-I{ROOT}"]
    succeed(*compiler, tmp_path / "hooked.c", "-o", tmp_path / "hooked")
    assert succeed("qemu-aarch64", "-L", system, tmp_path / "hooked") == "5 12345"
