"""A spec's `labels`: what its columns are called in sentences and pictures."""

from collections.abc import Container, Mapping, Sequence

from causalcli.errors import InputError
from causalcli.expressions.terms import Find, parse_outcome
from causalcli.spec.document import Item
from causalcli.spec.model import Label
from causalcli.spec.shapes import as_entries, as_scalar, is_null
from causalcli.words import suggestion

LONGEST = 200


def read_labels(item: Item | None) -> dict[str, Label]:
    labels: dict[str, Label] = {}
    owners: dict[str, str] = {}
    for name, (key, value) in as_entries(item, "labels", "qsmk: quitting smoking").items():
        written = as_scalar(value, f"the label of {name}")
        text = " ".join(written.text.split())
        if not text or is_null(written):
            raise InputError(f"{name} has no label", "give it a few words, or remove the line", key.place)
        if written.plain and (text.lower() in ("true", "false") or not any(map(str.isalpha, text))):
            fix = "describe the column in words, or put this in quotes"
            raise InputError(f"the label of {name} must be text, not {text}", fix, written.place)
        if len(text) > LONGEST:
            cause = f"the label of {name} has more than {LONGEST} characters"
            raise InputError(cause, "shorten it; the spec's 'description' takes longer text", key.place)
        if owners.setdefault(text, name) != name:
            raise InputError(f"{owners[text]} and {name} have the same label", "tell them apart", written.place)
        labels[name] = Label(text, key.place)
    return labels


def labels_by_term(labels: Mapping[str, Label], find: Find, known: Sequence[str], kind: str) -> dict[str, str]:
    """Each label, under the exact name of its column, or under its term. `kind` says what the `known` names are."""
    found = {}
    for name, label in labels.items():
        term = _term(name, find)
        if term is None:
            cause = f"{name!r} has a label, and is not one of the {kind}"
            raise InputError(cause, suggestion(name, known, kind), label.place)
        found[term] = label.text
    return found


def labels_within(labels: Mapping[str, Label], variables: Container[str]) -> dict[str, str]:
    """Those that a spec with only these variables can have."""
    return {name: label.text for name, label in labels.items() if _term(name, among(variables))}


def among(variables: Container[str]) -> Find:
    return lambda name: name if name in variables else None


def _term(name: str, find: Find) -> str | None:
    try:
        return parse_outcome(name, find, (), "labels").label
    except InputError:
        return None
