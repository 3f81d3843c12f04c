"""The graph as a picture, with roles in colour. Lengths are in points, and y points down."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from causalcli.errors import InputError
from causalcli.graphs.dag import Point
from causalcli.render.plots.arranging import arranged
from causalcli.render.plots.shapes import Arrow, Layout
from causalcli.render.plots.style import FONT_SIZE, INK, to_svg
from causalcli.render.sketch import FILLS, OTHER_FILL, Sketch, marks, sketch
from causalcli.results.graph import Diagram, Variable
from causalcli.words import printable

MAX_DRAWN = 500  # variables and `<->` edges
_MARGIN, _LINE, _DOT = 14.0, 13.0, 6.0
_WRAP, _TIGHT_WRAP, _FEW_BOXES = 22, 14, 8
_KEY, _KEY_FONT = 16.0, FONT_SIZE - 2
_ARROW_COLOUR = "#444444"


def graph_svg(diagram: Diagram) -> str:
    """An `<svg>` element. Raises InputError for a graph that is too large to draw."""
    return to_svg(lambda: graph_figure(diagram))


def graph_figure(diagram: Diagram) -> Figure:
    parts = sketch(diagram)
    labels, layout = laid_out(parts)
    low, high = layout.bounds()
    (left, top), keys = low - _MARGIN, _keys(parts.boxes)
    width = max(high[0] + _MARGIN - left, 260.0 if keys else 0)
    key_places = [(left + x, y) for x, y in _key_places(list(keys), width, high[1] + 2 * _MARGIN)]
    bottom = max([high[1], *(y for _, y in key_places)]) + _MARGIN

    figure = Figure(figsize=(width / 72, (bottom - top) / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, left + width), ylim=(bottom, top))
    axes.set_axis_off()
    artists: list[Patch | Text] = []
    for variable, label, (x, y), size in zip(parts.boxes, labels, layout.centres, layout.sizes, strict=True):
        artists += [_shape(variable, x, y, *size), Text(x, y, label, ha="center", va="center_baseline", ma="center")]
    for (cause, _), arrow in zip(parts.arrows, layout.arrows, strict=True):
        artists += _arrow(arrow, dashed=parts.boxes[cause].latent)
    for (word, sample), (x, y) in zip(keys.items(), key_places, strict=True):
        artists.append(_shape(sample, x + _KEY / 2, y, *((_KEY, 10) if sample.name else (_DOT, _DOT))))
        artists.append(Text(x + _KEY + 4, y, word, va="center_baseline", size=_KEY_FONT))
    for artist in artists:
        axes.add_artist(artist).set_clip_on(False)
    return figure


def laid_out(parts: Sketch) -> tuple[list[str], Layout]:
    """The text of each box, in lines that break only at spaces, and where everything goes."""
    if len(parts.boxes) > MAX_DRAWN:
        cause = f"a graph of more than {MAX_DRAWN} variables is too large to draw"
        raise InputError(cause, "use --format dot, and draw it with Graphviz")
    letters = _WRAP if len(parts.boxes) <= _FEW_BOXES else _TIGHT_WRAP
    labels = [_wrapped(printable(variable.name), letters) for variable in parts.boxes]
    sizes = [
        (max(max(map(_text_width, lines)) + 18, 34), _LINE * (len(lines) + 1)) if lines else (_DOT, _DOT)
        for lines in labels
    ]
    return ["\n".join(lines) for lines in labels], arranged(parts, np.array(sizes))


def _wrapped(text: str, letters: int) -> list[str]:
    return textwrap.wrap(text, max(letters, len(text) // 3), break_long_words=False, break_on_hyphens=False)


def _text_width(text: str, size: float = FONT_SIZE) -> float:
    width, _, _ = text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)
    return float(width)


def _arrow(arrow: Arrow, *, dashed: bool) -> list[Patch]:
    path = Path(arrow.curve, [Path.MOVETO, *[Path.CURVE4] * (len(arrow.curve) - 1)])
    base = arrow.curve[-1]
    across = 0.4 * (arrow.tip - base)[::-1] * (-1, 1)
    return [
        PathPatch(path, fill=False, color=_ARROW_COLOUR, lw=1, ls="--" if dashed else "-"),
        Polygon([base - across, arrow.tip, base + across], color=_ARROW_COLOUR, lw=0),
    ]


def _shape(variable: Variable, x: float, y: float, width: float, height: float) -> Patch:
    square = variable.adjusted or variable.selected
    return FancyBboxPatch(
        (x - width / 2, y - height / 2),
        width,
        height,
        "square,pad=0" if square else f"round,pad=0,rounding_size={min(7, height / 2)}",
        facecolor=to_rgba(FILLS.get(variable.role, OTHER_FILL), 0.4 if variable.latent else 1),
        edgecolor=INK,
        linewidth=2.2 if square else 0.9,
        linestyle=":" if variable.selected else "--" if variable.latent and variable.name else "-",
    )


def _keys(variables: Sequence[Variable]) -> dict[str, Variable]:
    """What the legend explains, each with a sample."""
    roles = {variable.role for variable in variables}
    keys: dict[str, Variable] = {role: Variable(role, role) for role in FILLS if role in roles}
    for mark in sorted({mark for variable in variables if variable.name for mark in marks(variable)}):
        keys[mark] = Variable(mark, "other", **{mark: True})
    if not all(variable.name for variable in variables):
        keys["hidden common cause"] = Variable("", "other", latent=True)
    return keys


def _key_places(words: list[str], width: float, y: float) -> list[Point]:
    places, x = [], _MARGIN
    for word in words:
        length = _KEY + 4 + _text_width(word, _KEY_FONT)
        if x > _MARGIN and x + length > width - _MARGIN:
            x, y = _MARGIN, y + 16
        places.append((x, y))
        x += length + 12
    return places
