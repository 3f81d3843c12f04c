"""`simulate`: rows from a spec."""

from typing import TYPE_CHECKING, overload

from causalcli.files import FilePath, claimed
from causalcli.memory import require_memory
from causalcli.options.assignments import Assignments, assignments
from causalcli.options.converters import SEED
from causalcli.options.fields import converted
from causalcli.process_wide import keeping_warning_filters
from causalcli.progress import note
from causalcli.simulation.interventions import described, intervened
from causalcli.simulation.model import compile_model
from causalcli.simulation.parts import wants_parts, write_parts
from causalcli.simulation.sampler import DEFAULT_ROWS, Sampler, make_sampler
from causalcli.spec.loading import ROWS, load_spec
from causalcli.spec.model import Spec

if TYPE_CHECKING:
    import pandas as pd


@overload
def simulate(
    spec: FilePath | Spec,
    n: int | str | None = None,
    *,
    seed: int | str | None = None,
    set: Assignments = None,
    do: Assignments = None,
    with_latent: bool = False,
    potential_outcomes: bool = False,
    output: None = None,
    scheduler: str | None = None,
) -> "pd.DataFrame": ...


@overload
def simulate(
    spec: FilePath | Spec,
    n: int | str | None = None,
    *,
    seed: int | str | None = None,
    set: Assignments = None,
    do: Assignments = None,
    with_latent: bool = False,
    potential_outcomes: bool = False,
    output: FilePath,
    scheduler: str | None = None,
) -> None: ...


@keeping_warning_filters()
def simulate(
    spec: FilePath | Spec,
    n: int | str | None = None,
    *,
    seed: int | str | None = None,
    set: Assignments = None,
    do: Assignments = None,
    with_latent: bool = False,
    potential_outcomes: bool = False,
    output: FilePath | None = None,
    scheduler: str | None = None,
) -> "pd.DataFrame | None":
    """Draw `n` rows from a spec, as a pandas frame. `n` and `seed` default to the spec's, else to 10,000 and 0.

    `set={"effect": 0.5}` overrides params. `do={"T": 1}` intervenes, with a number, a label or an expression such as
    `"T + 1"`. With `output`, the rows are streamed to that file (`-` is standard output) and nothing is returned.
    An output that ends in `/` is a folder of Parquet parts, which the Dask cluster at `scheduler` can draw.
    """
    loaded = load_spec(spec)
    count = converted("n", ROWS, n) if n is not None else loaded.n or DEFAULT_ROWS
    chosen_seed = converted("seed", SEED, seed) if seed is not None else loaded.seed or 0
    model = compile_model(loaded, assignments("--set", set, "effect=0.5"))
    model = intervened(model, assignments("--do", do, "T=1"))
    sampler = make_sampler(model, with_latent=with_latent, potential_outcomes=potential_outcomes)
    if model.rules:
        note(f"simulating under {described(model)}")
    in_parts = wants_parts(output, scheduler)
    if output is None:
        return _as_frame(sampler, chosen_seed, count)
    if in_parts:
        write_parts(sampler, chosen_seed, count, output, scheduler)
    else:
        _write(sampler, chosen_seed, count, output)
    return None


def _as_frame(sampler: Sampler, seed: int, n: int) -> "pd.DataFrame":
    from causalcli.tables.to_pandas import pandas_frame

    require_memory(
        16 * n * (len(sampler.variables) + len(sampler.potential)),
        f"a frame of {n:,} rows",
        "give output= to stream them to a file",
    )
    return pandas_frame(sampler.table(seed, n), sampler.whole - sampler.model.spec.missing.keys())


def _write(sampler: Sampler, seed: int, n: int, output: FilePath) -> None:
    from causalcli.tables.writing import RowFormat

    file_format, whole = RowFormat(output), sampler.whole
    with claimed({"output": output}, [sampler.model.spec.file]) as outputs:
        empty = file_format.frame(sampler.rows(seed, 0, 0), whole)
        if file_format.is_parquet:
            frames = sampler.chunks(seed, n, lambda rows: file_format.frame(rows, whole))
            file_format.write_parquet(outputs["output"], empty, frames)
        else:
            chunks = sampler.chunks(seed, n, lambda rows: file_format.encoded(file_format.frame(rows)))
            file_format.write_text(outputs["output"], empty, chunks)
