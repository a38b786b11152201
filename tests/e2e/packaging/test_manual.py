"""The installed man page and completions, held to --help in the real man, bash and zsh."""

import re

import pytest
from installs import succeed

pytestmark = pytest.mark.packaging

OPTION = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
IMPLIED_PYTHON = {"-m", "-c"}
SHELLS = {
    "bash": (
        ["bash", "--noprofile", "--norc"],
        "PS1='> '; . /usr/share/bash-completion/bash_completion; "
        "bind 'set show-all-if-ambiguous on'",
    ),
    "zsh": (
        ["zsh", "--no-rcs"],
        "PS1='> '; fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath); "
        "autoload compinit; compinit -uD; LISTMAX=0",
    ),
}


@pytest.fixture(scope="module")
def help_text(prefix):
    return succeed(prefix / "bin/pytop", "--help")


@pytest.fixture(scope="module")
def entries(help_text):
    """Each option of --help with its value and description, on one line."""
    found = re.findall(r"^  -.*(?:\n {8,}.*)*", help_text, re.MULTILINE)
    assert len(found) > 20
    return [" ".join(entry.split()) for entry in found]


@pytest.fixture(scope="module")
def options(entries):
    names = (re.match(r"(?:(-\w), )?(--[\w-]+)", entry).groups() for entry in entries)
    return {name for pair in names for name in pair if name}


@pytest.fixture(scope="module")
def page(prefix):
    """man finds it from PATH alone. Any warning of the formatter lands in the text."""
    path = f"PATH={prefix}/bin:/usr/bin:/bin"
    return succeed(
        "env", "-i", path, "MANWIDTH=400", "LC_ALL=C.UTF-8", "man", "--warnings=w", "pytop"
    )


def test_the_man_page_has_the_options_of_help_and_no_others(page, entries):
    assert page.startswith("PYTOP(1)")
    assert "warning" not in page
    section = re.search(r"^OPTIONS\n(.*?)^\w", page, re.MULTILINE | re.DOTALL)[1]
    without_headings = re.sub(r"^   \w.*", "", section, flags=re.MULTILINE)
    assert without_headings.split() == " ".join(entries).split()


def test_the_man_page_has_the_usage_and_the_version(page, help_text, prefix):
    for form in re.findall(r"pytop.*", help_text.partition("\n\n")[0]):
        assert form in page
    assert succeed(prefix / "bin/pytop", "--version").strip() in page


@pytest.fixture(params=SHELLS)
def complete(request, terminal, prefix, tmp_path):
    """complete(text) types that and a Tab into a shell, and gives its window."""
    for name in ("job.py", "run.pytop", "other.pytop"):
        (tmp_path / name).touch()
    command, setup = SHELLS[request.param]
    environment = {
        "PATH": f"{prefix}/bin:/usr/bin:/bin",
        "XDG_DATA_DIRS": prefix / "share",
        "HOME": tmp_path,
    }
    window = terminal(*command, env=environment, size=(200, 150))
    window.type(f"{setup}; clear; echo $((6 * 7)) ready\n")
    window.wait_for("42 ready\n>")

    def press_tab_after(text):
        window.press("C-u", "C-l")
        window.wait_for(lambda screen: screen.text.strip() == ">")
        window.type(f"{text}\t")
        return window

    return press_tab_after


def test_a_shell_offers_the_options_of_help_and_no_others(complete, options):
    wanted = options | IMPLIED_PYTHON
    complete("pytop -").wait_for(lambda screen: set(OPTION.findall(screen.text)) == wanted)


def test_a_shell_offers_the_formats_and_columns_of_help(complete, help_text):
    formats = re.findall(r"^  (\w+) \(\.", help_text, re.MULTILINE)
    columns = re.search(r"^Columns:\n(.*?)\n\n", help_text, re.MULTILINE | re.DOTALL)[1]
    for option, words in ("--format", formats), ("--sort", columns.replace(",", "").split()):
        assert words
        shown = {">", "pytop", option, *words}
        complete(f"pytop {option} ").wait_for(lambda s, shown=shown: set(s.text.split()) == shown)


def test_a_shell_completes_each_kind_of_word(complete):
    for typed, rest in [
        ("pytop --headl", "ess"),
        ("pytop --format=ht", "ml"),
        ("pytop -q -o ru", "n.pytop"),
        ("pytop --diff run.pytop ot", "her.pytop"),
        ("pytop --rate 10 job.", "py"),
        ("pytop -q readel", "f"),
        ("pytop job.py ru", "n.pytop"),
        ("pytop -q tar --extra", "ct"),
    ]:
        complete(typed).wait_for(typed + rest)
