"""Each view, on a recording of the program in harness/recorded.py."""

import json
import re

import pytest

HOT = "burn(seconds)  # hot spot"


def section(screen, title):
    """The text from a section's title to the next."""
    rest = screen.lines[screen.row(f" {title} ─") + 1 :]
    return "\n".join(rest).split("──")[0]


def select(window, text):
    window.type(f"/{text}")
    window.press("Enter")
    return window.wait_for(lambda screen: text in screen.selected() and "Search" not in screen)


def test_lines_has_the_hot_line_first_and_in_bold_red(replay):
    screen = replay().wait_for(HOT)
    assert screen.row(HOT) == screen.row("WHERE") + 1
    assert "helpers.py:5" in screen.line(HOT)
    assert screen.is_hot(HOT)
    assert not screen.is_hot("# native work")
    assert "+40" in screen.line("# holds memory")
    assert re.search(r"finished.*ran \d+\.\d s.*whole run", screen.lines[0])
    assert len({cell.bg for cell in screen.cells[screen.row(HOT)]}) == 1, "one selection bar"


def test_a_wide_screen_has_every_column_and_marks_the_unmeasured(replay):
    window = replay(size=(200, 60))
    screen = window.wait_for(HOT)
    heading = screen.line("WHERE")
    titles = "PY% NAT% SYS% WAIT% GPU% NET MB ALLOC% PYMEM% COPY MB/s CPU MEMORY WHERE FUNCTION"
    assert heading.split()[:15] == titles.split()
    assert screen.line(HOT)[heading.index("GPU%") + 3] == "-"
    window.press("2")
    assert window.wait_for("LINE").line("LINE").split()[:13] == titles.split()[:13]


def test_sorting(replay):
    window = replay()
    window.press("M")
    screen = window.wait_for("NET MB▼")
    assert "# holds memory" in screen.lines[screen.row("WHERE") + 1]
    window.press("I")
    assert "# holds memory" not in window.wait_for("NET MB▲").selected()
    window.press("P", "s")
    window.wait_for("PY%▼")
    window.press(">", ">", "<")
    assert "# native work" in window.wait_for("NAT%▼").selected()
    window.press("T")
    window.wait_for("WALL%▼")


def test_the_selection_follows_its_row(replay):
    window = replay("--sort", "native")
    assert "# native work" in window.wait_for("NAT%▼").selected()
    select(window, "in the child")
    window.press("M")
    assert "in the child" in window.wait_for("NET MB▼").selected()


def test_drill_down_traces_a_helper_to_its_callers_and_back(replay):
    window = replay()
    window.press("Enter")
    screen = window.wait_for("Lines › helpers.py:5")
    callers = section(screen, "Called from")
    assert callers.index("from checkout") < callers.index("from browse")
    shares = [int(line.split("%")[0]) for line in callers.splitlines() if "# from" in line]
    assert shares == [pytest.approx(88, abs=8), pytest.approx(12, abs=8)]
    assert re.search(r"CPU +\d+% +python \d+%.*samples \d+", screen.text)
    assert "▇" in "".join(screen.lines[screen.row("Wait ") : screen.row("WHERE")])
    window.press("Enter")
    assert HOT in section(window.wait_for("› helpers.py:5 › app.py:10"), "Calls")
    window.press("Escape")
    window.wait_for(lambda screen: "Lines › helpers.py:5" in screen and "5 › app" not in screen)
    window.press("Escape")
    window.wait_for(lambda screen: "›" not in screen and HOT in screen)


@pytest.mark.parametrize(
    ("line", "facts"),
    [
        ("holds the loop", [r"Wait +\d+% +sleep \d+%", "Loop +blocked 1 time", "by wall time▼"]),
        ("holds memory", [r"net \+40 MB +peak 40 MB +allocated 40 MB +by Python 100%", "memory│"]),
        ("library work", [r"json/__init__.py:\d+", r"encoder.py:\d+", r"\d+ +parser"]),
        ("native work", [r"\d% .*libcrypto\S* +\w+", "by CPU▼"]),
    ],
)
def test_drill_down_facts(replay, line, facts):
    window = replay(size=(160, 60))
    select(window, line)
    window.press("Enter")
    screen = window.wait_for("Lines › app.py")
    assert [fact for fact in facts if not re.search(fact, screen.text)] == [], screen


def test_a_drill_down_folds_minor_rows_and_changes_its_measure(replay):
    window = replay(size=(80, 24))
    select(window, "pbkdf2")
    window.press("Enter")
    screen = window.wait_for("Called from")
    assert "<module>: digest()" in screen.selected()
    assert "memory│" not in screen and "GPU%" not in screen and "cpython-" not in screen
    window.press("T")
    window.wait_for("by wall time▼")
    select(window, " more")
    window.press("Enter")
    window.wait_for(lambda screen: "..." not in screen.selected() and "▼ more" in screen.lines[-1])


