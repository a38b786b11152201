"""The wheel of `make wheel`: what it says of itself, and its use where nothing else is."""

import base64
import csv
import hashlib
import json
import os
import platform
import re
import zipfile

import pytest
from clean_root import HOME
from installs import ROOT, architecture, assert_profiles, binaries_under, succeed

pytestmark = pytest.mark.packaging

GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"}
GLIBC |= {"libresolv.so.2"}


@pytest.fixture(scope="module")
def unpacked(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def test_the_tag_is_true_of_every_binary(wheel, unpacked):
    binaries = binaries_under(unpacked)
    assert len(binaries) > 2
    assert {architecture(binary) for binary in binaries} == {platform.machine()}
    headers = succeed("objdump", "--private-headers", *binaries)
    floor = max(int(minor) for minor in re.findall(r"0x\w+ 0x\w+ \d+ GLIBC_2\.(\d+)", headers))
    floor = max(floor, 36) if "GLIBC_ABI_DT_RELR" in headers else floor
    tag = f"py3-none-manylinux_2_{floor}_{platform.machine()}"
    assert re.fullmatch(rf"pytop_profiler-[\d.]+-{tag}\.whl", wheel.name)
    assert f"Tag: {tag}\n" in next(unpacked.glob("*.dist-info/WHEEL")).read_text()


def test_the_record_is_true_of_every_file(wheel):
    with zipfile.ZipFile(wheel) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    (record,) = (name for name in contents if name.endswith(".dist-info/RECORD"))
    rows = {name: rest for name, *rest in csv.reader(contents.pop(record).decode().splitlines())}
    assert rows.pop(record) == ["", ""]
    assert rows.keys() == contents.keys()
    for name, (digest, size) in rows.items():
        stated = base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=")
        assert (stated, int(size)) == (hashlib.sha256(contents[name]).digest(), len(contents[name]))


def test_every_library_comes_with_its_licence(unpacked):
    (folder,) = unpacked.glob("*.data/data/lib/pytop")
    notice = (folder / "licenses/NOTICE").read_text()
    packages = dict(re.findall(r"^(\S+\.so\S*) +(\S+): apt-get source", notice, re.MULTILINE))
    assert sorted(packages) == sorted(os.listdir(folder / "libraries"))
    for package in packages.values():
        assert (folder / f"licenses/{package}.copyright").read_text()


def test_the_lgpl_demangler_can_be_replaced(unpacked):
    (program,) = unpacked.glob("*.data/scripts/pytop")
    assert "libiberty.so" in succeed("objdump", "--private-headers", program)
    kinds = re.findall(r"(\w) \w+_demangle\w*_callback", succeed("nm", program))
    assert kinds == ["U", "U"]


def test_the_clean_root_is_clean(clean_root):
    assert clean_root.succeed("id", "--user") != "0\n"
    present = clean_root.succeed("sh", "-c", "ls /usr/bin /usr/lib/*-linux-gnu")
    assert not re.findall(
        r"^(gcc$|make$|libjansson|libdw|libunwind|libcurl|libprotobuf)", present, re.MULTILINE
    )


def test_it_takes_nothing_but_glibc_from_the_system(clean_root):
    binaries = "venv/bin/pytop", "venv/lib/pytop/libpytop.so", "venv/lib/pytop/pytop-push"
    listing = clean_root.succeed("ldd", *binaries)
    loaded = re.findall(r"(\S+) => (.*)", listing)
    assert {name for name, place in loaded if not place.startswith(str(HOME))} <= GLIBC
    assert len(loaded) > 5


def test_it_profiles_in_the_clean_root(clean_root):
    assert_profiles("pytop", "python3", clean_root.home, clean_root.succeed, seen_as=HOME)


def test_its_screen_works_in_the_clean_root(clean_root, terminal):
    words = ["pytop", "-c", "while True: total = 7 ** 99"]
    window = terminal(*clean_root.enter, *words)
    window.wait_for(lambda screen: screen.is_hot("<string>:1") or screen.is_hot("total = 7 ** 99"))
    assert "Functions" in window.screen()


def test_a_kernel_that_installs_it_needs_no_restart(wheel, python, tmp_path):
    venv = tmp_path / "my venv"
    succeed(python, "-m", "venv", venv)
    (kernel,) = re.findall(
        "^ipykernel==.*", (ROOT / "tests/requirements/software.txt").read_text(), re.MULTILINE
    )
    succeed(venv / "bin/python", "-m", "pip", "install", "--no-compile", kernel)
    cells = [
        "def grow(): return b'x' * (80 << 20)",
        f"%pip install --quiet --no-index '{wheel}'",
        "%load_ext pytop",
        "%%pytop\nkept = grow()",
    ]
    driver = ROOT / "tests/e2e/harness/kernel.py"
    shown = succeed(venv / "bin/python", "-P", driver, *cells, cwd=tmp_path).splitlines()[-1]
    (listing,) = json.loads(shown)[-1]
    assert re.search(r"(80 MB +){3}.* 1  def grow", listing["data"]["text/plain"])
    assert list(venv.glob("lib/*/site-packages/pytop/py.typed"))
