"""The option records that each command takes. After changing one, run `make declarations`."""

from causalcli.options.analysis import Reading
from causalcli.options.fields import options_of
from causalcli.options.gate import Benchmarks, Gate, Grid
from causalcli.options.heterogeneity import Learning, Modifying, Targeting
from causalcli.options.settings import QUESTION_RECORDS, TRUTH_RECORDS
from causalcli.options.study import StudiedGate, Study
from causalcli.registry import DESIGNS

# In the order of `--help`.
RECORDS: dict[str, tuple[type, ...]] = {
    "estimate": (*QUESTION_RECORDS, Reading),
    "refute": (Gate, Grid, *QUESTION_RECORDS, Reading),
    "sensitivity": (Grid, Benchmarks, *QUESTION_RECORDS, Reading),
    "heterogeneity": (Modifying, Learning, Targeting, *QUESTION_RECORDS, Reading),
    "report": (Gate, Grid, Benchmarks, *QUESTION_RECORDS, Modifying, Learning, Targeting, Reading),
    "study": (Study, *QUESTION_RECORDS, StudiedGate, Modifying, Learning),
    "truth": (*TRUTH_RECORDS, Modifying),
    "init": (Reading,),
    "fit": (Reading,),
    "counterfactual": (Reading,),
}


def _of_designs(*, but: tuple[str, ...]) -> set[str]:
    """The options of the designs, but for those that are named."""
    own = {design.name: set(options_of(design.options)) for design in DESIGNS if design.options}
    return set().union(*own.values()).difference(*(own[name] for name in but))


# Options that a command takes only to say why it cannot honour them, or that leave no choice. `--help` omits them.
UNLISTED: dict[str, set[str]] = {
    "heterogeneity": (_of_designs(but=()) - {"split"})
    | {"fixed_effects", "by", "interact", "auxiliary", "imputations", "method", "estimand", "scale"},
    "sensitivity": _of_designs(but=("panel", "survival", "mediation")) | {"by"},
}
