"""dagitty's text format, as dagitty.net exports it and as people type it."""

import re
import unicodedata
from collections import Counter
from itertools import product
from typing import NamedTuple

from causalcli.errors import InputError, Place
from causalcli.graphs.dag import MAX_EDGES, Dag, Edge, Link, Point
from causalcli.options.fields import SpecSetting
from causalcli.spec.cycles import causal_order
from causalcli.spec.labels import LONGEST, labels_within
from causalcli.spec.model import Label, Spec
from causalcli.spec.positions import as_point
from causalcli.words import suggestion

MAX_NESTING = 50

_WORD = r"[\w.\u0300-\u036f\u0900-\u0dff\u0e00-\u0eff]+"  # with the combining marks that \w leaves out
_QUOTED = r'"(?:\\"|\\\r?\n|[^"\r\n])*+"'
_BLANK = r"(?:[\s\ufeff]+|(?:\#|//)[^\r\n]*)*+"
_KINDS = ("dag", "digraph", "graph", "pdag", "mag", "pag")
_HEADER = rf"(?:strict\s+)?(?P<kind>{_WORD})(?:[ \t]+(?:{_WORD}|{_QUOTED}))?\s*\{{"
_OPENING = re.compile(_BLANK + _HEADER)
# Like R's dagitty(), this takes statements with no `dag { }` round them. No YAML spec starts that way.
_BARE_OPENING = re.compile(rf"{_BLANK}(?:{_WORD}|{_QUOTED}|\{{[^:{{}}]*\}})[ \t]*(?:->|<-|--|\[)")
_TOKEN = re.compile(
    rf"""{_BLANK}(?:
      (?P<word>{_WORD}) | (?P<quoted>{_QUOTED}) | (?P<arrow>[<@]?-[->@]+|[<@]-) | (?P<negative>-[0-9.]+(?:e-?[0-9]+)?)
    | (?P<symbol>[][{{}}=,;]) | (?P<end>\Z) | (?P<stray>.)
    )""",
    re.VERBOSE,
)
_FLAGS = {
    **dict.fromkeys(("exposure", "e", "source"), "exposure"),
    **dict.fromkeys(("outcome", "o", "target"), "outcome"),
    **dict.fromkeys(("latent", "l", "unobserved", "u"), "latent"),
    **dict.fromkeys(("adjusted", "a"), "adjusted"),
    **dict.fromkeys(("selected", "s"), "selected"),
}
# Attributes that say how to draw or simulate, and nothing of the graph's structure.
_NODE_HINTS = ("pos", "label", "eps")
_EDGE_HINTS = ("pos", "label", "beta", "style")
_QUOTE_FIX = 'a name with spaces or symbols goes in straight double quotes, as in "base score"'
_STRAY_FIXES = {
    '"': "close the quote on the same line",
    ",": "group names in braces, as in {a b} -> c, and end a statement with ; or a new line",
    "[": "flags follow a single name, as in T [exposure]",
    "(": 'keep only the graph, dag { ... }, with no R code round it; a name with brackets goes in "double quotes"',
    "}": "check that the braces pair up, and that each arrow has a name on both sides",
    **dict.fromkeys("→←↔>=<", "write an edge as ->, <- or <->"),
}


