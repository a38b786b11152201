"""What a build says where it cannot succeed."""

import re
import shutil
import sys

import pytest
from clean_root import HOME
from installs import attempt, succeed

pytestmark = pytest.mark.packaging


def named_for_debian(output):
    return set(re.search(r"sudo apt-get install (.*)", output)[1].split())


def test_make_names_just_the_missing_libraries(checkout, tmp_path):
    for folder in succeed("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":"):
        succeed("sh", "-c", '[ ! -d "$0" ] || cp -RL "$0/." "$1"', folder, tmp_path)
    for name in ("jansson.pc", "libunwind-generic.pc"):
        (tmp_path / name).unlink()
    hiding = {"PKG_CONFIG_LIBDIR": tmp_path, "PKG_CONFIG_PATH": ""}
    status, output = attempt("make", "-j2", f"BUILD={tmp_path}/build", cwd=checkout, env=hiding)
    assert status != 0
    assert named_for_debian(output) == {"libjansson-dev", "libunwind-dev"}
    assert "dnf install jansson-devel libunwind-devel\n" in output
    assert len(output.splitlines()) <= 5, output


def test_pip_names_every_package_where_there_is_only_python(clean_root, checkout, root):
    shutil.copytree(checkout, clean_root.home / "checkout")
    succeed("chmod", "-R", "a+rX", clean_root.home / "checkout")
    status, output = attempt(*clean_root.enter, "pip", "wheel", "--no-index", HOME / "checkout")
    assert status != 0
    listed = re.findall(r"^build +(\S+)", (root / "scripts/packages.txt").read_text(), re.MULTILINE)
    assert named_for_debian(output) == set(listed) - {"python3"}
    assert "Traceback" not in output


@pytest.mark.parametrize(("kernel", "variables"), [("Darwin", {}), ("Linux", {"OS": "Windows_NT"})])
def test_make_needs_linux(checkout, program, tmp_path, kernel, variables):
    program(f"#!/bin/sh\necho {kernel}\n", "uname").chmod(0o755)
    settings = {"PATH": f"{tmp_path}:/usr/bin:/bin", **variables}
    status, output = attempt("make", cwd=checkout, env=settings)
    assert status != 0
    assert re.fullmatch(r".*pytop needs Linux.*\n", output)


@pytest.mark.parametrize("system", ["darwin", "win32"])
@pytest.mark.parametrize("hook", ["prepare_metadata_for_build_wheel", "build_wheel"])
def test_the_backend_needs_linux(checkout, tmp_path, system, hook):
    call = f"import backend, sys; sys.platform = {system!r}; backend.{hook}({str(tmp_path)!r})"
    ended = attempt(sys.executable, "-Bc", call, cwd=checkout / "packaging")
    assert ended == (1, "pytop needs Linux.\n")
