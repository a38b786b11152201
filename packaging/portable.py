"""Makes an installed tree independent of the libraries of the machine that built it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

PROGRAM = "bin/pytop"
HELPER = "lib/pytop/pytop-push"
LIBRARIES = "lib/pytop/libraries"
LICENCES = "lib/pytop/licenses"
# Unlike RUNPATH, an RPATH also serves the libraries' own needs, so they are carried unchanged.
LINK_FLAGS = f"-Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../{LIBRARIES}'"
HELPER_LINK_FLAGS = LINK_FLAGS.replace("/../", "/../../")

# libiberty comes only as a static archive, under the LGPL, which requires that a user can replace
# it. So the wheel has the part that pytop calls as a shared library.
DEMANGLER = "libiberty.so"
DEMANGLER_CALLS = ["cplus_demangle_v3_callback", "rust_demangle_callback"]

GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util))\.so\.\d")
# What a binary can need of glibc without a number, and the release that brought it.
GLIBC_FEATURES = {"ABI_DT_RELR": "2.36"}
MACHINES = {62: "x86_64", 183: "aarch64"}

NOTICE = """\
The libraries in ../libraries are unchanged copies from the packages below, whose terms are in this
folder. The exception is {demangler}, which was made from its package's static archive by:

    cc {recipe} libiberty.a

pytop links to them dynamically, so a compatible build can replace any of them. To get one's
source on {system}, run the command beside it.

"""


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})


def compiler(*arguments: str | Path) -> str:
    return output(*shlex.split(os.environ.get("CC", "cc")), *arguments)


def demangler_archive() -> Path:
    return Path(compiler("-print-file-name=libiberty.a").strip())


def demangler_recipe() -> list[str]:
    wanted = [f"-Wl,--undefined={call}" for call in DEMANGLER_CALLS]
    return ["-shared", f"-Wl,-soname,{DEMANGLER}", *wanted]


def share_demangler(tree: Path) -> None:
    """Comes before the build, whose -liberty then finds this ahead of the archive."""
    (tree / LIBRARIES).mkdir(parents=True)
    compiler("-o", tree / LIBRARIES / DEMANGLER, *demangler_recipe(), demangler_archive())


def architecture(tree: Path) -> str:
    """From the binary, because a cross compiler may have made it."""
    return MACHINES[int.from_bytes((tree / PROGRAM).read_bytes()[18:20], "little")]


def needed_libraries(tree: Path) -> list[tuple[str, Path]]:
    """All that the loader gives the programs besides glibc, with the names that it looks for."""
    listing = output("ldd", tree / PROGRAM, tree / HELPER)
    found = set(re.findall(r"^\s*(\S+) => (.*) \(0x", listing, re.MULTILINE))
    return sorted(
        (name, Path(path)) for name, path in found if not GLIBC.fullmatch(Path(name).name)
    )


def owning_package(library: Path) -> str:
    real = str(library.resolve())
    # dpkg knows a file by the name that it had before /lib became a link to /usr/lib.
    for name in (real, real.removeprefix("/usr")) if shutil.which("dpkg-query") else ():
        search = subprocess.run(["dpkg-query", "--search", name], capture_output=True, text=True)
        if search.returncode == 0:
            return search.stdout.partition(": ")[0]
    sys.exit(
        f"The licence of {library} is unknown, because no dpkg package owns it. "
        "Run `make wheel` on Debian or Ubuntu, or use `pip install .`"
    )


def carry_licence(package: str, licences: Path) -> None:
    name = package.partition(":")[0]
    terms = Path("/usr/share/doc", name, "copyright")
    if not terms.exists():
        sys.exit(f"The wheel must carry {terms}, which is missing. Reinstall {name}.")
    shutil.copyfile(terms, licences / f"{name}.copyright")
    cited = re.findall(r"/usr/share/common-licenses/[\w.+-]*\w", terms.read_text(encoding="utf-8"))
    for text in filter(Path.exists, map(Path, cited)):
        shutil.copyfile(text, licences / text.name)


def carry_libraries(tree: Path) -> None:
    (tree / LICENCES).mkdir()
    system = output("sh", "-c", '. /etc/os-release && printf %s "$PRETTY_NAME"')
    notice = NOTICE.format(system=system, demangler=DEMANGLER, recipe=" ".join(demangler_recipe()))
    for name, library in dict(needed_libraries(tree)).items():
        package = owning_package(demangler_archive() if name == DEMANGLER else library)
        if name != DEMANGLER:
            shutil.copyfile(library, tree / LIBRARIES / name)
        carry_licence(package, tree / LICENCES)
        origin = "${Package}: apt-get source ${source:Package}=${source:Version}"
        notice += f"{name:<26}{output('dpkg-query', '--show', '--showformat', origin, package)}\n"
    (tree / LICENCES / "NOTICE").write_text(notice)
    loaded = [path for _, path in needed_libraries(tree)]
    if strays := [str(path) for path in loaded if tree.resolve() not in path.resolve().parents]:
        sys.exit(f"pytop would load {', '.join(strays)} in place of the copy that it carries.")


def glibc_releases(binary: Path) -> list[tuple[int, int]]:
    releases = []
    for need in re.findall(r"Name: GLIBC_(\S+)", output("readelf", "--version-info", binary)):
        release = re.match(r"(\d+)\.(\d+)", GLIBC_FEATURES.get(need, need))
        if not release:
            sys.exit(f"{binary.name} needs GLIBC_{need}; add its release to GLIBC_FEATURES.")
        releases.append((int(release[1]), int(release[2])))
    return releases


def platform_tag(tree: Path) -> str:
    """Names the newest glibc that any binary in the tree asks for."""
    binaries = [tree / PROGRAM, tree / HELPER, *tree.rglob("*.so*")]
    major, minor = max(release for binary in binaries for release in glibc_releases(binary))
    return f"manylinux_{major}_{minor}_{architecture(tree)}"
