"""`init`: a spec to start from."""

import os
import shlex
from pathlib import Path
from typing import Unpack

from causalcli.api.keywords import InitKeywords
from causalcli.errors import InputError, naming
from causalcli.files import FilePath, claimed, expanded
from causalcli.options.analysis import Reading
from causalcli.options.fields import reject_unknown, resolve
from causalcli.process_wide import keeping_warning_filters
from causalcli.progress import note
from causalcli.spec.bundled import bundled_specs
from causalcli.words import suggestion


@keeping_warning_filters()
def init(
    example: str | None = None,
    *,
    data: object = None,
    output: FilePath = "causal.yaml",
    **reading: Unpack[InitKeywords],
) -> Path:
    """Write a bundled example (by default `confounding`), or a starter spec from the columns of `data`.

    It never overwrites a file. `na`, `sheet` and `encoding` say how `data` is read.
    """
    reject_unknown(reading, Reading)
    target, shown = expanded(output), shlex.quote(str(output))
    if data is not None and example is not None:
        raise InputError("give an example or --data, not both", "leave one out")
    if data is None and any(value is not None for value in reading.values()):
        raise InputError("--na, --sheet and --encoding say how --data is read", "give --data, or leave them out")
    if output != "-" and str(output) and os.path.lexists(target):
        with naming([output]):
            raise InputError(f"{output} already exists", "name another file with -o, or remove it first")
    with claimed({"output": output}, [data]) as outputs:
        if data is None:
            text, advice = _example(example or "confounding", shown), f"try: causal simulate {shown} -n 5"
        else:
            from causalcli.studies.starter import starter_spec

            text = starter_spec(data, resolve(Reading, reading, {}), target)
            advice = f"add its edges, then try: causal identify {shown}"
        outputs["output"].write(text)
    if output != "-":
        note(f"wrote {output}; {advice}")
    return target


def _example(name: str, written_to: str) -> str:
    examples, stem = bundled_specs(), name.removesuffix(".yaml")
    if stem not in examples:
        fix = f"to start from its columns, write --data {name}" if Path(name).is_file() else None
        raise InputError(f"there is no example {name!r}", fix or suggestion(stem, examples, "examples"))
    text = examples[stem].read_text(encoding="utf-8")
    if written_to == "-" or not written_to.isprintable():
        return text
    return text.replace(f" specs/{stem}.yaml", f" {stem}.yaml").replace(f" {stem}.yaml", f" {written_to}")
