"""The screen tests are only as good as the driver's reading of a terminal."""

import signal


def test_colours_are_read_from_the_terminal(terminal):
    painted = r"\033[1;31mhot\033[0m \033[31mred\033[0m \033[38;5;45;7mcyan\033[0m end"
    window = terminal("sh", "-c", f"printf '{painted}'; read line; exit 3")
    screen = window.wait_for("end")
    assert screen.is_hot("hot")
    assert not screen.is_hot("red")
    assert {(cell.fg, cell.reverse) for cell in screen.cells_of("cyan")} == {(45, True)}
    assert {(cell.fg, cell.bold) for cell in screen.cells_of("end")} == {(None, False)}
    window.press("Enter")
    assert window.wait_for_exit() == 3


def test_death_by_signal_is_told_from_an_exit_code(terminal):
    assert terminal("sh", "-c", "kill -TERM $$").wait_for_exit() == -signal.SIGTERM
