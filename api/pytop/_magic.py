"""The cell magic of IPython and Jupyter."""

from __future__ import annotations

import argparse
import ast
import json
import shlex
import tempfile
from pathlib import Path
from types import CodeType
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.display import display

from pytop._agent import Error
from pytop._listing import Listing
from pytop._profile import profile


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; {self.format_usage().strip()}")


def _options(line: str) -> argparse.Namespace:
    parser = Parser(prog="%%pytop", add_help=False)
    parser.add_argument("-o", "--output", action="append", default=[], metavar="FILE")
    parser.add_argument("--rate", type=int, metavar="HZ")
    parser.add_argument("--cpu-only", action="store_true")
    parser.add_argument("--profile-all", action="store_true")
    try:
        return parser.parse_args(shlex.split(line, comments=True))
    except ValueError as error:
        raise UsageError(str(error)) from None


def _compile(shell: Any, cell: str) -> tuple[CodeType, CodeType]:
    """Its statements and its last expression, with the line numbers that the editor shows."""
    blank_lines = cell[: len(cell) - len(cell.lstrip())].count("\n")
    source = "\n" * (1 + blank_lines) + shell.transform_cell(cell)
    name = shell.compile.cache(source, shell.displayhook.prompt_count, raw_code=f"%%pytop\0{cell}")
    tree = shell.transform_ast(shell.compile.ast_parse(source, filename=name))
    has_value = tree.body and isinstance(tree.body[-1], ast.Expr)
    last = tree.body.pop().value if has_value else ast.Constant(None)
    value = ast.fix_missing_locations(ast.Expression(last))
    return shell.compile(tree, name, "exec"), shell.compile(value, name, "eval")


def register(shell: Any) -> None:
    def pytop(line: str, cell: str) -> object:
        """Run the cell, and show the time and memory of its lines and of those that it calls.

        %%pytop [-o FILE]... [--rate HZ] [--cpu-only] [--profile-all]
        """
        options = vars(_options(line))
        statements, value = _compile(shell, cell)
        with tempfile.TemporaryDirectory(prefix="pytop-") as folder:
            saved = Path(folder, "cell.json")
            block = profile(saved, *options.pop("output"), **options)
            try:
                block.__enter__()
            except Error as error:
                raise UsageError(str(error)) from None
            try:
                exec(statements, shell.user_global_ns, shell.user_ns)
                return eval(value, shell.user_global_ns, shell.user_ns)
            finally:
                block.__exit__(None, None, None)
                listing = Listing(json.loads(saved.read_bytes()), statements.co_filename)
                display({"text/plain": listing.text(), "text/html": listing.html()}, raw=True)

    shell.register_magic_function(pytop, magic_kind="cell")
