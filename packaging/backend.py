"""The build backend for pip and uv. Run as a script, it makes the portable wheel.

A wheel is the tree of `make install`. Its `pytop` is the binary itself: an entry point would start
Python first, which changes the locale variables and ignored signals that the program inherits.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import shutil
import stat
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import portable

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ["Makefile", "api", "make", "packaging", "sampler", "scripts", "src", "tui"]
DESCRIPTIONS = ["pyproject.toml", "README.md", "CONTRIBUTING.md", "docs"]
# Where a build installs to, beside its copy of the sources.
TREE = "tree"
PACKAGES = "lib/pytop/python"
NOT_BUILT = "pytop could not be built; the reason is above."


def setting(file: str, before: str) -> str:
    """The quoted text that follows `before`. Python has no TOML reader until 3.11."""
    text = (ROOT / file).read_text(encoding="utf-8")
    return str(re.findall(rf'^{before} "(.*)"$', text, re.MULTILINE)[0])


NAME = setting("pyproject.toml", "name =")
VERSION = setting("src/cli/version.h", "#define PYTOP_VERSION")
STEM = f"{NAME.replace('-', '_')}-{VERSION}"
INFO = f"{STEM}.dist-info"


def require_linux() -> None:
    if not sys.platform.startswith("linux"):
        sys.exit("pytop needs Linux.")


def metadata() -> bytes:
    fields = {
        "Metadata-Version": "2.2",
        "Name": NAME,
        "Version": VERSION,
        "Summary": setting("pyproject.toml", "description ="),
        "Requires-Python": setting("pyproject.toml", "requires-python ="),
        "Classifier": "Operating System :: POSIX :: Linux",
        "Description-Content-Type": "text/markdown",
    }
    header = "".join(f"{name}: {value}\n" for name, value in fields.items())
    return f"{header}\n".encode() + (ROOT / "README.md").read_bytes()


def copy_sources(names: list[str], copy: Path) -> None:
    copy.mkdir()
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, copy)


def install(scratch: Path, link_flags: str, *settings: str) -> Path:
    """Build a copy, since the checkout may be read-only or hold a build with other flags."""
    source = scratch / "source"
    copy_sources(SOURCES, source)
    jobs = len(os.sched_getaffinity(0))
    command = ["make", "--silent", f"-j{jobs}", "install", "BUILD=build", "DESTDIR=", *settings]
    command += [f"PREFIX=../{TREE}", f"LDFLAGS={os.environ.get('LDFLAGS', '')} {link_flags}"]
    outer_make = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")
    environment = {name: value for name, value in os.environ.items() if name not in outer_make}
    if subprocess.run(command, cwd=source, env=environment).returncode:
        sys.exit(NOT_BUILT)
    return scratch / TREE


def check_packages() -> None:
    """make checks too, but may itself be missing."""
    lists = re.findall(r"^\w*LIBRARIES := (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    if subprocess.run([ROOT / "scripts/check-packages", *" ".join(lists).split()]).returncode:
        sys.exit(NOT_BUILT)


def place_in_wheel(file: Path) -> str:
    if file.parts[0] == "bin":
        return f"{STEM}.data/scripts/{file.name}"
    if file.is_relative_to(PACKAGES):
        return str(file.relative_to(PACKAGES))
    return f"{STEM}.data/data/{file}"


def record(contents: dict[str, bytes]) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, data in contents.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
        rows.writerow([name, f"sha256={digest.decode()}", len(data)])
    rows.writerow([f"{INFO}/RECORD", "", ""])
    return text.getvalue().encode()


def write_wheel(directory: Path, tree: Path, platform: str) -> str:
    tag = f"py3-none-{platform}"
    files = sorted(file for file in tree.rglob("*") if file.is_file())
    contents = {place_in_wheel(file.relative_to(tree)): file.read_bytes() for file in files}
    contents[f"{INFO}/METADATA"] = metadata()
    contents[f"{INFO}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    contents[f"{INFO}/RECORD"] = record(contents)
    path = directory / f"{STEM}-{tag}.whl"
    directory.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name)
            is_program = "/scripts/" in name or name.endswith(portable.HELPER)
            entry.external_attr = (stat.S_IFREG | (0o755 if is_program else 0o644)) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path.name


def build_portable_wheel(directory: Path) -> str:
    require_linux()
    check_packages()
    with tempfile.TemporaryDirectory(prefix="pytop-") as scratch:
        portable.share_demangler(Path(scratch, TREE))
        carried = f"../{TREE}/{portable.LIBRARIES}"
        # The build runs pytop for its man page, before it is in its place beside the libraries.
        runner = f"EMULATOR=env LD_LIBRARY_PATH={carried}"
        helper = f"PUSH_LDFLAGS={os.environ.get('LDFLAGS', '')} {portable.HELPER_LINK_FLAGS}"
        tree = install(Path(scratch), f"-L{carried} {portable.LINK_FLAGS}", runner, helper)
        portable.carry_libraries(tree)
        return write_wheel(directory, tree, portable.platform_tag(tree))


# The hooks of PEP 517.


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    require_linux()
    info = Path(metadata_directory, INFO)
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_bytes(metadata())
    return INFO


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """A wheel for this machine alone: it uses the system's libraries."""
    require_linux()
    check_packages()
    with tempfile.TemporaryDirectory(prefix="pytop-") as scratch:
        tree = install(Path(scratch), "")
        return write_wheel(Path(wheel_directory), tree, f"linux_{portable.architecture(tree)}")


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"{STEM}.tar.gz"
    with tempfile.TemporaryDirectory(prefix="pytop-") as scratch:
        copy = Path(scratch, STEM)
        copy_sources(SOURCES + DESCRIPTIONS, copy)
        (copy / "PKG-INFO").write_bytes(metadata())
        with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
            archive.add(copy, STEM)
    return name


if __name__ == "__main__":
    print(Path(sys.argv[1], build_portable_wheel(Path(sys.argv[1]))))
