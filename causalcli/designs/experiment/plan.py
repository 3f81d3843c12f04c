"""The planned shares, as `--split` takes them: `equal`, or `control=80,new=20`."""

import math
import re
from collections.abc import Mapping
from typing import Any

from causalcli.options.converters import texts

EQUAL = "equal"
_SHARE = re.compile(r"([^=]+)=\s*([0-9.eE+-]+)\s*%?\s*(?:,|$)")
_FORM = "write equal, or each arm with its share, as in 'control=80,new=20'"


def planned_split(value: Any) -> str:
    """Checked, and kept as text. Python may give a dict of shares."""
    items = [f"{arm}={share}" for arm, share in value.items()] if isinstance(value, Mapping) else texts(value)
    text = ",".join(items).strip()
    if text.lower() == EQUAL:
        return EQUAL
    shares(text)
    return text


def shares(text: str) -> dict[str, float]:
    """By label, adding up to 1. Raises ValueError."""
    parts: dict[str, float] = {}
    start = 0
    while start < len(text):
        found = _SHARE.match(text, start)
        try:
            label, part = (found[1].strip(), float(found[2])) if found else ("", math.nan)
        except ValueError:
            raise ValueError(_FORM) from None
        if not found or not label:
            raise ValueError(_FORM)
        if not 1e-12 <= part <= 1e12:
            raise ValueError("each arm's share must be above 0")
        if label in parts:
            raise ValueError(f"it gives {label} twice")
        parts[label], start = part, found.end()
    if len(parts) < 2:
        raise ValueError(_FORM)
    return {label: part / sum(parts.values()) for label, part in parts.items()}
