"""Who benefits, in a report that is given modifiers, a learner or a cost."""

from dataclasses import replace

from causalcli.api.inputs import Inputs
from causalcli.errors import InputError, NotEstimableError
from causalcli.options.fields import Settings, options_of
from causalcli.options.heterogeneity import Learning, Modifying, Targeting
from causalcli.question.question import pose
from causalcli.results.heterogeneity import HeterogeneityResult

_RECORDS = (Modifying, Learning, Targeting)


def benefits(inputs: Inputs) -> tuple[HeterogeneityResult | None, str | None]:
    """Or else why not, if only the spec asked. A flag that cannot be honoured is refused."""
    settings = inputs.settings
    if not any(settings.stated(record) for record in _RECORDS):
        return None, None
    try:
        return _answered(inputs), None
    except (InputError, NotEstimableError) as error:
        if any(settings.given.get(name) is not None for record in _RECORDS for name in options_of(record)):
            raise type(error)(f"the section on who benefits cannot be made: {error.cause}", error.fix) from None
        return None, f"It does not say who benefits: {error.cause}."


def _answered(inputs: Inputs) -> HeterogeneityResult:
    from causalcli.benefits.answer import answered, learn
    from causalcli.benefits.question import who_benefits, with_method

    spec = inputs.questions[0].spec
    # The report's own method is for its average effect.
    given = with_method({**inputs.settings.given, "method": None})
    posed = replace(inputs, questions=pose(Settings(given, spec.analysis if spec else {}), spec, inputs.header))
    asked = who_benefits(posed.with_settled_terms().questions, inputs.header)
    analysed = replace(inputs, questions=[asked.question]).held()
    return answered(learn(asked, analysed.by_outcome[0]), analysed.result, None)
