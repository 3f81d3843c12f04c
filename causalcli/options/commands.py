"""The option records that each command takes. After changing one, run `make declarations`."""

from causalcli.options.analysis import Reading
from causalcli.options.gate import Benchmarks, Gate, Grid
from causalcli.options.heterogeneity import Learning, Modifying, Targeting
from causalcli.options.settings import QUESTION_RECORDS, TRUTH_RECORDS
from causalcli.options.study import StudiedGate, Study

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
