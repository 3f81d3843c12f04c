"""`NAME=VALUE` flags, such as `--set` and `--do`, which are dicts in Python."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from causalcli.errors import InputError
from causalcli.options.converters import as_list, split_list

Assignments = Mapping[str, object] | Iterable[str] | str | None

_ASSIGNMENT = re.compile(r"\s*(?:`((?:[^`]|``)+)`|([^=]*[^=<>!\s]))\s*=(?!=)\s*(\S.*)", re.DOTALL)


def assignments(flag: str, given: Assignments, example: str) -> dict[str, object]:
    """A dict as it is, or the flag's texts: repeated, comma-separated or both."""
    if isinstance(given, Mapping):
        return {unicodedata.normalize("NFC", str(name)): value for name, value in given.items()}
    values: dict[str, object] = {}
    texts = [] if given is None else as_list(given)
    for item in (item for text in texts for item in split_list(str(text)) or [""]):
        found = _ASSIGNMENT.fullmatch(unicodedata.normalize("NFC", item))
        if found is None:
            raise InputError(f"{flag} cannot be {item!r}", f"write NAME=VALUE, as in {flag} {example}")
        name = found[2] or found[1].replace("``", "`")
        if name in values:
            raise InputError(f"{flag} gives {name} twice", "keep one")
        values[name] = found[3]
    return values