def test_a_tall_screen_tells_more_of_the_selected_line(replay):
    window = replay(size=(200, 60))
    screen = window.wait_for("The selected line")
    assert screen.row("CPU│") > screen.row("The selected line") > screen.row("# copies")
    select(window, "holds the loop")
    window.wait_for(re.compile(r"Wait +\d+% +sleep \d+%"))
    window.resize(200, 30)
    window.wait_for(lambda screen: "quit" in screen.lines[29] and "selected line" not in screen)


def test_source_opens_at_the_selected_line_in_colour(replay):
    window = replay()
    select(window, "native work")
    window.press("2")
    screen = window.wait_for("def digest():")
    assert re.search(r" 18 +hashlib", screen.selected())
    assert re.search(r"Files +helpers.py \d+% +app.py \d+%", screen.text)
    assert re.search(r"Functions .*digest \d+%", screen.text)
    looks = {screen.cells_of(text)[0].fg for text in ("def digest", "digest():", "# holds the")}
    assert len(looks) == 3 and None not in looks
    window.press("F")
    assert window.wait_for("def shared").is_hot(HOT)
    window.press("h")
    window.wait_for(lambda screen: "LINE app.py" in screen)
    window.press("H")
    window.wait_for(lambda screen: HOT in screen.selected())
    window.press("f")
    window.wait_for("LINE app.py")


def test_reduced_source_has_one_row_for_each_gap(replay):
    window = replay("--reduced-profile")
    window.press("2")
    screen = window.wait_for("LINE")
    rows = [line.strip() for line in screen.lines[screen.row("LINE") + 1 :][:3]]
    assert rows[0] == "..." and HOT in rows[1] and rows[2] == ""
    assert "reduced" in screen.lines[-1]
    window.press("r")
    assert HOT in window.wait_for("def shared").selected()


def test_functions_has_own_and_total_cost(replay):
    window = replay(size=(160, 40))
    window.press("3")
    screen = window.wait_for("TOTAL%")
    heading = screen.line("TOTAL%")

    def cell(function, title):
        end = heading.index(title) + len(title)
        return int(screen.line(f"  {function}")[end - 4 : end].strip() or 0)

    assert cell("checkout", "CPU%") <= 1 < cell("checkout", "TOTAL%") <= cell("shared", "CPU%")
    assert screen.row("  checkout") < screen.row("  stall"), "callers come before waiters"
    window.press("Enter")
    assert HOT in window.wait_for("Functions › shared").selected()


def test_flame_zooms_and_changes_weight(replay):
    # Wide enough for the name of browse, whose share of wall time shrinks on a busy machine.
    window = replay(size=(320, 40))
    window.press("4")
    screen = window.wait_for("By CPU time")
    assert screen.row("▏shared") == screen.row("▏checkout") + 1
    assert screen.cells_of("▏checkout")[0].bg != screen.cells_of("▏[")[0].bg
    window.press("Up", "Enter")
    zoomed = window.wait_for("zoomed")
    assert zoomed.lines[zoomed.row("zoomed") + 1].startswith("▏checkout")
    assert "▏browse" not in zoomed
    window.press("Escape", "T")
    window.wait_for(lambda screen: "By wall time" in screen and "▏browse" in screen)
    window.press("M", "g", "Down")
    screen = window.wait_for("# holds memory")
    assert "By live memory" in screen and "total 40 MB" in screen


def test_memory(replay):
    window = replay()
    window.press("5")
    screen = window.wait_for("footprint since the start")
    assert "# holds memory" in section(screen, "Top by net memory").split("\n")[0]
    assert "# copies" in section(screen, "allocated in all")
    assert "# copies" in section(screen, "Copies").split("\n")[0]
    assert "No likely leak" in screen


def test_choosing_a_process_or_thread_narrows_the_views(replay):
    window = replay()
    window.press("6")
    screen = window.wait_for("COMMAND or THREAD")
    assert "GIL%" in screen and screen.row("· parser") < screen.row("└ python")
    select(window, "parser")
    window.press("Enter", "1")
    screen = window.wait_for("# library work")
    assert HOT not in screen and re.search(r"only pid \d+, parser", screen.lines[-1])
    window.press("6", "G", "k", "Enter", "1")
    assert "# library work" not in window.wait_for("# in the child")


