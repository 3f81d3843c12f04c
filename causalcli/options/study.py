"""The options of `study`."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, make_dataclass

from causalcli.errors import InputError
from causalcli.options.converters import as_list, real, steps, switch, whole
from causalcli.options.fields import converted, option
from causalcli.options.gate import Gate

Sweep = Mapping[str, object] | Iterable[str] | str | None

RUNS, SLOW_RUNS = 1000, 200


@dataclass(frozen=True)
class Study:
    runs: int | None = option(
        None,
        whole(2, 1_000_000),
        "COUNT",
        f"Data sets for each size and param. Default: {RUNS}; {SLOW_RUNS} with dml or --refute.",
    )
    power: float | None = option(None, real(0, 1), "SHARE", "Find the number of rows that gives this power.")
    refute: bool = option(False, switch, None, "Also put each data set through the checks of 'causal refute'.")


# In a study --runs counts data sets, so the gate's own is left to the spec's `analysis` block.
StudiedGate = make_dataclass(
    "StudiedGate",
    [
        (one.name, one.type, field(default=one.default, metadata=one.metadata))
        for one in fields(Gate)
        if one.name != "runs"
    ],
)


def swept_values(sweep: Sweep) -> dict[str, tuple[float, ...]]:
    """A dict of lists, or the flag's texts: `effect=0,0.2` or `effect=0:1:5`."""
    if isinstance(sweep, Mapping):
        pairs = list(sweep.items())
    else:
        pairs = [_name_and_values(str(text)) for text in ([] if sweep is None else as_list(sweep))]
    swept: dict[str, tuple[float, ...]] = {}
    for written, values in pairs:
        name = unicodedata.normalize("NFC", str(written))
        if name in swept:
            raise InputError(f"--sweep gives {name} twice", f"list its values together, as in {name}=0,0.2")
        swept[name] = converted("sweep", steps, values)
    return swept


def _name_and_values(text: str) -> tuple[str, object]:
    name, equals, values = (part.strip() for part in text.partition("="))
    if not (name and equals and values) or "=" in values:
        raise InputError(f"--sweep cannot be {text!r}", "write --sweep NAME=0,0.2, and repeat the flag for each param")
    return name.strip("`"), values
