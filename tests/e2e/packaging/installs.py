"""Building pytop as a user would, and holding an installed copy to what it must do."""

import contextlib
import gzip
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness import Profile, about_megabytes, running

ROOT = Path(__file__).resolve().parents[3]
WORKLOAD = Path(__file__).with_name("workload.py")
BUILD_TIMEOUT_S = 1800
# A user's build is not started by `make test-packaging`.
OUTER_MAKE = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "PREFIX", "DESTDIR")
MACHINE_NAMES = {"Advanced Micro Devices X86-64": "x86_64", "AArch64": "aarch64"}
INSTALLED_FILES = {
    "bin/pytop",
    "lib/pytop/libpytop.so",
    "lib/pytop/pytop-push",
    "share/man/man1/pytop.1",
    "share/bash-completion/completions/pytop",
    "share/zsh/site-functions/_pytop",
}
# Where `make install` puts the Python package. A wheel puts it where `import` finds it.
PACKAGE_FILES = {
    f"lib/pytop/python/pytop/{name}"
    for name in ("py.typed", *(path.name for path in ROOT.glob("api/pytop/*.py")))
}


def attempt(*words, env=None, cwd=ROOT, **options):
    """The status and all the output of a command that may take as long as a build."""
    environment = {name: value for name, value in os.environ.items() if name not in OUTER_MAKE}
    environment |= {name: str(value) for name, value in (env or {}).items()}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with running(words, env=environment, cwd=cwd, text=True, **options) as process:
        output, _ = process.communicate(timeout=BUILD_TIMEOUT_S)
    return process.returncode, output


def succeed(*words, **options):
    status, output = attempt(*words, **options)
    assert status == 0, output
    return output


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def binaries_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def architecture(binary):
    header = succeed("readelf", "--file-header", binary, env={"LC_ALL": "C"})
    return MACHINE_NAMES[re.search(r"Machine: +(.*)", header)[1]]


def output_options(folder):
    """Between them, these formats use every library."""
    return [f"--output={folder}/out.{end}" for end in ("json", "pytop", "pb.gz", "folded")]


def assert_outputs_hold_workload(folder):
    """Every part of the agent ran. How exact its figures are is for the accuracy tests."""
    profile = Profile(folder / "out.json")
    for row in profile.lines:
        row["file"] = str(WORKLOAD.with_name(Path(row["file"]).name))
    assert profile.total("python_s", WORKLOAD, "python") > 0.25
    assert profile.total("native_s", WORKLOAD, "native") > 0.25
    assert profile.total("wait_s", WORKLOAD, "wait") > 0.25
    assert profile.total("live_bytes", WORKLOAD, "memory") == about_megabytes(64)
    assert profile.total("copy_bytes", WORKLOAD, "copy") == about_megabytes(160)
    assert WORKLOAD.name.encode() in gzip.decompress((folder / "out.pb.gz").read_bytes())
    # It takes unwinding to find this function, and the symbol tables to name it.
    assert "PKCS5_PBKDF2_HMAC" in (folder / "out.folded").read_text()


@contextlib.contextmanager
def receiver():
    """The URL of a store on loopback that takes anything, and the bodies that it has been sent."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()


def assert_profiles(pytop, python, folder, call=succeed, seen_as=None):
    """`seen_as` is the name that `folder` has for the commands of `call`."""
    there = seen_as or folder
    shutil.copyfile(WORKLOAD, folder / WORKLOAD.name)
    with receiver() as (url, bodies):
        options = "--headless", "--push-otlp", url, *output_options(there)
        call(pytop, *options, python, there / WORKLOAD.name)
    assert WORKLOAD.name.encode() in gzip.decompress(bodies[0])
    assert_outputs_hold_workload(folder)
    for saved in ("out.json", "out.pytop"):
        assert WORKLOAD.name in call(pytop, "--open", there / saved)
