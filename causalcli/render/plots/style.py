"""The look that all plots share, and the step from a figure to SVG or PNG.

A plot is a function that returns a `Figure`. Pass it here uncalled, since matplotlib reads the style both while
a figure is built and while it is saved.
"""

import io
import math
from collections.abc import Callable
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from causalcli.errors import InputError
from causalcli.files import FilePath, Output
from causalcli.process_wide import ignoring_warnings
from causalcli.progress import note
from causalcli.words import printable_lines

Plot = Callable[[], Figure]

# Okabe and Ito's colours, which stay distinct with every common kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY = "#cc79a7", "#56b4e9"
INK, GREY, PALE = "#222222", "#777777", "#e6e6e6"
SERIES = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, INK)
FONT_SIZE = 10

_DPI, _MOST_PIXELS, _LONGEST_SIDE = 200, 40_000_000, 30_000
_MISSING_GLYPH = r"Glyph \d+ .*missing from|Matplotlib currently does not support"
_STYLE = {
    "font.size": FONT_SIZE,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # a name may hold dollar signs
    "text.color": INK,
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": FONT_SIZE + 1,
    "xtick.color": INK,
    "ytick.color": INK,
    "grid.color": PALE,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, in any script
    "svg.hashsalt": "causal",  # otherwise ids are random
}


def to_svg(plot: Plot) -> str:
    """One `<svg>` element, which serves as a file or inside HTML. The same plot gives the same text."""
    text = printable_lines(_saved(plot, "svg").decode())  # XML has no way to hold some characters
    return text[text.index("<svg") :]


def to_png(plot: Plot) -> bytes:
    return _saved(plot, "png")


def picture_format(path: FilePath) -> str:
    """Call it before long work, to refuse a wrong file name early."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in ("svg", "png"):
        raise InputError(f"cannot tell what kind of picture {path} is", "end its name with .svg or .png")
    return format


def write_picture(plot: Plot, output: Output) -> None:
    output.write(to_svg(plot) if picture_format(output.path) == "svg" else to_png(plot))


def _saved(plot: Plot, format: str) -> bytes:
    stream = io.BytesIO()
    # The style is the whole process's, so it is set only during this thread's turn.
    # "default" comes first, so that a user's matplotlibrc changes nothing.
    with ignoring_warnings(_MISSING_GLYPH), matplotlib.style.context(["default", _STYLE]):
        figure = plot()
        width, height = figure.get_size_inches()
        dpi = min(_DPI, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))
        unstamped = dict.fromkeys(("Creator", "Date", "Format", "Type") if format == "svg" else ("Software",))
        figure.savefig(stream, format=format, dpi=dpi, metadata=unstamped)
        if format == "png" and any(map(_lacks_letters, figure.findobj(Text))):
            note("the font lacks some letters of the names, and the PNG shows boxes for them; an SVG shows them all")
    return stream.getvalue()


def _lacks_letters(text: Text) -> bool:
    font = get_font(findfont(text.get_fontproperties()))
    return not all(font.get_char_index(ord(letter)) for letter in text.get_text() if letter != "\n")
