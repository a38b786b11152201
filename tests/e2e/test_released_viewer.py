"""The first release takes a label for native code, and must show the same lines and totals."""

import subprocess

import pytest
from harness import Profile, running, wait_until
from harness.outside import needs_ptrace
from harness.played_site import MB, write_site
from harness.played_training import write_training

pytestmark = pytest.mark.released

RELEASE = "e134651"


@pytest.fixture(scope="module")
def released(root, tmp_path_factory):
    """Its pytop, built from the history."""
    archive = subprocess.run(["git", "-C", root, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks commit {RELEASE}")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    make = [
        "env",
        "-u",
        "MAKEFLAGS",
        "make",
        "-s",
        "-j2",
        "CFLAGS=-O0",
        "WERROR=",
        "AGENT_CFLAGS=-O0",
    ]
    subprocess.run(make, cwd=folder, check=True)
    return folder / "build/pytop"


def assert_same_figures(old, new):
    def costs(row):
        return {key: value for key, value in row.items() if not key.startswith("leak_")}

    assert old.json["totals"].items() <= new.json["totals"].items()
    rows = {(row["file"], row["line"]): row for row in new.lines}
    for row in old.lines:
        assert costs(row).items() <= rows.pop((row["file"], row["line"])).items()
    # What is left has only costs that the release did not know.
    known = old.json["totals"].keys()
    assert not any(row[field] for row in rows.values() for field in known)


def assert_same_figures_without_labels(old, new):
    assert new.json["labels"] and "labels" not in old.json
    assert_same_figures(old, new)


def test_it_takes_nothing_of_a_gpu_for_the_hosts(released, pytop, run, tmp_path):
    stream = write_training(tmp_path / "train.stream", kept=200 * MB, runs_out=True)
    run(pytop, "--open", stream, "-o", "train.pytop", "-o", "train.json")
    new = Profile(tmp_path / "train.json")
    assert [leak["device"] for leak in new.json["leaks"]] == ["gpu"]
    for name in ("train.pytop", "train.json"):
        run(released, "--open", name, "-o", "old.json", "-o", "old.txt")
        old = Profile(tmp_path / "old.json")
        assert_same_figures(old, new)
        assert old.json["totals"]["gpu_s"] == 10.6 and old.json["totals"]["peak_bytes"] == 0
        assert "leak" not in (tmp_path / "old.txt").read_text()


@pytest.mark.parametrize("scope", [[], ["--profile-all"]])
def test_it_opens_a_labelled_recording(released, pytop, profile, run, scope, tmp_path):
    run(pytop, "--open", write_site(tmp_path / "site.stream"), "-o", "site.pytop")
    run(released, *scope, "--open", "site.pytop", "-o", "old.json")
    assert_same_figures_without_labels(
        Profile(tmp_path / "old.json"), profile(*scope, "--open", "site.pytop")
    )


def test_it_watches_a_labelled_run(released, pytop, python, program, socket_path, tmp_path):
    program("from burn import burn\nburn(0.3)\nkept = bytearray(20 << 20)", name="heavy.py")
    app = program("import json, heavy\ninput()")
    options = ["--headless", "-q", "--socket", socket_path, "-o", "new.json"]
    with running([pytop, *options, python, app], cwd=tmp_path, stdin=subprocess.PIPE) as launcher:
        wait_until(socket_path.exists, "the socket")
        viewer = [released, "-q", "--attach", socket_path, "-o", "old.json", "-o", "old.pytop"]
        with running(viewer, cwd=tmp_path) as watching:
            wait_until(lambda: has_heard(released, tmp_path), "the viewer to hear of the import")
            launcher.communicate(b"\n", timeout=120)
            assert watching.wait(120) == 0
    assert_same_figures_without_labels(
        Profile(tmp_path / "old.json"), Profile(tmp_path / "new.json")
    )


def has_heard(released, folder):
    report = subprocess.run([released, "--open", "old.pytop"], cwd=folder, capture_output=True)
    return b"heavy.py" in report.stdout


@needs_ptrace
def test_a_dump_through_its_collector_and_of_its_agent(released, pytop, dump, hang, socket_path):
    text = "lock = threading.Lock()\nprint(flush=True)\nwith lock, lock: pass"
    preload = [f"LD_PRELOAD={released.with_name('libpytop.so')}", f"PYTOP_SOCKET={socket_path}2"]
    hang(text, released, "-q", "--socket", socket_path)
    subprocess.run([pytop, "--serve", f"{socket_path}2"], check=True)
    hang(text, "env", *preload)
    for path in (socket_path, f"{socket_path}2"):
        found = dump(
            "--attach", path, until=lambda found: "waited_s" in found.threads["MainThread"]
        )
        assert found.rings() == [{"MainThread"}]
