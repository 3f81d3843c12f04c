"""A claim about an effect, as `--expect` takes it: `revenue > 0`, `latency < 2%` or `< 0`."""

import math
import re
from dataclasses import dataclass
from typing import Any

from causalcli.options.converters import texts

_SPELLINGS = {"≥": ">=", "≤": "<=", "\N{MINUS SIGN}": "-"}
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_FORM = "write an outcome if you wish, then < or >, then one number, as in 'revenue > 0', 'latency < 2%' or '< 0'"


@dataclass(frozen=True)
class Claim:
    outcome: str | None  # as typed; None is every outcome
    operator: str  # <, <=, > or >=
    bound: float  # a lift is a fraction
    is_lift: bool = False

    def allows(self, value: float) -> bool:
        if value == self.bound:
            return self.operator.endswith("=")
        return value > self.bound if self.operator.startswith(">") else value < self.bound

    @property
    def in_words(self) -> str:
        side = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}[self.operator]
        return f"{side} {self.bound * 100:.12g}%" if self.is_lift else f"{side} {self.bound:.12g}"


def parse_claim(text: str) -> Claim:
    """The comparison is the last one, since an outcome such as I(spend > 0) may hold others. Raises ValueError."""
    at = max(map(text.rfind, "<>≤≥"))
    if at < 0:
        raise ValueError(_FORM)
    outcome, rest = text[:at].strip(), text[at:].strip().translate(str.maketrans(_SPELLINGS))
    operator = rest[:2] if rest[1:2] == "=" else rest[0]
    figure = rest[len(operator) :].removesuffix("%").strip()
    if not _NUMBER.fullmatch(figure) or not math.isfinite(float(figure)) or outcome.endswith(("=", "<", ">", "!")):
        raise ValueError(_FORM)
    is_lift = rest.endswith("%")
    return Claim(outcome or None, operator, float(figure) / 100 if is_lift else float(figure), is_lift)


def claims(value: Any) -> tuple[str, ...]:
    """Checked, and kept as they were typed."""
    given = tuple(dict.fromkeys(texts(value)))
    for text in given:
        parse_claim(text)
    return given
