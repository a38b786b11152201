"""make install and make uninstall."""

import platform
import shutil
import stat

import pytest
from installs import (
    INSTALLED_FILES,
    PACKAGE_FILES,
    architecture,
    assert_profiles,
    binaries_under,
    files_under,
    succeed,
)

pytestmark = pytest.mark.packaging


def test_the_tree_is_for_this_machine_and_works(prefix, python, tmp_path):
    assert files_under(prefix) == INSTALLED_FILES | PACKAGE_FILES
    assert [architecture(binary) for binary in binaries_under(prefix)] == [platform.machine()] * 3
    assert_profiles(prefix / "bin/pytop", python, tmp_path)


@pytest.mark.parametrize(
    ("words", "place"),
    [
        (["DESTDIR={}/it's staged"], "it's staged/usr/local"),
        (["DESTDIR={}/stage", "PREFIX=/opt/my tools"], "stage/opt/my tools"),
        (["PREFIX=~/.local"], "home/.local"),
    ],
)
def test_uninstall_removes_what_install_wrote(make, tmp_path, tmp_path_factory, words, place):
    words = [word.format(tmp_path) for word in words]
    # Where cc is ccache, it would otherwise write to this home.
    home = {"HOME": tmp_path / "home", "CCACHE_DIR": tmp_path_factory.mktemp("ccache")}
    make("install", *words, env=home)
    assert files_under(tmp_path) == {f"{place}/{name}" for name in INSTALLED_FILES | PACKAGE_FILES}
    (tmp_path / place / "bin/other").touch()
    for _ in range(2):
        make("uninstall", *words, env=home)
        assert files_under(tmp_path) == {f"{place}/bin/other"}
    assert not (tmp_path / place / "lib/pytop").exists()


def test_everyone_can_use_it_whatever_the_umask(make, tmp_path):
    make("install", f"PREFIX={tmp_path}/new", umask=0o077)
    assert all(path.stat().st_mode & stat.S_IROTH for path in (tmp_path / "new").rglob("*"))


def test_a_moved_tree_works_through_a_link(make, python, tmp_path):
    make("install", f"PREFIX={tmp_path}/first")
    moved = shutil.move(tmp_path / "first", tmp_path / "moved: elsewhere")
    link = tmp_path / "pytop"
    link.symlink_to(moved / "bin/pytop")
    assert (moved / "lib/pytop/libpytop.so").samefile(succeed(link, "--agent-path").strip())
    assert_profiles(link, python, tmp_path)


def test_installing_again_leaves_an_agent_in_use_alone(make, tmp_path):
    make("install", f"PREFIX={tmp_path}")
    in_use = tmp_path / "in use"
    in_use.hardlink_to(tmp_path / "lib/pytop/libpytop.so")
    make("install", f"PREFIX={tmp_path}")
    assert not in_use.samefile(tmp_path / "lib/pytop/libpytop.so")