def test_tasks_and_the_blocked_loop(replay):
    window = replay()
    window.wait_for(re.compile(r"! event loop blocked at app.py:28, 1 time, longest [\d.]+ m?s"))
    window.press("7")
    screen = window.wait_for("held the event loop")
    assert screen.line("# holds the loop").split()[0] == "1"
    assert re.search(r"\d\.\d s .*app.py:22", screen.line("# tasks wait"))
    window.press("Enter")
    window.wait_for("Tasks › app.py:28")


def test_search_and_filter(replay):
    window = replay()
    screen = select(window, "work")
    first = screen.selected()
    assert screen.cells_of("work")[0].bg != screen.cells_of("app.py:")[0].bg
    window.press("n")
    window.wait_for(lambda screen: "work" in screen.selected() and screen.selected() != first)
    window.press("N")
    window.wait_for(lambda screen: screen.selected() == first)
    window.type("\\copies")
    window.press("Enter")
    screen = window.wait_for("filter: copies")
    assert "# copies" in screen and HOT not in screen
    window.type("\\ nowhere")
    window.wait_for("Nothing matches the filter")
    window.press("Escape")
    window.wait_for(HOT)


def test_all_code_charges_library_lines(replay):
    window = replay()
    assert "encoder.py" not in window.screen()
    window.press("a")
    assert "all code" in window.wait_for("encoder.py").lines[-1]


def test_stepping_through_the_past(replay):
    window = replay()
    window.press(*"[" * 30)
    screen = window.wait_for("This is the start of the run")
    assert " past " in screen.lines[0] and re.search(r"[\d:]{8} to [\d:]{8}", screen.lines[0])
    assert "# copies" not in screen and "# in the child" in screen
    window.press(*"]" * 30)
    assert "whole run" in window.wait_for("# copies").lines[0]


def test_help_lists_keys_and_columns(replay):
    window = replay(size=(80, 24))
    window.press("F1")
    window.wait_for("drill down; zoom")
    window.press("G")
    window.wait_for(re.compile(r"GPU +not measured"))
    window.press("?")
    window.wait_for("hot spot")


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color"])
def test_the_mouse(replay, term):
    window = replay(env={"TERM": term})

    def click(text):
        screen = window.wait_for(text)
        x, y = screen.line(text).index(text) + 1, screen.row(text) + 1
        if window.query("mouse_sgr_flag") == "1":
            window.type(f"\033[<0;{x};{y}M\033[<0;{x};{y}m")
        else:
            window.press(
                "-H", *(f"{byte:x}" for b in b" #" for byte in (27, 91, 77, b, 32 + x, 32 + y))
            )

    click("NAT%")
    window.wait_for("NAT%▼")
    click("bytes(BLOCK)")
    window.wait_for(lambda screen: "# copies" in screen.selected())
    click("bytes(BLOCK)")
    window.wait_for("Lines › app.py")
    click("5 Memory")
    window.wait_for("footprint")
    click("2 Source")
    window.wait_for("LINE app.py")
    click("helpers.py")
    window.wait_for("LINE helpers.py")


def test_saving_asks_before_it_replaces(replay, tmp_path, terminal, pytop):
    window = replay()
    (tmp_path / "kept.json").write_text("precious")
    window.type("okept.json\rn")
    window.type("onowhere/x.json\r")
    window.wait_for("No such file")
    assert (tmp_path / "kept.json").read_text() == "precious"
    window.type("okept.json\ry")
    window.wait_for("Saved kept.json")
    assert json.loads((tmp_path / "kept.json").read_text())["format"] == "pytop-profile"
    screen = terminal(pytop, "--open", "kept.json", size=(148, 40)).wait_for(HOT)
    assert "growth" not in screen and "00:00" not in screen, "a JSON profile has no history"


def test_a_comparison(pytop, python, program, run, terminal):
    for name, padding, seconds in (("old", "", 0.1), ("new", "\n\n", 0.6)):
        app = program(
            f"from burn import burn\n{padding}SECONDS = {seconds}\n"
            "def changed():\n    burn(SECONDS)\ndef steady():\n    burn(0.2)\nchanged()\nsteady()\n"
        )
        run(pytop, "-q", "-o", f"{name}.pytop", python, app)
    window = terminal(pytop, "--diff", "old.pytop", "new.pytop")
    screen = window.wait_for("BEFORE")
    assert "changed" in screen.selected()
    assert any(cell.red for cell in screen.cells[screen.row("changed")])
    assert not any(cell.red for cell in screen.cells[screen.row("steady")])
    window.press("Enter")
    screen = window.wait_for("Functions › changed")
    assert "program.py:6" in screen.line("burn(SECONDS)") and "burn(0.2)" not in screen
    window.press("q")
    assert window.wait_for_exit() == 0
