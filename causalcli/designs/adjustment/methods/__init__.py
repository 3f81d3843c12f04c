"""The adjustment methods: what each supports. Its work is in the module of its name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from causalcli.design import Method
from causalcli.errors import InputError
from causalcli.options.vocabulary import CLUSTER_ERRORS, ESTIMANDS, ROW_ERRORS

if TYPE_CHECKING:
    from causalcli.analysis.prepared import Prepared
    from causalcli.analysis.truths import Truths
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.expressions.values import Floats, Mask
    from causalcli.gate.replicates import BulkReplicates
    from causalcli.graphs.advice import Judgement
    from causalcli.inference.finding import Finding
    from causalcli.inference.fit import Fit, Request
    from causalcli.question.formulas import Formulas
    from causalcli.question.graph import GraphRoles
    from causalcli.question.question import Question
    from causalcli.results.estimate import Key
    from causalcli.results.truth import Figure

ARMS = ("binary", "many-level")
ANY_TREATMENT = (*ARMS, "dose")
SAMPLING = ("cluster", "two-way", "weights")


class Ols(Method):
    name = "ols"
    summary = "least-squares adjustment"
    unadjusted_title = "least squares"
    estimands = ("variance-weighted",)
    treatments = ANY_TREATMENT
    errors = ROW_ERRORS
    accepts = (*SAMPLING, "fixed_effects", "formula")
    in_blocks = is_least_squares = shows_statsmodels = permutes = True

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.adjustment.methods.ols import fit

        return fit(data, request, errors)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        return formulas.whole

    def own_estimand(self, sample: Sample) -> str:
        """With curves or interactions, the effect is a mean of predicted contrasts over all rows."""
        return self.estimands[0] if sample.is_plain else "ate"

    def ratio_request(self, request: Request, sample: Sample) -> Request | None:
        return _standardised_ratio(request, sample)

    def statsmodels_results(self, sample: Sample, outcome: str, errors: str) -> object:
        from causalcli.models.statsmodels_results import fitted_model

        return fitted_model(sample, outcome, errors)

    def own_average(self, truths: Truths, request: Request, key: Key) -> Figure | None:
        if not truths.roles.is_plain or truths.compared.kind == "many-level":
            return None
        return truths.weighted(request, key)

    def bulk_replicates(self, sample: Sample, request: Request) -> BulkReplicates | None:
        from causalcli.designs.adjustment.checks.linear_replicates import LinearReplicates

        return LinearReplicates(sample) if sample.is_plain else None

    def can_batch(self, question: Question, covariates: int, n: int) -> bool:
        from causalcli.designs.adjustment.methods.batched_ols import can_batch

        return can_batch(question, covariates, n)

    def batched(self, runs: Prepared, request: Request, n: int, count: int) -> Floats:
        from causalcli.designs.adjustment.methods.batched_ols import batched_ols

        return batched_ols(runs, request, n, count)


class GFormula(Method):
    name = "gformula"
    summary = "outcome-model standardisation"
    estimands = ESTIMANDS
    treatments = ANY_TREATMENT
    errors: ClassVar[tuple[str, ...]] = ("sandwich",)
    accepts = (*SAMPLING, "scale", "interact", "formula")
    in_blocks = permutes = True

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.adjustment.methods.gformula import fit

        return fit(data, request, errors)

    def bulk_replicates(self, sample: Sample, request: Request) -> BulkReplicates | None:
        from causalcli.designs.adjustment.checks.standardised_replicates import standardised_replicates

        return standardised_replicates(sample, request)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        modifiers = formulas.roles.modifiers
        if modifiers is None:
            return _in_each_arm(formulas, sample)
        crossed = [f"{formulas.treatment}:{term}" for term in formulas.written(modifiers)]
        return " + ".join([formulas.whole, *crossed]) + (", logistic" if sample.binary_outcome else "")


class AbsorbedGFormula(GFormula):
    """The default's answer where the effect varies beside a category with too many levels for dummies."""

    errors = ("hc3",)
    is_least_squares = True

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.adjustment.varying import linear_by_arm

        return linear_by_arm(data, request, errors)

    def ratio_request(self, request: Request, sample: Sample) -> Request | None:
        return _standardised_ratio(request, sample)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        assert sample.category is not None
        shares = f"the treated share of each {sample.category.label}"
        return f"{formulas.whole}, linear, with an effect that varies with the terms and with {shares}"


class Ipw(Method):
    name = "ipw"
    summary = "inverse-probability weighting"
    estimands = ESTIMANDS
    treatments = ARMS
    errors = ("sandwich",)
    accepts = (*SAMPLING, "scale")
    permutes = True

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.adjustment.methods.ipw import fit

        return fit(data, request, errors)

    def fit_with_lost_rows(
        self, data: Dataset, request: Request, everyone: Sample, kept: Mask
    ) -> tuple[Fit, Floats] | None:
        from causalcli.designs.adjustment.methods.ipw import fit_with_lost_rows

        return fit_with_lost_rows(data, request, everyone, kept)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        return f"{_propensity(formulas, sample)}, for the weights"


