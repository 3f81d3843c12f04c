"""What each estimation method supports. Validation, `--help` and the docs all read this one table."""

from dataclasses import dataclass

ESTIMANDS = ("ate", "att", "atc", "ato")
SCALES = ("difference", "ratio", "odds-ratio")
ROW_ERRORS = ("hc3", "hc1", "classical")
CLUSTER_ERRORS = ("cr1", "jackknife")


@dataclass(frozen=True)
class Method:
    summary: str
    estimands: tuple[str, ...]  # the first is the method's own
    treatments: tuple[str, ...]  # of: binary, many-level, dose
    errors: tuple[str, ...]  # without clusters; the first is the default
    accepts: tuple[
        str, ...
    ]  # options that not every method takes; `formula` is a curve or interaction of the treatment
    needs: str | None = None
    runs: int = 100  # replicates of each resampling check, by default
    rough: bool = False  # the estimate jumps with small changes to the data, by as much as its replicates do


_ANY, _ARMS = ("binary", "many-level", "dose"), ("binary", "many-level")
_SURVEY = ("cluster", "weights")

METHODS = {
    "ols": Method(
        "least-squares adjustment", ("variance-weighted",), _ANY, ROW_ERRORS, (*_SURVEY, "fixed_effects", "formula")
    ),
    "gformula": Method(
        "outcome-model standardisation", ESTIMANDS, _ANY, ("sandwich",), (*_SURVEY, "scale", "interact", "formula")
    ),
    "ipw": Method("inverse-probability weighting", ESTIMANDS, _ARMS, ("sandwich",), (*_SURVEY, "scale")),
    "aipw": Method("doubly robust weighting", ESTIMANDS, _ARMS, ("sandwich",), (*_SURVEY, "scale")),
    "matching": Method(
        "nearest-neighbour propensity matching", ESTIMANDS[:3], ("binary",), ("abadie-imbens",), ("scale",), rough=True
    ),
    "dml": Method(
        "cross-fitted boosted trees", ESTIMANDS[:3], _ANY, ("cross-fitted",), (*_SURVEY, "scale"), runs=10, rough=True
    ),
    "iv": Method(
        "two-stage least squares",
        ("late",),
        ("binary", "dose"),
        ROW_ERRORS,
        (*_SURVEY, "fixed_effects", "instrument"),
        needs="instrument",
    ),
    "frontdoor": Method(
        "through the mediators", ("ate",), ("binary", "dose"), ("sandwich",), (*_SURVEY, "mediator"), needs="mediator"
    ),
}
