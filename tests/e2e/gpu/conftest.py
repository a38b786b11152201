"""The stand-in libraries that `make test-gpu` builds from tests/gpu/."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def standins(pytop):
    folder = Path(pytop).with_name("standins")
    assert folder.is_dir(), "run these tests with `make test-gpu`"
    return folder


@pytest.fixture
def packages(tmp_path):
    """A site-packages with fake_cuda in it."""
    folder = tmp_path / "site-packages"
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("fake_cuda.py"), folder)
    return folder


@pytest.fixture
def machine(standins, packages, tmp_path):
    """machine(*libraries, **variables) is the environment of one with the driver and those."""

    def environment(*libraries, **variables):
        folders = ("driver", *libraries, "hollow")
        return {
            "LD_LIBRARY_PATH": ":".join(str(standins / name) for name in folders),
            "PYTHONPATH": packages,
            "PYTOP_EXPECT_GPU": 1,
            "STANDIN_PID": tmp_path / "pid",
            **variables,
        }

    return environment
