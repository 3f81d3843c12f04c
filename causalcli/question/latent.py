"""Variables of a graph that were not measured."""

import difflib
import shlex
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from causalcli.errors import InputError
from causalcli.options.analysis import Analysis
from causalcli.options.converters import split_list
from causalcli.options.fields import Settings
from causalcli.spec.model import Spec
from causalcli.words import listed, suggestion

AnySpec = TypeVar("AnySpec", Spec, Spec | None)


def with_latent(spec: AnySpec, settings: Settings) -> AnySpec:
    """With the variables that --latent names marked as such."""
    items = settings.of(Analysis).latent
    if not items:
        return spec
    if spec is None or not spec.graph.nodes:
        raise InputError("--latent marks variables of a graph, and there is none", "give the graph with --spec")
    nodes = spec.graph.nodes
    names = [name for item in items for name in split_list(unicodedata.normalize("NFC", item), nodes.__contains__)]
    for name in names:
        if name not in nodes:
            raise InputError(f"--latent: the graph has no variable {name!r}", suggestion(name, nodes, "variables"))
    return replace(spec, graph=replace(spec.graph, latent=spec.graph.latent.union(names)))


def absent_variables(spec: Spec, absent: Sequence[str], columns: Sequence[str]) -> InputError:
    """All at once, with the flag that would mark them."""
    marking, place = f"--latent {shlex.quote(','.join(absent))}", spec.places.get(absent[0])
    if len(absent) == 1:
        hint = suggestion(absent[0], columns, "columns")
        fix = f"if it was not measured, list it as latent or add {marking}; otherwise, {hint}"
        return InputError(f"the variable {absent[0]!r} is not a column of the data", fix, place)
    spare = [column for column in columns if column not in spec.graph.nodes]
    near = [f"{name!r} for {match!r}" for name in absent[:20] for match in difflib.get_close_matches(name, spare, n=1)]
    hint = f"did you write {listed(near, 'or')}? " if near else ""
    cause = f"the variables {listed(map(repr, absent), limit=len(absent))} are not columns of the data"
    return InputError(cause, f"{hint}{'If' if hint else 'if'} they were not measured, add {marking}", place)
