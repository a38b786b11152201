"""Profile a block, name a region, or `%load_ext pytop` in a notebook.

with pytop.profile("out.html"):
    with pytop.region("train"):
        ...
"""

from __future__ import annotations

from typing import Any

from pytop import _agent
from pytop._agent import Error
from pytop._profile import profile
from pytop._regions import region

__all__ = ["Error", "profile", "region"]


def load_ipython_extension(shell: Any) -> None:
    """Add the cell magic `%%pytop`."""
    from pytop._magic import register

    register(shell)


_agent.announce_regions()
