"""Which treatment values are compared with which."""

from collections.abc import Sequence

from causalcli.errors import InputError
from causalcli.expressions.values import event_label, value_label
from causalcli.words import suggestion

_CONTROLS = ("control", "placebo", "untreated")


def contrast_pairs(levels: Sequence[str], asked: tuple[str, str] | None = None) -> tuple[tuple[int, int], ...]:
    """Indexes (A, B) into the sorted `levels`: the pair that was asked for, else each level against the reference."""
    if asked is None:
        reference = reference_level(levels)
        return tuple((index, reference) for index in range(len(levels)) if index != reference)
    first, second = (_level_index(levels, label) for label in asked)
    if first == second:
        raise InputError(f"--contrast compares {levels[first]!r} with itself", "name two different treatment values")
    return ((first, second),)


def reference_level(levels: Sequence[str]) -> int:
    """The 'no' of a yes/no treatment, else a lone control arm, else the first level."""
    event = event_label(tuple(levels))
    folded = [level.casefold() for level in levels]
    controls = [index for index, level in enumerate(folded) if (level != event if event else level in _CONTROLS)]
    return controls[0] if len(controls) == 1 else 0


def _level_index(levels: Sequence[str], label: str) -> int:
    if label in levels:
        return levels.index(label)
    try:
        label = value_label(float(label))
    except ValueError:
        label = label.strip()
    matches = [index for index, level in enumerate(levels) if level.casefold() == label.casefold()]
    if len(matches) == 1:
        return matches[0]
    if label in ("0", "1") and len(levels) == 2 and event_label(tuple(levels)):
        return reference_level(levels) ^ int(label)
    raise InputError(f"the treatment never has the value {label!r}", suggestion(label, levels, "values"))
