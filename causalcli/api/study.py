"""`causal study`."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from causalcli.api.keywords import StudyKeywords
from causalcli.api.signatures import taking
from causalcli.cluster import mapper
from causalcli.errors import InputError, NotEstimableError
from causalcli.files import FilePath, claimed
from causalcli.options.analysis import Analysis, Reading
from causalcli.options.assignments import Assignments, assignments
from causalcli.options.commands import RECORDS
from causalcli.options.converters import each
from causalcli.options.fields import Settings, converted, flag, options_of, reject_unknown, resolve
from causalcli.options.gate import Gate
from causalcli.options.heterogeneity import Learning
from causalcli.options.study import RUNS, SLOW_RUNS, StudiedGate, Study, Sweep, swept_values
from causalcli.process_wide import single_threaded_algebra
from causalcli.question.question import Question, pose
from causalcli.results.heterogeneity import RowStudy
from causalcli.results.study import USUAL_POWER, SampleSize, StudyCell, StudyResult
from causalcli.simulation.model import Model, compile_model
from causalcli.spec.loading import ROWS, load_spec
from causalcli.spec.model import Spec
from causalcli.studies.scoring.describing import study_result
from causalcli.studies.scoring.laboratory import (
    Laboratory,
    assigned_group,
    choose_answer,
    simulated_header,
    with_spec_gaps,
)

DEFAULT_ROWS = 1000
MAX_SETTINGS = 2000  # sizes times swept values


@taking(*RECORDS["study"])
def study(
    spec: FilePath | Spec,
    n: int | str | Iterable[int | str] | None = None,
    *,
    set: Assignments = None,
    sweep: Sweep = None,
    plot: FilePath | None = None,
    scheduler: str | None = None,
    **options: Unpack[StudyKeywords],
) -> StudyResult:
    """Score analyses against the truth, by simulating and estimating many times.

    `n` is one size or several; it defaults to the spec's, else to 1,000. `set={"effect": 0.5}` overrides params, and
    `sweep={"effect": [0, 0.2]}` tries each value. `plot` names an SVG or PNG file, and `scheduler` a Dask cluster.
    """
    loaded = load_spec(spec)
    asked, gate = _checked_options(options, loaded)
    sizes = converted("n", each(ROWS), n) if n is not None else (loaded.n or DEFAULT_ROWS,)
    swept = swept_values(sweep)
    models = _models(loaded, assignments("--set", set, "effect=0.5"), swept, len(sizes))
    # Here `runs` counts data sets, and is not the gate's.
    questions = _questions(loaded, Settings({**options, "runs": None}, loaded.analysis))
    question = questions[0]
    if group := assigned_group(question, models[0], loaded.seed or 0):
        questions = _questions(loaded, Settings({**options, "runs": None, "cluster": group}, loaded.analysis))
    if asked.power is not None and asked.power <= 1 - question.analysis.level:
        raise InputError(f"--power {asked.power:g} is no more than chance gives", "ask for more, such as 0.8")
    if plot is not None:
        from causalcli.render.plots.style import picture_format

        picture_format(plot)
    runs = asked.runs or (SLOW_RUNS if asked.refute or any(method.slow for method in question.methods) else RUNS)
    is_seeded = options.get("seed") is not None or "seed" in loaded.analysis
    seed = question.analysis.seed if is_seeded else loaded.seed or 0
    cells: list[StudyCell] = []
    found: list[tuple[SampleSize, StudyCell]] = []
    with claimed({"plot": plot}, [loaded.file]) as outputs, mapper(scheduler) as spread, single_threaded_algebra():
        questions = [with_spec_gaps(one, models[0], seed) for one in questions]
        laboratories = [
            Laboratory(
                one, runs, seed, gate if asked.refute else None, tuple(swept), spread, asked.power or USUAL_POWER
            )
            for one in questions
        ]
        of_rows = _row_studies(loaded, options, models, sizes, asked.runs, seed)
        choose_answer(laboratories, models[0], sizes[0])
        for laboratory in laboratories:
            if n is not None or asked.power is None:
                cells += laboratory.cells(models, sizes)
            if asked.power is not None:
                found += [one for model in models for one in laboratory.sample_sizes(model, sizes[0])]
        result = study_result(laboratories, [*cells, *(cell for _, cell in found if cell.n not in sizes or n is None)])
        result = replace(result, sizes_given=() if n is None else tuple(sizes), row_effects=of_rows)
        if asked.power is not None:
            result = replace(result, target_power=asked.power, sample_sizes=tuple(size for size, _ in found))
        if plot is not None:
            from causalcli.render.plots.study import study_plot
            from causalcli.render.plots.style import write_picture

            write_picture(lambda: study_plot(result), outputs["plot"])
    return result


def _row_studies(
    spec: Spec, options: Mapping[str, Any], models: Sequence[Model], sizes: Sequence[int], runs: int | None, seed: int
) -> tuple[RowStudy, ...] | None:
    """They are slow, so a spec's `modifiers` alone do not ask for them."""
    if not options.get("modifiers") and resolve(Learning, options, spec.analysis).learner is None:
        return None
    from causalcli.benefits.question import who_benefits, with_method
    from causalcli.studies.scoring.row_effects import ROW_RUNS, row_studies

    settings = Settings(with_method({**options, "runs": None, "method": None}), spec.analysis)
    questions = [with_spec_gaps(one, models[0], seed) for one in _questions(spec, settings)]
    return row_studies(who_benefits(questions, simulated_header(spec)), models, sizes, runs or ROW_RUNS, seed)


def _checked_options(options: Mapping[str, Any], spec: Spec) -> tuple[Study, Gate]:
    for name in options_of(Reading).keys() & options.keys():
        raise InputError(f"a study reads no data, so it cannot honour {flag(name)}", "leave it out")
    reject_unknown(options, *RECORDS["study"])
    asked = resolve(Study, options, {})
    of_gate = {name: options[name] for name in options_of(StudiedGate) if options.get(name) is not None}
    if of_gate and not asked.refute:
        raise InputError(f"{flag(next(iter(of_gate)))} belongs to the checks, which are not run", "add --refute")
    return asked, resolve(Gate, of_gate, spec.analysis)


def _models(spec: Spec, fixed: Mapping[str, object], swept: Mapping[str, tuple[float, ...]], sizes: int) -> list[Model]:
    for name in fixed.keys() & swept.keys():
        raise InputError(f"both --set and --sweep give {name}", "keep one")
    count = sizes * math.prod(map(len, swept.values()))
    if count > MAX_SETTINGS:
        raise InputError(f"-n and --sweep make {count:,} settings; the limit is {MAX_SETTINGS:,}", "try fewer values")
    settings = (dict(zip(swept, values, strict=True)) for values in itertools.product(*swept.values()))
    return [compile_model(spec, {**fixed, **setting}) for setting in settings]


def _questions(spec: Spec, settings: Settings) -> list[Question]:
    analysis = settings.of(Analysis)
    if analysis.counts:
        raise InputError("a study simulates every row, so it cannot honour --counts", "leave it out")
    try:
        return pose(settings, spec, simulated_header(spec))
    except NotEstimableError as error:
        if analysis.adjust is not None or analysis.formula:
            raise
        fix = "to score an analysis all the same, give --adjust or --no-adjust"
        if error.fix:
            fix = f"{error.fix.rstrip('.')}; {fix}"
        raise NotEstimableError(error.cause, fix, error.place) from None
