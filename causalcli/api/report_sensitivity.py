"""The sensitivity analysis in a report, which may hold many effects, or none that can have one."""

from contextlib import suppress

from causalcli.analysis.missing.tipping import with_tipping_points
from causalcli.analysis.sensitivity import sensitivity_of
from causalcli.api.inputs import Analysed, Inputs
from causalcli.design import Method
from causalcli.errors import InputError, NotEstimableError
from causalcli.options.fields import flag, options_of
from causalcli.options.gate import Benchmarks, Grid
from causalcli.results.sensitivity import SensitivityResult
from causalcli.words import listed, sentence

_MOST_ASSESSED = 3


class Assessor:
    """Made before the rows are read, so that a flag that cannot be honoured is refused at once."""

    def __init__(self, inputs: Inputs, *, plot: bool) -> None:
        self.header, question = inputs.header, inputs.questions[0]
        options = (*options_of(Benchmarks), *options_of(Grid))
        self.flags = [flag(name) for name in options if inputs.settings.given.get(name) is not None]
        if plot:
            self.flags.append("--plot")
        # One method is assessed: the first that can be, and that the graph accepts.
        self.method = min(
            question.methods, key=lambda one: (not sensitivity_of(one.design), one.name in question.objections)
        )
        if analysis := sensitivity_of(self.method.design):
            for each in inputs.questions:
                analysis.check(each, self.header)
        elif self.flags:
            self._without(self._hindrance(self.method))

    def _hindrance(self, method: Method) -> InputError:
        try:
            method.design.sensitivity()
        except InputError as error:
            return error
        return InputError("the arms do not overlap at all", "use --method ols, or leave out the flag")

    def _without(self, hindrance: InputError) -> tuple[tuple[SensitivityResult, ...], str]:
        if self.flags:
            raise InputError(f"{listed(self.flags)} cannot be honoured: {hindrance.cause}", hindrance.fix)
        return (), f"There is no sensitivity analysis: {hindrance.cause}."

    def assessed(self, analysed: Analysed) -> tuple[tuple[SensitivityResult, ...], str | None]:
        """Also a note on what they leave out."""
        result, first = analysed.result, analysed.by_outcome[0]
        method = first.answer if first.superseded else self.method
        analysis = sensitivity_of(method.design)
        if analysis is None:
            return self._without(self._hindrance(method))
        effects = [
            (findings.prepared, finding, index)
            for findings in analysed.by_outcome
            for finding in findings.judged
            if finding.method.name == method.name
            for index in analysis.assessed(finding)
        ]
        if obstacle := analysis.obstacle(effects[0][1].effects[effects[0][2]]):
            return self._without(obstacle)
        if "--plot" in self.flags and len(effects) > 1:
            fix = "give one outcome and --contrast, and no --by"
            raise InputError(f"--plot draws one effect, and there are {len(effects)}", fix)
        robustness = [analysis.robustness_value(finding, index) for _, finding, index in effects]
        order = sorted(range(len(effects)), key=lambda place: (robustness[place] is None, robustness[place] or 0))
        found = []
        for prepared, finding, index in (effects[place] for place in sorted(order[:_MOST_ASSESSED])):
            with suppress(NotEstimableError):
                one = analysis.assess(result, prepared, self.header, finding, index)
                found.append(with_tipping_points(one, prepared, finding, index))
        if not found:
            return self._without(self._hindrance(method))
        notes = []
        if len({finding.method for finding in first.judged}) > 1:
            notes.append(f"This section is about the {method.name} estimate; the verdict speaks of all the methods.")
        if len(found) < len(effects):
            notes.append(f"Of the {len(effects):,} effects, only the {len(found)} least robust are shown.")
        # What an assessment warns of is not among the report's own warnings.
        added = (notice for one in found for notice in one.warnings if notice not in result.warnings)
        notes += (sentence(notice.message) for notice in dict.fromkeys(added))
        if any(result.is_rejected(one.effect) for one in found):
            notes.append("These figures leave out the bias for which the graph rejects the analysis.")
        return tuple(found), " ".join(notes) or None
