"""Runs commands as an ordinary user in a Debian root that has only Python.

As in a container, each has its own mounts and process ids. The cached root is never written to.
"""

import os
import shlex
from pathlib import Path

from installs import ROOT, succeed

HOME = Path("/home/some user")
NOBODY = 65534
ENTER = """
    set -e
    mount --bind -o ro {root} {root}
    mount -t proc proc {root}/proc
    mount --rbind /dev {root}/dev
    mount --bind {folder}/home {root}/home
    mount --bind {folder}/tmp {root}/tmp
    exec chroot --userspec={user}:{user} {root} env -i -C {home} HOME={home} LC_ALL=C.UTF-8 \\
        TERM=tmux-256color PATH={home}/venv/bin:/usr/bin:/bin "$@"
"""


class CleanRoot:
    """`home` and `tmp` are where this side sees the root's HOME and /tmp."""

    def __init__(self, folder):
        self.home = folder / HOME.relative_to("/")
        self.tmp = folder / "tmp"
        for shared in (self.home, self.tmp):
            shared.mkdir(parents=True)
            shared.chmod(0o777)
        self.home.parent.chmod(0o755)
        root = succeed(ROOT / "scripts/debian-root", "clean").splitlines()[-1]
        values = {"root": root, "folder": folder, "home": HOME, "user": os.getuid() or NOBODY}
        script = ENTER.format(**{name: shlex.quote(str(value)) for name, value in values.items()})
        self.enter = ["sudo"] if os.getuid() else []
        self.enter += ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script, "enter"]

    def succeed(self, *words):
        return succeed(*self.enter, *words, umask=0o022)
