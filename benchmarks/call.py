"""Time one call of a `causalcli` function in a fresh process, leaving out imports and the loading of a frame.

`causalcli` imports late, so each run adds what the call imported to a list that the next run imports first.
"""

import json
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import causalcli
from benchmarks.answers import of_value


def loaded(argument: object) -> object:
    """`{"frame": path}` is a pandas frame, and `{"spec": path}` a loaded spec."""
    match argument:
        case {"frame": path}:
            import pandas as pd
            import polars as pl

            return pd.DataFrame({column.name: column.to_numpy() for column in pl.read_csv(path)}, copy=False)
        case {"spec": path}:
            from causalcli.spec.loading import load_spec

            return load_spec(path)
    return argument


def main(module_list: Path, name: str, arguments: list[object], options: dict[str, object]) -> None:
    function, arguments = getattr(causalcli, name), [loaded(argument) for argument in arguments]
    options = {option: loaded(value) for option, value in options.items()}
    known = module_list.read_text().split() if module_list.exists() else []
    for module in known:
        with suppress(ImportError):  # some entries of sys.modules are made by other modules
            import_module(module)
    before, start = set(sys.modules), time.perf_counter()
    value = function(*arguments, **options)
    seconds = time.perf_counter() - start
    late = [module for module in sys.modules if module not in before]
    module_list.write_text("\n".join(known + late))
    print(json.dumps({"seconds": seconds, "imported": bool(late), **of_value(value)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *json.loads(sys.argv[2]))
