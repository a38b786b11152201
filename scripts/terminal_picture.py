"""Draws a terminal's cells as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional

from harness import Cell
from PIL import Image, ImageColor, ImageDraw, ImageFont

FONT_SIZE = 15
CELL_WIDTH, CELL_HEIGHT = 9, 19
MARGIN = 10
BARS = "▁▂▃▄▅▆▇█"
ANSI = (
    "#000000 #cd3131 #0dbc79 #c7a500 #2472c8 #bc3fbc #11a8cd #e5e5e5 "
    "#666666 #f14c4c #23d18b #f5f543 #3b8eea #d670d6 #29b8db #ffffff"
)

Colour = tuple[int, ...]


@dataclass(frozen=True)
class Scheme:
    text: Colour
    background: Colour
    bold_is_bright: bool


DARK = Scheme((220, 220, 220), (22, 24, 29), bold_is_bright=True)
LIGHT = Scheme((30, 30, 30), (255, 255, 255), bold_is_bright=False)


def colour(index: Optional[int], default: Colour) -> Colour:
    """From xterm's palette: 16 named colours, a cube of 216, and 24 greys."""
    if index is None:
        return default
    if index < 16:
        return tuple(ImageColor.getrgb(ANSI.split()[index]))
    if index >= 232:
        return (8 + 10 * (index - 232),) * 3
    levels = ((index - 16) // step % 6 for step in (36, 6, 1))
    return tuple(55 + 40 * level if level else 0 for level in levels)


def colours(cell: Cell, scheme: Scheme) -> tuple[Colour, Colour]:
    brighter = cell.bold and scheme.bold_is_bright and cell.fg is not None and cell.fg < 8
    ink = colour(cell.fg + 8 if brighter else cell.fg, scheme.text)
    paper = colour(cell.bg, scheme.background)
    if cell.dim:
        ink = tuple((a + b) // 2 for a, b in zip(ink, paper))
    return (paper, ink) if cell.reverse else (ink, paper)


def draw(rows: Sequence[Sequence[Cell]], columns: int, scheme: Scheme) -> Image.Image:
    regular = ImageFont.truetype("DejaVuSansMono.ttf", FONT_SIZE)
    bold = ImageFont.truetype("DejaVuSansMono-Bold.ttf", FONT_SIZE)
    size = (columns * CELL_WIDTH + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN)
    picture = Image.new("RGB", size, scheme.background)
    pen = ImageDraw.Draw(picture)
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            left, top = MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT
            right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
            ink, paper = colours(cell, scheme)
            pen.rectangle((left, top, right, bottom), fill=paper)
            # Terminals draw these to fill the cell, which the font's own glyphs do not.
            if cell.char in BARS:
                height = CELL_HEIGHT * (BARS.index(cell.char) + 1) // len(BARS)
                pen.rectangle((left, bottom - height + 1, right, bottom), fill=ink)
            else:
                pen.text((left, top), cell.char, fill=ink, font=bold if cell.bold else regular)
            if cell.underline:
                pen.line((left, bottom, right, bottom), fill=ink)
    return picture.quantize(dither=Image.Dither.NONE, method=Image.Quantize.MAXCOVERAGE)
