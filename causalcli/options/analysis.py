"""The analysis record: the question, and how to answer it."""

from dataclasses import dataclass

from causalcli.errors import InputError
from causalcli.options.converters import SEED, choice, each, pair, real, switch, text, texts, whole
from causalcli.options.fields import option
from causalcli.options.vocabulary import CLUSTER_ERRORS, ESTIMANDS, ROW_ERRORS, SCALES
from causalcli.registry import METHODS

REPAIRS = ("weight", "impute")  # the rules for missing values that make up for them

_METHOD_NAMES = tuple(dict.fromkeys(one.name for one in METHODS))


@dataclass(frozen=True)
class Reading:
    """How a data file is read."""

    na: tuple[str, ...] = option((), each(text), "TEXT", "More cell values that mean 'missing'.", repeats=True)
    sheet: str | None = option(None, text, "NAME", "The sheet of a workbook.")
    encoding: str | None = option(None, text, "NAME", "The text encoding, if it is not UTF-8.")


@dataclass(frozen=True)
class Analysis:
    treatment: str | None = option(
        None, text, "TERM", "The treatment. Default: the spec's, else T, else treatment.", short="-t"
    )
    outcome: tuple[str, ...] = option(
        (),
        texts,
        "TERMS",
        "One outcome or several. Default: the spec's, else Y, else outcome.",
        short="-y",
        repeats=True,
    )
    adjust: tuple[str, ...] | None = option(
        None,
        texts,
        "TERMS",
        "What to adjust for: W, log(income), I(age**2), C(region), bs(age, df=4), age:sex.",
        short="-a",
        repeats=True,
        group="adjustment",
    )
    adjust_all: bool = option(False, switch, None, "Adjust for every column with no other role.", group="adjustment")
    no_adjust: bool = option(False, switch, None, "Adjust for nothing.", group="adjustment")
    formula: str | None = option(None, text, "FORMULA", "The whole model, as in 'Y ~ T + W'.", group="adjustment")
    method: tuple[str, ...] = option(
        (),
        each(choice(*_METHOD_NAMES)),
        "NAMES",
        f"One or several of {', '.join(_METHOD_NAMES)}. Default: ols, or the design's own.",
        repeats=True,
    )
    estimand: str | None = option(
        None, choice(*ESTIMANDS), "NAME", "Whose effect: ate (everyone), att (treated), atc (controls), ato (overlap)."
    )
    scale: str | None = option(
        None, choice(*SCALES), "NAME", "difference (default), ratio (or risk-ratio), lift (ratio - 1) or odds-ratio."
    )
    baseline: str | None = option(None, text, "LABEL", "The arm that the others are compared with.", group="arms")
    contrast: tuple[str, str] | None = option(None, pair, "A,B", "Compare treatment value A with B.", group="arms")
    interact: tuple[str, ...] = option(
        (), texts, "TERMS", "For gformula, the terms that modify the effect, or all (default) or none.", repeats=True
    )
    by: str | None = option(None, text, "COLUMN", "The effect in each subgroup, with a test that they differ.")
    cluster: tuple[str, ...] = option(
        (),
        texts,
        "COLUMNS",
        "Rows that share a value are not independent. Two columns cluster both ways.",
        repeats=True,
    )
    fixed_effects: tuple[str, ...] = option(
        (),
        texts,
        "COLUMNS",
        "Give each group its own constant; a:b means each pair. Errors cluster by the first that is not a period.",
        repeats=True,
    )
    weights: str | None = option(None, text, "COLUMN", "Sampling weights.")
    counts: str | None = option(None, text, "COLUMN", "Each row stands for this many identical rows.")
    where: str | None = option(None, text, "EXPR", """Use only these rows, as in 'age >= 18 and day < "2021-01-01"'.""")
    se: str | None = option(
        None,
        choice(*ROW_ERRORS, *CLUSTER_ERRORS),
        "KIND",
        "hc3 (default), hc1 or classical; with clusters, cr1 or jackknife (the default below 50 clusters).",
    )
    level: float = option(0.95, real(0, 1), "SHARE", "The confidence level. Default: 0.95.")
    seed: int = option(0, SEED, "INTEGER", "Fixes every random choice. Default: 0.")
    missing: str = option(
        "drop",
        choice("drop", "error", *REPAIRS),
        "RULE",
        "For incomplete rows: drop (default), error, weight (for missing outcomes) or impute.",
    )
    auxiliary: tuple[str, ...] = option(
        (), texts, "TERMS", "For --missing weight or impute: more predictors, not adjusted for.", repeats=True
    )
    imputations: int | None = option(None, whole(2, 1000), "COUNT", "For --missing impute. Default: 20 to 50.")
    latent: tuple[str, ...] = option((), texts, "NAMES", "Variables of the graph that were not measured.", repeats=True)

    def __post_init__(self) -> None:
        """A lift is estimated as a ratio, and only reported as a lift. So no method ever meets that scale."""
        if self.baseline is not None and self.contrast is not None:
            raise InputError("--baseline and --contrast both say which arms are compared", "give one of them")
        vars(self)["typed_scale"] = self.scale
        if self.scale in ("lift", "risk-ratio"):
            vars(self)["scale"] = "ratio"

    @property
    def repairs_gaps(self) -> bool:
        return self.missing in REPAIRS

    @property
    def is_lift(self) -> bool:
        return bool(vars(self)["typed_scale"] == "lift")

    @property
    def reported_scale(self) -> str:
        return "lift" if self.is_lift else self.scale or "difference"
