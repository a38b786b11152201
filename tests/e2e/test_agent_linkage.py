"""The agent enters every process, so it brings in nothing and overrides only what it must."""

import re
from pathlib import Path

EXPORTS = Path(__file__).with_name("agent_exports.txt")


def test_the_agent_needs_only_libc(run, agent):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", agent).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_the_agent_exports_only_what_it_interposes(run, agent):
    listing = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", agent).stdout
    assert set(listing.split()) == set(re.sub("#.*", "", EXPORTS.read_text()).split())


def test_the_released_agent_cannot_abort_the_program(run, agent):
    listing = run("nm", "--dynamic", "--undefined-only", "--format=just-symbols", agent).stdout
    imports = {name.partition("@")[0] for name in listing.split()}
    assert "dlsym" in imports
    assert not imports & {"__assert_fail", "abort"}
