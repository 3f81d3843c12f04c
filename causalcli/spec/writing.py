"""Text as YAML that reads back as the same text."""

import json
import re
from collections.abc import Mapping, Sequence

from causalcli.expressions.parser import in_backticks

_PLAIN = re.compile(r"(?:\w|-[\w(.]|\()(?:[^\x00-\x1f\x7f-\xa0\u2028\u2029\ufeff-\uffff:#])*(?<!\s)")


def yaml_text(text: str) -> str:
    """Quoted only where a block's key or value has to be."""
    if _PLAIN.fullmatch(text) and text != "null":
        return text
    return _quoted(text)


def in_quotes(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _quoted(text: str) -> str:
    if text.isprintable():
        return in_quotes(text)
    return "".join(
        letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in json.dumps(text, ensure_ascii=False)
    )


def edge_name(name: str) -> str:
    """A name as it is written in an edge line."""
    return name if re.fullmatch(r"\w+(?:[ .-]\w+)*", name) else in_backticks(name)


def settings_lines(settings: Mapping[str, str | Sequence[str]]) -> list[str]:
    """An `analysis` block; nothing if there are no settings."""
    lines = ["analysis:"] if settings else []
    for name, value in settings.items():
        if isinstance(value, str):
            lines.append(f"  {name}: {yaml_text(value)}")
        else:
            lines += [f"  {name}:{'' if value else ' []'}", *(f"    - {yaml_text(item)}" for item in value)]
    return lines


def labels_lines(labels: Mapping[str, str]) -> list[str]:
    """A `labels` block; nothing if there are none. Each is quoted, so that one like 1982 is still text."""
    lines = [f"  {yaml_text(name)}: {_quoted(text)}" for name, text in labels.items()]
    return ["labels:", *lines] if lines else []
