"""What the tests of installing share. Each thing is built once."""

import shutil

import pytest

pytest.register_assert_rewrite("installs")

from clean_root import CleanRoot  # noqa: E402
from installs import ROOT, succeed  # noqa: E402


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """The sources as they stand, as a repository with nothing built, under a path with a space."""
    copy = tmp_path_factory.mktemp("sources") / "my checkout"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", "build", "dist", ".*_cache"))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "--message=Sources"]):
        succeed(*git, *words, cwd=copy, env={"GIT_CONFIG_GLOBAL": "/dev/null"})
    return copy


@pytest.fixture(scope="session")
def make(pytop):
    """make(*words) runs make on the build under test."""
    build = (ROOT / pytop).parent
    build = build.relative_to(ROOT) if build.is_relative_to(ROOT) else build
    return lambda *words, **options: succeed("make", f"BUILD={build}", *words, **options)


@pytest.fixture(scope="session")
def prefix(make, tmp_path_factory):
    """The tree of `make install`."""
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


@pytest.fixture(scope="session")
def wheel(checkout, tmp_path_factory):
    """The file that `make wheel` makes."""
    folder = tmp_path_factory.mktemp("wheel") / "my wheels"
    succeed("make", "wheel", f"DIST={folder}", cwd=checkout)
    (made,) = folder.iterdir()
    return made


@pytest.fixture(scope="session")
def clean_root(wheel, tmp_path_factory):
    """With the wheel installed in ~/venv."""
    root = CleanRoot(tmp_path_factory.mktemp("root"))
    (root.home / wheel.name).write_bytes(wheel.read_bytes())
    (root.home / wheel.name).chmod(0o644)
    root.succeed("python3", "-m", "venv", "venv")
    root.succeed("pip", "install", "--no-index", wheel.name)
    return root
