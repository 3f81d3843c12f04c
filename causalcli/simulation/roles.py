"""Which variables of a spec are the treatment and the outcome, when there are no data to ask."""

import unicodedata

from causalcli.errors import InputError
from causalcli.options.fields import text
from causalcli.options.usual_names import usual_name
from causalcli.spec.model import Spec
from causalcli.words import listed, suggestion


def treatment_and_outcome(spec: Spec, treatment: str | None = None, outcome: str | None = None) -> tuple[str, str]:
    """Those given, else the spec's, else T and Y, else variables called treatment and outcome."""
    found = _named(spec, "treatment", treatment, spec.treatment), _named(spec, "outcome", outcome, spec.outcome)
    if found[0] == found[1]:
        raise InputError(f"{found[0]} is both the treatment and the outcome", "name two variables")
    return found


def _named(spec: Spec, role: str, given: str | None, declared: str | None) -> str:
    nodes = spec.graph.nodes
    setting = text(spec.analysis[role].value) if role in spec.analysis else None
    name = given or (setting if setting in nodes else declared or setting) or usual_name(role, nodes)
    if name is None:
        raise InputError(f"{spec.file} names no {role}", f"add '{role}: NAME'; the variables are {listed(nodes)}")
    name = unicodedata.normalize("NFC", str(name))
    if name not in nodes:
        raise InputError(f"the {role} {name!r} is not a variable of {spec.file}", suggestion(name, nodes, "variables"))
    return name
