"""YAML as text, lists and mappings that know where they were written. No scalar is ever converted to another type."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from causalcli.errors import InputError, Place
from causalcli.spec.writing import in_quotes

MAX_SIZE = 10_000_000  # characters, with each alias counted as the text it stands for
MAX_DEPTH = 20

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_ENTRY = re.compile(r"(?P<lead>\s*(?:- +|[^\s\"'][^:]*: +|))(?P<value>\S.*?)(?P<colon>:?)\s*(?: #.*)?$")
_PASTED_SPACE = re.compile("(?:^ *-?|:)\xa0", re.MULTILINE)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")


@dataclass(eq=False)
class Item:
    place: Place
    size: int = field(default=1, kw_only=True)


@dataclass(eq=False)
class Scalar(Item):
    text: str
    plain: bool = False  # written without quotes
    folded: tuple[str, ...] = ()  # the lines of unquoted text that YAML joined into one


@dataclass(eq=False)
class Items(Item):
    items: list[Item] = field(default_factory=list)
    inline: bool = False  # in square brackets


@dataclass(eq=False)
class Entries(Item):
    entries: dict[str, tuple[Scalar, Item]] = field(default_factory=dict)


def read_document(text: str, file: str) -> Item | None:
    """The one document in `text`, or None if there is nothing but comments."""
    reader = _YamlReader(text, file)
    if found := _UNPRINTABLE.search(text):
        before = _LINE_BREAK.split(text[: found.start()])
        place = reader.place(len(before) - 1, len(before[-1]))
        raise InputError(f"the spec holds the control character {found[0]!r}", "save it as plain UTF-8 text", place)
    try:
        return reader.document()
    except yaml.MarkedYAMLError as error:
        raise reader.explained(error) from None


class _YamlReader:
    """Builds items from the parser's events, so that nesting and aliases are refused before they cost anything."""

    def __init__(self, text: str, file: str) -> None:
        # Text copied from a web page has non-breaking spaces, which YAML would not take for indentation.
        text = text.replace("\xa0", " ") if _PASTED_SPACE.search(text) else text
        self.file, self.lines = file, _LINE_BREAK.split(text)
        self.events: Iterator[Any] = yaml.parse(text, _LOADER)
        self.anchors: dict[str, Item] = {}
        self.size = 0

    def place(self, line: int, column: int, width: int = 1) -> Place:
        line = min(line, len(self.lines) - 1)
        return Place(self.file, line + 1, column + 1, self.lines[line], width)

    def document(self) -> Item | None:
        root = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                item = self.item(next(self.events), 0)
                if isinstance(item, Scalar) and not item.text:
                    continue
                if root is not None:
                    raise InputError("the file holds a second YAML document", "remove the '---' above it", item.place)
                root = item
        return root

    def item(self, event: Any, depth: int) -> Item:
        place = self.place(event.start_mark.line, event.start_mark.column)
        if isinstance(event, yaml.AliasEvent):
            return self.aliased(str(event.anchor), place)
        if event.tag is not None:
            raise InputError("YAML tags, which start with '!', are not allowed", "for 'not', write the word", place)
        if depth > MAX_DEPTH:
            raise InputError(f"the YAML nests more than {MAX_DEPTH} deep", "a spec needs three levels", place)
        before = self.size
        item: Item
        if isinstance(event, yaml.ScalarEvent):
            item = self.scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            item = Items(place, self.children(event, depth), bool(event.flow_style))
        else:
            item = _paired(place, self.children(event, depth))
        self.size += 1
        item.size = self.size - before
        if event.anchor is not None:
            self.anchors[event.anchor] = item
        return item

    def aliased(self, anchor: str, place: Place) -> Item:
        if anchor not in self.anchors:
            raise InputError(f"the alias *{anchor} has no anchor before it", "quote text that starts with '*'", place)
        self.size += self.anchors[anchor].size
        if self.size > MAX_SIZE:
            cause = f"aliases expand the spec to more than {MAX_SIZE:,} characters"
            raise InputError(cause, "repeat less; a shared number can go under 'params'", place)
        return self.anchors[anchor]

    def scalar(self, event: Any) -> Scalar:
        start, end, text = event.start_mark, event.end_mark, event.value
        self.size += len(text)
        line, column = start.line, start.column + (event.style in ("'", '"'))
        if event.style in ("|", ">") and text.strip():
            line += 1
            column = len(self.lines[line]) - len(self.lines[line].lstrip())
        folded: list[str] = []
        if event.style in (None, "", ">") and end.line > line:
            folded = [self.lines[line][column:], *self.lines[line + 1 : end.line], self.lines[end.line][: end.column]]
        return Scalar(
            self.place(line, column, max(len(text.strip()), 1)),
            unicodedata.normalize("NFC", text.strip()),
            plain=not event.style,
            folded=tuple(filter(None, map(str.strip, folded))),
        )

    def children(self, opening: Any, depth: int) -> list[Item]:
        children = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            children.append(self.item(event, depth + 1))
        if opening.flow_style:
            _refuse_split_calls(children)
        return children

    def explained(self, error: yaml.MarkedYAMLError) -> InputError:
        # An unclosed quote or bracket is noticed far below the line that opened it.
        opened = error.context_mark if re.search("quoted|flow|simple key", error.context or "") else None
        mark = opened or error.problem_mark
        place = self.place(mark.line, mark.column) if mark else Place(self.file)
        return InputError(f"this is not valid YAML: {error.problem}", _yaml_fix(place), place)


def _paired(place: Place, children: list[Item]) -> Entries:
    mapping = Entries(place)
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, Scalar) or not key.text:
            raise InputError("a key must be a name", "quote a name that starts with a bracket", key.place)
        if key.text in mapping.entries:
            first = mapping.entries[key.text][0].place.line
            raise InputError(f"{key.text!r} is repeated; it is also on line {first}", "keep one of them", key.place)
        mapping.entries[key.text] = key, value
    return mapping


def _refuse_split_calls(children: list[Item]) -> None:
    pieces: list[Scalar] = []
    depth = 0
    for child in children:
        if isinstance(child, Scalar) and child.plain and child.text:
            depth = max(depth + child.text.count("(") - child.text.count(")"), 0)
            if pieces and not depth:
                whole = ", ".join(piece.text for piece in (*pieces, child))
                place = replace(pieces[0].place, width=len(whole))
                raise InputError(f"YAML splits {whole} at the comma", f"quote it: {in_quotes(whole)}", place)
            if depth:
                pieces.append(child)


def _yaml_fix(place: Place) -> str:
    line = place.source or ""
    if line.lstrip(" ").startswith("\t"):
        return "indent with spaces, not tabs"
    if line.startswith("```"):
        return "remove the ``` lines, which belong to Markdown"
    entry = _ENTRY.match(line) if len(line) < 1000 else None
    general = "line up the entries of a block, write each as 'name: value' or '- item', and close quotes and brackets"
    if entry is None:
        return general
    lead, value = entry["lead"].lstrip(), entry["value"]
    if value.startswith("`") and not lead and (name := re.match(r"`([^`]+)`:", value + entry["colon"])):
        return f"a key needs no backticks: {name[1]}: ..."
    if value.startswith("[") and value.endswith("]") and "`" in value:
        return f"quote each item that starts with a backtick, as in {lead}['`a b` -> c']"
    closed_early = re.fullmatch(r"""("[^"]*"|'[^']*').*\S""", value)
    if lead and not entry["colon"] and (value[0] in "`*%@-" or ": " in value or closed_early):
        return f"quote the whole value: {lead}{in_quotes(value)}"
    return general
