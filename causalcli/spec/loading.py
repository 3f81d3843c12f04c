"""A spec file to a checked `Spec`."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from causalcli.errors import InputError, Place, naming
from causalcli.expressions.parser import parse
from causalcli.expressions.syntax import Expression
from causalcli.files import FilePath
from causalcli.graphs.dag import Dag
from causalcli.options.converters import SEED, real, split_list, whole
from causalcli.options.fields import SpecSetting, converted
from causalcli.options.settings import SETTINGS
from causalcli.spec.bundled import bundled_specs
from causalcli.spec.dagitty import is_dagitty, parse_dagitty
from causalcli.spec.document import MAX_SIZE, Entries, Item, Items, Scalar, read_document
from causalcli.spec.edges import read_edges
from causalcli.spec.labels import among, labels_by_term, read_labels
from causalcli.spec.language import check_function, group_sizes, parents_in
from causalcli.spec.model import Spec
from causalcli.spec.positions import with_positions
from causalcli.spec.shapes import as_entries, as_scalar, as_scalars, as_value, is_blank, is_null, part_of
from causalcli.spec.structure import directed_edges
from causalcli.words import suggestion

KEYS = (
    *("name", "description", "params", "variables", "edges", "positions", "latent", "treatment", "outcome"),
    *("n", "seed", "data", "analysis", "select", "missing", "labels"),
)
MAX_VARIABLES = 100_000
ROWS = whole(1, 10**12)

_START = "a spec has 'variables' or 'edges'; 'causal init' writes an example"


def load_spec(spec: FilePath | Spec) -> Spec:
    """Read YAML or dagitty text. A `Spec` passes through."""
    if isinstance(spec, Spec):
        return spec
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"the spec is a {type(spec).__name__}", "give the path of a YAML or dagitty file")
    file = os.path.expanduser(spec)  # noqa: PTH111  (Path's own raises on a name such as ~draft.yaml)
    if "\n" in file or "\0" in file:
        raise InputError("the spec is text, not the name of a file", "write it to a file, and give that path")
    with naming([file]):
        text = _read(file)
        return parse_dagitty(text, file) if is_dagitty(text) else parse_spec(text, file)


def _read(file: str) -> str:
    try:
        with Path(file).open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_SIZE + 1)
    except UnicodeError:
        raise InputError(f"the spec {file} is not UTF-8 text", "give a YAML or dagitty file saved as UTF-8") from None
    except OSError as error:
        example = Path(file).stem
        fix = f"'causal init {example}' writes that example to causal.yaml" if example in bundled_specs() else None
        raise InputError(f"cannot read the spec {file}: {error.strerror}", fix or "check the path") from None
    if len(text) > MAX_SIZE:
        raise InputError(f"{file} is too large for a spec: over {MAX_SIZE:,} characters", "is it the data file?")
    return text


def parse_spec(text: str, file: str) -> Spec:
    """YAML text as a spec. `file` names it in errors, and is what `data` is relative to."""
    keys = _top_level(read_document(text, file), file)
    declared = as_entries(keys.get("variables"), "variables", "W: normal(0, 1)")
    written = read_edges(keys.get("edges"), declared)
    places = {name: key.place for name, (key, _) in declared.items()}
    places |= {name: place for name, place in written.nodes.items() if name not in places}
    if len(places) > MAX_VARIABLES:
        raise InputError(f"the spec has more than {MAX_VARIABLES:,} variables", "use a smaller graph", Place(file))
    params = _params(keys.get("params"), places)
    if "null" not in places and "null" not in params:
        keys = {key: item for key, item in keys.items() if not is_null(item)}
        declared = {name: entry for name, entry in declared.items() if not is_null(entry[1])}

    functions = {name: _expression(item, name) for name, (_, item) in declared.items() if not is_blank(item)}
    latent = frozenset(_variable(name, places) for name in _names(keys.get("latent"), places))
    missing = _missing(keys.get("missing"), places, latent)
    select = _expression(keys["select"], "select") if "select" in keys else None
    groups = group_sizes(functions)
    for function in (*functions.values(), *missing.values(), *filter(None, [select])):
        check_function(function, places, params, groups)
    selected_on = tuple(parents_in(select, places, groups)) if select else ()
    gaps = tuple((name, causes) for name in missing if (causes := tuple(parents_in(missing[name], places, groups))))
    edges = directed_edges(places, functions, written)
    selections = (selected_on,) if selected_on else ()
    graph = Dag(tuple(places), edges, tuple(written.bidirected), latent, selections, missing=gaps)
    treatment, outcome = _roles(keys, places, latent)
    words = {key: as_scalar(keys[key], key).text for key in ("name", "description", "data") if key in keys}
    labels = read_labels(keys.get("labels"))
    if functions and "data" not in words:  # otherwise a label may be for a column that is not in the graph
        labels_by_term(labels, among(places), list(places), "variables")
    return Spec(
        file,
        with_positions(graph, keys.get("positions")),
        places,
        functions,
        params,
        treatment,
        outcome,
        name=words.get("name"),
        description=words.get("description"),
        n=as_value(keys["n"], "n", ROWS) if "n" in keys else None,
        seed=as_value(keys["seed"], "seed", SEED) if "seed" in keys else None,
        data=Path(file).parent / os.path.expanduser(words["data"]) if "data" in words else None,  # noqa: PTH111
        analysis=_analysis(keys.get("analysis")),
        select=select,
        missing=missing,
        labels=labels,
    )


def _top_level(root: Item | None, file: str) -> dict[str, Item]:
    if root is None or (isinstance(root, Entries) and not root.entries):
        raise InputError(f"the spec {file} is empty", _START)
    if not isinstance(root, Entries):
        has_arrow = "->" in (root.place.source or "")
        fix = "start with a line 'edges:', and write each edge below it as '- A -> B'" if has_arrow else _START
        raise InputError(f"{file} is not a spec: it has no 'key: value' entries", fix, root.place)
    for name, (key, item) in root.entries.items():
        if name not in KEYS:
            fix = suggestion(name, KEYS, "keys")
            if name.replace("-", "_") in SETTINGS:
                fix = "put it under 'analysis:'"
            elif isinstance(item, Scalar) and "(" in item.text and not fix.startswith("did"):
                fix = "a variable is indented under 'variables:'"
            raise InputError(f"unknown key {name!r}", fix, key.place)
    takes_names = ("latent", "treatment", "outcome", "select", "name", "description")
    return {
        name: item
        for name, (_, item) in root.entries.items()
        if not is_blank(item) and (name in takes_names or not is_null(item))
    }


def _expression(item: Item, what: str) -> Expression:
    scalar = as_scalar(item, what)
    return parse(scalar.text, scalar.place)


def _params(item: Item | None, variables: Collection[str]) -> dict[str, float]:
    params = {}
    for name, (key, value) in as_entries(item, "params", "effect: 0.5").items():
        if name in variables:
            raise InputError(f"{name!r} is both a param and a variable", "rename one of them", key.place)
        params[name] = as_value(value, f"the param {name}", real())
    return params


def _names(item: Item | None, variables: Collection[str]) -> list[Scalar]:
    if item is not None and is_null(item) and "null" not in variables:
        return []
    return [
        part_of(scalar, name, scalar.text.find(name))
        for scalar in as_scalars(item, "latent")
        for name in split_list(scalar.text, variables.__contains__)
    ]


def _variable(written: Scalar, variables: Collection[str]) -> str:
    for name in (written.text, written.text.strip("`")):
        if name in variables:
            return name
    fix = suggestion(written.text, variables, "variables")
    raise InputError(f"unknown variable {written.text!r}", fix, written.place)


def _missing(item: Item | None, variables: Collection[str], latent: Collection[str]) -> dict[str, Expression]:
    chances = {}
    for key, value in as_entries(item, "missing", "Y: 0.1").values():
        name = _variable(key, variables)
        if name in latent:
            raise InputError(f"{name} is latent, so it has no cells to leave blank", "remove this line", key.place)
        chances[name] = _expression(value, f"the chance that {name} is missing")
    return chances


def _roles(keys: Mapping[str, Item], variables: Collection[str], latent: Collection[str]) -> list[str | None]:
    """The treatment and the outcome. A spec with no graph may name any column."""
    names: list[str | None] = []
    for role in ("treatment", "outcome"):
        if role not in keys:
            names.append(None)
            continue
        written = as_scalar(keys[role], role)
        name = _variable(written, variables) if variables else written.text
        if name in latent:
            raise InputError(f"the {role} {name} is latent", "name an observed variable", written.place)
        if name in names:
            raise InputError(f"{name} is both the treatment and the outcome", "name two variables", written.place)
        names.append(name)
    return names


def _analysis(item: Item | None) -> dict[str, SpecSetting]:
    settings = {}
    for name, (key, value) in as_entries(item, "analysis", "adjust: [W]").items():
        if name not in SETTINGS:
            raise InputError(f"unknown analysis setting {name!r}", suggestion(name, SETTINGS, "settings"), key.place)
        if is_blank(value):
            raise InputError(f"{name} has no value", "give it one, or remove the line", key.place)
        items = tuple(scalar.text for scalar in as_scalars(value, name))
        settings[name] = SpecSetting(items if isinstance(value, Items) else items[0], value.place)
        converted(name, SETTINGS[name].convert, settings[name].value, value.place)
    return settings
