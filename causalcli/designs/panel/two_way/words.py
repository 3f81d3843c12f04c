"""What is said of a regression with unit and period effects."""

from causalcli.designs.panel.two_way.structure import Structure
from causalcli.words import bare, counted, percent

SPECIFICATION = "specification"  # the check that uneven timing falls under


def weighting(structure: Structure) -> str:
    share, total = structure.negative_weights
    if not share:
        return "the treated rows uneven weights, though none is negative here"
    return f"{percent(share)} of the treated rows negative weight, {total:.3f} in all"


def uneven_timing(structure: Structure) -> str:
    unit, period = structure.unit.label, structure.period.label
    timing = f"the treatment switches off again in {counted(structure.lapses, 'unit')}"
    if structure.is_staggered:
        timing = f"adoption is staggered: {unit} starts treatment at {structure.starts} values of {period}"
    return (
        f"{timing}. Two-way fixed effects give {weighting(structure)}. If the effect changes with time or differs "
        "between cohorts, their estimate can be far from the average effect"
    )


def assumption(unit: str, treatment: str) -> str:
    return (
        f"This is causal if trends are parallel: had {treatment} not changed, the outcome would have changed by as "
        f"much in every {bare(unit)}."
    )
