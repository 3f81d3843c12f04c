"""The options of `heterogeneity`."""

from dataclasses import dataclass

from causalcli.options.converters import choice, real, texts
from causalcli.options.fields import option


@dataclass(frozen=True)
class Modifying:
    modifiers: tuple[str, ...] = option(
        (),
        texts,
        "TERMS",
        "What the effect may vary with. For heterogeneity, the default is the adjustment terms. "
        "A report then says who benefits.",
        repeats=True,
    )


@dataclass(frozen=True)
class Learning:
    learner: str | None = option(
        None,
        choice("auto", "forest", "boosting", "linear"),
        "NAME",
        "How each row's effect is learned: forest, boosting, linear, or auto (default), which combines several.",
    )


@dataclass(frozen=True)
class Targeting:
    cost: float = option(0.0, real(), "NUMBER", "The cost of treating one row, in the outcome's units. Default: 0.")
