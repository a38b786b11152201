"""--open and --diff on files that are cut short, gzipped or too large."""

import gzip
import json
import subprocess

import pytest

PREAMBLE_SIZE = 8
MB = 1 << 20


def unpacked(recording):
    return subprocess.check_output(["zstd", "--decompress", "--stdout", recording])


def record_ends(stream):
    """Where each record stops, by the encoding that docs/stream.md gives."""
    ends, at = [], PREAMBLE_SIZE
    while at < len(stream):
        size = shift = 0
        while not shift or stream[at - 1] & 0x80:
            size |= (stream[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
        at += size
        ends.append(at)
    return ends


def in_one_frame(stream):
    return subprocess.check_output(["zstd", "--stdout"], input=stream)


@pytest.fixture
def warnings(profile, tmp_path):
    """warnings(data) opens those bytes, and gives the notices that speak of a cut."""

    def open_bytes(data):
        (tmp_path / "given").write_bytes(data)
        notices = profile("--open", "given").json["notices"]
        return [notice["text"] for notice in notices if "cut short" in notice["text"]]

    return open_bytes


@pytest.fixture
def saved(root):
    return root / "tests/fixtures/version-1.json"


@pytest.fixture
def early(root):
    """A recording from before they had a mark at their end."""
    return root / "tests/fixtures/version-1.pytop"


@pytest.mark.parametrize("stop", [[], ["--duration", "0.1"]], ids=["to its end", "stopped"])
def test_a_recording_says_when_it_is_cut(warnings, run, pytop, python, tmp_path, stop):
    ended = run(pytop, "-q", *stop, "-o", "run.pytop", python, "-c", "import time; time.sleep(0.3)")
    assert ended.returncode == 0, ended.stderr
    packed, stream = (tmp_path / "run.pytop").read_bytes(), unpacked(tmp_path / "run.pytop")
    for whole in (packed, stream, gzip.compress(stream), gzip.compress(packed)):
        assert warnings(whole) == []
    ends = record_ends(stream)
    cuts = [packed[:-1], gzip.compress(stream)[:-1], gzip.compress(packed)[:-1]]
    for end in {*ends[1:4], ends[len(ends) // 2], *ends[-5:-1]}:
        cuts += [stream[:end], stream[: end + 1], in_one_frame(stream[:end])]
    for cut in cuts:
        assert warnings(cut) == ["the recording is cut short; this is all up to that point"]


def test_an_early_recording_says_when_it_is_cut(warnings, early):
    stream = unpacked(early)
    assert warnings(early.read_bytes()) == warnings(stream) == []
    ends = record_ends(stream)
    for end in [*ends[:: len(ends) // 8], *ends[-5:-1]]:
        assert "may be cut short" in "".join(warnings(stream[:end]))
        assert "is cut short" in "".join(warnings(stream[: end + 1]))
    assert "is cut short" in "".join(warnings(early.read_bytes()[:-1]))


def test_other_notices_do_not_crowd_out_that_of_a_cut(warnings, early):
    notices = b"".join(bytes([6, 9, 0, 0, 2]) + b"%02d" % number for number in range(99))
    assert warnings(unpacked(early) + notices + b"\x06")


def test_a_diff_says_which_side_is_cut(run, pytop, early, tmp_path):
    (tmp_path / "cut.pytop").write_bytes(early.read_bytes()[:-1])
    before, after = run(pytop, "--diff", early, "cut.pytop").stdout.split("after:")
    assert ("cut short" in before, "cut short" in after) == (False, True)
    ended = run(pytop, "--diff", early, "cut.pytop", "-o", "diff.json")
    assert "cut.pytop: the recording is cut short" in ended.stderr
    assert "cut short" in json.loads((tmp_path / "diff.json").read_text())["after"]["warnings"][-1]


def test_a_gzipped_profile_opens_from_a_file_or_a_pipe(profile, run, pytop, saved, tmp_path):
    text = saved.read_bytes()
    (tmp_path / "run.json.gz").write_bytes(gzip.compress(text[:99]) + gzip.compress(text[99:]))
    assert profile("--open", "run.json.gz").json == profile("--open", saved).json
    piped = run("sh", "-c", 'cat run.json.gz | "$0" --diff /dev/stdin "$1"', pytop, saved)
    assert piped.stdout == run(pytop, "--diff", saved, saved).stdout != ""


def refusal(run, pytop, path):
    ended = run(pytop, "--open", path)
    assert (ended.returncode, ended.stdout) == (125, "")
    return ended.stderr


def test_a_bad_gzip_file_is_refused(run, pytop, saved, tmp_path):
    packed = gzip.compress(saved.read_bytes())
    for data, cause in [
        (packed[:5], "gzip file is cut short"),
        (packed[:-99], "gzip file is cut short"),
        (packed[:-8] + bytes(8), "damaged gzip file"),
        (gzip.compress(b""), "empty"),
        (gzip.compress(b"import os"), "not a pytop recording or JSON profile"),
    ]:
        (tmp_path / "bad.gz").write_bytes(data)
        assert cause in refusal(run, pytop, "bad.gz")


def test_json_past_a_limit_is_refused(run, pytop, tmp_path):
    with open(tmp_path / "large.json", "wb") as file:
        file.write(b"{")
        file.truncate(256 * MB + 1)
    assert "limit of 256 MB" in refusal(run, pytop, "large.json")
    (tmp_path / "large.gz").write_bytes(gzip.compress(b"{") + gzip.compress(b" " * MB) * 4096)
    assert "limit of 256 MB, unpacked" in refusal(run, pytop, "large.gz")
    (tmp_path / "dense.gz").write_bytes(gzip.compress(b'{"a":[') + gzip.compress(b"{}," * MB) * 9)
    assert "limit of 16 million values" in refusal(run, pytop, "dense.gz")