class Aipw(Ipw):
    name = "aipw"
    summary = "doubly robust weighting"

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.adjustment.methods.aipw import fit

        return fit(data, request, errors)

    def fit_with_lost_rows(
        self, data: Dataset, request: Request, everyone: Sample, kept: Mask
    ) -> tuple[Fit, Floats] | None:
        return None

    def model(self, formulas: Formulas, sample: Sample) -> str:
        return f"{_in_each_arm(formulas, sample)}; and {super().model(formulas, sample)}"


class Matching(Method):
    name = "matching"
    summary = "nearest-neighbour propensity matching"
    estimands = ESTIMANDS[:3]
    treatments = ("binary",)
    errors = ("abadie-imbens",)
    accepts = ("scale",)
    rough = True
    invalid_checks: ClassVar[Mapping[str, str]] = {
        "bootstrap": "The bootstrap is not valid for matching (Abadie and Imbens 2008)."
    }

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.adjustment.methods.matching import fit

        return fit(data, request, errors)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        return f"{_propensity(formulas, sample)}, to match on"


class Dml(Method):
    name = "dml"
    summary = "cross-fitted boosted trees"
    estimands = ESTIMANDS[:3]
    treatments = ANY_TREATMENT
    errors = ("cross-fitted",)
    accepts = ("cluster", "weights", "scale")  # no folds keep two ways of clustering whole
    slow = rough = permutes = True
    invalid_checks: ClassVar[Mapping[str, str]] = {"specification": "dml's models are flexible already."}

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.adjustment.methods.dml import fit

        return fit(data, request, errors)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        terms = ", ".join(formulas.written(formulas.roles.adjust)) or "nothing"
        trees = f"cross-fitted boosted trees for {formulas.treatment} and for {formulas.outcome}, on {terms}"
        if sample.treatment.arms:
            return f"{trees}; one model of {formulas.outcome} serves all arms"
        return f"{trees}; the slope is variance-weighted, which is the ate if the effect is constant"

    def check_request(self, request: Request, sample: Sample) -> None:
        if sample.treatment.arms is None and request.scale != "difference":
            raise InputError(
                f"the method dml cannot honour --scale {request.scale} for a dose", "use --method gformula"
            )


class LogLinear(Method):
    """One coefficient for the treatment, on a log scale: its effect among rows with the same terms."""

    estimands = ("conditional",)
    treatments = ANY_TREATMENT
    errors = ("hc3", "hc1")

    def difference_request(self, request: Request) -> Request:
        method = Ols(self.design)
        return replace(request, method=method, estimand=method.estimands[0], scale="difference")


class Poisson(LogLinear):
    name = "poisson"
    summary = "a ratio of means or rates, for outcomes that are never negative"
    title = "Poisson regression"
    scale = "ratio"
    accepts = (*SAMPLING, "fixed_effects", "ratio-outcome")

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.adjustment.methods.poisson import fit

        return fit(data, request, errors)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        return f"{formulas.whole}, Poisson"


class Logistic(LogLinear):
    name = "logistic"
    summary = "an odds ratio, which a case-control sample gives too"
    title = "logistic regression"
    scale = "odds-ratio"
    accepts = (*SAMPLING, "fixed_effects")

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.adjustment.methods.logistic import fit

        return fit(data, request, errors)

    def find(self, data: Dataset, request: Request) -> Finding:
        from causalcli.designs.adjustment.methods.logistic import require_single_cases

        require_single_cases(data.whole("--method logistic"))
        return super().find(data, request)

    def model(self, formulas: Formulas, sample: Sample) -> str:
        from causalcli.designs.adjustment.methods.logistic import is_matched

        return f"{formulas.whole}, {'conditional ' if is_matched(sample) else ''}logistic"

    def choose(self, graph: GraphRoles) -> Sequence[str]:
        from causalcli.graphs.case_control import choose_for_odds_ratio

        return choose_for_odds_ratio(*graph.query, graph.held)

    def judge(self, graph: GraphRoles, given: Sequence[str]) -> Judgement:
        from causalcli.graphs.case_control import judge_odds_ratio

        return judge_odds_ratio(*graph.query, given)

    def is_free_of_selection(self, graph: GraphRoles, given: Sequence[str]) -> bool:
        from causalcli.graphs.case_control import is_free_of_selection

        return is_free_of_selection(*graph.query, given)


def _standardised_ratio(request: Request, sample: Sample) -> Request | None:
    """Least squares gives no means of arms, so standardisation speaks for it."""
    if sample.fixed_effects:
        return None
    se = request.se if request.se in CLUSTER_ERRORS else None
    return replace(
        request, method=GFormula(request.design), estimand="ate", scale="ratio", se=se, through_statsmodels=False
    )


def _in_each_arm(formulas: Formulas, sample: Sample) -> str:
    link = ", logistic" if sample.binary_outcome else ""
    if not formulas.roles.adjust:
        return formulas.whole + link
    if sample.treatment.arms is None:
        return f"{formulas.outcome} ~ {formulas.treatment} * {formulas.bracketed(formulas.roles.adjust)}{link}"
    return f"{formulas.of(formulas.outcome)}{link}, in each arm"


def _propensity(formulas: Formulas, sample: Sample) -> str:
    kind = "logistic" if sample.treatment.kind == "binary" else "multinomial logistic"
    return f"{formulas.of(formulas.treatment)}, {kind}"
