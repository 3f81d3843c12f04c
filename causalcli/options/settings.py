"""What a spec's `analysis` block may hold."""

from causalcli.options.analysis import Analysis, Reading
from causalcli.options.fields import options_of
from causalcli.options.gate import Benchmarks, Gate, Grid

SETTINGS = {
    name: option
    for record in (Analysis, Reading, Gate, Grid, Benchmarks)
    for name, option in options_of(record).items()
}
