"""Names in edge lines that are probably slips. Each would make a new variable, and leave a back-door path unseen."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from causalcli.errors import InputError
from causalcli.spec.document import Scalar
from causalcli.words import listed

_JOINS = re.compile(r" and |[ +&/]+")
_REMARK = re.compile(r" ?(?:\[|//|#)| \(")
_OR_DECLARE = "if it is a variable of its own, list it under 'variables'"


def refuse_slips(doubtful: Iterable[Scalar], variables: Collection[str]) -> None:
    """`doubtful` are the names that are neither declared nor in backticks."""
    spellings: dict[str, list[str]] = {}
    for name in variables:
        spellings.setdefault(_folded(name), []).append(name)
    for written in doubtful:
        name = written.text
        first = spellings[_folded(name)][0]
        if first != name:
            cause = f"{name!r} and {first!r} would be two variables"
            raise InputError(cause, f"did you mean {first!r}? If not, list both under 'variables'", written.place)
        parts = _JOINS.split(" ".join(name.split()))
        if len(parts) > 1 and all(part in variables for part in parts):
            cause = f"{name!r} would be one new variable, not {listed(parts)}"
            raise InputError(cause, f"write {', '.join(parts)}; {_OR_DECLARE}", written.place)
        bare, *remarks = _REMARK.split(" ".join(name.split()))
        if remarks and bare in variables:
            fix = f"start a comment with ' #', and put a hidden variable under 'latent'; {_OR_DECLARE}"
            raise InputError(f"{name!r} would be a new variable, not {bare}", fix, written.place)


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
