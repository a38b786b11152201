"""pip and uv, building from the sources."""

import platform
import sys
from pathlib import Path

import pytest
from installs import INSTALLED_FILES, architecture, assert_profiles, files_under, succeed

pytestmark = pytest.mark.packaging

UV = Path(sys.executable).with_name("uv")


@pytest.fixture
def venv(python, tmp_path):
    succeed(python, "-m", "venv", tmp_path / "my venv")
    return tmp_path / "my venv"


def pip(venv, *words, **options):
    """Without an index, since the build must need nothing from one."""
    settings = {"PIP_NO_INDEX": 1, "PIP_NO_CACHE_DIR": 1}
    return succeed(venv / "bin/python", "-m", "pip", *words, env=settings, **options)


def assert_installed(tree, pytop, python, tmp_path):
    assert files_under(tree) >= INSTALLED_FILES
    for binary in ("bin/pytop", "lib/pytop/libpytop.so", "lib/pytop/pytop-push"):
        assert architecture(tree / binary) == platform.machine()
    assert_profiles(pytop, python, tmp_path)


def test_pip_installs_a_checkout_and_removes_it(venv, checkout, python, tmp_path):
    before = files_under(venv)
    pip(venv, "install", ".", cwd=checkout)
    assert succeed("git", "status", "--porcelain", cwd=checkout) == ""
    assert_installed(venv, venv / "bin/pytop", python, tmp_path)
    version = succeed(venv / "bin/pytop", "--version").split()[1]
    assert f"Name: pytop-profiler\nVersion: {version}\n" in pip(venv, "show", "pytop-profiler")
    pip(venv, "uninstall", "--yes", "pytop-profiler")
    assert files_under(venv) == before


def test_pip_installs_from_git(venv, checkout, tmp_path):
    pip(venv, "install", f"git+{checkout.as_uri()}")
    assert_installed(venv, venv / "bin/pytop", venv / "bin/python", tmp_path)


@pytest.fixture
def uv(python, tmp_path):
    settings = {f"UV_{name}_DIR": tmp_path / name.lower() for name in ("TOOL", "TOOL_BIN", "CACHE")}
    settings |= {"UV_PYTHON": python, "UV_OFFLINE": 1, "UV_NO_CONFIG": 1}
    return lambda *words, **options: succeed(UV, *words, env=settings, **options)


def test_uv_installs_a_tool_and_removes_it(uv, checkout, python, tmp_path):
    uv("tool", "install", ".", cwd=checkout)
    assert files_under(tmp_path / "tool_bin") == {"pytop"}
    assert_installed(
        tmp_path / "tool/pytop-profiler", tmp_path / "tool_bin/pytop", python, tmp_path
    )
    uv("tool", "uninstall", "pytop-profiler")
    assert not files_under(tmp_path / "tool_bin")


def test_the_source_archive_has_all_that_the_build_reads(uv, checkout, tmp_path):
    uv("build", "--sdist", "--out-dir", tmp_path, cwd=checkout)
    (archive,) = tmp_path.glob("pytop_profiler-*.tar.gz")
    succeed("tar", "--extract", "--file", archive, cwd=tmp_path)
    unpacked = tmp_path / archive.name.removesuffix(".tar.gz")
    assert "Name: pytop-profiler" in (unpacked / "PKG-INFO").read_text()
    plan = ["make", "--dry-run", "install"]
    assert succeed(*plan, cwd=unpacked) == succeed(*plan, cwd=checkout)
