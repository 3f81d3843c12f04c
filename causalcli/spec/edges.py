"""The lines under `edges`: arrows, chains and fans."""

import re
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

from causalcli.errors import InputError, Place
from causalcli.graphs.dag import MAX_EDGES, Edge
from causalcli.spec.document import Entries, Item, Items, Scalar
from causalcli.spec.shapes import as_scalars, part_of
from causalcli.spec.slips import refuse_slips
from causalcli.spec.writing import in_quotes

_ARROWS = {"<->": "<->", "->": "->", "<-": "<-", "↔": "<->", "→": "->", "←": "<-"}
_ARROW = re.compile("|".join(_ARROWS))
_TOKEN = re.compile(
    rf"""(?P<arrow>{_ARROW.pattern}) | (?P<comma>,)
    | (?P<name> `(?:[^`]|``)+` | "[^"]+" | (?=\S)(?:(?!{_ARROW.pattern})[^,])+ )""",
    re.VERBOSE,
)
# Signs of another notation, which would otherwise become part of a name.
_FOREIGN = re.compile(r"""[;{}<>=~|`"\u200b\u2190-\u21ff\u2794-\u27ff\u3001\uff0c\uff1b]|--| [+&] |^[-+]|-$""")
_FORMS = "write A -> B, A <- B, A <-> B, A -> B -> C or A, B -> C; a name with symbols goes in backticks"


@dataclass
class WrittenEdges:
    """Each with the place where it is first written."""

    nodes: dict[str, Place] = field(default_factory=dict)
    directed: dict[Edge, Place] = field(default_factory=dict)
    bidirected: dict[Edge, Place] = field(default_factory=dict)


def read_edges(item: Item | None, declared: Collection[str]) -> WrittenEdges:
    written, count, meant = WrittenEdges(), 0, set(declared)
    for line in _lines(item):
        sides, arrows = _sides(line, declared)
        for name in (name for side in sides for name in side):
            written.nodes.setdefault(name.text, name.place)
            if not name.plain:
                meant.add(name.text)
        for arrow, (left, right) in zip(arrows, pairwise(sides), strict=True):
            count += len(left) * len(right)
            if count > MAX_EDGES:
                raise InputError(f"the graph has more than {MAX_EDGES:,} edges", "use a smaller graph", line.place)
            for cause, effect in product(right, left) if arrow == "<-" else product(left, right):
                _add(written, cause, effect, arrow)
    doubtful = (Scalar(place, name) for name, place in written.nodes.items() if name not in meant)
    refuse_slips(doubtful, dict.fromkeys([*declared, *written.nodes]))
    return written


def _add(written: WrittenEdges, cause: Scalar, effect: Scalar, arrow: str) -> None:
    edge = cause.text, effect.text
    if arrow != "<->":
        written.directed.setdefault(edge, cause.place)
    elif cause.text == effect.text:
        raise InputError(f"{cause.text} <-> {cause.text} joins a variable to itself", "remove it", effect.place)
    elif edge[::-1] not in written.bidirected:
        written.bidirected.setdefault(edge, cause.place)


def _lines(item: Item | None) -> Iterator[Scalar]:
    for one in item.items if isinstance(item, Items) else filter(None, [item]):
        if isinstance(one, Entries | Items):
            raise InputError("each edge must be a line with an arrow, as in '- A -> B'", _FORMS, one.place)
    scalars = as_scalars(item, "edges")
    if isinstance(item, Items) and item.inline:
        _refuse_split_fans(scalars)
    for scalar in scalars:
        for above, below in pairwise(scalar.folded):
            if not (above.endswith((",", *_ARROWS)) or below.startswith((",", *_ARROWS))):
                cause = f"YAML joins the lines {above!r} and {below!r} into one"
                raise InputError(cause, "start each edge line with '- ', at the same indentation", scalar.place)
        if "\n" not in scalar.text:
            yield scalar
            continue
        for offset, text in enumerate(scalar.text.split("\n")):
            place = Place(scalar.place.file, (scalar.place.line or 0) + offset, 1, text.strip(), len(text.strip()))
            if text.strip() and not text.lstrip().startswith("#"):
                yield Scalar(place, text.partition(" #")[0].strip())


def _refuse_split_fans(scalars: list[Scalar]) -> None:
    arrowed = [at for at, scalar in enumerate(scalars) if _ARROW.search(scalar.text)]
    lone = next((at for at, scalar in enumerate(scalars) if scalar.plain and not _ARROW.search(scalar.text)), None)
    if arrowed and lone is not None:
        nearest = next((at for at in arrowed if at > lone), arrowed[-1])
        pieces = scalars[lone : nearest + 1] if nearest > lone else scalars[nearest:]
        whole = ", ".join(piece.text for piece in pieces)
        place = replace(pieces[0].place, width=len(whole))
        raise InputError(f"YAML splits {whole} at the comma", f"quote it: [{in_quotes(whole)}]", place)


def _sides(line: Scalar, declared: Container[str]) -> tuple[list[list[Scalar]], list[str]]:
    """The names between the arrows, and the arrows."""
    sides: list[list[Scalar]] = [[]]
    arrows, name_is_due = [], True
    for token in _TOKEN.finditer(line.text):
        found = part_of(line, token[0].rstrip(), token.start())
        if (token.lastgroup == "name") != name_is_due:
            cause = f"a name is missing before {found.text!r}" if name_is_due else f"unexpected {found.text!r}"
            raise InputError(cause, _FORMS, found.place)
        if name_is_due:
            sides[-1].append(_name(found, declared))
        elif token.lastgroup == "arrow":
            sides.append([])
            arrows.append(_ARROWS[found.text])
        name_is_due = not name_is_due
    if not arrows:
        raise InputError(f"the edge {line.text!r} has no arrow", _FORMS, line.place)
    if name_is_due:
        raise InputError(f"the edge {line.text!r} stops short", _FORMS, line.place)
    return sides, arrows


def _name(written: Scalar, declared: Container[str]) -> Scalar:
    text = written.text
    if len(text) > 2 and text[0] == text[-1] and text[0] in "`\"'":
        return Scalar(written.place, text[1:-1].replace("``", "`") if text[0] == "`" else text[1:-1])
    if text not in declared:
        unpaired = [max(pair, key=text.count) for pair in ("()", "[]") if text.count(pair[0]) != text.count(pair[1])]
        for sign in (*_FOREIGN.findall(text), *unpaired):
            raise InputError(f"unexpected {sign.strip()!r} in the edge, at {text!r}", _FORMS, written.place)
    return Scalar(written.place, text, plain=True)
