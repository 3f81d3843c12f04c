"""A command's flags in `--help`, grouped by purpose and by design, the common ones first."""

from collections.abc import Iterable
from typing import Any

from causalcli.cli.repeats import OnceOnlyCommand
from causalcli.options.analysis import Analysis, Reading
from causalcli.options.commands import RECORDS, UNLISTED
from causalcli.options.fields import options_of
from causalcli.options.gate import Benchmarks, Gate, Grid
from causalcli.registry import DESIGNS, METHODS

_OWN = "Options"  # a command's own flags, and any that no other section has
_QUESTION = ("spec", "treatment", "outcome", "adjust", "adjust_all", "no_adjust", "formula", "latent")
_ERRORS = ("cluster", "weights", "se", "level", "seed")
_ROWS = ("where", "counts", "missing", "auxiliary", "imputations")
_FEW_FLAGS = 12  # are easier to read as one list


def _sections() -> dict[str, Iterable[str]]:
    """The options under each title. The first section that has an option shows it."""
    designs = {f"The {design.name} design": options_of(design.options) for design in DESIGNS if design.options}
    return {
        "The question": _QUESTION,
        _OWN: (),
        "Checks": options_of(Gate),
        "Hidden confounding": (*options_of(Grid), *options_of(Benchmarks)),
        "The method": [name for name in options_of(Analysis) if name not in (*_ERRORS, *_ROWS)],
        "Standard errors": _ERRORS,
        "Which rows": _ROWS,
        **designs,
        "Reading the data": options_of(Reading),
    }


def _methods() -> list[tuple[str, str]]:
    """Each method with its estimands. One that several designs offer is described by the first."""
    described: dict[str, str] = {}
    for method in METHODS:
        described.setdefault(method.name, f"{method.summary} ({', '.join(method.estimands)})")
    return list(described.items())


class GroupedCommand(OnceOnlyCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        unlisted = UNLISTED.get(self.name or "", set())
        shown = (one for one in self.get_params(ctx) if one.name not in unlisted)
        parameters = [(one, record) for one in shown if (record := one.get_help_record(ctx))]
        if len(parameters) <= _FEW_FLAGS:
            super().format_options(ctx, formatter)
            return
        sections = _sections()
        records: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Arguments", *sections)}
        for parameter, record in parameters:
            title = next((title for title, names in sections.items() if parameter.name in names), _OWN)
            is_argument = parameter.param_type_name == "argument"
            records["Arguments" if is_argument else _OWN if self._is_own(parameter.name) else title].append(record)
        if Analysis in RECORDS.get(self.name or "", ()) and "method" not in unlisted:
            records["Methods, with their estimands"] = _methods()
        for title, own in records.items():
            if own:
                with formatter.section(title):
                    formatter.write_dl(own)

    def _is_own(self, name: str | None) -> bool:
        """A study's --runs counts data sets, and is not the gate's."""
        return self.name == "study" and name == "runs"
