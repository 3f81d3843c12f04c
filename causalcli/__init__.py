"""Simulate, identify, estimate and refute causal effects. Each `causal` command is a function here."""

from importlib import import_module
from typing import TYPE_CHECKING

from causalcli.errors import CausalError, InputError, NotEstimableError

if TYPE_CHECKING:
    from causalcli.api.counterfactual import counterfactual
    from causalcli.api.estimate import estimate
    from causalcli.api.fit import fit
    from causalcli.api.graph import graph
    from causalcli.api.heterogeneity import heterogeneity
    from causalcli.api.identify import identify
    from causalcli.api.init import init
    from causalcli.api.refute import refute
    from causalcli.api.report import report
    from causalcli.api.sensitivity import sensitivity
    from causalcli.api.simulate import simulate
    from causalcli.api.study import study
    from causalcli.api.truth import truth

__version__ = "0.2.0"
__all__ = [
    "CausalError",
    "InputError",
    "NotEstimableError",
    "counterfactual",
    "estimate",
    "fit",
    "graph",
    "heterogeneity",
    "identify",
    "init",
    "refute",
    "report",
    "sensitivity",
    "simulate",
    "study",
    "truth",
]


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        # Each function is imported on first use, so a command pays only for the libraries it needs.
        if name not in __all__:
            raise AttributeError(f"module 'causalcli' has no attribute {name!r}")
        return getattr(import_module(f"causalcli.api.{name}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