class _DagittyToken(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def name(self) -> str:
        quoted = self.kind == "quoted"
        text = re.sub(r'\\(")|\\\r?\n', r"\1", self.text[1:-1]) if quoted else self.text
        return unicodedata.normalize("NFC", text)


def is_dagitty(text: str) -> bool:
    return bool(_OPENING.match(text) or _BARE_OPENING.match(text))


def parse_dagitty(text: str, file: str) -> Spec:
    parser = _DagittyParser(text, file)
    parser.whole()
    causal_order(parser.places, parser.edges)
    marked = parser.marked
    for flag, other in product(("exposure", "outcome", "adjusted"), ("exposure", "latent", "selected")):
        for name in (name for name in marked[flag] if flag != other and name in marked[other]):
            raise InputError(f"{name} is marked both {flag} and {other}", "remove one mark", marked[flag][name])
    roles = {"treatment": marked["exposure"], "outcome": marked["outcome"]}
    chosen = {role: next(iter(names)) for role, names in roles.items() if len(names) == 1}
    graph = Dag(
        nodes=tuple(parser.places),
        edges=tuple(parser.edges),
        bidirected=tuple(parser.bidirected.values()),
        latent=frozenset(marked["latent"]),
        selections=tuple((name,) for name in marked["selected"]),
        selected=frozenset(marked["selected"]),
        positions=parser.positions,
        bends=parser.bends,
    )
    adjusted = marked["adjusted"]
    return Spec(
        file=file,
        graph=graph,
        places=parser.places,
        treatment=chosen.get("treatment"),
        outcome=chosen.get("outcome"),
        candidates={role: names for role, names in roles.items() if len(names) > 1},
        analysis={"adjust": SpecSetting(tuple(adjusted), next(iter(adjusted.values())))} if adjusted else {},
        labels=_usable(parser.labels),
    )


def _usable(labels: dict[str, Label]) -> dict[str, Label]:
    """dagitty takes any label. One that could not stand for its variable in a sentence leaves the name in use."""
    uses = Counter(label.text for label in labels.values())
    return {
        name: labels[name]
        for name, text in labels_within(labels, labels).items()
        if uses[text] == 1 and 0 < len(text) <= LONGEST
    }


class _DagittyParser:
    def __init__(self, text: str, file: str) -> None:
        self.text, self.file = text, file
        self.lines = [line.rstrip("\r") for line in text.split("\n")]
        self.places: dict[str, Place] = {}
        self.edges: dict[Edge, Place] = {}
        self.bidirected: dict[frozenset[str], Edge] = {}
        self.positions: dict[str, Point] = {}
        self.labels: dict[str, Label] = {}
        self.bends: dict[Link, Point] = {}
        self.marked: dict[str, dict[str, Place]] = {flag: {} for flag in _FLAGS.values()}
        self.neighbours: list[
            tuple[_DagittyToken, _DagittyToken]
        ] = []  # words that only a space divides, one of them a statement
        self.written = self.depth = 0
        self.header = _OPENING.match(text)
        self.cursor = (0, 0, 0)  # an offset, its line, and where that line starts
        self.tokens = _TOKEN.finditer(text, self.header.end() if self.header else 0)
        self.next = _DagittyToken("start", "", 0)
        self.advance()

    def advance(self) -> _DagittyToken:
        found = next(self.tokens)
        kind = str(found.lastgroup)
        self.last, self.next = self.next, _DagittyToken(kind, found[kind], found.start(kind))
        return self.last

    def take(self, symbol: str) -> bool:
        return self.next.text == symbol and bool(self.advance())

    def place(self, token: _DagittyToken) -> Place:
        # Counting on from the last place keeps a long file linear.
        offset, line, line_start = self.cursor if self.cursor[0] <= token.start else (0, 0, 0)
        line += self.text.count("\n", offset, token.start)
        line_start = max(line_start, self.text.rfind("\n", offset, token.start) + 1)
        self.cursor = (token.start, line, line_start)
        return Place(self.file, line + 1, token.start - line_start + 1, self.lines[line], len(token.text))

    def error(self, token: _DagittyToken, cause: str, fix: str) -> InputError:
        return InputError(cause, fix, self.place(token))

    def unexpected(self, fix: str | None = None) -> InputError:
        if self.next.kind == "end":
            return self.error(self.last, "the graph stops short", "finish the statement, and close every { and [")
        return self.error(
            self.next, f"unexpected {self.next.text!r}", fix or _STRAY_FIXES.get(self.next.text, _QUOTE_FIX)
        )

    def whole(self) -> None:
        if self.header and (kind := self.header["kind"]).lower() not in _KINDS[:2]:
            token = _DagittyToken("word", kind, self.header.start("kind"))
            cause = f"a {kind} leaves edges without a direction" if kind in _KINDS else f"unknown graph type {kind!r}"
            raise self.error(token, cause, "write dag { ... }, with every edge as ->, <- or <->")
        self.statements(closed=bool(self.header))
        if self.next.kind != "end":
            raise self.unexpected("the graph ends at the brace before this; keep one graph in the file")
        if not self.places:
            raise InputError("the graph is empty", "add an edge, as in dag { T -> Y }", Place(self.file))
        linked = {name for edge in (*self.edges, *self.bidirected.values()) for name in edge}
        repeats = Counter((one.text, other.text) for one, other in self.neighbours)
        for one, other in self.neighbours if linked else ():
            if repeats[one.text, other.text] > 1 or not {one.name, other.name} <= linked:
                fix = f'write "{one.text} {other.text}" for one name, or {one.text}; {other.text} for two'
                raise self.error(other, f"'{one.text} {other.text}' could be one name or two", fix)

    def statements(self, *, closed: bool) -> dict[str, None]:
        """Read to the closing brace, or to the end. Returns the names met."""
        names: dict[str, None] = {}
        was_lone = False
        while not (self.take("}") if closed else self.next.kind == "end"):
            if self.take(";") or (self.depth and self.take(",")):
                continue
            before, first = self.last, self.next
            names |= self.statement()
            lone = self.last is first
            beside = before.kind == first.kind == "word" and "\n" not in self.text[before.start : first.start]
            if beside and (lone or was_lone) and not self.depth:
                self.neighbours.append((before, first))
            was_lone = lone
        return names

    def statement(self) -> dict[str, None]:
        first = self.next
        if first.kind == "word":
            self.advance()
            if self.next.text == "=" and not self.text.startswith("=>", self.next.start):
                self.hint(first, ("bb",))
                return {}
            if self.next.text == "[" and first.text == "graph":
                self.attributes(("bb",))
                return {}
            if self.next.text == "{" and first.text in (*_KINDS, "subgraph"):
                raise self.error(first, "a second graph starts here", "keep one graph in the file")
        left = self.declared(first) if first.kind == "word" else self.operand()
        names, single = dict(left), self.last is first
        links: list[Link] = []
        while self.next.kind == "arrow":
            arrow, single = self.advance(), False
            if arrow.text not in ("->", "<-", "<->"):
                fix = "write -> or <- for a cause, or <-> for a hidden common cause"
                raise self.error(arrow, f"{arrow.text!r} is not an edge of a DAG", fix)
            place, right = self.place(arrow), self.operand()
            links += self.connect(left, arrow.text, right, place)
            names |= right
            left = right
        if self.next.text == "[":
            hints = self.attributes(_NODE_HINTS if single else _EDGE_HINTS, first.name if single else None)
            if single and "label" in hints:
                self.labels[first.name] = Label(" ".join(hints["label"].name.split()), self.place(hints["label"]))
            if "pos" in hints:
                point = as_point(hints["pos"].name, 'pos="0.5,0"', self.place(hints["pos"]))
                if single:
                    self.positions[first.name] = point
                self.bends |= dict.fromkeys(links, point)
        return names

    def operand(self) -> dict[str, None]:
        opening = self.next
        if opening.kind in ("word", "quoted"):
            return self.declared(self.advance())
        if not self.take("{"):
            raise self.unexpected()
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(opening, f"braces nest more than {MAX_NESTING} deep", "write the edges one by one")
        names = self.statements(closed=True)
        self.depth -= 1
        if not names:
            raise self.error(opening, "these braces hold no name", "name a variable, as in {a b} -> c")
        return names

    def declared(self, token: _DagittyToken) -> dict[str, None]:
        name = token.name
        if name not in self.places:
            if not name.strip(". \t"):
                raise self.error(token, f"{token.text} is not a name", "name the variable, or remove this")
            self.places[name] = self.place(token)
        return {name: None}

    def connect(self, left: dict[str, None], arrow: str, right: dict[str, None], place: Place) -> list[Link]:
        self.written += len(left) * len(right)
        if self.written > MAX_EDGES:
            raise InputError(f"the graph has more than {MAX_EDGES:,} edges", "use a smaller graph", place)
        links = []
        for one, other in product(left, right):
            if arrow != "<->":
                cause, effect = (one, other) if arrow == "->" else (other, one)
                self.edges.setdefault((cause, effect), place)
                links.append((cause, "->", effect))
            elif one == other:
                raise InputError(f"{one} <-> {one} joins a variable to itself", "remove this edge", place)
            else:
                first, second = self.bidirected.setdefault(frozenset((one, other)), (one, other))
                links.append((first, arrow, second))
        return links

    def attributes(self, hints: tuple[str, ...], node: str | None = None) -> dict[str, _DagittyToken]:
        """Read `[...]`, and return the value of each hint. Only a node takes flags."""
        values = {}
        self.advance()
        while not self.take("]"):
            if self.take(",") or self.take(";"):
                continue
            if self.next.kind not in ("word", "quoted"):
                raise self.unexpected("close the [ with a ], as in T [exposure]")
            key = self.advance()
            if key.name not in _FLAGS:
                values[key.name] = self.hint(key, hints if node is None else (*hints, *self.marked, "unobserved"))
            elif node is None or self.next.text == "=":
                fix = f"write it alone after one name, as in X [{key.name}]"
                raise self.error(key, f"{key.name} is a flag of one variable, and takes no value", fix)
            else:
                self.marked[_FLAGS[key.name]].setdefault(node, self.place(key))
        return values

    def hint(self, key: _DagittyToken, known: tuple[str, ...]) -> _DagittyToken:
        if key.name not in known:
            raise self.error(key, f"unknown attribute {key.name!r}", suggestion(key.name, known, "attributes here"))
        if not self.take("=") or self.next.kind not in ("word", "quoted", "negative"):
            raise self.error(key, f"{key.name} has no value", f'write {key.name}="..."')
        return self.advance()
