"""Small pieces of English that messages share."""

import difflib
import re
from collections.abc import Iterable, Mapping

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# GitHub Actions obeys a line that starts with `::`. It, Azure Pipelines and TeamCity obey `##...[` anywhere.
_LOG_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?:vso|teamcity)?(?=\[)", re.MULTILINE | re.IGNORECASE)


def printable(text: str) -> str:
    """One line, with control characters spelt out: a user's text cannot drive a terminal, or break XML."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """For text whose line breaks are meant."""
    return "\n".join(map(printable, text.split("\n")))


def inert(lines: str) -> str:
    """Finished lines, with a backslash in anything that a CI service would take from its log as a command."""
    return _LOG_COMMAND.sub(r"\g<0>\\", lines)


def plural(noun: str, count: int) -> str:
    """The noun as it goes with `count`, for nouns that take an s."""
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str, irregular: str | None = None) -> str:
    return f"{count:,} {irregular if irregular and count != 1 else plural(noun, count)}"


def listed(items: Iterable[str], conjunction: str = "and", limit: int = 12) -> str:
    """`a, b and c`; past `limit`, the rest are counted."""
    words = list(items)
    if len(words) > limit:
        words[limit:] = [f"{len(words) - limit:,} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def bare(name: str) -> str:
    """Without its article, so that it can follow a word such as "whose" or "mean"."""
    return re.sub(r"^(?:the|an?) (?=\S)", "", name)


def sentence(clause: str) -> str:
    """With a full stop, and a capital unless it starts with a name."""
    first = clause.split(" ", 1)[0]
    start = (
        clause[0].upper()
        if first in ("a", "an", "the", "no", "nothing", "adjusting", "it", "this", "there")
        else clause[0]
    )
    stop = "" if clause.endswith((".", "?")) else "."
    return start + clause[1:] + stop


def suggestion(name: str, known: Iterable[str], kind: str = "choices") -> str:
    """The fix for an unknown name: its near matches, or else what there is."""
    names = list(known)
    by_folded = {candidate.casefold(): candidate for candidate in names}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=3)
    if close:
        return f"did you mean {listed((repr(by_folded[match]) for match in close), 'or')}?"
    return f"the {kind} are {listed(names, limit=20)}" if names else f"there are no {kind}"


def number(value: float | None, digits: int = 4) -> str:
    """A figure for people: `digits` significant ones, with an exponent only when very large or small."""
    if value is None or value != value:
        return "n/a"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}"


def p_value(value: float | None) -> str:
    if value is None or value != value:
        return "n/a"
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.0%}" if share == 0 or 0.095 <= share <= 0.995 or share == 1 else f"{share:.1%}"


def shares_of_arms(treatment: str, shares: Mapping[str, float]) -> str:
    """Such as "8% of the rows with T = 0 and 1% of the rows with T = 1"."""
    return listed((f"{percent(share)} of the rows with {treatment} = {arm}" for arm, share in shares.items()), limit=6)
