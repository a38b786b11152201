"""Where the agent is found, and what is said when it cannot load."""

import os
import platform
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

MACHINES = {"x86_64": 62, "aarch64": 183}
(OTHER_MACHINE,) = set(MACHINES) - {platform.machine()}


@pytest.fixture
def install(pytop, agent, tmp_path):
    def copy_tree(name="tree"):
        binary, library = tmp_path / name / "bin", tmp_path / name / "lib/pytop"
        binary.mkdir(parents=True)
        library.mkdir(parents=True)
        return shutil.copy(pytop, binary), Path(shutil.copy(agent, library))

    return copy_tree


@pytest.fixture
def executable(program, tmp_path):
    def build(*flags):
        source = program("int main(void) { return 4; }", "main.c")
        subprocess.run(["cc", *flags, "-o", tmp_path / "python3", source], check=True)
        return tmp_path / "python3"

    return build


def make_foreign(path):
    with open(path, "r+b") as file:
        file.seek(18)
        file.write(struct.pack("<H", MACHINES[OTHER_MACHINE]))


@pytest.mark.parametrize("name", ["plain", "with space", "with:colon"])
def test_an_installed_tree_works_anywhere(install, run, python, socket_path, name):
    binary, library = install(name)
    env = {"TMPDIR": socket_path.parent}
    path = run(binary, "--agent-path", env=env).stdout.rstrip("\n")
    assert library.samefile(path)
    assert not set(path) & set(" :")
    ended = run(binary, "-q", python, "-c", "pass", env=env)
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.mark.parametrize(
    ("spoil", "causes"),
    [
        (os.unlink, ["agent is missing"]),
        (lambda path: os.truncate(path, 3000), ["damaged"]),
        (make_foreign, list(MACHINES)),
    ],
)
def test_a_bad_agent_is_explained(install, run, python, spoil, causes):
    binary, library = install()
    spoil(library)
    ended = run(binary, python, "-c", "print('ran')")
    assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (125, "", 1)
    assert all(cause in ended.stderr for cause in causes)
    assert run(binary, "--help").returncode == 0


def test_a_static_interpreter_runs_and_is_explained(executable, program, run, pytop):
    script = program(f"#!{executable('-static')}", "script")
    script.chmod(0o755)
    ended = run(pytop, "-q", script)
    assert ended.returncode == 4
    assert "python3 is statically linked" in ended.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="giving a file to another group needs root")
def test_a_setgid_interpreter_runs_and_is_explained(executable, run, pytop):
    path = executable()
    if os.statvfs(path).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary directory is mounted nosuid")
    os.chown(path, -1, 65534)
    path.chmod(0o2750)
    ended = run(pytop, "-q", path)
    assert ended.returncode == 4
    assert "setuid, setgid" in ended.stderr


def test_an_interpreter_with_another_libc_runs_without_the_agent(executable, run, pytop, tmp_path):
    maps = Path("/proc/self/maps").read_text().split()
    loader = tmp_path / "ld-musl.so.1"
    loader.symlink_to(next(word for word in maps if "/ld-" in word))
    ended = run(pytop, "-q", executable(f"-Wl,--dynamic-linker={loader}"))
    assert (ended.returncode, ended.stderr.count("\n")) == (4, 1)
    assert "uses musl and the agent glibc" in ended.stderr


def test_an_interpreter_of_another_architecture(executable, run, pytop):
    path = executable()
    make_foreign(path)
    first_line = run(pytop, "-q", path).stderr.splitlines()[0]
    assert f"is for {OTHER_MACHINE} and the agent for {platform.machine()}" in first_line
